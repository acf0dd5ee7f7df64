"""Validate a part's rows, marking each as used, rejected or private.

The source is parsed once, into a file of validated rows. Counts and tables are cheap queries on that file.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import polars as pl

from delicious_assets.compute.engine import Query, parquet_scan, sql, with_columns
from delicious_assets.errors import InputError
from delicious_assets.sources import messages, urls
from delicious_assets.sources.file_groups import for_each_source, of_sources, rows_by_source
from delicious_assets.sources.records import (
    BROKEN_WITHDRAWAL,
    EMPTY,
    NEGATIVE,
    NO_QUESTION,
    Part,
    ReadOptions,
)
from delicious_assets.sources.rounding import find_rounded_ids, refuse_rounded_ids
from delicious_assets.sources.tables.names import format_names
from delicious_assets.sources.tags import trimmed
from delicious_assets.sources.times import TimeParser, known_zones

PRIVATE, FUTURE = "private", "time in the future"

_EARLIEST = int(datetime(1995, 1, 1, tzinfo=UTC).timestamp()) * 1_000_000
_LATEST = int(datetime(9999, 1, 1, tzinfo=UTC).timestamp()) * 1_000_000
_OPTIONAL_COLUMNS = {
    **dict.fromkeys(["time", "zone", "fault", "tag", "title", "handle"], "VARCHAR"),
    **dict.fromkeys(["tags", "private_tags", "more_links"], "VARCHAR[]"),
    **{"row": "BIGINT", "is_private": "BOOLEAN", "is_mutual": "BOOLEAN"},
}
# Writing a column of nulls takes a third as long as a full one. So each of these is written only for a part
# that has a column that it comes from.
_SPARSE_COLUMNS = {
    **{
        name: (_OPTIONAL_COLUMNS[name], {name})
        for name in ("row", "zone", "title", "tag", "more_links", "is_mutual", "handle", "private_tags")
    },
    "tags": ("VARCHAR[]", {"tags", "private_tags"}),
}
MESSAGE_COLUMNS = {
    **dict.fromkeys(["message", "text", "repost", "reply", "reposted", "replied"], "VARCHAR"),
    **dict.fromkeys(["sites", "media", "mentions", "carried_links"], "VARCHAR[]"),
    "fingerprint": "UINTEGER[]",
}
"""The validated rows of a part of messages have these columns too, and `is_message`."""
_UNREADABLE = "unreadable time"
_ADVICE_BY_REASON = {
    "unknown time zone": "Write zones as +02:00 or Europe/Madrid, or use --set columns.ignore=NAME",
    "no fan": "Name the column with --set columns.fan=NAME",
    "no followed user": "Name the column with --set columns.followed=NAME",
    _UNREADABLE: "Give its spelling with --set columns.date_format, or its column with columns.time",
    "time before 1995": "If the times are in another column, name it with --set columns.time=NAME",
    "no user": "Name the column with --set columns.user=NAME",
    "no bookmark": "Name the column with --set columns.bookmark=NAME, or messages' ids with columns.message",
    "more cells than columns": "Put quotation marks round cells that hold the delimiter",
    "no time": "Every post needs the time at which it was saved",
}


@dataclass(frozen=True)
class ValidatedPart:
    """This describes the Parquet file that holds a part's rows and their verdicts, with counts of them.

    The columns are `source_id`, `user`, `other` (the bookmark or the followed user), `micros`, `title`,
    either `tag` or `tags`, and `verdict`, which is null for a row that is used. `url` is the bookmark as it
    was written, if that differs from `other`. In that case `other` may be null, until
    `urls.normalize_remaining` fills it in.
    """

    part: Part
    path: Path
    used: int
    private: int
    reasons: dict[str, int]
    private_tags: int
    next_future: int | None
    has_odd_urls: bool
    """Some URLs could not be normalized in SQL."""
    has_more_links: bool
    has_private_tags: bool
    """Some row has private tags, even if that row is rejected."""


class _Count(NamedTuple):
    """This counts the rows of one source that have one verdict."""

    verdict: str | None
    rows: int
    earliest: int | None
    time_texts: int
    private_tags: int
    more_links: int
    odd_urls: int


def validate(parts: Sequence[Part], options: ReadOptions, now: datetime, path: Path) -> list[ValidatedPart]:
    """Give each row a verdict, write the rows to `path`, and count them.

    parts: one part, or the parts of several sources that have the same query for their rows.
    If any is empty, truncated or mostly rejected, SourcesRefused is raised.
    """
    first, by_source = parts[0], {part.source_id: part for part in parts}
    types = first.rows.types()
    if "source_id" in types:
        first = replace(first, rows=of_sources(first.rows, by_source))
    else:
        first = replace(first, rows=with_columns(first.rows, source_id=f"{first.source_id}::BIGINT"))
    zone = options.posts.time_zone or first.time_zone or "UTC"
    parser = TimeParser(
        zone, options.columns.date_format, known_zones(first.rows) if "zone" in types else None
    )
    counts = _write_and_count(_with_verdicts(first, types, parser, options, now), path, types)
    if any(count.time_texts for found in counts.values() for count in found):
        first_pass = path.rename(path.with_suffix(".first"))
        counts = _write_and_count(_reparse_times(first_pass, first, parser, now), path, {*types, "row"})
        first_pass.unlink()
    rounded = find_rounded_ids(path) if first.columns else {}

    def check(part: Part) -> ValidatedPart:
        """Return a part with its counts, unless it is broken."""
        validated = _with_counts(part, path, counts.get(part.source_id, []))
        _refuse_if_broken(validated, has_times="time" in types)
        for examples in rounded.get(part.source_id, ()):
            refuse_rounded_ids(part, examples)
        return validated

    return list(for_each_source(by_source, check).values())


def _with_counts(part: Part, path: Path, counts: Sequence[_Count]) -> ValidatedPart:
    """Describe a part's validated rows, from their counts by verdict."""
    verdicts = {count.verdict: count.rows for count in counts}
    return ValidatedPart(
        part,
        path,
        used=verdicts.pop(None, 0),
        private=verdicts.pop(PRIVATE, 0),
        reasons=dict(sorted((str(reason), rows) for reason, rows in verdicts.items())),
        private_tags=sum(count.private_tags for count in counts if count.verdict is None),
        next_future=next((count.earliest for count in counts if count.verdict == FUTURE), None),
        has_odd_urls=any(count.odd_urls for count in counts),
        has_more_links=any(count.more_links for count in counts),
        has_private_tags=any(count.private_tags for count in counts),
    )


