"""This module describes the popularity tree to a reader outside the study."""

from delicious_assets.views.methods import method_text

METHODS = {
    "popularity_tree": method_text(
        "A decision tree was trained to tell the most followed users from the least (Chen et al. 2008).",
        "It had at most {tree.leaves} leaves, and was scored by cross-validation with up to {tree.folds} "
        "folds.",
    ),
}
