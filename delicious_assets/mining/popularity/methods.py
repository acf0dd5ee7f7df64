"""This module describes the rankings to a reader outside the study."""

from delicious_assets.views.methods import method_text

METHODS = {
    "user_popularity": method_text(
        "A user's popularity was their number of fans (Chen et al. 2008).",
    ),
    "bookmark_popularity": method_text(
        "A bookmark's popularity was its number of savers, and a tag's its number of posts.",
    ),
    "early_adoptions": method_text(
        "A save counted as early if fewer than {popularity.early} users had saved the bookmark before.",
    ),
}
