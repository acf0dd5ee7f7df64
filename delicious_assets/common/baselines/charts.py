"""Draws a method's score beside its baselines."""

from collections.abc import Mapping

import polars as pl

from delicious_assets.views.axes import Axis
from delicious_assets.views.charts import bars
from delicious_assets.views.colours import BLUE, GREY
from delicious_assets.views.exhibits import Chart


def baseline_bar_chart(
    scores: pl.DataFrame, value: str, models: Mapping[str, str], axis: str, title: str = "", scale: int = 1
) -> list[Chart]:
    """Return a bar chart of each model's `value`, with whiskers of two standard errors.

    The list is empty if every score is zero. `models` maps the models' names to their labels.
    """
    if not scores[value].sum():
        return []
    mean, spread = scale * pl.col(value), 2 * scale * pl.col("standard_error")
    rows = scores.sort(value, "model", descending=[True, False]).select(
        label=pl.col("model").replace(models),
        value=mean,
        low=(mean - spread).clip(0),
        high=mean + spread,
        series=pl.when(pl.col("is_beaten").is_null()).then(pl.lit("Suggested")).otherwise(pl.lit("Baseline")),
    )
    return bars(rows, Axis(axis), title=title, colours={"Suggested": BLUE, "Baseline": GREY})
