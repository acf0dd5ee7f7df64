"""Fits the power law from which surprise is measured."""

from typing import NamedTuple

import numpy as np
import polars as pl

# Two ranks would fit any line exactly.
MIN_DISTINCT_RANKS = 3


class Expectation(NamedTuple):
    """Describes the count to expect at each rank: coefficient * rank ** -exponent.

    `r_squared` is None where the counts are all equal.
    """

    coefficient: float
    exponent: float
    r_squared: float | None

    def score(self, rows: pl.DataFrame, suffix: str = "") -> pl.DataFrame:
        """Add the columns expected and surprise, |observed - expected| / expected, to rows of rank and
        observed.

        `suffix` ends the names of the observed, expected and surprise columns.
        """
        expected = pl.Series(self.coefficient * rows["rank"].to_numpy().astype(float) ** -self.exponent)
        surprise = (rows[f"observed{suffix}"] - expected).abs() / expected
        return rows.with_columns(expected.alias(f"expected{suffix}"), surprise.alias(f"surprise{suffix}"))


def fit_expectation(ranks: pl.Series, counts: pl.Series, repeats: pl.Series | None = None) -> Expectation:
    """Fit a power law to positive counts by least squares on log rank, weighting each point by `repeats`."""
    x, y = np.log(ranks.to_numpy()), np.log(counts.to_numpy())
    weights = np.ones(len(x)) if repeats is None else repeats.to_numpy()
    mean_x, mean_y = np.average(x, weights=weights), np.average(y, weights=weights)
    dx, dy = x - mean_x, y - mean_y
    xx, xy, yy = ((weights * product).sum() for product in (dx * dx, dx * dy, dy * dy))
    slope = xy / xx
    r_squared = float(slope * xy / yy) if counts.n_unique() > 1 else None
    return Expectation(float(np.exp(mean_y - slope * mean_x)), float(-slope), r_squared)
