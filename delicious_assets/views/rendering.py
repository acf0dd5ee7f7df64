"""Renders a figure's panels as Vega-Lite specifications for a browser, or as one SVG, PDF or PNG image."""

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
    # A description of every point would double the cost of drawing. The caption describes the chart.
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
        # Vega would cut a label in the middle of an emoji, which breaks the image.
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
# These are the width and height of a panel's plotting area, by the figure's number of columns.
_SIZES = {1: (620, 260), 2: (300, 200), 3: (190, 110)}
# The last legend or title grows into this padding when an SVG is shown in a wider font.
_RIGHT_PADDING = 40
_CONVERTER_ERRORS = ValueError, RuntimeError

log = logging.getLogger(__name__)


class NotDrawn(InputError):
    """Raised when the converter fails to draw a figure."""


def browser_specs(figure: Figure, panels: list[Chart]) -> list[dict[str, Any]]:
    """Return each panel as a themed Vega-Lite specification with a default height.

    A picture keeps its own width. The page sets the width of any other panel.
    """
    height = _panel_size(figure, panels)[1]
    return [{"height": height} | panel | {"config": _THEME | {"background": None}} for panel in panels]


def image(figure: Figure, panels: list[Chart], form: str, *, is_synthetic: bool = False) -> bytes:
    """Draw all of a figure's panels as one image in the format `form`, without using the network."""
    import vl_convert

    width, height = _panel_size(figure, panels)
    label = "Synthetic data" if is_synthetic else ""
    combined = {
        "concat": [{"width": width, "height": height} | _without_hover(panel) for panel in panels],
        "title": {"text": label, "anchor": "end", "fontWeight": "normal"},
        "columns": figure.columns,
        "spacing": 32,
        "resolve": {"scale": dict.fromkeys(["color", "size"], "independent")},
        "config": _THEME | {"padding": {"left": 12, "top": 12, "bottom": 12, "right": _RIGHT_PADDING}},
    }
    try:
        svg = converter.to_svg(combined)
        if form == "svg":
            return svg.encode()
        return _svg_to_pdf(svg, figure.name) if form == "pdf" else vl_convert.svg_to_png(svg, scale=3)
    except _CONVERTER_ERRORS as error:
        reason = shortened(re.split(r"\n\s+(?:at |Stack)", str(error))[0]).rstrip(".")
        raise NotDrawn(f"{figure.name} cannot be drawn as {form}. {reason}.") from None


def _svg_to_pdf(svg: str, name: str) -> bytes:
    """Convert an SVG to PDF. If that fails, replace its emoji, whose colour font cannot be embedded."""
    import vl_convert

    with suppress(*_CONVERTER_ERRORS):
        return vl_convert.svg_to_pdf(svg)
    marks = {ord(letter): "\N{REPLACEMENT CHARACTER}" for letter in set(svg) if _is_emoji(letter)}
    pdf = vl_convert.svg_to_pdf(svg.translate(marks))
    log.warning("%s: a PDF cannot hold its emoji, and marks their places. PNG and SVG show them.", name)
    return pdf


def _is_emoji(letter: str) -> bool:
    """Tell whether a character may be part of an emoji.

    That includes skin tones, keycaps, the letters of flags, and characters that are newer than this Python.
    """
    return not letter.isascii() and (
        unicodedata.category(letter) in ("So", "Sk", "Me", "Cn") or letter >= "\U000e0000"
    )


def _without_hover(panel: Chart) -> Chart:
    """Return the panel without the invisible points that only serve tooltips."""
    return panel | {"layer": [layer for layer in panel["layer"] if layer["mark"] != HOVER_POINTS]}


def _panel_size(figure: Figure, panels: list[Chart]) -> tuple[int, int]:
    """Return the width and height in pixels of each panel, which depend on the number of columns."""
    return _SIZES[min(figure.columns, max(1, len(panels)))]
