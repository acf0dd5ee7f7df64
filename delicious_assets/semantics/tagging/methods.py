"""This module describes tag suggestions to a reader outside the study."""

from delicious_assets.views.methods import method_text

METHODS = {
    "tag_suggestion_scores": method_text(
        "Tags were suggested by a learned ranker whose signals include how often and how recently the user "
        "used each tag (Kowald et al. 2014), and were scored on posts that were held out.",
        "The ranker learned from at most {tagging.training_posts} posts.",
    ),
}
