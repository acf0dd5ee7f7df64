"""Builds and transforms histories: a user's posts in each month, from their first post to their last."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import polars as pl

from delicious_assets.compute.engine import Rows, literal, sql
from delicious_assets.mining.activity.dtw import Floats


def monthly_histories(
    monthly_activity: Rows, *, min_months: int, since: str | None = None
) -> tuple[pl.Series, list[Floats]]:
    """Return the sorted ids of the users whose history spans `min_months`, and their posts in each month.

    A month without posts counts as zero. With `since`, users who first posted in an earlier month are left
    out.
    """
    activity = sql(
        "SELECT user_id, month[:4]::INT * 12 + month[6:]::INT AS month_number, month, posts FROM activity",
        activity=monthly_activity,
    )
    spans = sql(
        f"""SELECT user_id, min(month_number) AS joined,
                max(month_number) - min(month_number) + 1 AS months FROM activity
            GROUP BY ALL HAVING months >= {min_months:d} AND min(month) >= {literal(since or "")}
            ORDER BY user_id""",
        activity=activity,
    ).pl()
    bounds = np.append(0, spans["months"].to_numpy().cumsum())
    cells = sql(
        "SELECT start + month_number - joined AS cell, posts FROM activity JOIN spans USING (user_id)",
        activity=activity,
        spans=spans.with_columns(start=bounds[:-1]),
    ).pl()
    posts = np.zeros(bounds[-1])
    posts[cells["cell"].to_numpy()] = cells["posts"].to_numpy()
    return spans["user_id"], [posts[start:end] for start, end in pairwise(bounds)]


def normalize_volume(series: Floats) -> Floats:
    """Remove a series' volume: divide by its mean, smooth over about three months and take the square root.

    The root evens out the noise of counts. Z-scores would instead blow a steady user's noise up into a shape.
    """
    from scipy.ndimage import gaussian_filter1d

    # Rounding makes proportional series equal, and not merely close.
    return np.asarray(np.sqrt(gaussian_filter1d(series / series.mean(), sigma=1)).round(9))


def shuffle_months(series: Floats, rng: np.random.Generator) -> Floats:
    """Return the series in a random order in which the first and the last month still have posts."""
    ends = rng.permutation(np.flatnonzero(series))[:2]
    return np.concatenate([series[ends[:1]], rng.permutation(np.delete(series, ends)), series[ends[1:]]])


def resample(series: Sequence[Floats], length: int) -> Floats:
    """Stretch or squeeze each series to a row of `length` points, each the mean of an equal part of it.

    Unlike interpolation, this cannot lose a one-month burst between two points.
    """
    sizes = np.array([len(one) for one in series])[:, None]
    values = np.concatenate([*series, [0.0]])
    whole, rest = np.divmod(sizes * np.arange(length + 1), length)
    cuts = sizes.cumsum()[:, None] - sizes + whole
    # Totals are scaled by `length`, which keeps them exact for counts, so that equal parts come out equal.
    totals = np.append(0, values.cumsum())[cuts] * length + values[cuts] * rest
    return np.asarray(np.diff(totals) / sizes)
