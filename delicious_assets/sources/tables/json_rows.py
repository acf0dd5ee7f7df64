"""JSON objects as rows: one a line, in an array, or in arrays inside an object."""

import json
import re
from collections.abc import Iterable
from dataclasses import replace
from itertools import accumulate
from typing import Any, TextIO

from delicious_assets.engine import Query, literal, parquet, sql
from delicious_assets.errors import InputError
from delicious_assets.sources import limits, text
from delicious_assets.sources.file import File
from delicious_assets.sources.tables import delimited
from delicious_assets.sources.tables.delimited import Cells, Dialect
from delicious_assets.sources.tables.roles import header_score
from delicious_assets.sources.tables.table import Table

_NOTES = r"(?:\s*+(?:#|//|```)[^\r\n]*+)*+\s*+"
_START = re.compile(_NOTES + r'(\[\s*[{\]]|\{\s*")')
_KEY = re.compile(r'"([^"\\]{1,60})"\s*:')
_TWO_LINES = re.compile(_NOTES + r"\{[^\r\n]*\}[ \t]*[\r\n]\s*\{")
_FEED_KEYS = {"u", "dt"}


def is_json(file: File) -> bool:
    return bool(_START.match(file.start))


def read(file: File) -> list[Table]:
    """Nothing is parsed unless the first keys are those of posts or follows."""
    keys = list(dict.fromkeys(_KEY.findall(file.start)))
    if not (header_score(keys, file.options.columns) or set(keys) >= _FEED_KEYS):
        return []
    is_array = file.start.lstrip().startswith("[")
    if _TWO_LINES.match(file.start) or (file.suffix in (".jsonl", ".ndjson") and not is_array):
        return [_from_lines(file, "JSON Lines")]
    return [from_objects(file, objects, "JSON") for objects in _arrays(file)]


def from_objects(file: File, objects: Iterable[Any], saved_as: str) -> Table:
    lines = replace(file, path=file.temporary())
    with lines.path.open("w", encoding="utf-8", errors="replace") as out:
        out.writelines(json.dumps(item, ensure_ascii=False) + "\n" for item in objects)
    return _from_lines(lines, saved_as)


def _arrays(file: File) -> list[list[Any]]:
    try:
        document = json.loads(file.document(), strict=False)
    except RecursionError:
        raise InputError(limits.TOO_DEEP) from None
    except ValueError as error:
        raise InputError(f"is not valid JSON, so may be truncated ({error}). Export it again") from None
    if isinstance(document, list):
        return [document]
    return _wrapped(document, file) or [[document]]


def _wrapped(wrapper: dict[str, Any], file: File, depth: int = 3) -> list[list[Any]]:
    """The arrays of posts or follows in an object. Its `user` is that of posts that name none."""
    user = {"user": wrapper["user"]} if isinstance(wrapper.get("user"), str) else {}
    arrays = []
    for value in wrapper.values():
        if isinstance(value, dict) and depth:
            arrays += _wrapped(value, file, depth - 1)
        elif isinstance(value, list):
            keys = list({key: None for item in value if isinstance(item, dict) for key in item})
            if header_score(keys, file.options.columns):
                arrays.append([user | item if isinstance(item, dict) else item for item in value])
    return arrays


def _from_lines(file: File, saved_as: str) -> Table:
    lines = delimited.read(file, _LINES, 1)
    # Keys come from every line: a late `private` must not be missed.
    is_object = "json_valid(c0) AND regexp_matches(c0, '^\\s*\\{')"
    objects = sql(f"SELECT fault, if({is_object}, c0, NULL) AS object FROM lines", lines=lines.rows)
    every_key = f"SELECT DISTINCT unnest(json_keys(object)) AS key FROM objects LIMIT {limits.COLUMNS + 1}"
    keys = sorted(key for key in sql(every_key, objects=objects).pl()["key"] if key and key.isprintable())
    return Table(file, saved_as, keys, lambda: _cells(file, objects, keys, lines))


def _cells(file: File, objects: Query, keys: list[str], lines: Cells) -> Cells:
    pointers = ", ".join(literal("/" + key.replace("~", "~0").replace("/", "~1")) for key in keys)
    cells = "".join(f", {_text(f'found[{at + 1}]')} AS c{at}" for at in range(len(keys)))
    path = file.temporary()
    sql(
        f"""
        SELECT coalesce(fault, if(object IS NULL, 'not a JSON object', NULL)) AS fault{cells}
        FROM (SELECT *, json_extract(object, [{pointers}]) AS found FROM objects)
        """,
        objects=objects,
    ).write(path)
    return replace(lines, rows=parquet([path]))


def _text(value: str) -> str:
    """An object stands for its name or id."""
    named = ", ".join(f"{value} ->> '{key}'" for key in ("name", "username", "id", "url", "href"))
    return f"CASE WHEN {value}::VARCHAR LIKE '{{%' THEN coalesce({named}) ELSE {value} ->> '$' END"


def _checked(block: str, _: TextIO) -> str:
    """Lines that DuckDB can parse: not too deep, and with no half of a character, as cut titles have."""
    if text.matches(block, rf"(?:[\[{{][^\[{{\n]*){{{limits.NESTING}}}"):
        for line in block.split("\n"):
            brackets = re.sub(r'"(?:[^"\\]|\\.)*+"?|[^\[\]{}"]+', "", line)
            if max(accumulate(1 if mark in "[{" else -1 for mark in brackets), default=0) > limits.NESTING:
                raise InputError(limits.TOO_DEEP)
    if text.matches(block, r"\\u[dD][89a-fA-F]"):
        whole = r"(\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w)|\\ud[89a-f]\w\w"
        return re.sub(whole, lambda found: found[1] or "?", block, flags=re.IGNORECASE)
    return block


_LINES = Dialect("\x01", is_quoted=False, repair=_checked, ends_with="}")
