"""An axis, and its scale and ticks in Vega-Lite."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

_LOG_LABEL = "format(datum.value, datum.value >= 1000 ? '~s' : datum.value < 0.001 ? '.0e' : '~g')"
# Keeps the outermost points off the edges of a logarithmic axis.
_LOG_MARGIN = 1.1
_HEADROOM = 0.03
_TICKS = 5


@dataclass(frozen=True)
class Axis:
    title: str
    is_log: bool = False
    is_month: bool = False
    is_whole: bool = False
    domain: tuple[float, float] | None = None

    def encoding(self, field: str, values: Sequence[Any]) -> dict[str, Any]:
        """The channel that places `field`, on a scale that holds `values`."""
        low, high = self.domain or (min(values), max(values))
        channel = {"field": field, "title": self.title, "type": "quantitative"}
        if self.is_month:
            return channel | _monthly(str(low), str(high))
        # Panels stay in line if the top label stands out over all of them (linear) or none (logarithmic).
        is_height = field != "x"
        scale: dict[str, Any]
        axis: dict[str, Any]
        if self.is_log:
            low, high = low / _LOG_MARGIN, high * _LOG_MARGIN
            top = high * (high / low) ** _HEADROOM if is_height else high
            scale = {"type": "log", "domain": [low, top], "nice": False}
            axis = {"values": _log_ticks(low, high), "labelExpr": _LOG_LABEL}
        else:
            fitted = {"zero": True, "nice": _TICKS} if is_height else {"zero": False, "nice": False}
            scale = {"domain": self.domain} if self.domain else fitted
            axis = {"tickCount": _TICKS, "tickMinStep": 1 if self.is_whole else 0}
        return channel | {"scale": scale, "axis": axis}


def log(title: str) -> Axis:
    return Axis(title, is_log=True)


def _log_ticks(low: float, high: float) -> list[float]:
    """The powers of ten and, the shorter the range, the more of their multiples."""
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    multiples = (1,) if high / low > 120 else (1, 2, 5) if high / low > 6 else range(1, 10)
    rounds = [float(f"{multiple}e{power}") for power in powers for multiple in multiples]
    return [tick for tick in rounds if low <= tick <= high] or [round(math.sqrt(low * high), 6)]


def _monthly(first: str, last: str) -> dict[str, Any]:
    """About five ticks, none finer than a month."""
    span = 12 * (int(last[:4]) - int(first[:4])) + int(last[5:]) - int(first[5:])
    if span < 24:
        ticks, form = {"interval": "month", "step": 1 if span < 5 else 3 if span < 12 else 6}, "%b %Y"
    else:
        ticks, form = {"interval": "year", "step": math.ceil(span / 72)}, "%Y"
    axis = {"tickCount": ticks, "format": form, "grid": False, "labelFlush": False}
    return {"type": "temporal", "scale": {"type": "utc", "padding": 10}, "axis": axis}
