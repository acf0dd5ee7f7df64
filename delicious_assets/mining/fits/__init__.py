"""Fits and tests power laws on heavy-tailed counts."""

from delicious_assets.mining.fits.distribution import assess_power_law
from delicious_assets.mining.fits.power_law import power_law_fit
from delicious_assets.mining.fits.quantities import fit_distributions, study_histograms
from delicious_assets.mining.fits.rank import rank_fit

__all__ = ["assess_power_law", "fit_distributions", "power_law_fit", "rank_fit", "study_histograms"]
