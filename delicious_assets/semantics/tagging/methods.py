"""This module describes tag suggestions to a reader outside the study."""

from delicious_assets.views.methods import method_text

METHODS = {
    "tag_suggestion_scores": method_text(
        "Tags were suggested by a neural network whose inputs include a ridge regression on the words of the "
        "title and address, other users' tags for the bookmark, and how often and how recently the user used "
        "each tag (Kowald et al. 2014). They were scored on posts that were held out.",
        "The ranker learned from at most {tagging.training_posts} posts.",
    ),
}
