"""This module describes the ranking of sites to a reader outside the study."""

from delicious_assets.views.methods import method_text

METHODS = {
    "site_popularity": method_text(
        "Links were counted by site, which is a link's registered domain unless the source states one.",
    ),
}
