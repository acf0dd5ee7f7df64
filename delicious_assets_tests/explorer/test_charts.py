"""What the charts' axes and tooltips say."""

import re

import polars as pl
import pytest

from delicious_assets.views import converter
from delicious_assets.views.axes import Axis
from delicious_assets.views.charts import bars, plot, timeline
from delicious_assets.views.lookup_charts import history_chart


def drawn_texts(chart):
    svg = converter.to_svg(chart | {"width": 700})
    return [re.sub("<[^>]+>", " ", text).strip() for text in re.findall("<text[^>]*>(.*?)</text>", svg)]


def hover_texts(chart):
    """Draw each number of the first tooltip with its format, as Vega would on hovering."""
    marks = next(marks for marks in chart["layer"] if "tooltip" in marks["encoding"])
    numbers = [line for line in marks["encoding"]["tooltip"] if line["field"] != "label"]
    layers = [{"mark": "text", "encoding": {"text": line}} for line in numbers]
    return drawn_texts({"data": marks["data"], "layer": layers})


@pytest.mark.parametrize(
    "periods",
    [
        [f"2008-02-01 0{hour}:00" for hour in range(6)],
        [f"2008-02-{day}" for day in range(10, 17)],
        [f"2008-0{month}-{day}" for month in (2, 5) for day in (10, 11)],
        [f"2008-0{month}" for month in range(2, 10)],
    ],
    ids=["hours", "days", "weeks", "months"],
)
def test_every_label_of_a_short_chart_has_the_year_and_none_repeats(periods):
    (chart,) = history_chart(pl.DataFrame({"period": periods, "posts": 1}))
    labels = [text for text in drawn_texts(chart) if text not in ("0", "1") and "Posts" not in text]
    assert len(set(labels)) == len(labels) >= 2
    assert all(label.endswith("2008") for label in labels)


def test_a_timeline_of_a_minute_has_its_seconds_and_its_date():
    rows = pl.DataFrame({"label": "ann", "x": [1_201_824_000_000, 1_201_824_060_000], "y": 1})
    assert "00:00:30  1 Feb 2008" in drawn_texts(timeline(rows, title="", what="Posts"))


def test_hover_values_are_rounded_but_counts_are_whole():
    points = pl.DataFrame({"x": [1, 20, 300, 1_234_567], "y": [1 / 3, 12.3456, 2.5e-9, 2.0]})
    (chart,) = plot(Axis("Posts"), Axis("Share"), dots=points)
    assert set(hover_texts(chart)) == {"1", "20", "300", "1,234,567", "0.333", "12.3", "2.5e-9", "2"}
    bar = pl.DataFrame({"label": ["a"], "series": "a", "value": 0.123456, "low": 0.0987654, "high": 1234.56})
    (chart,) = bars(bar, Axis("Score"), colours={"a": "red"})
    assert hover_texts(chart) == ["0.123", "0.0988", "1,230"]
