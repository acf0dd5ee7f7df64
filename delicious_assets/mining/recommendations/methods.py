"""This module describes bookmark suggestions to a reader outside the study."""

from delicious_assets.views.methods import method_text

METHODS = {
    "suggested_bookmarks": method_text(
        "Bookmarks were suggested by ridge regression on similar users, EASE, tags, follows and popularity, "
        "and the suggestions were scored on later "
        "posts that were held out.",
        "They drew on each user's {recommendations.neighbours} most similar users.",
    ),
}
