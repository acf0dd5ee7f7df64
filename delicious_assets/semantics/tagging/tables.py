"""Tag suggestions."""

from delicious_assets.common.baselines.columns import COMPARISON
from delicious_assets.store.schema import TAG, Table, integer, number, text

TABLES = (
    Table(
        "tag_cues",
        "The tags that most often come with each tag, site and word of an address.",
        (
            text(
                "cue",
                "'tag:', 'site:' or 'word:' and its text; or 'posts' or 'users', for all of them.",
                shows="fragment",
            ),
            TAG,
            number("share", "The cue's posts, or users, that have the tag, over two more than all of them."),
        ),
        key=("cue", "tag"),
        order="cue, share DESC, tag",
        tier="internal",
    ),
    Table(
        "tag_ranker",
        "The fitted network that ranks candidate tags. Where it is empty, a fixed rule ranks them.",
        (
            integer("unit", "A hidden unit."),
            text("signal", "An input; or '(bias)', or '(output)' for the unit's own weight in the score."),
            number("weight", "Of an input, it multiplies ln(signal + 0.02)."),
        ),
        key=("unit", "signal"),
        order="unit, signal",
        tier="internal",
    ),
    Table(
        "tag_suggestion_scores",
        "Suggested tags against those chosen, on hidden posts. Means are over each user's posts, then users.",
        (
            text("protocol", "'latest_post' of each user, or 'cut_in_time': the last tenth, from the rest."),
            text("requests", "'all', or only those with a 'new_user' or a 'new_bookmark'."),
            text(
                "model", "'suggested', or the baselines 'most_popular' and 'bll' (with the bookmark's tags)."
            ),
            number("precision_at_5", "The mean share of five suggestions that were used."),
            number("recall_at_5", "The mean share of a post's tags that were among them."),
            number("mean_f1_at_5", "The mean of each post's own F1."),
            number("ndcg_at_10", "Mean normalised discounted cumulative gain of ten suggestions."),
            number("f1_at_5", "The harmonic mean of `precision_at_5` and `recall_at_5`."),
            *COMPARISON,
            integer("posts", "Their hidden posts."),
        ),
        key=("protocol", "requests", "model"),
        order="protocol DESC, requests, f1_at_5 DESC, model",
        cites=(
            "Kowald, Seitlinger, Trattner and Ley (2014). Long time no see: the probability of reusing "
            "tags as a function of frequency and recency. WWW Companion."
        ),
    ),
)
