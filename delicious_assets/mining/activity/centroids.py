"""Computes a cluster's typical history from the histories of its members."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from delicious_assets.mining.activity.dtw import Floats
from delicious_assets.mining.activity.series import resample
from delicious_assets.mining.activity.tslearn_cache import load_barycentre_averaging

_BARYCENTRE_ITERATIONS = 5


def stretched_mean(members: Sequence[Floats]) -> Floats:
    """Average the series point by point, after resampling each to their median length."""
    length = int(np.median([len(series) for series in members]))
    return np.asarray(np.mean([resample(series, length) for series in members], axis=0))


def barycentre(members: Sequence[Floats]) -> Floats:
    """Return the DTW barycentre of the series (Petitjean et al. 2011), starting from their stretched mean."""
    average, start = load_barycentre_averaging(), stretched_mean(members)[:, None]
    with threadpool_limits(1):
        return np.asarray(average(members, init_barycenter=start, max_iter=_BARYCENTRE_ITERATIONS)).ravel()


def centroid(members: Sequence[Floats], rate: float | None = None) -> pl.DataFrame:
    """Return a cluster's typical history: month_index, posts (the barycentre) and mean_posts (the mean).

    With a `rate`, each member is first scaled to that mean, so that all members weigh the same.
    """
    curves = [series * (rate / series.mean()) for series in members] if rate else members
    posts = barycentre(curves)
    return pl.DataFrame(
        {"month_index": range(len(posts)), "posts": posts, "mean_posts": stretched_mean(curves)}
    )
