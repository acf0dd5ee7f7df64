"""Whether an overlap is more than chance: in all, and month after month."""

import numpy as np

from delicious_assets.mining.collusion.months import Floats, Integers

# The test is sharpest against pairs that share this many bookmarks a month beyond chance. It holds for any.
_EXCESS = 2.0


def total_p_values(shared: Integers, expected: Floats) -> Floats:
    """Poisson's chance of sharing as many. Its tail is heavier than that of the sum that it stands for."""
    from scipy.special import gammainc

    return np.where(shared > 0, gammainc(np.maximum(shared, 1), expected), 1.0)


class Streaks:
    """Page's CUSUM of each pair's monthly log-likelihood ratios, less the streak's strongest months.

    A streak starts afresh whenever its evidence runs out, so years of ordinary use do not dilute one year
    of collusion. Two rules tell a ring from a shared taste, and can only raise a p-value. Leaving out
    `min_months - 1` months means that no shorter burst counts, however large. And a streak counts only
    while the overlap is at least `min_overlap` of the quieter user's posts.
    """

    def __init__(self, pairs: int, *, min_months: int, min_overlap: float) -> None:
        self._min_overlap = min_overlap
        self._months = np.zeros(pairs)
        self._best = np.zeros(pairs)
        # Of the current streak: its evidence, its overlap beyond `min_overlap`, and its strongest months.
        self._current = np.zeros((2 + min_months - 1, pairs))

    def add(self, pairs: Integers, shared: Integers, expected: Floats, posts: Integers) -> None:
        """Take in the next month, for the pairs whose users both posted; `posts` are the quieter user's."""
        kept = expected > 0
        pairs, shared, expected, posts = pairs[kept], shared[kept], expected[kept], posts[kept]
        gain = shared * np.log1p(_EXCESS / expected) - _EXCESS
        current = self._current[:, pairs]
        evidence, surplus, strongest = current[0], current[1], current[2:]
        evidence += gain
        surplus += shared - self._min_overlap * posts
        for place in strongest:
            place[:], gain = np.maximum(place, gain), np.minimum(place, gain)
        current *= evidence > 0
        self._current[:, pairs] = current
        self._months[pairs] += 1
        self._best[pairs] = np.maximum(self._best[pairs], (evidence - strongest.sum(axis=0)) * (surplus >= 0))

    def p_values(self) -> Floats:
        """By Ville's inequality a streak from a given month reaches s with chance at most exp(-s)."""
        bound: Floats = np.maximum(self._months, 1) * np.exp(-self._best)
        return bound.clip(max=1)


def q_values(p_values: Floats, *, tests: int) -> Floats:
    """Benjamini and Yekutieli's adjustment, which holds although pairs that share a user are dependent.

    `tests` counts every pair that could have been listed; the unlisted ones are taken to have p = 1.
    """
    from scipy.special import digamma

    order = np.argsort(p_values)
    harmonic = digamma(tests + 1) + np.euler_gamma
    scaled = p_values[order] * tests * harmonic / np.arange(1, len(order) + 1)
    adjusted = np.empty(len(order))
    adjusted[order] = np.minimum(np.minimum.accumulate(scaled[::-1])[::-1], 1)
    return adjusted
