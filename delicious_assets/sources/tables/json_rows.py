"""Read JSON objects as table rows, from JSON Lines, from one API page a line, or from a whole document."""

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
from delicious_assets.sources.file_groups import FileGroup, signature, skipping_bad_file
from delicious_assets.sources.records import BROKEN_WITHDRAWAL
from delicious_assets.sources.tables import delimited, json_records
from delicious_assets.sources.tables.delimited import Cells, Dialect
from delicious_assets.sources.tables.layouts import column_names, header_score, record_score
from delicious_assets.sources.tables.table import SAMPLE_ROWS, SourceTable

_LEADING_COMMENTS = r"(?:\s*+(?:#|//|```)[^\r\n]*+)*+\s*+"
_START = re.compile(_LEADING_COMMENTS + r'(\[\s*(?:[{\]]|\[\s*["\d])|\{\s*")')
_KEY = re.compile(r'"([^"\\]{1,60})"\s*:')
_TWO_LINES = re.compile(_LEADING_COMMENTS + r"\{[^\r\n]*\}[ \t]*[\r\n]\s*\{")
_MARKED_PRIVATE = (
    r'(?i)"(is_?)?(private"\s*:\s*"?(true|yes|1)|(shared|public)"\s*:\s*"?(false|no|0)'
    r'|(visibility|privacy)"\s*:\s*"(private|direct|unlisted|followers)|private_?tags"\s*:\s*\[?\s*"[^"])'
)
_RARE_FIELD = (
    r"(?i)(?:retweeted|repost|reblog|reply|_tweet|urls|hashtags|mention|priva|protected|visib|audience|public)"
    r'\w*"\s*:\s*[{\["tf]'
)
_MAX_EXAMPLES = 1_000
_to_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode
# mongoexport wraps a date, an id or a number in an object with one of these paths.
_WRAPPED = ("/$date/$numberLong", "/$date", "/$oid", "/$numberLong", "/$numberInt", "/$numberDouble")


def is_json(file: File) -> bool:
    """Tell whether a file starts like JSON or JSON Lines."""
    return bool(_START.match(file.head_text))


def read(file: File) -> list[SourceTable]:
    """Return the tables in a JSON or JSON Lines file.

    A file that cannot be parsed is an error only if its first keys are those of posts or follows.
    """
    try:
        found = file.group.share(file, "lines", _all_as_lines) or _as_lines(file)
        return [_make_table(file, lines, saved_as) for lines, saved_as in found]
    except InputError:
        if header_score(list(dict.fromkeys(_KEY.findall(file.head_text))), "JSON", file.options.columns):
            raise
        return []


def from_lines(file: File, lines: Iterable[str], saved_as: str) -> SourceTable:
    """Return a table whose rows are lines of JSON that were extracted from `file`."""
    return _make_table(file, _write_lines(file, lines), saved_as)


def from_objects(file: File, objects: Iterable[Any], saved_as: str) -> SourceTable:
    """Return a table whose rows are the given parsed JSON objects."""
    return _make_table(file, _write_objects(file, objects), saved_as)


def json_pointer(name: str, *, is_path: bool) -> str:
    """Return an SQL literal with the JSON Pointer (RFC 6901) for a key, or for a dotted path if `is_path`."""
    steps = name.split(".") if is_path else [name]
    return literal("".join("/" + step.replace("~", "~0").replace("/", "~1") for step in steps))


def parse_json(document: str) -> Any:
    """Parse JSON text, raising InputError if it is invalid or nested too deeply."""
    try:
        return json.loads(document, strict=False)
    except RecursionError:
        raise InputError(limits.TOO_DEEP) from None
    except ValueError as error:
        raise InputError(f"is not valid JSON, so may be truncated ({error}). Export it again") from None


def _as_lines(file: File) -> list[tuple[File, str]]:
    """Return a file with one object a line for each table in a JSON file, and the type of the original."""
    is_lines = file.suffix in (".jsonl", ".ndjson")
    if _has_pages(file, is_lines):
        return [(_write_objects(file, _records_from_pages(file)), "JSON Lines")]
    if _TWO_LINES.match(file.head_text) or (is_lines and not file.head_text.lstrip().startswith("[")):
        return [(replace(file, group=FileGroup()), "JSON Lines")]
    arrays = json_records.find_record_arrays(parse_json(file.read_text()), file.options.columns)
    return [(_write_objects(file, objects), "JSON") for objects in arrays]