def bookmark_sql(link: str, options: ReadOptions) -> str:
    """Return SQL for a link's bookmark. It is null where the link needs `urls.normalize_remaining`."""
    page = urls.normalize_plain_sql(link) if options.posts.merge_urls else link
    return f"CASE WHEN {messages.is_message_url(link)} THEN {messages.to_bookmark(link)} ELSE {page} END"


def scan_validated(paths: Sequence[Path]) -> Query:
    """Read files of validated rows, adding omitted columns as nulls, `file_index` and `file_row_number`."""
    rows = sql(f"SELECT *, file_index, file_row_number FROM {parquet_scan(paths, 'union_by_name = true')}")
    written = rows.types()
    absent = "".join(
        f", NULL::{kind} AS {name}" for name, (kind, _) in _SPARSE_COLUMNS.items() if name not in written
    )
    return sql(f"SELECT *{absent} FROM rows", rows=rows)


def rejected_rows(validated: Sequence[ValidatedPart]) -> Query:
    """Return the source_id, `member`, `row` number and `reason` of each rejected row."""
    # Parts share a file only if they are no members and have numbered their rows.
    parts = {one.path: one.part for one in validated}
    listed = [(index, part.first_row, part.member) for index, part in enumerate(parts.values())]
    return sql(
        f"""
        SELECT source_id, member, coalesce(row, first_row + file_row_number) AS row, verdict AS reason
        FROM rows JOIN parts ON part = file_index
        WHERE verdict NOT IN ('{PRIVATE}', '{EMPTY}')
        """,
        rows=scan_validated(list(parts)),
        parts=pl.DataFrame(listed, {"part": int, "first_row": int, "member": str}, orient="row"),
    )


