"""These tables hold the tag suggestion model and its scores."""

from delicious_assets.common.baselines.columns import COMPARISON_COLUMNS
from delicious_assets.store.schema import TAG, Table, integer, number, text

TABLES = (
    Table(
        "tag_cues",
        "The tags that most often come with each word, site, bookmark and tag.",
        (
            text(
                "cue",
                "'word:' (one or two words of a title or text), 'address:' (a word of an address), 'stem:' "
                "(the start of either), 'site:', 'bookmark:' or 'tag:', followed by its text. The cues "
                "'posts', 'users' and 'latest' stand for all posts, all users and the latest posts.",
            ),
            TAG,
            number("share", "The cue's posts (or users) that have the tag, divided by all of them plus 2."),
            number("weight", "The cue's coefficient in the ridge regression that predicts the tag, or 0."),
            integer("posts", "The number of the cue's posts (or users)."),
            text(
                "seen_in",
                "One bookmark, message or tag that holds the cue. If that is withdrawn, the cue goes too, so "
                "that no word outlives the texts that it came from.",
                shows="any_name",
            ),
        ),
        key=("cue", "tag"),
        tier="internal",
    ),
    Table(
        "tag_ranker",
        "The network that gives each candidate tag its probability. If it is empty, a fixed rule does.",
        (
            integer("unit", "The number of a hidden unit of the network."),
            text(
                "signal", "The name of an input, '(bias)', or '(output)' for the unit's weight in the score."
            ),
            number("weight", "The weight. An input's weight multiplies ln(signal + 0.03)."),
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
                "model",
                "'suggested', or a baseline: 'most_popular', 'bll' (with the bookmark's tags) and, after the "
                "cut in time, 'ridge' (on the user and the address) and 'ridge_with_title'.",
            ),
            number("precision_at_5", "The mean share of five suggestions that were used."),
            number("recall_at_5", "The mean share of a post's tags that were among the five suggestions."),
            number("mean_f1_at_5", "The mean of each post's own F1."),
            number("ndcg_at_10", "Mean normalised discounted cumulative gain of ten suggestions."),
            number("f1_at_5", "The harmonic mean of `precision_at_5` and `recall_at_5`."),
            *COMPARISON_COLUMNS,
            number(
                "calibration_error",
                "For 'suggested', the mean gap between the scores of five suggestions and the share of them "
                "that were used, in ten bins of score.",
                is_nullable=True,
            ),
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
