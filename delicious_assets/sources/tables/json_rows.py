"""JSON objects as rows: one a line, in pages one a line, or in a document."""

import json
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import accumulate, islice
from typing import Any, TextIO

from delicious_assets.compute.engine import Query, literal, parquet, sql
from delicious_assets.errors import InputError
from delicious_assets.sources import limits, text
from delicious_assets.sources.file import File
from delicious_assets.sources.records import BROKEN_WITHDRAWAL
from delicious_assets.sources.tables import delimited, json_records
from delicious_assets.sources.tables.delimited import Cells, Dialect
from delicious_assets.sources.tables.layouts import header_score, with_paths
from delicious_assets.sources.tables.table import SAMPLE_ROWS, SourceTable

_NOTES = r"(?:\s*+(?:#|//|```)[^\r\n]*+)*+\s*+"
_START = re.compile(_NOTES + r'(\[\s*(?:[{\]]|\[\s*["\d])|\{\s*")')
_KEY = re.compile(r'"([^"\\]{1,60})"\s*:')
_TWO_LINES = re.compile(_NOTES + r"\{[^\r\n]*\}[ \t]*[\r\n]\s*\{")
_MARKED_PRIVATE = (
    r'(?i)"(is_?)?(private"\s*:\s*"?(true|yes|1)|(shared|public)"\s*:\s*"?(false|no|0)'
    r'|(visibility|privacy)"\s*:\s*"(private|direct|unlisted|followers)|private_?tags"\s*:\s*\[?\s*"[^"])'
)
# How mongoexport wraps a date, an id or a number.
_WRAPPED = ("/$date/$numberLong", "/$date", "/$oid", "/$numberLong", "/$numberInt", "/$numberDouble")


def is_json(file: File) -> bool:
    return bool(_START.match(file.start))


def read(file: File) -> list[SourceTable]:
    """A file that cannot be parsed is an error only if its first keys are those of posts or follows."""
    try:
        is_lines = file.suffix in (".jsonl", ".ndjson")
        if _has_pages(file, is_lines):
            return [_from_objects(file, _in_pages(file), "JSON Lines")]
        if _TWO_LINES.match(file.start) or (is_lines and not file.start.lstrip().startswith("[")):
            return [_table(file, file, "JSON Lines")]
        arrays = json_records.arrays_in(_parsed(file.document()), file.options.columns)
        return [_from_objects(file, objects, "JSON") for objects in arrays]
    except InputError:
        if header_score(list(dict.fromkeys(_KEY.findall(file.start))), "JSON", file.options.columns):
            raise
        return []


def from_lines(file: File, lines: Iterable[str], saved_as: str) -> SourceTable:
    """A table of objects that were found in `file`, each written as a line of JSON."""
    copy = replace(file, path=file.temporary())
    with copy.path.open("w", encoding="utf-8", errors="replace") as out:
        out.writelines(line + "\n" for line in lines)
    return _table(file, copy, saved_as)


def pointer(name: str, *, is_path: bool) -> str:
    steps = name.split(".") if is_path else [name]
    return literal("".join("/" + step.replace("~", "~0").replace("/", "~1") for step in steps))


def _from_objects(file: File, objects: Iterable[Any], saved_as: str) -> SourceTable:
    return from_lines(file, (json.dumps(item, ensure_ascii=False) for item in objects), saved_as)


def _parsed(document: str) -> Any:
    try:
        return json.loads(document, strict=False)
    except RecursionError:
        raise InputError(limits.TOO_DEEP) from None
    except ValueError as error:
        raise InputError(f"is not valid JSON, so may be truncated ({error}). Export it again") from None


def _lines(file: File) -> Iterator[str]:
    """A page is a document, and may be far longer than a row."""
    with file.path.open(encoding=file.encoding, errors="replace") as stream:
        while line := stream.readline(limits.DOCUMENT + 1):
            limits.check_document(len(line))
            if line := line.strip("\ufeff \t\n"):
                yield line


def _has_pages(file: File, is_lines: bool) -> bool:
    first = list(islice(_lines(file), 2))
    if len(first) > 1 or is_lines:
        with suppress(InputError):
            page = _parsed(first[0])
            is_record = isinstance(page, dict) and header_score(list(page), "JSON", file.options.columns)
            return not is_record and json_records.in_page(page) is not None
    return False


def _in_pages(file: File) -> Iterator[Any]:
    for page in map(_parsed, _lines(file)):
        records = json_records.in_page(page)
        yield from [page] if records is None else records


def _table(file: File, saved: File, saved_as: str) -> SourceTable:
    lines = delimited.read(saved, _LINES, 1)
    # Keys come from every line: a late `private` must not be missed.
    is_object = "json_valid(c0) AND regexp_matches(c0, '^\\s*\\{')"
    objects = sql(
        f"SELECT fault, c0 AS line, if({is_object}, c0, NULL) AS object FROM lines", lines=lines.rows
    )
    every_key = f"SELECT DISTINCT unnest(json_keys(object)) AS key FROM objects LIMIT {limits.COLUMNS + 1}"
    keys = sorted(key for key in sql(every_key, objects=objects).pl()["key"] if key and key.isprintable())
    if len(keys) > limits.COLUMNS and not header_score(keys, saved_as, file.options.columns):
        keys = []  # A map from ids or words, and no table.
    names = with_paths(keys, saved_as, file.options.columns)
    pointers = [pointer(name, is_path=at >= len(keys)) for at, name in enumerate(names)]
    first = f"SELECT json_extract_string(object, [{', '.join(pointers)}]) FROM objects LIMIT {SAMPLE_ROWS}"

    def first_rows() -> list[list[str | None]]:
        return sql(first, objects=objects).pl().to_series().drop_nulls().to_list() if names else []

    return SourceTable(file, saved_as, names, partial(_cells, file, objects, pointers, lines), first_rows)


def _cells(file: File, objects: Query, pointers: list[str], lines: Cells, wanted: Collection[int]) -> Cells:
    cells = "".join(f", {_text(f'found[{number}]')} AS c{at}" for number, at in enumerate(wanted, 1))
    is_withdrawal = f"{not file.options.posts.include_private} AND regexp_matches(line, '{_MARKED_PRIVATE}')"
    broken = f"if({is_withdrawal}, '{BROKEN_WITHDRAWAL}', 'not a JSON object')"
    path, paths = file.temporary(), ", ".join(pointers[at] for at in wanted)
    sql(
        f"""
        SELECT coalesce(fault, CASE WHEN object IS NULL THEN {broken} END) AS fault{cells}
        FROM (SELECT *, json_extract(object, [{paths}]) AS found FROM objects)
        """,
        objects=objects,
    ).write(path)
    return replace(lines, rows=parquet([path]))


def _text(value: str) -> str:
    """Python writes a missing number as NaN."""
    inside = ", ".join(f"{value} ->> '{path}'" for path in _WRAPPED)
    return f"""CASE WHEN prefix({value}::VARCHAR, '{{"$') THEN coalesce({inside})
        WHEN {value}::VARCHAR <> 'NaN' THEN {value} ->> '$' END"""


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
