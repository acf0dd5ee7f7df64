"""A figure's panels as Vega-Lite for a browser, or together as SVG, PDF or PNG."""

import logging
import re
import unicodedata
from contextlib import suppress
from typing import Any

from delicious_assets.errors import InputError
from delicious_assets.views import converter
from delicious_assets.views.charts import HOVER_POINTS
from delicious_assets.views.colours import INK, MUTED
from delicious_assets.views.exhibits import Chart, Figure
from delicious_assets.views.words import shortened

FORMATS = ("svg", "pdf", "png")

_THEME = {
    "font": "Helvetica, Arial, Liberation Sans, sans-serif",
    # The last label of an axis may stand out past its end.
    "padding": {"left": 4, "top": 4, "bottom": 4, "right": 16},
    # A description of every point would double the cost of drawing; the caption speaks for the chart.
    "aria": False,
    "view": {"stroke": None},
    "title": {
        "anchor": "start",
        "fontSize": 12.5,
        "fontWeight": "bold",
        "color": INK,
        "offset": 6,
        "subtitleColor": MUTED,
        "subtitleFontSize": 11,
    },
    "text": {"color": INK, "fontSize": 11},
    "axis": {
        "labelColor": MUTED,
        "labelFontSize": 11,
        "labelOverlap": True,
        # Vega would cut a label in the middle of an emoji, which no image survives.
        "labelLimit": 0,
        "titleColor": MUTED,
        "titleFontSize": 11.5,
        "titleFontWeight": "normal",
        "titlePadding": 8,
        "gridColor": "#e6e8eb",
        "domainColor": "#b6bcc4",
        "tickColor": "#b6bcc4",
    },
    "axisX": {"labelSeparation": 5},
    "axisY": {"minExtent": 34},
    "legend": {
        "orient": "bottom",
        "title": None,
        "offset": 10,
        "labelColor": INK,
        "labelFontSize": 11,
        "labelLimit": 0,
        "symbolOpacity": 1,
        "symbolSize": 90,
        "symbolStrokeWidth": 2,
        "symbolType": "circle",
    },
}
# A panel's plotting area, by the figure's columns.
_SIZES = {1: (620, 260), 2: (300, 200), 3: (190, 110)}
# For the last legend or title to grow into, where an SVG is shown in a wider font.
_SPARE = 40
_FAILURES = ValueError, RuntimeError

log = logging.getLogger(__name__)


class NotDrawn(InputError):
    """The converter failed on one figure."""


def specs(figure: Figure, panels: list[Chart]) -> list[dict[str, Any]]:
    """A picture keeps its own width; any other panel is left for the page to fit."""
    height = _size(figure, panels)[1]
    return [{"height": height} | panel | {"config": _THEME | {"background": None}} for panel in panels]


def image(figure: Figure, panels: list[Chart], form: str, *, is_synthetic: bool = False) -> bytes:
    """The whole figure in one of `FORMATS`. Nothing is fetched."""
    import vl_convert

    width, height = _size(figure, panels)
    label = "Synthetic data" if is_synthetic else ""
    whole = {
        "concat": [{"width": width, "height": height} | _without_hover(panel) for panel in panels],
        "title": {"text": label, "anchor": "end", "fontWeight": "normal"},
        "columns": figure.columns,
        "spacing": 32,
        "resolve": {"scale": dict.fromkeys(["color", "size"], "independent")},
        "config": _THEME | {"padding": {"left": 12, "top": 12, "bottom": 12, "right": _SPARE}},
    }
    try:
        svg = converter.to_svg(whole)
        if form == "svg":
            return svg.encode()
        return _pdf(svg, figure.name) if form == "pdf" else vl_convert.svg_to_png(svg, scale=3)
    except _FAILURES as error:
        why = shortened(re.split(r"\n\s+(?:at |Stack)", str(error))[0]).rstrip(".")
        raise NotDrawn(f"{figure.name} cannot be drawn as {form}. {why}.") from None


def _pdf(svg: str, name: str) -> bytes:
    """A font of coloured pictures cannot be embedded, so its symbols give way to a mark."""
    import vl_convert

    with suppress(*_FAILURES):
        return vl_convert.svg_to_pdf(svg)
    marks = {ord(letter): "\N{REPLACEMENT CHARACTER}" for letter in set(svg) if _is_pictorial(letter)}
    pdf = vl_convert.svg_to_pdf(svg.translate(marks))
    log.warning("%s: a PDF cannot hold its emoji, and marks their places. PNG and SVG show them.", name)
    return pdf


def _is_pictorial(letter: str) -> bool:
    """Emoji, with their skin tones and keycaps, those newer than this Python, and the letters of flags."""
    return not letter.isascii() and (
        unicodedata.category(letter) in ("So", "Sk", "Me", "Cn") or letter >= "\U000e0000"
    )


def _without_hover(panel: Chart) -> Chart:
    return panel | {"layer": [layer for layer in panel["layer"] if layer["mark"] != HOVER_POINTS]}


def _size(figure: Figure, panels: list[Chart]) -> tuple[int, int]:
    return _SIZES[min(figure.columns, max(1, len(panels)))]
