"""These tables hold the tag suggestion model and its scores."""

from delicious_assets.common.baselines.columns import COMPARISON_COLUMNS
from delicious_assets.store.schema import TAG, Table, integer, number, text

TABLES = (
    Table(
        "tag_cues",
        "The tags that most often come with each tag, site and word of an address.",
        (
            text(
                "cue",
                "'tag:', 'site:' or 'word:' followed by its text. The cues 'posts' and 'users' stand for all "
                "posts and all users.",
                shows="fragment",
            ),
            TAG,
            number("share", "The cue's posts (or users) that have the tag, divided by all of them plus 2."),
        ),
        key=("cue", "tag"),
        order="cue, share DESC, tag",
        tier="internal",
    ),
    Table(
        "tag_ranker",
        "The fitted network that ranks candidate tags. Where it is empty, a fixed rule ranks them.",
        (
            integer("unit", "The number of a hidden unit of the network."),
            text(
                "signal", "The name of an input, '(bias)', or '(output)' for the unit's weight in the score."
            ),
            number("weight", "The weight. An input's weight multiplies ln(signal + 0.02)."),
        ),
        key=("unit", "signal"),
        order="unit, signal",
        tier="internal",
    ),
    Table(
        "tag_suggestion_scores",
        "How well suggested tags match the tags of held-out posts. Each score is averaged over a user's "
        "posts, and then over users.",
        (
            text(
                "protocol",
                "Held out: each user's 'latest_post', or the last tenth of all posts ('cut_in_time').",
            ),
            text("requests", "The posts scored: 'all', or those with a 'new_user' or a 'new_bookmark'."),
            text(
                "model", "'suggested', or the baselines 'most_popular' and 'bll' (with the bookmark's tags)."
            ),
            number("precision_at_5", "The mean share of five suggestions that were used."),
            number("recall_at_5", "The mean share of a post's tags that were among the five suggestions."),
            number("mean_f1_at_5", "The mean of each post's own F1."),
            number("ndcg_at_10", "Mean normalised discounted cumulative gain of ten suggestions."),
            number("f1_at_5", "The harmonic mean of `precision_at_5` and `recall_at_5`."),
            *COMPARISON_COLUMNS,
            integer("posts", "The number of held-out posts that were scored."),
        ),
        key=("protocol", "requests", "model"),
        order="protocol DESC, requests, f1_at_5 DESC, model",
        cites=(
            "Kowald, Seitlinger, Trattner and Ley (2014). Long time no see: the probability of reusing "
            "tags as a function of frequency and recency. WWW Companion."
        ),
    ),
)