def _with_verdicts(
    part: Part, types: dict[str, str], parser: TimeParser, options: ReadOptions, now: datetime
) -> Query:
    """Return a part's rows with trimmed ids, bookmarks, times in `micros`, and a `verdict` for each.

    A time that the fast SQL path cannot read is left in `time_text` for a second pass.
    """
    absent = "".join(
        f", NULL::{kind} AS {name}" for name, kind in _OPTIONAL_COLUMNS.items() if name not in types
    )
    if part.kind == "posts":
        written = "bookmark"
        kind_rules = f"""WHEN "user" IS NULL THEN 'no user'
            WHEN written IS NULL AND NOT {_is_message_without_id(part, types)} THEN 'no bookmark'
            WHEN micros IS NULL AND time_text IS NULL THEN 'no time'"""
    else:
        written = "followed"
        kind_rules = """WHEN "user" IS NULL THEN 'no fan' WHEN written IS NULL THEN 'no followed user'
            WHEN written = "user" THEN 'follows self' WHEN micros IS NULL AND time_text IS NULL THEN NULL"""
    other = bookmark_sql("written", options) if part.kind == "posts" else "written"
    shows_private = options.posts.include_private
    tags = "list_concat(tags, private_tags)" if shows_private else "tags"
    return sql(
        f"""
        SELECT source_id, row::BIGINT AS row, "user", other, if(other = written, NULL, written) AS url,
            more_links, micros, time_text, if(time_text IS NULL, NULL, zone) AS zone, title, is_mutual,
            handle, if(tags IS NULL, tag, NULL) AS tag,
            {part.is_verbatim} AS is_verbatim, {_message_columns(types) if part.is_messages else ""}
            if(len({tags}) > 0, {tags}, NULL) AS tags,
            if(len(private_tags) > 0 AND NOT {shows_private}, private_tags, NULL) AS private_tags,
            CASE
                WHEN is_private AND NOT {shows_private} THEN '{PRIVATE}'
                WHEN fault IS NOT NULL THEN fault
                {kind_rules}
                {_time_rules("micros", now)}
            END AS verdict
        FROM (
            SELECT *, {other} AS other,
                CASE WHEN micros IS NULL THEN {trimmed("time::VARCHAR")} END AS time_text
            FROM (
                SELECT * REPLACE ({trimmed('"user"')} AS "user"), {trimmed(written)} AS written,
                    {parser.micros("time", types.get("time", "VARCHAR"))} AS micros
                FROM (SELECT *{absent} FROM found)
            )
        )
        """,
        found=part.rows,
    )


def _message_columns(types: Collection[str]) -> str:
    """Return the SQL that selects a message's own columns, with nulls for those that the part lacks."""
    given = (
        f"{name if name in types else 'NULL'}::{kind} AS {name}" for name, kind in MESSAGE_COLUMNS.items()
    )
    return f"true AS is_message, {', '.join(given)},"


def _is_message_without_id(part: Part, types: Collection[str]) -> str:
    """Return SQL that tells whether a row with no bookmark is a message, for which an id is made later.

    In a table that has ids, a row needs at least a text.
    """
    if not part.is_messages or "text" not in types:
        return "false"
    return "(text IS NOT NULL)" if "message" in types else "true"


def _time_rules(micros: str, now: datetime) -> str:
    """Return the WHEN clauses that reject a time as unreadable, before 1995 or in the future."""
    return f"""WHEN {micros} IS NULL OR {micros} > {_LATEST} THEN '{_UNREADABLE}'
        WHEN {micros} < {_EARLIEST} THEN 'time before 1995'
        WHEN {micros} > {int(now.timestamp() * 1e6)} THEN '{FUTURE}'"""


