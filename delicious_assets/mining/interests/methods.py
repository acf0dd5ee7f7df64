"""This module describes the search for similar users to a reader outside the study."""

from delicious_assets.views.methods import method_text

METHODS = {
    "similar_users": method_text(
        "Users' interests were compared by the bookmarks and tags that they share.",
        "Tags made up {interests.tag_weight%} of the score, and up to {interests.neighbours} neighbours "
        "were kept for each user.",
    ),
}
