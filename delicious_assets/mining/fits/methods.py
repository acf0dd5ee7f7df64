"""This module describes the distribution fits to a reader outside the study."""

from delicious_assets.views.methods import method_text

METHODS = {
    "distribution_fits": method_text(
        "Power laws were fitted by maximum likelihood, and compared with rival distributions by likelihood "
        "ratios (Clauset et al. 2009).",
        "A tail needed {fits.min_tail} observations.",
        "Intervals and goodness-of-fit tests used up to {fits.replicates} bootstrap replicates.",
    ),
}