def _reparse_times(path: Path, part: Part, parser: TimeParser, now: datetime) -> Query:
    """Parse the times that the first pass left as text, and update those rows' verdicts.

    The join loses the order of the rows, so each is given its `row` number.
    """
    rows = scan_validated([path])
    texts = sql("SELECT DISTINCT source_id, time_text, zone FROM rows WHERE time_text IS NOT NULL", rows=rows)
    return sql(
        f"""
        SELECT rows.* EXCLUDE (file_index, file_row_number) REPLACE (
            coalesce(row, {part.first_row} + file_row_number) AS row, coalesce(rows.micros, found) AS micros,
            NULL::VARCHAR AS time_text, CASE
                WHEN verdict IS DISTINCT FROM '{_UNREADABLE}' THEN verdict
                WHEN found IS NULL AND {parser.localize("TIMESTAMP '2000-01-01'")} IS NULL
                    THEN 'unknown time zone'
                {_time_rules("found", now)}
            END AS verdict
        )
        FROM rows
        LEFT JOIN times AS times(its_source, written, its_zone, found)
            ON source_id = its_source AND time_text = written AND zone IS NOT DISTINCT FROM its_zone
        """,
        rows=rows,
        times=parser.parse_texts(texts, path.with_suffix(".times")),
    )


def _write_and_count(rows: Query, path: Path, input_columns: Collection[str]) -> dict[int, list[_Count]]:
    """Write validated rows to `path`, omitting columns that must be empty, and count each source's."""
    empty = [name for name, (_, origins) in _SPARSE_COLUMNS.items() if origins.isdisjoint(input_columns)]
    sql(f"SELECT COLUMNS(lambda name: NOT list_contains({empty}, name)) FROM rows", rows=rows).write(path)
    counts = sql(
        f"""
        SELECT source_id, verdict, count(*), min(micros), count(time_text),
            coalesce(sum(len(private_tags)), 0)::BIGINT, count(more_links),
            count(CASE WHEN url IS NOT NULL THEN if(other IS NULL, 1, NULL) END)
        FROM rows WHERE verdict IS DISTINCT FROM '{EMPTY}' GROUP BY ALL
        """,
        rows=scan_validated([path]),
    )
    return {source_id: [_Count(*row) for row in found] for source_id, found in rows_by_source(counts).items()}


def _refuse_if_broken(validated: ValidatedPart, *, has_times: bool) -> None:
    """Raise InputError if a part has no posts or no time column, is truncated, or is mostly rejected.

    A malformed row that marks something as private is an error too.
    """
    part, reasons = validated.part, validated.reasons
    count = sum(reasons.values())
    total = count + validated.used + validated.private
    if part.kind == "posts" and not total:
        raise InputError(f"read as {part.format}, but holds no posts")
    if not has_times and "no time" in reasons:
        raise InputError(
            f"no time column among {format_names(part.columns)}. Name it with --set columns.time=NAME"
        )
    is_mostly_rejected = count - reasons.get(NEGATIVE, 0) - reasons.get(NO_QUESTION, 0) > total / 2
    if not (is_mostly_rejected or BROKEN_WITHDRAWAL in reasons or (count and part.cut_row)):
        return
    spans = "SELECT reason, min(row) AS first, max(row) AS last FROM rows GROUP BY reason"
    row_ranges = sql(spans, rows=of_sources(rejected_rows([validated]), [part.source_id])).pl()
    if part.cut_row == row_ranges["last"].max():
        raise InputError(
            f"ends in the middle of row {part.cut_row}, so is truncated. Get it again, or remove that row"
        )
    if BROKEN_WITHDRAWAL in reasons:
        row = row_ranges.filter(reason=BROKEN_WITHDRAWAL)["first"].item()
        raise InputError(f"row {row} marks something as private, but is not valid JSON. Correct that row")
    if is_mostly_rejected:
        reason = max(reasons, key=reasons.__getitem__)
        raise InputError(
            f"read as {part.format}, but most of its rows are rejected ({count:,} of {total:,}), chiefly for "
            f"'{reason}' (first at row {row_ranges.filter(reason=reason)['first'].item()}). "
            + _ADVICE_BY_REASON.get(reason, "Correct or remove those rows")
            + (f". Its columns are {format_names(part.columns)}" if part.columns else "")
        )
