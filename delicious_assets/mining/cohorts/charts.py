"""Draws cohorts, in colours that run from the oldest to the newest."""

from collections.abc import Iterable

import numpy as np
import polars as pl

from delicious_assets.views.charts import layer
from delicious_assets.views.colours import colour_encoding
from delicious_assets.views.exhibits import Chart

# These are stops of the viridis scale, whose order shows under colour blindness and in grey.
_RAMP = np.array([(68, 1, 84), (59, 82, 139), (33, 145, 140), (94, 201, 98), (226, 210, 30)])


def cohort_colours(cohorts: Iterable[str]) -> dict[str, str]:
    """Map cohorts, in order of time, to colours from dark to light."""
    names = sorted(set(cohorts))
    places = np.linspace(0, len(_RAMP) - 1, len(names))
    shades = np.column_stack([np.interp(places, range(len(_RAMP)), channel) for channel in _RAMP.T])
    return {
        name: "#" + shade.astype(np.uint8).tobytes().hex() for name, shade in zip(names, shades, strict=True)
    }


def cohort_bars(shares: pl.DataFrame) -> Chart:
    """Return a bar for each `period`, in the rows' order, divided by each `cohort`'s `share` of its posts."""
    colours = cohort_colours(shares["cohort"])
    share = {"field": "share", "type": "quantitative", "title": "Share of the posts"}
    stacked = layer(
        shares.select("period", "share", series="cohort"),
        {"type": "bar", "stroke": "white", "strokeWidth": 0.5},
        x={
            "field": "period",
            "type": "ordinal",
            "sort": None,
            "title": "Posted in",
            "axis": {"labelAngle": 0},
        },
        y=share | {"scale": {"domain": [0, 1]}, "axis": {"format": "%", "tickCount": 5}},
        color=colour_encoding(list(colours), colours),
        order={"field": "series"},
        tooltip=[
            {"field": "period", "title": "Posted in"},
            {"field": "series", "title": "Joined in"},
            share | {"format": ".1%"},
        ],
    )
    return {"layer": [stacked], "title": "Posts by when their authors joined"}
