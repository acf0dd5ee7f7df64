"""Writes rows as a LaTeX table, for the booktabs package."""

import unicodedata
from collections.abc import Iterable

import polars as pl

from delicious_assets.views.table_view import exact_view

MAX_ROWS = 100
"""A longer table belongs in a supplement, as CSV."""

_ESCAPES = {
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "`": r"\textasciigrave{}"},
    **{"'": r"\textquotesingle{}", '"': r"{\fontencoding{T1}\selectfont\textquotedbl}", "−": "$-$"},
    # After a row's end, these two would be read as its options.
    **{"[": "{[}", "*": "{*}"},
}
# The default fonts of pdfLaTeX have the letters with these accents, and the characters below.
_ACCENTS = set("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327")
_SUPPORTED = set("ßæÆœŒøØłŁ–—‘’“”…×±")
# XeLaTeX and LuaLaTeX print any other character. pdfLaTeX would stop at it, so it prints the code point.
_PREAMBLE = r"\providecommand{\unicodeor}[2]{\ifdefined\Umathchar#1\else[U+#2]\fi}"


def tabular(rows: pl.DataFrame, *, total: int | None = None) -> str:
    """Return the first `MAX_ROWS` rows as a LaTeX tabular, with numbers rounded as in the report.

    If the table is cut, a last line says so. `total` is its full length, if `rows` is already cut.
    """
    view = exact_view(rows.head(MAX_ROWS), total or len(rows))
    columns = [
        [escape(", ".join(v.text for v in cell) if cell else "–") for cell in c.cells] for c in view.columns
    ]
    lines = [_row(escape(column.heading.replace("_", " ")) for column in view.columns), r"\midrule"]
    lines += map(_row, zip(*columns, strict=True))
    if view.total > view.height:
        note = f"The first {view.height} of {view.total:,} rows."
        lines.append(_row([f"\\midrule\\multicolumn{{{len(columns)}}}{{l}}{{{note}}}"]))
    alignment = "".join("r" if column.kind == "number" else "l" for column in view.columns)
    body = "\n".join(lines)
    preamble = f"{_PREAMBLE}%\n" if r"\unicodeor" in body else ""
    table = f"\\begin{{tabular}}{{{alignment}}}\n\\toprule\n{body}\n\\bottomrule\n\\end{{tabular}}\n"
    return f"% Needs \\usepackage{{booktabs}}.\n{preamble}{table}"


def escape(text: str) -> str:
    """Escape text so that LaTeX prints it literally, on one line and without dash or comma ligatures."""
    letters = "".join(map(_escape_character, " ".join(text.split())))
    return letters.replace("--", "-{}-").replace("--", "-{}-").replace(",,", ",{},")


def _escape_character(letter: str) -> str:
    """Return the LaTeX for one character, with a fallback to its code point if pdfLaTeX lacks it."""
    if letter in _ESCAPES:
        return _ESCAPES[letter]
    parts = unicodedata.normalize("NFD", letter)
    is_latin = parts[0].isascii() and set(parts[1:]) <= _ACCENTS and letter < "\u0180"
    if letter.isprintable() and (is_latin or letter in _SUPPORTED):
        return letter
    return f"\\unicodeor{{{letter if letter.isprintable() else ''}}}{{{ord(letter):04X}}}"


def _row(texts: Iterable[str]) -> str:
    """Join escaped cells into one row of a tabular."""
    return " & ".join(texts) + r" \\"
