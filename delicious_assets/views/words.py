"""Numbers and users' text, as they stand in a sentence, a cell or a chart."""

import calendar
import re
import unicodedata
from collections.abc import Iterable

from delicious_assets.views.widths import fitted

# Controls can drive a terminal or break an SVG, and direction marks can reorder the text around them.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ufffe\uffff]")
_RAISED = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")


def shortened(text: str, length: int = 200) -> str:
    """Printable, on one line and of bounded length."""
    line = _UNPRINTABLE.sub("\N{REPLACEMENT CHARACTER}", re.sub("[\t\r\n]+", " ", text))
    return line if len(line) <= length else line[: length - 1] + "…"


def isolated(text: str, length: int = 200) -> str:
    """Shortened and, if it runs from right to left, kept from taking its neighbours along."""
    line = shortened(text, length)
    runs_leftward = any(unicodedata.bidirectional(letter) in ("R", "AL") for letter in line)
    return f"\N{FIRST STRONG ISOLATE}{line}\N{POP DIRECTIONAL ISOLATE}" if runs_leftward else line


def quoted(text: str, length: int = 60) -> str:
    return f"“{isolated(text, length)}”"


def listed(names: Iterable[str], length: int = 16) -> str:
    """For a label in a chart: each name short, and kept from reordering the others."""
    return ", ".join(isolated(name, length) for name in names)


def network_label(network: str, ems: int = 13) -> str:
    """`tag:rock` as “rock”, and `walk:main` as main (walks)."""
    kind, _, name = network.partition(":")
    if kind == "tag":
        return quoted(fitted(shortened(name), ems, size=1))
    return f"{name} (walks)" if kind == "walk" else f"{name} (null model)"


def raised(formula: str) -> str:
    """`l^-3` as 1/l³, since common fonts lack a raised minus. A fractional exponent keeps its caret."""
    return re.sub(r"l\^-(\d+)(?![.\d])", lambda power: f"1/l{power[1].translate(_RAISED)}", formula)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def percent(share: float) -> str:
    """Never 0% of something, nor 100% of nearly all."""
    if 0 < share < 0.01:
        return "under 1%"
    return "over 99%" if 0.99 < share < 1 else f"{share:.0%}"


def joined(items: Iterable[str]) -> str:
    *first, last = items
    return f"{', '.join(first)} and {last}" if first else last


def month_name(month: str) -> str:
    return f"{calendar.month_name[int(month[5:])]} {month[:4]}"


def continued(opening: str, sentence: str) -> str:
    return f"{opening}, {sentence[:1].lower()}{sentence[1:]}"
