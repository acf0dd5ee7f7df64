"""This module flags pairs by combining the tests of all time scales under one false discovery rate."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl

from delicious_assets.compute.false_discovery import q_values
from delicious_assets.mining.collusion.circles import Circles
from delicious_assets.mining.collusion.grouping import partners_by_account
from delicious_assets.mining.collusion.month_index import Floats, Integers, Mask
from delicious_assets.mining.collusion.settings import CollusionSettings
from delicious_assets.mining.collusion.significance import Period, streak_p_values
from delicious_assets.mining.collusion.synchrony import CoShareIndex

_PAIR_SCALES = ("10 seconds", "1 minute", "10 minutes", "1 hour", "month", "month's end")
LOCKSTEP_SCALE, POOL_SCALE = "days", "any time"
SCALES = (*_PAIR_SCALES, LOCKSTEP_SCALE, POOL_SCALE)
# Each scale gets this part of the error rate. A group's evidence is seldom marginal, so it needs the least.
_WEIGHTS = np.array([6, 6, 6, 6, 7, 7, 3, 1]) / 42


@dataclass(frozen=True, eq=False)
class PairTester:
    """A tester decides which `pairs` (a, b) to flag, from their evidence at every time scale."""

    pairs: pl.DataFrame
    co_shares: CoShareIndex
    period_series: tuple[list[Period], ...]
    """One list of periods holds the calendar months, and the other holds the month ends."""
    group_p: Floats
    """Two columns hold each pair's p-value as members of a group in lockstep, and of a pool of texts."""
    can_be_flagged: Mask
    """This tells, by user, who has enough posts to be flagged.

    Pairs with any other user do not count as tests, which Tarone (1990) allows.
    """
    settings: CollusionSettings

    def flag_pairs(
        self, measure_circles: Callable[[Mask], Circles], measure_taste: Callable[[Mask], pl.DataFrame]
    ) -> pl.DataFrame:
        """Test each pair at every time scale, allowing for circles and taste, and return one row per pair.

        The columns are p_value, q_value, is_flagged, time_scale, taste, within_minute and within_hour.
        Circles and taste are costly to measure, so they are measured only for the suspects: the pairs that
        the most sensitive form of the test flags.
        """
        a, b = self.pairs["a"].to_numpy(), self.pairs["b"].to_numpy()
        taste, circles = np.ones(len(a)), Circles.none(len(a))
        co_share_p, co_share_counts = self.co_shares.score(a, b, taste, circles.company)

        def retest(rows: Integers) -> list[Floats]:
            """Test these pairs' co-shares again, and return `_p_values_by_scale` for all pairs."""
            co_share_p[rows] = self.co_shares.score(a[rows], b[rows], taste[rows], circles.company[rows])[0]
            return self._p_values_by_scale(co_share_p, taste, circles.is_loose)

        by_scale, sensitive = self._p_values_by_scale(co_share_p, taste, circles.is_loose)
        is_suspect = self._is_flagged(sensitive)
        if is_suspect.any():
            circles = measure_circles(is_suspect)
            if len(in_circle := np.flatnonzero(circles.is_loose | circles.company.any(axis=1))):
                by_scale, sensitive = retest(in_circle)
                is_suspect = self._is_flagged(sensitive)
        if is_suspect.any():
            measured = measure_taste(is_suspect)
            retested = measured["pair"].to_numpy().astype(np.int64)
            taste[retested] = measured["taste"]
            by_scale, capped = retest(retested)
            # If a third account is still suspect with both users, the pair's strongest months are capped
            # rather than left out.
            is_still_suspect = self._is_flagged(capped)
            is_in_trio = self._have_common_partner(is_still_suspect, is_still_suspect)
            by_scale[is_in_trio] = capped[is_in_trio]
            # Taste does not excuse two accounts that are both flagged with a third.
            is_flagged = self._is_flagged(by_scale)
            is_in_ring = self._have_common_partner(is_suspect & ~is_flagged, is_flagged)
            by_scale[is_in_ring] = sensitive[is_in_ring]
        return self._adjust_p_values(by_scale).with_columns(
            taste=pl.when(pl.Series(is_suspect)).then(pl.Series(taste)),
            within_minute=co_share_counts[:, SCALES.index("1 minute")],
            within_hour=co_share_counts[:, SCALES.index("1 hour")],
        )

    def _p_values_by_scale(self, co_share_p: Floats, taste: Floats, is_loose: Mask) -> list[Floats]:
        """Return two arrays of p-values, pairs by time scales, that treat the strongest months differently.

        The first leaves each pair's strongest months out, and the second caps them. A loose pair's months do
        not count, because a circle explains them.
        """
        months, overlap = self.settings.min_months, self.settings.min_overlap
        streaks = [
            np.where(is_loose, 1, streak_p_values(periods, taste, min_months=months, min_overlap=overlap))
            for periods in self.period_series
        ]
        return [
            np.column_stack([co_share_p, *streak_p, self.group_p]) for streak_p in zip(*streaks, strict=True)
        ]

    def _have_common_partner(self, is_asked: Mask, is_link: Mask) -> Mask:
        """Tell which `is_asked` pairs have both users linked to one third account by `is_link` pairs."""
        partners = partners_by_account(self.pairs.filter(is_link).rows())
        has_common = is_asked.copy()
        has_common[is_asked] = [
            bool(partners[a] & partners[b]) for a, b in self.pairs.filter(is_asked).rows()
        ]
        return has_common

    def _is_flagged(self, by_scale: Floats) -> Mask:
        """Tell which pairs these p-values, pairs by time scales, would flag at the false discovery rate."""
        return self._adjust_p_values(by_scale)["is_flagged"].to_numpy()

    def _adjust_p_values(self, by_scale: Floats) -> pl.DataFrame:
        """Correct for multiple tests, and return each pair's p_value, q_value, is_flagged and time_scale.

        The correction is a weighted Bonferroni over the time scales, then Benjamini-Yekutieli over all
        possible pairs. A group's scale is named only if the pair's own evidence would not do.
        """
        is_tested = self.can_be_flagged[self.pairs.to_numpy()].all(axis=1)
        by_scale = by_scale / _WEIGHTS
        p_values = np.where(is_tested, by_scale.min(axis=1).clip(max=1), 1)
        adjusted, tests = np.ones(len(p_values)), math.comb(self.can_be_flagged.sum(), 2)
        adjusted[p_values < 1] = q_values(p_values[p_values < 1], tests=tests, are_dependent=True)
        is_flagged, own = adjusted <= self.settings.false_discovery_rate, by_scale[:, : len(_PAIR_SCALES)]
        rank = max(is_flagged.sum(), 1)
        bar = self.settings.false_discovery_rate * rank / max(tests, 1) / (math.log(max(tests, 1)) + 1)
        scale = np.where(own.min(axis=1) <= bar, own.argmin(axis=1), by_scale.argmin(axis=1))
        return pl.DataFrame({"p_value": p_values, "q_value": adjusted}).with_columns(
            is_flagged=is_flagged,
            time_scale=pl.when(pl.col("p_value") < 1).then(pl.Series(SCALES).gather(scale)),
        )
