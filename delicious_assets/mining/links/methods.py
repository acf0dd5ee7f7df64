"""This module describes link prediction to a reader outside the study."""

from delicious_assets.views.methods import method_text

METHODS = {
    "paper_link_scores": method_text(
        "Ties between users were hidden and then predicted by SVMs on cosine kernels of bookmarks and "
        "tags, with and without kernel target alignment (Chen et al. 2008).",
        "They were judged on users with at least {links.min_ties} ties, in {links.folds} folds.",
    ),
    "link_scores": method_text(
        "Ties between users were hidden and then predicted from their posts and their other ties, against "
        "both random and hard negative examples (Li et al. 2023).",
        "Models were judged on users with at least {links.min_ties} ties, by cross-validation with up to "
        "{links.folds} folds.",
    ),
}
