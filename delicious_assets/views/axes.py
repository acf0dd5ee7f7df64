"""Describes a chart's axis, and chooses its scale and ticks for Vega-Lite."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

_LOG_LABEL = "format(datum.value, datum.value >= 1000 ? '~s' : datum.value < 0.001 ? '.0e' : '~g')"
# This factor keeps the outermost points off the edges of a logarithmic axis.
_LOG_MARGIN = 1.1
_HEADROOM = 0.03
_TICKS = 5
_DAY_SECONDS = 86_400
# Each label of a time axis, as lines of d3 formats, is keyed by the longest span in seconds that it suits.
_TIME_LABELS = {
    600: ["%H:%M:%S", "%-d %b %Y"],
    5 * _DAY_SECONDS: ["%H:%M", "%-d %b %Y"],
    190 * _DAY_SECONDS: ["%-d %b %Y"],
    1500 * _DAY_SECONDS: ["%b %Y"],
    math.inf: ["%Y"],
}


@dataclass(frozen=True)
class Axis:
    """A chart's axis: its title, its type of scale, and optionally a fixed range."""

    title: str
    is_log: bool = False
    is_month: bool = False
    is_whole: bool = False
    domain: tuple[float, float] | None = None

    def encoding(self, field: str, values: Sequence[Any]) -> dict[str, Any]:
        """Return the Vega-Lite position encoding of `field`, with a scale and ticks that cover `values`."""
        low, high = self.domain or (min(values), max(values))
        channel = {"field": field, "title": self.title, "type": "quantitative"}
        if self.is_month:
            return channel | _month_encoding(str(low), str(high))
        # Panels stay in line if the top label stands out over all of them (linear) or none (logarithmic).
        is_vertical = field != "x"
        scale: dict[str, Any]
        axis: dict[str, Any]
        if self.is_log:
            low, high = low / _LOG_MARGIN, high * _LOG_MARGIN
            top = high * (high / low) ** _HEADROOM if is_vertical else high
            scale = {"type": "log", "domain": [low, top], "nice": False}
            axis = {"values": _log_ticks(low, high), "labelExpr": _LOG_LABEL}
        else:
            automatic = {"zero": True, "nice": _TICKS} if is_vertical else {"zero": False, "nice": False}
            scale = {"domain": self.domain} if self.domain else automatic
            axis = {"tickCount": _TICKS, "tickMinStep": 1 if self.is_whole else 0}
        return channel | {"scale": scale, "axis": axis}


def log_axis(title: str) -> Axis:
    """Return a logarithmic axis with this title."""
    return Axis(title, is_log=True)


def time_ticks(epoch_ms: Iterable[int]) -> dict[str, Any]:
    """Return the Vega-Lite axis for these instants. Every label has its year, which Vega's own leave out."""
    instants = list(epoch_ms)
    seconds = (max(instants, default=0) - min(instants, default=0)) / 1000
    formats = next(formats for longest, formats in _TIME_LABELS.items() if seconds <= longest)
    lines = ", ".join(f"utcFormat(datum.value, '{line}')" for line in formats)
    return {"grid": False, "tickCount": _TICKS, "labelExpr": f"[{lines}]", "labelFlush": False}


def _log_ticks(low: float, high: float) -> list[float]:
    """Return the ticks of a logarithmic axis: powers of ten and, on a short range, their multiples."""
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    multiples = (1,) if high / low > 120 else (1, 2, 5) if high / low > 6 else range(1, 10)
    candidates = [float(f"{multiple}e{power}") for power in powers for multiple in multiples]
    return [tick for tick in candidates if low <= tick <= high] or [round(math.sqrt(low * high), 6)]


def _month_encoding(first: str, last: str) -> dict[str, Any]:
    """Return the Vega-Lite scale and axis for a range of months, with about five ticks of a month or more."""
    span = 12 * (int(last[:4]) - int(first[:4])) + int(last[5:]) - int(first[5:])
    if span < 24:
        ticks, label_format = {"interval": "month", "step": 1 if span < 5 else 3 if span < 12 else 6}, "%b %Y"
    else:
        ticks, label_format = {"interval": "year", "step": math.ceil(span / 72)}, "%Y"
    axis = {"tickCount": ticks, "format": label_format, "grid": False, "labelFlush": False}
    return {"type": "temporal", "scale": {"type": "utc", "padding": 10}, "axis": axis}
