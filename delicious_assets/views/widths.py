"""Estimates the width of chart text. It assumes the widest common font, since the reader's is not known."""

import unicodedata
from bisect import bisect_right
from collections.abc import Iterable
from itertools import accumulate

FALLBACK_GROWTH = 0.2
"""How much wider DejaVu Sans is than Helvetica, at most."""

# These widths are in ems, and come from DejaVu Sans.
_KNOWN_WIDTHS = {
    **dict.fromkeys("ijlIJ .,:;'|/\\’", 0.33),
    **dict.fromkeys("frt-()[]!", 0.41),
    **dict.fromkeys("mwMW@%&+#=<>~^…—æœÆŒжфшщыюЖМФШЩЫЮ", 1.0),
}
# Scripts from Devanagari on, and symbols, have many letters that fill a square or more.
_WIDE_FROM = "\u0900"
_ISOLATE, _POP = "\N{FIRST STRONG ISOLATE}", "\N{POP DIRECTIONAL ISOLATE}"


def width(text: str, size: float) -> float:
    """Estimate the width of a text in pixels, at the font size `size`."""
    return size * sum(map(_character_width, text))


def truncate_to_width(label: str, room: float, size: float) -> str:
    """Cut a label with an ellipsis so that it fits in `room` pixels at the font size `size`.

    A Unicode isolate that the cut leaves open is closed. Vega's own truncation would cut an emoji in half.
    """
    if width(label, size) <= room:
        return label
    ends = list(accumulate(width(letter, size) for letter in label))
    kept = label[: bisect_right(ends, room - width("…", size))]
    return kept + "…" + _POP * (kept.count(_ISOLATE) - kept.count(_POP))


def make_labels_unique(labels: Iterable[str]) -> list[str]:
    """Make labels unique, by appending its position to each label that occurs more than once."""
    all_labels = list(labels)
    return [
        label if all_labels.count(label) == 1 else f"{label} {position}"
        for position, label in enumerate(all_labels, 1)
    ]


def _character_width(letter: str) -> float:
    """Estimate the width of one character in ems."""
    kind = unicodedata.category(letter)
    if kind in ("Mn", "Me", "Cf"):
        return 0
    if letter in _KNOWN_WIDTHS:
        return _KNOWN_WIDTHS[letter]
    if letter >= _WIDE_FROM and kind[0] != "P":
        return 1.3
    return 0.8 if kind in ("Lu", "Lo") else 0.65
