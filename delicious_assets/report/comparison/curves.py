"""Plots the curves of two studies on shared axes."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import polars as pl

from delicious_assets.compute.engine import sql
from delicious_assets.mining.fits.quantities import QUANTITY_LABELS
from delicious_assets.report.comparison.side import Side
from delicious_assets.views.axes import Axis, log_axis
from delicious_assets.views.charts import plot, thin_log_points, with_series
from delicious_assets.views.colours import BLUE, RED
from delicious_assets.views.exhibits import Chart, figure

_GROWTH_POINTS = 40


def side_colours(sides: Sequence[Side]) -> dict[str, str]:
    """Map the two studies' labels to blue and red."""
    return {side.label: shade for side, shade in zip(sides, (BLUE, RED), strict=True)}


@figure(
    "Activity over time",
    "Posts in each month, and the users who made them. The axes are logarithmic, so equal slopes are equal "
    "rates of growth. Months without a post are left out.",
)
def activity(*sides: Side) -> list[Chart]:
    """Plot both studies' posts per month, and their posting users per month."""
    text = """SELECT month AS x, count(*) AS "Posts", count(DISTINCT user_id) AS "Users who posted"
              FROM t GROUP BY ALL ORDER BY x"""
    months = pl.concat(with_series(sql(text, t=side.posts).pl(), side.label) for side in sides)
    return [
        panel
        for what in ("Posts", "Users who posted")
        for panel in plot(
            Axis("Month", is_month=True),
            log_axis(what),
            line=months.rename({what: "y"}),
            colours=side_colours(sides),
        )
    ]


@figure(
    "How the counts are spread",
    "The share of counts that are at least so large, zeros left out. A larger study reaches further to the "
    "right, so compare the shapes. The last panel is the vocabulary to be expected in a random sample of "
    "posts.",
)
def spread(*sides: Side) -> list[Chart]:
    """Plot both studies' survival function of each count, and the growth of their vocabularies."""

    def plot_both(x: str, y: str, title: str, curve: Callable[[Side], pl.DataFrame]) -> list[Chart]:
        """Return a log-log panel with the given curve of each study."""
        points = thin_log_points(
            sql("FROM t", t=pl.concat(with_series(curve(side), side.label) for side in sides))
        )
        return plot(log_axis(x), log_axis(y), title=title, line=points, colours=side_colours(sides))

    panels = []
    for quantity, words in QUANTITY_LABELS.items():
        panels += plot_both(
            words.split()[0], "Share with at least so many", words, partial(_survival, quantity)
        )
    return panels + plot_both("Posts", "Distinct tags", "Growth of the vocabulary", _vocabulary_growth)


def _survival(quantity: str, side: Side) -> pl.DataFrame:
    """Return a count's empirical survival function: each value x, and the share y that is at least x."""
    count = pl.col("count")
    return side.histograms[quantity].select("x", y=count.cum_sum(reverse=True) / count.sum())


def _vocabulary_growth(side: Side) -> pl.DataFrame:
    """Return the expected number of distinct tags (y) in random samples of x posts, for log-spaced x."""
    total = side.total("posts_per_user")
    sizes = np.geomspace(min(10, total), total, _GROWTH_POINTS)
    return pl.DataFrame({"x": sizes, "y": [side.expected_vocabulary(size) for size in sizes]})
