"""This module describes surprise and expertise to a reader outside the study."""

from delicious_assets.views.methods import method_text

METHODS = {
    "surprising_users": method_text(
        "A user's surprise measured how far their early adoptions were from what their popularity predicts "
        "(Chen et al. 2008).",
    ),
    "user_expertise": method_text(
        "Expertise was ranked by SPEAR (Noll et al. 2009).",
        "It ran for at most {surprise.spear_iterations} rounds.",
    ),
}
