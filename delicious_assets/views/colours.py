"""The palette, and the colours and legend of a chart's series."""

from collections.abc import Mapping, Sequence
from typing import Any

from delicious_assets.views.widths import FALLBACK_GROWTH, width

# Okabe and Ito's colours, which stay distinct under every common colour blindness.
PALETTE = BLUE, RED, GREEN, PINK, AMBER, SKY, INK = (
    "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#22272e",
)  # fmt: skip
GREY, MUTED = "#8c939d", "#57606a"
# The last six are from Paul Tol's muted scheme.
GROUP_COLOURS = (*PALETTE[:-1], "#332288", "#882255", "#999933", "#117733", "#aa4499", "#ddcc77")

_DOT = "M-.4,0a.4,.4 0 1,0 .8,0a.4,.4 0 1,0 -.8,0"
_RING = "M-.7,0a.7,.7 0 1,0 1.4,0a.7,.7 0 1,0 -1.4,0M-.6,0a.6,.6 0 1,1 1.2,0a.6,.6 0 1,1 -1.2,0"
_SHAPES = {"line": "stroke", "dashed": "stroke", "rings": _RING}
# These are in pixels: a legend's width on a phone, its font size, a symbol's width and the least gap.
_LEGEND_ROOM, _FONT, _SYMBOL, _GAP = 275, 11, 20, 6


def group_colour(number: int) -> str:
    """Return the colour of the topic or community with this number, which is grey for the smaller ones."""
    return GROUP_COLOURS[number - 1] if number <= len(GROUP_COLOURS) else GREY


def colour_encoding(
    series: Sequence[str], colours: Mapping[str, str] | None = None, *, room: float = _LEGEND_ROOM
) -> dict[str, Any]:
    """Return the Vega-Lite colour encoding of some series, with a legend if there are several.

    A series takes its colour from `colours`, or else the next unused one of the palette.
    """
    colours = colours or {}
    free = iter([shade for shade in PALETTE if shade not in map(colours.get, series)])
    shades = [colours.get(name) or next(free, GREY) for name in series]
    return {
        "field": "series",
        "type": "nominal",
        "scale": {"domain": list(series), "range": shades},
        "legend": _legend_layout(series, room) if len(series) > 1 else None,
    }


def legend_symbols(kinds: Sequence[str]) -> dict[str, Any]:
    """Return legend properties that give each series a symbol like its kind of mark.

    The symbols are looked up by position, because a series' name may be users' text.
    """
    shapes = [_SHAPES.get(kind, _DOT) for kind in kinds]
    dashes = [[3, 2] if kind == "dashed" else [] for kind in kinds]
    return {
        "symbolSize": 170,
        "symbolType": {"expr": f"{shapes}[datum.index]"},
        "symbolDash": {"expr": f"{dashes}[datum.index]"},
    }


def _legend_layout(series: Sequence[str], room: float) -> dict[str, Any]:
    """Return the legend's number of columns, as many as fit in `room` pixels, and their padding.

    The padding allows for a wider font than the one in which the legend is laid out.
    """
    widths = [width(name, _FONT) for name in series]
    gap = _GAP + FALLBACK_GROWTH * max(widths)

    def legend_width(columns: int) -> float:
        """Return the legend's width in pixels if it has this many columns."""
        return sum(max(widths[column::columns]) + _SYMBOL + gap for column in range(columns)) - gap

    columns = next((count for count in range(len(series), 1, -1) if legend_width(count) <= room), 1)
    return {"columns": columns, "columnPadding": round(gap)}
