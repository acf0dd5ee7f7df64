"""This module describes the search for trendsetters to a reader outside the study."""

from delicious_assets.views.methods import method_text

METHODS = {
    "trendsetters": method_text(
        "Users were tested for being early to bookmarks that caught on more often than a saver picked at "
        "random, with control of the false discovery rate (Benjamini and Hochberg 1995).",
    ),
}
