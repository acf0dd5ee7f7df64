"""Quantile bands of a network's curves over several simulation runs."""

import polars as pl

from delicious_assets.semantics.measures.curves import curves_to_frame
from delicious_assets.semantics.measures.measured import Measured

QUANTILES = {"low": 0.05, "median": 0.5, "high": 0.95}


def binned_curves(measured: Measured) -> pl.DataFrame:
    """Return the vocabulary growth and the binned curves as rows. Only these can be compared between runs."""
    return curves_to_frame([measured.growth(), *measured.curves(has_raw=False)])


def quantile_bands(runs: list[pl.DataFrame]) -> pl.DataFrame:
    """Summarise several runs' `binned_curves` by the 5%, 50% and 95% quantiles of y at each point.

    Returns measure, point, x, low, median, high, and the number of runs that have the point.
    """
    quantiles = {name: pl.col("y").quantile(share, "linear") for name, share in QUANTILES.items()}
    points = pl.concat(runs).group_by("measure", "point", maintain_order=True)
    return points.agg(pl.col("x").median(), **quantiles, runs=pl.len().cast(pl.Int64))
