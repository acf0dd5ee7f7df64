"""The rules that sort a part's rows into used, rejected and private.

The source is parsed once, into a file of judged rows. Counts and tables are cheap queries on that file.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import polars as pl

from delicious_assets.compute.engine import Query, parquet_scan, sql
from delicious_assets.errors import InputError
from delicious_assets.sources import messages, urls
from delicious_assets.sources.records import (
    BROKEN_WITHDRAWAL,
    EMPTY,
    NEGATIVE,
    NO_QUESTION,
    Part,
    ReadOptions,
)
from delicious_assets.sources.rounding import refuse_rounded_ids
from delicious_assets.sources.tables.roles import listed
from delicious_assets.sources.tags import trimmed
from delicious_assets.sources.times import TimeParser, zones_in

PRIVATE, FUTURE = "private", "time in the future"

_EARLIEST = int(datetime(1995, 1, 1, tzinfo=UTC).timestamp()) * 1_000_000
_LATEST = int(datetime(9999, 1, 1, tzinfo=UTC).timestamp()) * 1_000_000
_OPTIONAL = {
    **dict.fromkeys(["time", "zone", "fault", "tag", "title", "handle"], "VARCHAR"),
    **dict.fromkeys(["tags", "private_tags", "more_links"], "VARCHAR[]"),
    **{"row": "BIGINT", "is_private": "BOOLEAN", "is_mutual": "BOOLEAN"},
}
# Writing a column of nulls takes a third as long as a full one. So each of these is written only for a part
# that has a column that it comes from.
_SPARSE = {
    **{
        name: (_OPTIONAL[name], {name})
        for name in ("row", "zone", "title", "tag", "more_links", "is_mutual", "handle", "private_tags")
    },
    "tags": ("VARCHAR[]", {"tags", "private_tags"}),
}
_UNREADABLE = "unreadable time"
_WAY_OUT = {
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
class Judged:
    """A part's rows in a file, in their order.

    Its columns: `user`, `other` (the bookmark or the followed user), `micros`, `title`, either `tag` or
    `tags`, and `verdict`, which is null for a row that is used. `url` is the bookmark as it was written, if
    that is not `other`; then `other` may be null, and left to `urls.completed`.
    """

    part: Part
    path: Path
    used: int
    private: int
    reasons: dict[str, int]
    private_tags: int
    next_future: int | None
    has_odd_urls: bool
    has_more_links: bool
    has_private_tags: bool
    """In any row, even one that is rejected."""


def judge(part: Part, options: ReadOptions, now: datetime, path: Path) -> Judged:
    """Apply the rules. A part that is empty, truncated or mostly rejected is an error."""
    types = part.rows.types()
    zone = options.posts.time_zone or part.time_zone or "UTC"
    parser = TimeParser(zone, options.columns.date_format, zones_in(part.rows) if "zone" in types else None)
    counts = _write(_with_verdicts(part, types, parser, options, now), path, types)
    if counts["spelt"].sum():
        first = path.rename(path.with_suffix(".first"))
        counts = _write(_with_spelt_times(first, part, parser, now), path, {*types, "row"})
        first.unlink()
    verdicts = dict(counts.group_by("verdict").agg(pl.sum("rows")).sort("verdict").iter_rows())
    judged = Judged(
        part,
        path,
        used=verdicts.pop(None, 0),
        private=verdicts.pop(PRIVATE, 0),
        reasons=verdicts,
        private_tags=int(counts.filter(pl.col("verdict").is_null())["private_tags"].sum()),
        next_future=counts.filter(verdict=FUTURE).select(pl.min("earliest")).item(),
        has_odd_urls=bool(counts["odd_urls"].sum()),
        has_more_links=bool(counts["more_links"].sum()),
        has_private_tags=bool(counts["private_tags"].sum()),
    )
    _refuse_if_broken(judged, has_times="time" in types)
    if part.columns:
        refuse_rounded_ids(part, path)
    return judged


def bookmark_of(link: str, options: ReadOptions) -> str:
    """Return SQL for the bookmark that a link stands for. It is null where that takes `urls.completed`."""
    page = urls.merged_if_plain(link) if options.posts.merge_urls else link
    return f"CASE WHEN {messages.is_address(link)} THEN {messages.bookmark(link)} ELSE {page} END"


def rows_in(paths: Sequence[Path]) -> Query:
    """Files of judged rows, with all columns, and with DuckDB's `file_index` and `file_row_number`."""
    rows = sql(f"SELECT *, file_index, file_row_number FROM {parquet_scan(paths, 'union_by_name = true')}")
    written = rows.types()
    absent = "".join(
        f", NULL::{kind} AS {name}" for name, (kind, _) in _SPARSE.items() if name not in written
    )
    return sql(f"SELECT *{absent} FROM rows", rows=rows)


