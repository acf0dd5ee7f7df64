"""This module describes the simulations to a reader outside the study."""

from delicious_assets.views.methods import method_text

METHODS = {
    "scenarios": method_text(
        "Synthetic posts were simulated for comparison. The table `scenarios` gives each model and its "
        "parameters.",
    ),
}
