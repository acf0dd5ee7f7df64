"""Computes a cluster's typical history from the histories of its members."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from delicious_assets.mining.activity.dtw import Floats
from delicious_assets.mining.activity.series import resample
from delicious_assets.mining.activity.tslearn_cache import load_dtw_path

_BARYCENTRE_ITERATIONS = 5


def stretched_mean(members: Sequence[Floats]) -> Floats:
    """Average the series point by point, after resampling each to their median length."""
    length = int(np.median([len(series) for series in members]))
    return np.asarray(resample(members, length).mean(axis=0))


def barycentre(members: Sequence[Floats]) -> Floats:
    """Return the DTW barycentre of the series (Petitjean et al. 2011), starting from their stretched mean.

    Each round moves every point to the mean of the values that tslearn's warping paths align with it. Its
    own `dtw_barycenter_averaging` gives the same result, but builds a dense matrix for each path.
    """
    dtw_path, centre = load_dtw_path(), stretched_mean(members)
    for _ in range(_BARYCENTRE_ITERATIONS):
        sums, counts = np.zeros((2, len(centre)))
        for series in members:
            points, months = np.array([*zip(*dtw_path(centre, series, be="numpy")[0], strict=True)])
            sums += np.bincount(points, series[months])
            counts += np.bincount(points)
        centre = sums / counts
    return centre


def centroid(members: Sequence[Floats], rate: float | None = None) -> pl.DataFrame:
    """Return a cluster's typical history: month_index, posts (the barycentre) and mean_posts (the mean).

    With a `rate`, each member is first scaled to that mean, so that all members weigh the same.
    """
    curves = [series * (rate / series.mean()) for series in members] if rate else members
    posts = barycentre(curves)
    return pl.DataFrame(
        {"month_index": range(len(posts)), "posts": posts, "mean_posts": stretched_mean(curves)}
    )
