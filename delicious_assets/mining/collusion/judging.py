"""The evidence of every time scale, under one false discovery rate."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl

from delicious_assets.compute.false_discovery import q_values
from delicious_assets.mining.collusion.grouping import partners_of
from delicious_assets.mining.collusion.months import Floats, Mask
from delicious_assets.mining.collusion.settings import CollusionSettings
from delicious_assets.mining.collusion.significance import Period, streak_p_values
from delicious_assets.mining.collusion.synchrony import Timeline

SCALES = ("10 seconds", "1 minute", "10 minutes", "1 hour", "month", "month's end")


@dataclass(frozen=True, eq=False)
class Judge:
    """The rows (a, b) of `pairs`, and what each time scale has on them."""

    pairs: pl.DataFrame
    stream: Timeline
    calendars: tuple[list[Period], ...]
    can_be_flagged: Mask
    """By user. Pairs of the others are no tests, which Tarone (1990) allows."""
    settings: CollusionSettings

    def verdicts(self, measure_taste: Callable[[Mask], pl.DataFrame]) -> pl.DataFrame:
        """Suspects are found on the most lenient terms, so that costly measures are taken of them alone."""
        a, b = self.pairs["a"].to_numpy(), self.pairs["b"].to_numpy()
        taste = np.ones(len(a))
        short, co_shares = self.stream.score(a, b, taste)
        by_scale, lenient = self._by_scale(short, taste)
        is_suspect = self._flags(lenient)
        if is_suspect.any():
            found = measure_taste(is_suspect)
            again = found["pair"].to_numpy()
            taste[again] = found["taste"]
            short[again] = self.stream.score(a[again], b[again], taste[again])[0]
            by_scale, capped = self._by_scale(short, taste)
            # A pair's strongest months count in part if a third account is as suspect with both.
            still = self._flags(capped)
            is_in_trio = self._share_a_partner(still, still)
            by_scale[is_in_trio] = capped[is_in_trio]
            # Taste does not excuse two accounts that are both flagged with a third.
            flags = self._flags(by_scale)
            is_in_ring = self._share_a_partner(is_suspect & ~flags, flags)
            by_scale[is_in_ring] = lenient[is_in_ring]
        return self._adjusted(by_scale).with_columns(
            taste=pl.when(pl.Series(is_suspect)).then(pl.Series(taste)),
            within_minute=co_shares[:, SCALES.index("1 minute")],
            within_hour=co_shares[:, SCALES.index("1 hour")],
        )

    def _by_scale(self, short: Floats, taste: Floats) -> list[Floats]:
        """Pairs by scales: p-values without the strongest months, and with them capped."""
        months, overlap = self.settings.min_months, self.settings.min_overlap
        streaks = [streak_p_values(c, taste, min_months=months, min_overlap=overlap) for c in self.calendars]
        return [np.column_stack([short, *slow]) for slow in zip(*streaks, strict=True)]

    def _share_a_partner(self, is_asked: Mask, is_tie: Mask) -> Mask:
        partners = partners_of(self.pairs.filter(is_tie).rows())
        shares = is_asked.copy()
        shares[is_asked] = [bool(partners[a] & partners[b]) for a, b in self.pairs.filter(is_asked).rows()]
        return shares

    def _flags(self, by_scale: Floats) -> Mask:
        return self._adjusted(by_scale)["is_flagged"].to_numpy()

    def _adjusted(self, by_scale: Floats) -> pl.DataFrame:
        is_tested = self.can_be_flagged[self.pairs.to_numpy()].all(axis=1)
        p_values = np.where(is_tested, (len(SCALES) * by_scale.min(axis=1)).clip(max=1), 1)
        adjusted = np.ones(len(p_values))
        adjusted[p_values < 1] = q_values(
            p_values[p_values < 1], tests=math.comb(self.can_be_flagged.sum(), 2), are_dependent=True
        )
        return pl.DataFrame({"p_value": p_values, "q_value": adjusted}).with_columns(
            is_flagged=pl.col("q_value") <= self.settings.false_discovery_rate,
            time_scale=pl.when(pl.col("p_value") < 1).then(pl.Series(SCALES).gather(by_scale.argmin(axis=1))),
        )
