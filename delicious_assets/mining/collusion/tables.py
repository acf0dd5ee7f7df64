"""This module describes the tables of the search for collusion."""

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
_SCALES = (
    "10 seconds, 1 minute, 10 minutes, 1 hour, month, month's end, days (a group in lockstep) or any time (a "
    "pool of texts)"
)

TABLES = (
    Table(
        "monthly_jaccard",
        "Each month's pairs of users who saved the same bookmarks. A month with many keeps the most "
        "surprising.",
        (
            MONTH,
            *_PAIR,
            integer("shared", "Bookmarks that both saved that month."),
            integer("either", "Bookmarks that either saved that month."),
            number("jaccard", "The Jaccard similarity, shared / either."),
            number("surprise", "A score of how far their overlap exceeds chance, or 0 if it does not."),
        ),
        key=("month", "user_a", "user_b"),
        order="month, user_a, user_b",
        is_monthly=True,
        tier="diagnostic",
    ),
    Table(
        "close_posts",
        "The posts that could be co-shares: those within an hour of another account's post of the same "
        "bookmark or rare set of tags, an account's repeated uses of such a set, and each month's first and"
        " last hour. Posts whose time the source rounded, for example to midnight, are left out.",
        (
            MONTH,
            USER,
            BOOKMARK,
            instant("posted_at", "When it was saved."),
            integer("tag_set", "A hash of its tags, if it can be matched by them.", is_nullable=True),
            number("habit", "The account's other uses of that set of tags, per day.", is_nullable=True),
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
                "is_burst",
                "Whether the pair is not flagged, although total_p_value is significant at the same false "
                "discovery rate.",
            ),
            text(
                "time_scale",
                f"Where the evidence is strongest, if there is any: {_SCALES}.",
                is_nullable=True,
            ),
            number(
                "median_gap_seconds",
                "The lower median of the gaps between their posts of a link, repost or image (in one "
                "month, or within 14 days), a text, or a rare set of tags (within an hour). It is measured "
                "for every "
                "flagged pair, and for the strongest other pairs until their quieter users' posts add up to"
                " a million.",
                is_nullable=True,
            ),
            integer("within_minute", "Items of any kind that both posted within 60 seconds, one a message."),
            integer(
                "within_hour",
                "Those that both posted within an hour. Neither count includes posts whose time the source "
                "rounded.",
            ),
            flag(
                "has_long_histories",
                "Whether both reach collusion.min_history, as Chen et al. (2008) require.",
            ),
            integer(
                "common_months",
                "Months that lie between the first and last post of both users, with or without posts.",
            ),
            integer("shared_months", "Months with a bookmark in common."),
            integer("shared", "Bookmarks that both saved in the same month."),
            integer(
                "shared_uncrowded", "The shared bookmarks that had at most collusion.crowd savers that month."
            ),
            number("expected", "What the null model expects for shared_uncrowded."),
            number(
                "taste",
                "How many times as often as chance they save the same bookmark months apart, at least 1. It"
                " multiplies the overlap that p_value expects, and is measured only for pairs that would "
                "otherwise be flagged.",
                is_nullable=True,
            ),
            number(
                "total_p_value",
                "The probability of sharing at least shared_uncrowded bookmarks by chance, however they are"
                " spread over months.",
            ),
            number(
                "p_value",
                "An upper bound on the probability that chance gives so strong a run of common posts at any"
                " time scale.",
            ),
            number("q_value", "p_value, adjusted for testing every pair of users (Benjamini-Yekutieli)."),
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
            integer("size", "The number of members."),
            integer("flagged_pairs", "Flagged pairs among them."),
            number("median_jaccard", "The median mean_jaccard of those pairs."),
            number("q_value", "The least q_value of those pairs."),
            text("time_scale", "The time scale of the pair with the lowest p_value."),
            number("median_gap_seconds", "The lower median of the pairs' median_gap_seconds."),
            integer("posts", "Its rows in collusion_evidence."),
            number("share_of_posts", "Those posts as a fraction of all the members' posts."),
            integer("waves", "The times that two or more members posted one item."),
            integer("median_members", "The lower median of the number of members in a wave."),
            integer("bookmarks", "Distinct bookmarks in those waves."),
            integer("months", "Months with a post in evidence."),
            text("first_month", "The first month with a post in evidence."),
            text("last_month", "The last month with a post in evidence."),
            instant("first_active_at", "The time of the first post in evidence."),
            instant("last_active_at", "The time of the last post in evidence."),
            text(
                "first_mover",
                "The member who was most often strictly first in a wave.",
                is_nullable=True,
                shows="user",
            ),
            integer("waves_led", "The number of waves in which first_mover was strictly first."),
            texts(
                "top_domains",
                "The three sites that the evidence most often links to, or fewer.",
                shows="fragment",
            ),
            texts("top_tags", "The three tags that the evidence most often carries, or fewer.", shows="tag"),
            text(
                "pushes",
                "Those sites and tags that are on at least a fifth of the evidence, with their shares.",
                is_nullable=True,
                shows="prose",
            ),
            number(
                "other_savers",
                "How many accounts outside the ring saved the same bookmark, as a median over the posts in "
                "its waves other than those of tags.",
                is_nullable=True,
            ),
            integer(
                "following_pairs",
                "Pairs of members in which one follows the other, if the study has their follows.",
                is_nullable=True,
            ),
            integer("mutual_pairs", "Pairs of members who follow each other.", is_nullable=True),
            instant(
                "following_since",
                "The time of the earliest follow between members, if follows are dated.",
                is_nullable=True,
            ),
            text(
                "in_its_favour",
                "The measured facts that suggest an innocent explanation, in plain words.",
                shows="prose",
            ),
            text("verdict", "What the members did, followed by in_its_favour.", shows="prose"),
        ),
        key=("ring",),
        order="ring",
        uses_follows=True,
    ),
    Table(
        "collusion_evidence",
        "The posts that are the evidence for each ring, grouped in waves. A wave is members' posts of one "
        "item, each in the same month as the previous one or within 14 days of it. For a rare set of tags "
        "the limit is an hour, and for a text there is none. A message is in one wave of a ring at most.",
        (
            _RING,
            integer("wave", "The wave's number within the ring, from 1 for the earliest."),
            text("kind", "What the wave's posts have in common: link, repost, tags, image or text."),
            text("shared", "The same as kind, but 'bookmark' for a link or a repost."),
            text(
                "item",
                "The link, the reposted message's text or else its id, the tags, the image's id, or this "
                "message's text. A text is null if the study keeps none.",
                is_nullable=True,
                shows="prose",
            ),
            text("message_id", "The message, if the post is one.", is_nullable=True),
            MONTH,
            text("bookmark", "What was saved.", shows="bookmark"),
            text("user_id", "The member who saved it.", shows="user"),
            instant("posted_at", "When it was saved."),
            integer("place", "1 for the wave's first post. Posts at one instant share a place."),
            number("gap_seconds", "Seconds since the wave's first post."),
            integer("members", "Members of the ring in the wave."),
            integer(
                "savers", "All posts of the wave's item in its months, by anyone; for tags, of its bookmarks."
            ),
        ),
        key=("ring", "wave", "user_id", "bookmark"),
        order="ring, wave, posted_at, user_id, bookmark",
    ),
    Table(
        "collusion_summary",
        "The search for collusion in one row, with the figures that Chen et al. (2008) report.",
        (
            integer("users", "Users with a post."),
            integer("listed_pairs", "Rows of collusion_pairs."),
            integer("flagged_pairs", "Pairs flagged."),
            integer(
                "burst_pairs",
                "Pairs that share more than chance in total, but not closely or steadily enough to be "
                "flagged.",
            ),
            integer("rings", "Rings found."),
            integer("min_history", "The months that a user's posts must span to count as a long history."),
            integer("long_histories", "Users with a long history (the paper: 8,326)."),
            number(
                "mean_jaccard",
                "The mean of mean_jaccard over all pairs of those users (the paper: 0.000005).",
                is_nullable=True,
            ),
            number(
                "max_jaccard",
                "The highest mean_jaccard among those pairs (the paper: 0.04).",
                is_nullable=True,
            ),
            flag(
                "is_complete",
                "Whether the search reached no limit. If it reached one, mean_jaccard and max_jaccard are "
                "lower bounds.",
            ),
            text("verdict", "The result in plain words.", shows="prose"),
        ),
    ),
)
