"""Build SQL that reads lists and records which were written into a cell as text."""

from collections.abc import Sequence

from delicious_assets.compute.engine import literal

_EMPTY = r"(?:set|list|c)\((?:NA)?\)|character\(0\)|\[\s*(?:nan|None|null)?\s*\]|\{\}|\(\)"
CERTAIN = rf"""\s*(?:\[\s*(?:u?["'{{]|None, ).*\]|\{{\s*u?["'].*\}}|[a-z]*\([\[{{]?u?["'].*\)|{_EMPTY})\s*"""
"""This pattern matches a list of strings as JSON, Python and R write it."""
LIKELY = rf"{CERTAIN}|\s*(?:\[.*\]|\{{.*\}}|(?:<[^<>]+>\s*)+)\s*"
"""This also matches the lists of PostgreSQL, Spark and Stack Exchange, and some tags, such as `[draft]`."""

_QUOTED = r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'"""


def is_list(text: str, pattern: str) -> str:
    """Return SQL that tests a cell against a list pattern.

    For speed, it is null unless the cell ends as a list does.
    """
    is_closed = " OR ".join(f"suffix({text}, '{mark}')" for mark in "]})> ")
    return f"CASE WHEN {is_closed} THEN regexp_full_match({text}, {literal(pattern)}) END"


def parse_list(text: str, keys: Sequence[str]) -> str:
    """Return SQL that parses a cell into a list of strings.

    A record gives the value of the first of `keys` it has.
    """
    by_key = f"list_filter(json_extract_string(t, {[*keys]}), lambda v: v IS NOT NULL)[1]"
    item = f"CASE WHEN prefix(t::VARCHAR, '{{') THEN coalesce({by_key}, t ->> '$') ELSE t ->> '$' END"
    keyed = (f"nullif(regexp_extract_all({text}, {_key_pattern(key, _QUOTED)}, 1), [])" for key in keys)
    return f"""CASE
        WHEN regexp_full_match(trim({text}), '{_EMPTY}') THEN []
        WHEN prefix(ltrim({text}), '[') AND json_valid({text})
            THEN list_transform(json_extract({text}, '$[*]'), lambda t: {item})
        WHEN prefix(ltrim({text}), '<') THEN regexp_extract_all({text}, '<([^<>]+)>', 1)
        WHEN regexp_matches({text}, '\\{{u?[''"]\\w+[''"]:') THEN {_unquote(f"coalesce({', '.join(keyed)})")}
        WHEN regexp_matches({text}, '^\\s*(\\[\\s*(None, )*|[a-z]*\\([\\[{{]?)u?[''"]')
            THEN {_unquote(f"regexp_extract_all({text}, {literal(_QUOTED)})")}
        ELSE try_cast('[' || trim({text})[2:-2] || ']' AS VARCHAR[]) END"""


def get_field(record: str, keys: Sequence[str]) -> str:
    """Return SQL for the value of the first of `keys` in a flat record, as JSON or Python writes it."""
    values = (f"regexp_extract({record}, {_key_pattern(key, _QUOTED + '|[0-9]+')}, 1)" for key in keys)
    return f"""trim(coalesce({", ".join(f"nullif({value}, '')" for value in values)}), '"''')"""


def _key_pattern(key: str, value: str) -> str:
    """Return, as an SQL literal, a regex that captures the `value` pattern after a quoted key."""
    return literal(rf"""["']{key}["']:\s*u?({value})""")


def _unquote(texts: str) -> str:
    """Return SQL that strips the quotes from each string in a list and decodes its backslash escapes."""
    as_json = r"""concat('"', replace(q[2:-2], '\x', '\u00'), '"')"""
    plain = r"regexp_replace(q[2:-2], '\\(.)', '\1', 'g')"
    escaped = f"coalesce(try(({as_json}) ->> '$'), {plain})"
    return f"list_transform({texts}, lambda q: CASE WHEN contains(q, '\\') THEN {escaped} ELSE q[2:-2] END)"