def rejected(judged: Sequence[Judged]) -> Query:
    """The `row` and `reason` of each rejected row, and as `part` the position of its part."""
    return sql(
        f"""
        SELECT part, coalesce(row, first_row + file_row_number) AS row, verdict AS reason
        FROM rows JOIN parts ON part = file_index
        WHERE verdict NOT IN ('{PRIVATE}', '{EMPTY}')
        """,
        rows=rows_in([j.path for j in judged]),
        parts=pl.DataFrame({"first_row": [j.part.first_row for j in judged]}).with_row_index("part"),
    )


def _with_verdicts(
    part: Part, types: dict[str, str], parser: TimeParser, options: ReadOptions, now: datetime
) -> Query:
    absent = "".join(f", NULL::{kind} AS {name}" for name, kind in _OPTIONAL.items() if name not in types)
    if part.kind == "posts":
        written = "bookmark"
        own_rules = """WHEN "user" IS NULL THEN 'no user' WHEN written IS NULL THEN 'no bookmark'
            WHEN micros IS NULL AND spelt IS NULL THEN 'no time'"""
    else:
        written = "followed"
        own_rules = """WHEN "user" IS NULL THEN 'no fan' WHEN written IS NULL THEN 'no followed user'
            WHEN written = "user" THEN 'follows self' WHEN micros IS NULL AND spelt IS NULL THEN NULL"""
    other = bookmark_of("written", options) if part.kind == "posts" else "written"
    shows_private = options.posts.include_private
    tags = "list_concat(tags, private_tags)" if shows_private else "tags"
    return sql(
        f"""
        SELECT row::BIGINT AS row, "user", other, if(other = written, NULL, written) AS url, more_links,
            micros, spelt, if(spelt IS NULL, NULL, zone) AS zone, title, is_mutual, handle,
            if(tags IS NULL, tag, NULL) AS tag,
            {part.is_verbatim} AS is_verbatim,
            if(len({tags}) > 0, {tags}, NULL) AS tags,
            if(len(private_tags) > 0 AND NOT {shows_private}, private_tags, NULL) AS private_tags,
            CASE
                WHEN is_private AND NOT {shows_private} THEN '{PRIVATE}'
                WHEN fault IS NOT NULL THEN fault
                {own_rules}
                {_time_rules("micros", now)}
            END AS verdict
        FROM (
            SELECT *, {other} AS other, CASE WHEN micros IS NULL THEN {trimmed("time::VARCHAR")} END AS spelt
            FROM (
                SELECT * REPLACE ({trimmed('"user"')} AS "user"), {trimmed(written)} AS written,
                    {parser.micros("time", types.get("time", "VARCHAR"))} AS micros
                FROM (SELECT *{absent} FROM found)
            )
        )
        """,
        found=part.rows,
    )


def _time_rules(micros: str, now: datetime) -> str:
    return f"""WHEN {micros} IS NULL OR {micros} > {_LATEST} THEN '{_UNREADABLE}'
        WHEN {micros} < {_EARLIEST} THEN 'time before 1995'
        WHEN {micros} > {int(now.timestamp() * 1e6)} THEN '{FUTURE}'"""


