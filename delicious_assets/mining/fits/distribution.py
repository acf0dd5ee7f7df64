"""Assesses whether one distribution is a power law, and words the verdict."""

from numpy.typing import ArrayLike

from delicious_assets.compute.analysis import Result, analysis
from delicious_assets.mining.fits.bootstrap import exponent_interval, goodness_of_fit
from delicious_assets.mining.fits.histogram import Histogram, as_histogram
from delicious_assets.mining.fits.power_law import PowerLaw, power_law_fit
from delicious_assets.mining.fits.rivals import Comparison, compare_rivals
from delicious_assets.mining.fits.settings import DEFAULTS, FitSettings

# Clauset et al. 2009 rule a power law out at p <= 0.1, and trust no fit to fewer than 50 values.
_REJECTION_P_VALUE = 0.1
MIN_TRUSTED_SIZE = 50
_SIGNIFICANCE_LEVEL = 0.05
_DECADE = 10

_RIVAL_NAMES = {
    "lognormal": "a lognormal",
    "exponential": "an exponential",
    "truncated_power_law": "a power law with a cut-off",
}


class Assessment(Result):
    """Holds a fitted power law, its tests and the verdict.

    `is_power_law` means that the law fits, beats the exponential and loses to no rival.
    """

    law: PowerLaw
    interval: tuple[float, float] | None
    p_value: float | None
    rivals: tuple[Comparison, ...]
    is_power_law: bool
    verdict: str


@analysis()
def assess_power_law(
    data: Histogram | ArrayLike, *, settings: FitSettings = DEFAULTS, seed: int = 0
) -> Assessment:
    """Fit a discrete power law to counts, test its goodness of fit, and compare it with rival laws."""
    counts = as_histogram(data)
    law = power_law_fit(counts, min_tail=settings.min_tail)
    interval = exponent_interval(counts, law, replicates=settings.replicates, seed=seed)
    p_value = goodness_of_fit(
        counts, law, replicates=settings.replicates, level=_REJECTION_P_VALUE, seed=seed
    )
    rivals = compare_rivals(counts, law)
    return Assessment(law, interval, p_value, rivals, *_decide_verdict(counts, law, p_value, rivals))


def _decide_verdict(
    counts: Histogram, law: PowerLaw, p_value: float | None, rivals: tuple[Comparison, ...]
) -> tuple[bool, str]:
    """Return whether a power law is plausible given the tests, and a sentence that says why."""
    tail = f"the {law.tail_size:,} values from {law.x_min:,} to {counts.values[-1]:,.0f} (of {counts.size:,})"
    if p_value is None or counts.size < MIN_TRUSTED_SIZE:
        return False, f"Too little to tell: {tail} are too few or too alike to test a power law."
    if law.tail_size < MIN_TRUSTED_SIZE:
        return False, f"No evidence of a power law: the closest fit covers only {tail}, too few to test."

    significant = [rival for rival in rivals if rival.p_value < _SIGNIFICANCE_LEVEL]
    winner = min(
        (rival for rival in significant if rival.log_ratio < 0), key=lambda r: r.log_ratio, default=None
    )
    better = f"{_RIVAL_NAMES[winner.rival]} fits them better" if winner else None
    if p_value <= _REJECTION_P_VALUE:
        misfit = f"Not a power law: {tail} stray too far from one (p = {p_value:.2g})"
        return False, f"{misfit}, and {better}." if better else f"{misfit}."

    fit = f"{tail} fit an exponent of {law.exponent:.2f} (p = {p_value:.2g})"
    if better:
        return False, f"Not a pure power law: {fit}, but {better}."
    if not any(rival.rival == "exponential" for rival in significant):
        return False, f"No evidence of a power law: {fit}, but an exponential fits them about as well."
    if counts.values[-1] < _DECADE:
        return False, f"Too little to tell: {tail} span less than a factor of ten."
    return (
        True,
        f"A power law is plausible: {fit}, and better than an exponential. A lognormal is not ruled out.",
    )
