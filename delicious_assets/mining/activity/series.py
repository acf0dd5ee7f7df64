"""Each user's posts by month, from their first post to their last."""

from itertools import pairwise

import numpy as np
import polars as pl

from delicious_assets.compute.engine import Rows, literal, sql
from delicious_assets.mining.activity.dtw import Floats


def histories(
    monthly_activity: Rows, *, min_months: int, since: str | None = None
) -> tuple[pl.Series, list[Floats]]:
    """The users whose history spans `min_months`, by id, and their series. Quiet months count as zero.

    With `since`, users whose first post is in an earlier month are left out.
    """
    activity = sql(
        "SELECT user_id, month[:4]::INT * 12 + month[6:]::INT AS serial, month, posts FROM activity",
        activity=monthly_activity,
    )
    spans = sql(
        f"""SELECT user_id, min(serial) AS joined, max(serial) - min(serial) + 1 AS months FROM activity
            GROUP BY ALL HAVING months >= {min_months:d} AND min(month) >= {literal(since or "")}
            ORDER BY user_id""",
        activity=activity,
    ).pl()
    bounds = np.append(0, spans["months"].to_numpy().cumsum())
    cells = sql(
        "SELECT start + serial - joined AS cell, posts FROM activity JOIN spans USING (user_id)",
        activity=activity,
        spans=spans.with_columns(start=bounds[:-1]),
    ).pl()
    posts = np.zeros(bounds[-1])
    posts[cells["cell"].to_numpy()] = cells["posts"].to_numpy()
    return spans["user_id"], [posts[start:end] for start, end in pairwise(bounds)]


def shape_of(series: Floats) -> Floats:
    """A series without its volume: smoothed over about three months, over its mean, square-rooted.

    The root evens out the noise of counts. Z-scores would instead blow a steady user's noise up into a shape.
    """
    from scipy.ndimage import gaussian_filter1d

    # Rounding makes proportional series equal, and not merely close.
    return np.asarray(np.sqrt(gaussian_filter1d(series / series.mean(), sigma=1)).round(9))


def shuffled(series: Floats, rng: np.random.Generator) -> Floats:
    """The same months in a random order that is still a history: the first and the last have posts."""
    ends = rng.permutation(np.flatnonzero(series))[:2]
    return np.concatenate([series[ends[:1]], rng.permutation(np.delete(series, ends)), series[ends[1:]]])


def resample(series: Floats, length: int) -> Floats:
    """The mean of each of `length` equal parts, so that no one-month burst falls between two samples."""
    total = np.append(0, series.cumsum())
    edges = np.interp(np.linspace(0, len(series), length + 1), np.arange(len(total)), total)
    return np.asarray(np.diff(edges) * length / len(series))
