"""Splitting and cleaning tags, as SQL."""

import polars as pl

from delicious_assets.engine import Query, literal, sql
from delicious_assets.errors import InputError
from delicious_assets.settings.reading import TagSettings

_SPACE = r"[\s\pZ\x0b\x{85}]"
# A JSON array, a Python list or a PostgreSQL array.
_LIST = r"""^\s*(?:\[\s*(?:["'{\d].*)?\]|\{.*\})\s*$"""
_QUOTED = r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'"""


def trimmed(text: str) -> str:
    """Text without white space at its ends, or null if nothing is left."""
    return f"""CASE WHEN ascii({text}) BETWEEN 33 AND 126 AND ascii(right({text}, 1)) BETWEEN 33 AND 126 THEN {text}
        ELSE nullif(regexp_replace({text}, '^{_SPACE}+|{_SPACE}+$', '', 'g'), '') END"""


def cleaned(tag: str) -> str:
    """A trimmed tag in lower case and NFC."""
    # DuckDB lowers letter by letter; Unicode has two special cases.
    special = rf"regexp_replace(replace({tag}, 'İ', 'i̇'), '(\pL\pM*)Σ($|[^\pL])', '\1ς\2', 'g')"
    return (
        f"CASE WHEN strlen({tag}) = length({tag}) THEN lower({tag}) ELSE nfc_normalize(lower({special})) END"
    )


def split(text: str, separator: str) -> str:
    """The tags in a text, as a list."""
    if separator == " ":
        return f"string_split_regex({text}, '{_SPACE}+')"
    return f"string_split({text}, {literal(separator)})"


def from_list(text: str) -> str:
    """The tags in a list written as text."""
    element = "coalesce(t ->> 'term', t ->> 'name', t ->> 'tag', t ->> '$')"
    return f"""CASE
        WHEN json_valid({text}) AND ltrim({text}) LIKE '[%'
            THEN list_transform(json_extract({text}, '$[*]'), lambda t: {element})
        WHEN regexp_matches({text}, '^\\s*\\[\\s*[''"]')
            THEN list_transform(
                regexp_extract_all({text}, {literal(_QUOTED)}),
                lambda t: regexp_replace(t[2:-2], '\\\\(.)', '\\1', 'g'))
        ELSE try_cast('[' || trim({text})[2:-2] || ']' AS VARCHAR[]) END"""


def split_as_written(rows: Query, column: str, separator: str | None) -> str:
    """The tags in a column, as a list. The whole column decides between lists and each separator."""
    is_list = (
        f"(({column} LIKE '%]%' OR {column} LIKE '%}}%') AND regexp_matches({column}, {literal(_LIST)}))"
    )
    marks = {mark: f"contains(trim({column}), '{mark}')" for mark in ",|; "}
    # Spaces that stand alone, not beside another separator.
    marks[" "] = f"contains({column}, ' ') AND regexp_matches({column}, '[^,|;\\s] +[^,|;\\s]')"
    counts = ", ".join(f"count_if({test} AND NOT {is_list})" for test in marks.values())
    query = f"SELECT count_if({is_list}), count({column}), {counts} FROM rows"
    lists, filled, *found = (count or 0 for count in sql(query, rows=rows).pl().row(0))
    plain = split(column, separator or _separator(dict(zip(marks, found, strict=True))))
    if lists * 2 > filled:
        return f"CASE WHEN {is_list} THEN coalesce({from_list(column)}, {plain}) ELSE {plain} END"
    return plain


def _separator(rows_with: dict[str, int]) -> str:
    """Tags hold spaces more often than commas, and commas more often than pipes.

    So the rarer character wins, unless it is so rare in this file as to be part of a few tags.
    """
    most = max(rows_with.values())
    for mark in "|;,":
        if rows_with[mark] and rows_with[mark] * 4 >= most:
            return mark
    for mark in "|;,":
        if rows_with[mark] * 20 > most:
            commonest = max(rows_with, key=rows_with.__getitem__)
            raise InputError(
                f"the tags of {most:,} rows hold {commonest!r} and those of {rows_with[mark]:,} hold {mark!r}, "
                "so either may separate them. Say which with --set columns.tag_separator=space, comma, "
                "semicolon or pipe"
            )
    return max(" |;,", key=rows_with.__getitem__)


def changes(settings: TagSettings) -> Query:
    """Each `tag` that the settings change and what it `becomes`: null if it is dropped."""
    pairs = [*settings.aliases.items(), *((tag, None) for tag in settings.stop)]
    written = pl.DataFrame(pairs, schema={"tag": pl.String, "becomes": pl.String}, orient="row")
    return sql(
        f"""
        WITH bare AS (SELECT {trimmed("tag")} AS tag, {trimmed("becomes")} AS becomes FROM written),
        clean AS (SELECT {cleaned("tag")} AS tag, {cleaned("becomes")} AS becomes FROM bare),
        dropped AS (SELECT tag FROM clean WHERE becomes IS NULL AND tag IS NOT NULL)
        SELECT tag, min(becomes) FILTER (tag NOT IN (FROM dropped) AND becomes NOT IN (FROM dropped)) AS becomes
        FROM clean GROUP BY tag
        """,
        written=written,
    )