def _all_as_lines(files: list[File]) -> dict[int, list[tuple[File, str]]]:
    """Do as `_as_lines` does for each file that holds one table, and put the results in a group."""
    group, found = FileGroup(), {}
    for file in files:
        with skipping_bad_file():
            if len(tables := _as_lines(file)) == 1:
                lines, saved_as = tables[0]
                group.add(lines := replace(lines, group=group), "lines")
                found[file.source_id] = [(lines, saved_as)]
    return found


def _write_objects(file: File, objects: Iterable[Any]) -> File:
    """Write parsed JSON objects to a scratch file, one a line."""
    return _write_lines(file, (json.dumps(item, ensure_ascii=False) for item in objects))


def _write_lines(file: File, lines: Iterable[str]) -> File:
    """Write lines to a scratch file, which stands in for `file`."""
    copy = replace(file, path=file.new_scratch_path())
    with copy.path.open("w", encoding="utf-8", errors="replace") as out:
        out.writelines(line + "\n" for line in lines)
    return copy


def _read_lines(file: File) -> Iterator[str]:
    """Yield a file's non-blank lines.

    Each may be as large as a document, since it may be a whole API page.
    """
    with file.path.open(encoding=file.encoding, errors="replace") as stream:
        while line := stream.readline(limits.DOCUMENT_BYTES + 1):
            limits.check_document_size(len(line))
            if line := line.strip("\ufeff \t\n"):
                yield line


def _has_pages(file: File, is_lines: bool) -> bool:
    """Tell whether a file has a page of an API's response on each line, judging by the first."""
    first = list(islice(_read_lines(file), 2))
    if len(first) > 1 or is_lines:
        with suppress(InputError):
            page = parse_json(first[0])
            if (records := json_records.records_in_page(page)) is None:
                return False
            # A collector's own fields, around the one record in `data`, may look like a post's.
            own = header_score(list(page), "JSON", file.options.columns) if isinstance(page, dict) else 0
            is_wrapper = own and isinstance(page.get("data"), dict)
            return not own or bool(is_wrapper and record_score(records, file.options.columns) > own)
    return False


def _records_from_pages(file: File) -> Iterator[Any]:
    """Yield the records from a file that has an API page on each line."""
    for page in map(parse_json, _read_lines(file)):
        records = json_records.records_in_page(page)
        yield from [page] if records is None else records


def _make_table(file: File, lines_file: File, saved_as: str) -> SourceTable:
    """Build a table from the JSON Lines in `lines_file`, with a column for each key.

    `file` is the original.
    """
    lines = delimited.read_shared(lines_file, _LINES_DIALECT, 1)
    # Keys come from every line: a late `private` must not be missed.
    is_object = "json_valid(c0) AND regexp_matches(c0, '^\\s*\\{')"
    objects = sql(
        f"SELECT source_id, row, fault, c0 AS line, if({is_object}, c0, NULL) AS object FROM lines",
        lines=lines.rows,
    )
    every_key = sql("SELECT DISTINCT source_id, unnest(json_keys(object)) FROM objects", objects=objects)
    keys = sorted(
        key for (key,) in file.ask(every_key, limit=limits.COLUMNS + 1) if key and key.isprintable()
    )
    if len(keys) > limits.COLUMNS and not header_score(keys, saved_as, file.options.columns):
        keys = []  # So many keys make it a map from ids or words, not a table.
    first = _parse_objects(file.ask(sql("SELECT source_id, object FROM t", t=objects), limit=SAMPLE_ROWS))
    names = column_names(keys, _example_records(file, objects, first, keys), saved_as, file.options.columns)
    pointers = [json_pointer(name, is_path=position >= len(keys)) for position, name in enumerate(names)]
    paths = [[key] for key in keys] + [name.split(".") for name in names[len(keys) :]]
    return SourceTable(
        file,
        saved_as,
        names,
        partial(_extract_cells, file, objects, pointers, lines),
        lambda: [[_text_at(record, path) for path in paths] for record in first],
    )


