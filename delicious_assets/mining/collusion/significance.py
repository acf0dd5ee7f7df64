"""This module tests whether a pair shares more bookmarks than chance, in total and month after month."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from delicious_assets.mining.collusion.month_index import Codes, Floats, Integers

# The test has most power for pairs that share this many extra bookmarks a month. It is valid for any excess.
_EXCESS = 2.0


def total_p_values(shared: Integers, expected: Floats) -> Floats:
    """Return the Poisson probability of sharing at least `shared` bookmarks when `expected` are expected.

    This is conservative, because the Poisson tail is heavier than that of the sum of Bernoulli trials that it
    approximates.
    """
    from scipy.special import gammainc

    return np.where(shared > 0, gammainc(np.maximum(shared, 1), expected), 1.0)


@dataclass(frozen=True, eq=False)
class Period:
    """A period holds the overlaps of one month or month end, with one element for each pair in `pairs`."""

    pairs: Codes
    shared: Codes
    """This counts the uncrowded bookmarks that the pair has in common."""
    expected: Floats
    """This is the count expected by chance, or zero if the period is to be ignored for the pair."""
    posts: Codes
    """This counts the posts of the pair's quieter user."""


def streak_p_values(
    periods: Iterable[Period], taste: Floats, *, min_months: int, min_overlap: float
) -> Floats:
    """Return two rows of p-values for each pair's strongest streak of months with a high overlap.

    The statistic is Page's CUSUM of monthly log-likelihood ratios, in which `taste` multiplies the expected
    overlap. A streak restarts whenever its evidence falls to zero, so years of ordinary use do not dilute one
    year of collusion. By Ville's inequality, a streak from a given month reaches s with probability at most
    exp(-s).

    Two further rules can only raise the p-value. A streak counts only while the overlap is at least
    `min_overlap` of the quieter user's posts. And so that a short burst cannot count, however large, the
    streak's `min_months - 1` strongest months are left out (the first row) or capped at the next strongest
    (the second row).
    """
    months, best = np.zeros(len(taste)), np.zeros((2, len(taste)))
    # The rows hold the current streak's evidence, its overlap beyond `min_overlap`, and its strongest months.
    streaks = np.zeros((2 + min_months, len(taste)))
    for period in periods:
        is_counted = period.expected > 0
        pairs, shared = period.pairs[is_counted], period.shared[is_counted]
        gain = shared * np.log1p(_EXCESS / (taste[pairs] * period.expected[is_counted])) - _EXCESS
        current = streaks[:, pairs]
        evidence, surplus, strongest = current[0], current[1], current[2:]
        evidence += gain
        surplus += shared - min_overlap * period.posts[is_counted]
        for ranked_gain in strongest:
            ranked_gain[:], gain = np.maximum(ranked_gain, gain), np.minimum(ranked_gain, gain)
        current *= evidence > 0
        streaks[:, pairs] = current
        months[pairs] += 1
        without_strongest = evidence - strongest[:-1].sum(axis=0)
        capped = without_strongest + (min_months - 1) * strongest[-1]
        best[:, pairs] = np.maximum(best[:, pairs], np.array([without_strongest, capped]) * (surplus >= 0))
    bound: Floats = np.maximum(months, 1) * np.exp(-best)
    return bound.clip(max=1)
