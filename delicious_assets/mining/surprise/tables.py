"""Describes the tables of surprise and expertise."""

from delicious_assets.store.schema import BOOKMARK, TAG, USER, Table, flag, instant, integer, number, text

_UNFITTED = " Null where too few users have finds."
_SURPRISE = number("surprise", "|observed - expected| / expected. Only a surplus can take it above 1.")
_EXPECTED = number(
    "expected", "The count to expect at that rank, by a fitted power law, which the table's note gives."
)

TABLES = (
    Table(
        "surprising_users",
        "Early adoptions of each user with posts, against what their rank predicts: Table 4 of Chen et "
        "al. (2008).",
        (
            USER,
            integer("rank", "Their rank by fans. Equal fans share a rank."),
            integer("observed", "Their early adoptions."),
            number("expected", "Early adoptions at that rank, by the fitted power law."),
            _SURPRISE,
            integer("fans", "Users who follow them."),
            integer("observed_finds", "Their early adoptions of bookmarks that went on to be widely saved."),
            number(
                "expected_finds",
                "Early finds at that rank, by a separate fit." + _UNFITTED,
                is_nullable=True,
            ),
            number(
                "surprise_finds",
                "The surprise in early finds, which obscure pages cannot raise." + _UNFITTED,
                is_nullable=True,
            ),
        ),
        key=("user_id",),
        order="surprise DESC, user_id",
        uses_follows=True,
    ),
    Table(
        "surprise_fits",
        "The power laws, coefficient * rank ^ -exponent, behind the expectations.",
        (
            text("quantity", "'early_adoptions' or 'early_finds'."),
            number("coefficient", "The expectation at rank 1. Chen et al. (2008) have 41.81."),
            number(
                "exponent",
                "Positive where less popular users are early less often. Chen et al. (2008) have 0.4229.",
            ),
            number(
                "r_squared",
                "Share of the variance of the logarithms explained. Null if there is none.",
                is_nullable=True,
            ),
            integer("users", "Users in the fit."),
            integer("zeros", "Users left out of the fit because their count is zero."),
        ),
        key=("quantity",),
        order="quantity",
        uses_follows=True,
    ),
    Table(
        "surprise_evidence",
        "The most saved of the bookmarks that the most surprising users saved early.",
        (
            USER,
            text("bookmark", "The bookmark.", shows="bookmark"),
            text("title", "Its title, where a source has one.", is_nullable=True, shows="title"),
            integer(
                "place", "The user's place among its savers: 1 plus the number who saved it strictly earlier."
            ),
            integer("users", "The bookmark's total number of savers."),
            instant("posted_at", "When this user saved it."),
        ),
        key=("user_id", "bookmark"),
        order="user_id, users DESC, posted_at, bookmark",
    ),
    Table(
        "surprising_bookmarks",
        "The bookmarks whose tags are furthest in number from what their rank by savers predicts.",
        (
            BOOKMARK,
            integer("users", "Users who saved it."),
            integer("rank", "Its rank by savers: 1 plus the number of bookmarks with more."),
            integer("observed", "The tags of all its posts, counting repeats."),
            _EXPECTED,
            _SURPRISE,
        ),
        key=("bookmark",),
        order="surprise DESC, bookmark",
    ),
    Table(
        "surprising_tags",
        "The tags whose posts are furthest in number from what their rank by users predicts.",
        (
            TAG,
            integer("users", "Users who used it."),
            integer("rank", "Its rank by users: 1 plus the number of tags with more."),
            integer("observed", "Posts that carry it."),
            _EXPECTED,
            _SURPRISE,
        ),
        key=("tag",),
        order="surprise DESC, tag",
    ),
    Table(
        "user_expertise",
        "SPEAR expertise, which rewards saving early what others come to value.",
        (
            USER,
            number("expertise", "Their share of all expertise."),
            integer("rank", "Their rank by expertise: 1 plus the number of users with more."),
            integer("posts", "Their number of posts, which is the baseline to compare expertise with."),
            flag(
                "is_collapsed",
                "Whether a handful of users hold over half of all expertise, so that the ranks mean nothing. "
                "The same in every row.",
            ),
        ),
        key=("user_id",),
        order="rank, user_id",
        cites=(
            "Noll, Au Yeung, Gibbins, Meinel and Shadbolt (2009). Telling experts from spammers: "
            "expertise ranking in folksonomies. SIGIR."
        ),
    ),
)
