"""How wide a text is in a chart: in the widest common font, since the reader's is not known."""

import unicodedata
from bisect import bisect_right
from collections.abc import Iterable
from itertools import accumulate

FALLBACK_GROWTH = 0.2
"""How much wider DejaVu Sans is than Helvetica, at most."""

# In ems, from DejaVu Sans.
_LETTERS = {
    **dict.fromkeys("ijlIJ .,:;'|/\\’", 0.33),
    **dict.fromkeys("frt-()[]!", 0.41),
    **dict.fromkeys("mwMW@%&+#=<>~^…—æœÆŒжфшщыюЖМФШЩЫЮ", 1.0),
}
# Scripts from Devanagari on, and symbols, have many letters that fill a square or more.
_WIDE_FROM = "\u0900"
_ISOLATE, _POP = "\N{FIRST STRONG ISOLATE}", "\N{POP DIRECTIONAL ISOLATE}"


def width(text: str, size: float) -> float:
    """In pixels, at a font's `size`."""
    return size * sum(map(_ems, text))


def fitted(label: str, room: float, size: float) -> str:
    """Cut to fit, with any isolate that the cut leaves open closed. Vega would cut an emoji in half."""
    if width(label, size) <= room:
        return label
    ends = list(accumulate(width(letter, size) for letter in label))
    kept = label[: bisect_right(ends, room - width("…", size))]
    return kept + "…" + _POP * (kept.count(_ISOLATE) - kept.count(_POP))


def distinct(labels: Iterable[str]) -> list[str]:
    """Labels that were cut to the same words gain their place."""
    every = list(labels)
    return [label if every.count(label) == 1 else f"{label} {place}" for place, label in enumerate(every, 1)]


def _ems(letter: str) -> float:
    kind = unicodedata.category(letter)
    if kind in ("Mn", "Me", "Cf"):
        return 0
    if letter in _LETTERS:
        return _LETTERS[letter]
    if letter >= _WIDE_FROM and kind[0] != "P":
        return 1.3
    return 0.8 if kind in ("Lu", "Lo") else 0.65