def _parse_objects(rows: Iterable[tuple[Any, ...]]) -> list[Any]:
    """Parse the object in each row, and leave out the few that only DuckDB accepts."""
    found = []
    for (line,) in rows:
        with suppress(InputError):
            found += [parse_json(line)] if line else []
    return found


def _text_at(value: Any, path: list[str]) -> str | None:
    """Return the field at the end of a path of keys and list positions as text, or None if it is absent."""
    for step in path:
        if isinstance(value, list) and step.isdecimal() and int(step) < len(value):
            value = value[int(step)]
        elif not isinstance(value, dict) or (value := value.get(step)) is None:
            return None
    return value if value is None or isinstance(value, str) else _to_json(value)


def _example_records(file: File, objects: Query, first: list[Any], keys: list[str]) -> Iterator[Any]:
    """Yield the first objects and, if any may nest another, one for each combination of the rare fields.

    The first rows may hold no repost and no private account. A file of flat records is not read again.
    """
    yield from first
    seen = {key for record in first for key, value in record.items() if value is not None}
    is_nested = any(isinstance(value, dict) for record in first for value in record.values())
    if is_nested or not seen >= set(keys):
        rare = f"""SELECT source_id, min(object) FROM objects
            GROUP BY source_id, regexp_extract_all(object, '{_RARE_FIELD}') ORDER BY count(*), 2"""
        yield from _parse_objects(file.ask(sql(rare, objects=objects), limit=_MAX_EXAMPLES))


def _extract_cells(
    file: File, objects: Query, pointers: list[str], lines: Cells, wanted: Collection[int]
) -> Cells:
    """Extract the `wanted` columns from JSON objects into a scratch Parquet file, marking invalid lines.

    The columns are numbered among the wanted ones, so that files with other unused keys share the result.
    """
    renamed = {at: f"c{number}" for number, at in enumerate(sorted(wanted, key=pointers.__getitem__))}
    cells = "".join(f", {_to_text(f'found[{n}]')} AS {name}" for n, name in enumerate(renamed.values(), 1))
    is_withdrawal = f"{not file.options.posts.include_private} AND regexp_matches(line, '{_MARKED_PRIVATE}')"
    broken = f"if({is_withdrawal}, '{BROKEN_WITHDRAWAL}', 'not a JSON object')"
    paths = ", ".join(pointers[position] for position in renamed)
    rows = sql(
        f"""
        SELECT source_id, row, coalesce(fault, CASE WHEN object IS NULL THEN {broken} END) AS fault{cells}
        FROM (SELECT *, json_extract(object, [{paths}]) AS found FROM objects)
        """,
        objects=objects,
    )

    def write() -> Query:
        """Write the cells, and return a query over them."""
        rows.write(path := file.new_scratch_path())
        return parquet([path])

    return replace(lines, rows=file.group.once(signature(rows), write), renamed=renamed)


def _to_text(value: str) -> str:
    """Return SQL for a JSON value as text, unwrapping mongoexport's objects and turning NaN into null."""
    inside = ", ".join(f"{value} ->> '{path}'" for path in _WRAPPED)
    return f"""CASE WHEN prefix({value}::VARCHAR, '{{"$') THEN coalesce({inside})
        WHEN {value}::VARCHAR <> 'NaN' THEN {value} ->> '$' END"""


def _sanitize_block(block: str, _: TextIO) -> str:
    """Make a block of JSON Lines safe for DuckDB: refuse deep nesting, and replace lone surrogates with `?`.

    A title that was cut short may end in half of a surrogate pair.
    """
    if text.contains_pattern(block, rf"(?:[\[{{][^\[{{\n]*){{{limits.NESTING}}}"):
        for line in block.split("\n"):
            brackets = re.sub(r'"(?:[^"\\]|\\.)*+"?|[^\[\]{}"]+', "", line)
            if max(accumulate(1 if mark in "[{" else -1 for mark in brackets), default=0) > limits.NESTING:
                raise InputError(limits.TOO_DEEP)
    if text.contains_pattern(block, r"\\u[dD][89a-fA-F]"):
        whole = r"(\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w)|\\ud[89a-f]\w\w"
        return re.sub(whole, lambda found: found[1] or "?", block, flags=re.IGNORECASE)
    return block


_LINES_DIALECT = Dialect("\x01", is_quoted=False, repair=_sanitize_block, ends_with="}")
