"""Formats numbers and users' text for sentences, table cells and charts."""

import calendar
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass

from delicious_assets.views.widths import truncate_to_width

# Controls can drive a terminal or break an SVG, and direction marks can reorder the text around them.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ufffe\uffff]")
_SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
_MESSAGE_TERMS = {
    **{"bookmark": "link", "bookmarks": "links", "saver": "poster", "savers": "posters"},
    **{"save": "post", "saves": "posts", "saved": "posted", "saving": "posting"},
}
# A quotation may hold quotation marks of its own, so it ends at the last one before the next begins.
_QUOTATION_CODE_OR_WORD = re.compile(r"“.*?”(?![^“]*”)|`[^`]*`|\w+(?:\.\w+)*")


@dataclass(frozen=True)
class Terms:
    """Chooses between "bookmark" and "saved", and "link" and "posted" for a study that has messages.

    The project's own text is written in terms of bookmarks, and passes through `terms(text)` on its way to a
    reader. Users' text in curly quotes, code in backticks and the names of settings stay as they are.
    """

    has_messages: bool = False

    def __call__(self, text: str) -> str:
        """Return the text in the study's terms. Users' text in it must be `quoted`."""
        return _QUOTATION_CODE_OR_WORD.sub(_message_term, text) if self.has_messages else text


def _message_term(match: re.Match[str]) -> str:
    """Return the word that a study of messages has for the matched one, or else the match unchanged."""
    term = _MESSAGE_TERMS.get(match[0].lower())
    return match[0] if term is None else term.capitalize() if match[0][0].isupper() else term


def shortened(text: str, length: int = 200) -> str:
    """Return the text on one line, with control characters replaced, and cut to `length` characters."""
    line = _UNPRINTABLE.sub("\N{REPLACEMENT CHARACTER}", re.sub("[\t\r\n]+", " ", text))
    return line if len(line) <= length else line[: length - 1] + "…"


def isolate_bidi(text: str, length: int = 200) -> str:
    """Shorten the text, and put right-to-left text in Unicode isolates so it cannot reorder its context."""
    line = shortened(text, length)
    is_right_to_left = any(unicodedata.bidirectional(letter) in ("R", "AL") for letter in line)
    return f"\N{FIRST STRONG ISOLATE}{line}\N{POP DIRECTIONAL ISOLATE}" if is_right_to_left else line


def quoted(text: str, length: int = 60) -> str:
    """Return the text shortened, isolated and in curly quotes, for use in a sentence."""
    return f"“{isolate_bidi(text, length)}”"


def join_labels(names: Iterable[str], length: int = 16) -> str:
    """Join names with commas for a chart's label, after shortening and isolating each."""
    return ", ".join(isolate_bidi(name, length) for name in names)


def network_label(network: str, ems: int = 13) -> str:
    """Return a readable label for a network: `tag:rock` becomes “rock”, and `walk:main` main (walks)."""
    kind, _, name = network.partition(":")
    if kind == "tag":
        return quoted(truncate_to_width(shortened(name), ems, size=1))
    return f"{name} (walks)" if kind == "walk" else f"{name} (null model)"


def superscript_exponents(formula: str) -> str:
    """Rewrite `l^-3` in a formula as 1/l³, since common fonts lack a superscript minus.

    A fractional exponent keeps its caret.
    """
    return re.sub(r"l\^-(\d+)(?![.\d])", lambda power: f"1/l{power[1].translate(_SUPERSCRIPTS)}", formula)


def count_phrase(count: int, noun: str) -> str:
    """Return a count with its noun in the right number, such as "1 post" or "1,200 posts"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def percent(share: float) -> str:
    """Format a share as a whole percentage, with "under 1%" and "over 99%" near the ends."""
    if 0 < share < 0.01:
        return "under 1%"
    return "over 99%" if 0.99 < share < 1 else f"{share:.0%}"


def join_with_and(items: Iterable[str]) -> str:
    """Join items as in a sentence: "a, b and c"."""
    *first, last = items
    return f"{', '.join(first)} and {last}" if first else last


def month_name(month: str) -> str:
    """Turn "2008-03" into "March 2008"."""
    return f"{calendar.month_name[int(month[5:])]} {month[:4]}"


def prefix_sentence(opening: str, sentence: str) -> str:
    """Put an opening phrase and a comma before a sentence, and lower the sentence's first letter."""
    return f"{opening}, {sentence[:1].lower()}{sentence[1:]}"