def _with_spelt_times(path: Path, part: Part, parser: TimeParser, now: datetime) -> Query:
    """Judged rows again, with the times that were spelt out. The join loses their order."""
    rows = rows_in([path])
    texts = sql("SELECT DISTINCT spelt, zone FROM rows WHERE spelt IS NOT NULL", rows=rows)
    return sql(
        f"""
        SELECT rows.* EXCLUDE (file_index, file_row_number) REPLACE (
            coalesce(row, {part.first_row} + file_row_number) AS row, coalesce(rows.micros, found) AS micros,
            NULL::VARCHAR AS spelt, CASE
                WHEN verdict IS DISTINCT FROM '{_UNREADABLE}' THEN verdict
                WHEN found IS NULL AND {parser.local("TIMESTAMP '2000-01-01'")} IS NULL
                    THEN 'unknown time zone'
                {_time_rules("found", now)}
            END AS verdict
        )
        FROM rows
        LEFT JOIN times AS times(text, its_zone, found) ON spelt = text AND zone IS NOT DISTINCT FROM its_zone
        """,
        rows=rows,
        times=parser.spelt(texts, path.with_suffix(".times")),
    )


def _write(rows: Query, path: Path, given: Collection[str]) -> pl.DataFrame:
    """Write the judged rows of a part that has the columns `given`, and count them."""
    empty = [name for name, (_, origins) in _SPARSE.items() if origins.isdisjoint(given)]
    sql(f"SELECT COLUMNS(lambda name: NOT list_contains({empty}, name)) FROM rows", rows=rows).write(path)
    return sql(
        f"""
        SELECT verdict, count(*) AS rows, min(micros) AS earliest, count(spelt) AS spelt,
            coalesce(sum(len(private_tags)), 0)::BIGINT AS private_tags, count(more_links) AS more_links,
            count(CASE WHEN url IS NOT NULL THEN if(other IS NULL, 1, NULL) END) AS odd_urls
        FROM rows WHERE verdict IS DISTINCT FROM '{EMPTY}' GROUP BY ALL
        """,
        rows=rows_in([path]),
    ).pl()


def _refuse_if_broken(judged: Judged, *, has_times: bool) -> None:
    part, reasons = judged.part, judged.reasons
    count = sum(reasons.values())
    total = count + judged.used + judged.private
    if part.kind == "posts" and not total:
        raise InputError(f"read as {part.format}, but holds no posts")
    if not has_times and "no time" in reasons:
        raise InputError(f"no time column among {listed(part.columns)}. Name it with --set columns.time=NAME")
    is_mostly_rejected = count - reasons.get(NEGATIVE, 0) - reasons.get(NO_QUESTION, 0) > total / 2
    if not (is_mostly_rejected or BROKEN_WITHDRAWAL in reasons or (count and part.cut_row)):
        return
    spans = "SELECT reason, min(row) AS first, max(row) AS last FROM rows GROUP BY reason"
    places = sql(spans, rows=rejected([judged])).pl()
    if part.cut_row == places["last"].max():
        raise InputError(
            f"ends in the middle of row {part.cut_row}, so is truncated. Get it again, or remove that row"
        )
    if BROKEN_WITHDRAWAL in reasons:
        row = places.filter(reason=BROKEN_WITHDRAWAL)["first"].item()
        raise InputError(f"row {row} marks something as private, but is not valid JSON. Correct that row")
    if is_mostly_rejected:
        reason = max(reasons, key=reasons.__getitem__)
        raise InputError(
            f"read as {part.format}, but most of its rows are rejected ({count:,} of {total:,}), chiefly for "
            f"'{reason}' (first at row {places.filter(reason=reason)['first'].item()}). "
            + _WAY_OUT.get(reason, "Correct or remove those rows")
            + (f". Its columns are {listed(part.columns)}" if part.columns else "")
        )
