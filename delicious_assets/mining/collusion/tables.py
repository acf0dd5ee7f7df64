"""Accounts that post the same things together."""

from delicious_assets.store.schema import (
    BOOKMARK,
    MONTH,
    USER,
    Table,
    flag,
    instant,
    integer,
    number,
    text,
    texts,
)

_PAIR = (
    text("user_a", "The user whose id sorts first.", shows="user"),
    text("user_b", "The other user.", shows="user"),
)
_RING = integer("ring", "The ring's number, from 1 for the one with the most posts in evidence.")
_SCALES = "10 seconds, 1 minute, 10 minutes, 1 hour, month or month's end"

TABLES = (
    Table(
        "monthly_jaccard",
        "Each month's pairs of users with bookmarks in common: the most surprising, if there are many.",
        (
            MONTH,
            *_PAIR,
            integer("shared", "Bookmarks that both saved that month."),
            integer("either", "Bookmarks that either saved that month."),
            number("jaccard", "shared / either."),
            number("surprise", "Ranks the month's pairs by how far they exceed chance; 0 if they do not."),
        ),
        key=("month", "user_a", "user_b"),
        order="month, user_a, user_b",
        is_monthly=True,
        tier="diagnostic",
    ),
    Table(
        "close_posts",
        "The posts that could be co-shares: those within an hour of another account's post of the same "
        "bookmark or rare set of tags, an account's repeated uses of such a set, and each month's first and "
        "last hour. Times that are only the tick of a coarse clock are left out.",
        (
            MONTH,
            USER,
            BOOKMARK,
            instant("posted_at", "When it was saved."),
            integer("tag_set", "A hash of its tags, if it may match by them.", is_nullable=True),
            number("habit", "The account's other uses of those tags, a day.", is_nullable=True),
            flag("is_bulk", "Whether the account made 20 or more other posts within ten minutes."),
            *(
                integer(f"{prefix}{period}_posts", f"Posts by {whom} in that {period}.")
                for prefix, whom in (("user_", "the account"), ("", "everyone"))
                for period in ("hour", "day", "month")
            ),
        ),
        key=("user_id", "bookmark"),
        order="posted_at, user_id, bookmark",
        is_monthly=True,
        tier="internal",
    ),
    Table(
        "collusion_pairs",
        "Pairs of users who posted the same things seconds to weeks apart, and whether chance explains it. "
        "A flag is evidence to review, not guilt.",
        (
            *_PAIR,
            number(
                "mean_jaccard", "Monthly Jaccard similarity of their bookmarks, averaged over common_months."
            ),
            flag(
                "is_flagged",
                "Whether q_value, which covers every time scale, is within collusion.false_discovery_rate.",
            ),
            integer("ring", "The ring of a flagged pair.", is_nullable=True),
            flag(
                "is_burst", "Not flagged, but total_p_value is significant at the same false discovery rate."
            ),
            text(
                "time_scale",
                f"Where the evidence is strongest, if there is any: {_SCALES}.",
                is_nullable=True,
            ),
            number(
                "median_gap_seconds",
                "The lower median of the gaps between their saves of a bookmark (in one month, or within "
                "14 days) and their uses of a rare set of tags (within an hour). Every flagged pair has "
                "it, and the strongest others until their quieter users have a million posts in all.",
                is_nullable=True,
            ),
            integer("within_minute", "Bookmarks and rare sets of tags that both posted within 60 seconds."),
            integer("within_hour", "The same within an hour. Neither counts the ticks of a coarse clock."),
            flag(
                "has_long_histories",
                "Whether both reach collusion.min_history, as Chen et al. (2008) require.",
            ),
            integer("common_months", "Months in which both histories run, quiet ones included."),
            integer("shared_months", "Months with a bookmark in common."),
            integer("shared", "Bookmarks that both saved in the same month."),
            integer("shared_uncrowded", "Those of them with at most collusion.crowd savers that month."),
            number("expected", "What the null model expects for shared_uncrowded."),
            number(
                "taste",
                "How many times as often as chance they save one bookmark months apart, at least 1. It "
                "multiplies what p_value expects, and is measured only where it could lift a flag.",
                is_nullable=True,
            ),
            number("total_p_value", "The chance of sharing as many in all, even in a single month."),
            number("p_value", "A bound on the chance of so strong a run of common posts at any time scale."),
            number("q_value", "p_value adjusted for having looked at every pair of users."),
        ),
        key=("user_a", "user_b"),
        order="p_value, total_p_value, user_a, user_b",
        cites=(
            "Benjamini and Yekutieli (2001). The control of the false discovery rate in multiple testing "
            "under dependency. Annals of Statistics 29(4)."
        ),
    ),
    Table(
        "collusion_rings",
        "Dense groups of flagged pairs, which may share members. A ring is evidence to review, not guilt.",
        (
            _RING,
            texts("users", "Its members.", shows="members"),
            integer("size", "How many they are."),
            integer("flagged_pairs", "Flagged pairs among them."),
            number("median_jaccard", "The median mean_jaccard of those pairs."),
            number("q_value", "The least q_value of those pairs."),
            text("time_scale", "That pair's time scale."),
            number("median_gap_seconds", "The lower median of the pairs' median_gap_seconds."),
            integer("posts", "Its rows in collusion_evidence."),
            number("share_of_posts", "Their share of all the members' posts."),
            integer("waves", "The times that two or more members posted one bookmark or rare set of tags."),
            integer("bookmarks", "Distinct bookmarks in those waves."),
            integer("months", "Months with a post in evidence."),
            text("first_month", "The first of them."),
            text("last_month", "The last of them."),
            instant("first_active_at", "The first post in evidence."),
            instant("last_active_at", "The last."),
            text(
                "first_mover",
                "The member who was most often strictly first in a wave.",
                is_nullable=True,
                shows="user",
            ),
            integer("waves_led", "How often."),
            texts("top_domains", "Up to three sites that most of the evidence links to.", shows="fragment"),
            texts("top_tags", "Up to three tags that most of the evidence carries.", shows="tag"),
            number(
                "other_savers",
                "The median of savers outside the ring, over its shared bookmarks' posts.",
                is_nullable=True,
            ),
            integer(
                "following_pairs",
                "Pairs of members in which one follows the other, if the study has their follows.",
                is_nullable=True,
            ),
            integer("mutual_pairs", "Those in which both do.", is_nullable=True),
            instant(
                "following_since", "The earliest of those follows, where they are dated.", is_nullable=True
            ),
            text("in_its_favour", "The measured facts that speak for it, in plain words.", shows="prose"),
            text("verdict", "What was seen and what speaks for it, in plain words.", shows="prose"),
        ),
        key=("ring",),
        order="ring",
    ),
    Table(
        "collusion_evidence",
        "The posts behind each ring, in waves: members' saves of one bookmark, each in the month of the last "
        "or within 14 days of it, or their uses of one rare set of tags, each within an hour of the last.",
        (
            _RING,
            integer("wave", "The wave's number within the ring, from 1 for the earliest."),
            text("shared", "What the wave's posts have in common: 'bookmark' or 'tags'."),
            MONTH,
            text("bookmark", "What was saved.", shows="bookmark"),
            text("user_id", "The member who saved it.", shows="user"),
            instant("posted_at", "When."),
            integer("place", "1 for the wave's first post. Posts at one instant share a place."),
            number("gap_seconds", "Since the wave's first post."),
            integer("members", "Members of the ring in the wave."),
            integer("savers", "All saves of the wave's bookmarks in its months, by anyone."),
        ),
        key=("ring", "user_id", "bookmark"),
        order="ring, wave, posted_at, user_id, bookmark",
    ),
    Table(
        "collusion_summary",
        "The search for collusion in one row, with the figures that Chen et al. (2008) report.",
        (
            integer("users", "Users with a post."),
            integer("listed_pairs", "Rows of collusion_pairs."),
            integer("flagged_pairs", "Pairs flagged."),
            integer("burst_pairs", "Pairs beyond chance in total, but neither close in time nor steady."),
            integer("rings", "Rings found."),
            integer("min_history", "Months from first to last post that the paper's figures ask of a user."),
            integer("long_histories", "Users who span so many (the paper: 8,326)."),
            number(
                "mean_jaccard", "The mean over all pairs of them (the paper: 0.000005).", is_nullable=True
            ),
            number("max_jaccard", "The highest among them (the paper: 0.04).", is_nullable=True),
            flag("is_complete", "Whether no limit was reached. If one was, those two are lower bounds."),
            text("verdict", "The result in plain words.", shows="prose"),
        ),
    ),
)
