"""This module describes link prediction to a reader outside the study."""

from delicious_assets.views.methods import method_text

METHODS = {
    "link_scores": method_text(
        "Ties between users were hidden and then predicted from their posts and their other ties, against "
        "both random and hard negative examples (Li et al. 2023).",
        "Models were judged on users with at least {links.min_ties} ties, by cross-validation with up to "
        "{links.folds} folds.",
    ),
}
