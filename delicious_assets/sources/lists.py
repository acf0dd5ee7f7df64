"""Lists and records that were written into a cell as text, read in SQL."""

from collections.abc import Sequence

from delicious_assets.compute.engine import literal

_EMPTY = r"(?:set|list|c)\((?:NA)?\)|character\(0\)|\[\s*(?:nan|None|null)?\s*\]|\{\}|\(\)"
SURE = rf"""\s*(?:\[\s*(?:u?["'{{]|None, ).*\]|\{{\s*u?["'].*\}}|[a-z]*\([\[{{]?u?["'].*\)|{_EMPTY})\s*"""
"""As JSON, Python and R write lists of text."""
LIKELY = rf"{SURE}|\s*(?:\[.*\]|\{{.*\}}|(?:<[^<>]+>\s*)+)\s*"
"""Also as PostgreSQL, Spark and Stack Exchange do. Alone among plain cells, `[draft]` is no list."""

_QUOTED = r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'"""


def looks_like(text: str, pattern: str) -> str:
    """Whether a cell is a list. The pattern is tried only on cells that end as a list does."""
    is_closed = " OR ".join(f"suffix({text}, '{mark}')" for mark in "]})> ")
    return f"CASE WHEN {is_closed} THEN regexp_full_match({text}, {literal(pattern)}) END"


def items(text: str, keys: Sequence[str]) -> str:
    """The texts in a list. A record in it stands for the first of `keys` that it has."""
    named = f"list_filter(json_extract_string(t, {[*keys]}), lambda v: v IS NOT NULL)[1]"
    item = f"CASE WHEN prefix(t::VARCHAR, '{{') THEN coalesce({named}, t ->> '$') ELSE t ->> '$' END"
    keyed = (f"nullif(regexp_extract_all({text}, {_value_of(key, _QUOTED)}, 1), [])" for key in keys)
    return f"""CASE
        WHEN regexp_full_match(trim({text}), '{_EMPTY}') THEN []
        WHEN prefix(ltrim({text}), '[') AND json_valid({text})
            THEN list_transform(json_extract({text}, '$[*]'), lambda t: {item})
        WHEN prefix(ltrim({text}), '<') THEN regexp_extract_all({text}, '<([^<>]+)>', 1)
        WHEN regexp_matches({text}, '\\{{u?[''"]\\w+[''"]:') THEN {_unquoted(f"coalesce({', '.join(keyed)})")}
        WHEN regexp_matches({text}, '^\\s*(\\[\\s*(None, )*|[a-z]*\\([\\[{{]?)u?[''"]')
            THEN {_unquoted(f"regexp_extract_all({text}, {literal(_QUOTED)})")}
        ELSE try_cast('[' || trim({text})[2:-2] || ']' AS VARCHAR[]) END"""


def field(record: str, keys: Sequence[str]) -> str:
    """The value of the first of `keys` in a flat record, as JSON or Python writes it."""
    values = (f"regexp_extract({record}, {_value_of(key, _QUOTED + '|[0-9]+')}, 1)" for key in keys)
    return f"""trim(coalesce({", ".join(f"nullif({value}, '')" for value in values)}), '"''')"""


def _value_of(key: str, value: str) -> str:
    return literal(rf"""["']{key}["']:\s*u?({value})""")


def _unquoted(texts: str) -> str:
    """Python writes what it cannot print as `\\xa0` or `\\u200d`."""
    as_json = r"""concat('"', replace(q[2:-2], '\x', '\u00'), '"')"""
    plain = r"regexp_replace(q[2:-2], '\\(.)', '\1', 'g')"
    escaped = f"coalesce(try(({as_json}) ->> '$'), {plain})"
    return f"list_transform({texts}, lambda q: CASE WHEN contains(q, '\\') THEN {escaped} ELSE q[2:-2] END)"
