"""The rules that sort a part's rows into used, rejected and private."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime

import polars as pl

from delicious_assets.engine import Query, sql
from delicious_assets.errors import InputError
from delicious_assets.sources.records import Part, ReadOptions
from delicious_assets.sources.tags import trimmed
from delicious_assets.sources.times import Clock, day_order

USED, PRIVATE, FUTURE = "used", "private", "time in the future"

_EARLIEST = int(datetime(1995, 1, 1, tzinfo=UTC).timestamp()) * 1_000_000
_LATEST = int(datetime(9999, 1, 1, tzinfo=UTC).timestamp()) * 1_000_000
_OPTIONAL = {"time": "VARCHAR", "fault": "VARCHAR", "is_private": "BOOLEAN", "private_tags": "VARCHAR[]"}
_WAY_OUT = {
    "unreadable time": "Give its spelling with --set columns.date_format=%d/%m/%Y, or its column with columns.time",
    "no user": "Name the column with --set columns.user=NAME",
    "no bookmark": "Name the column with --set columns.bookmark=NAME",
    "more cells than columns": "Put quotation marks round cells that hold the delimiter",
    "no time": "Every post needs the time at which it was saved",
}


@dataclass(frozen=True)
class Judged:
    """A part's rows with `micros` and a `verdict`: USED, PRIVATE or the reason for rejecting the row."""

    part: Part
    rows: Query
    verdicts: dict[str, int]
    private_tags: int
    next_future: int | None

    @property
    def reasons(self) -> dict[str, int]:
        return {verdict: rows for verdict, rows in self.verdicts.items() if verdict not in (USED, PRIVATE)}

    def rejected(self) -> Query:
        text = f"SELECT row, verdict AS reason FROM rows WHERE verdict NOT IN ('{USED}', '{PRIVATE}')"
        return sql(text, rows=self.rows)


def judge(part: Part, options: ReadOptions, now: datetime) -> Judged:
    """Apply the rules, in one pass that only counts. Refuses a part that is mostly rejected."""
    clock = Clock(options.posts.time_zone or part.time_zone or "UTC", options.columns.date_format)
    rows = _with_verdicts(part, clock, options, now)
    counts = _count(rows)
    if not _is_day_first(counts, clock.date_format):
        rows = _with_verdicts(part, replace(clock, is_day_first=False), options, now)
        counts = _count(rows)
    judged = Judged(
        part,
        rows,
        verdicts=dict(counts.group_by("verdict").agg(pl.sum("rows")).sort("verdict").iter_rows()),
        private_tags=0 if options.posts.include_private else int(counts["private_tags"].sum()),
        next_future=counts.filter(verdict=FUTURE).select(pl.min("earliest")).item(),
    )
    _refuse_if_broken(judged)
    return judged


def _with_verdicts(part: Part, clock: Clock, options: ReadOptions, now: datetime) -> Query:
    types = part.rows.types()
    absent = "".join(f", NULL::{kind} AS {name}" for name, kind in _OPTIONAL.items() if name not in types)
    other = "bookmark" if part.kind == "posts" else "followed"
    time_type = types.get("time", "VARCHAR")
    has_no_time = f"micros IS NULL AND ({trimmed('time::VARCHAR')}) IS NULL"
    own_rules = {
        "posts": f"WHEN bookmark IS NULL THEN 'no bookmark' WHEN {has_no_time} THEN 'no time'",
        "follows": f"""WHEN followed IS NULL THEN 'no followed user' WHEN followed = "user" THEN 'follows self'
            WHEN {has_no_time} THEN '{USED}'""",
    }
    return sql(
        f"""
        SELECT *, CASE
            WHEN is_private AND {not options.posts.include_private} THEN '{PRIVATE}'
            WHEN fault IS NOT NULL THEN fault
            WHEN "user" IS NULL THEN 'no user'
            {own_rules[part.kind]}
            WHEN micros IS NULL OR micros > {_LATEST} THEN 'unreadable time'
            WHEN micros < {_EARLIEST} THEN 'time before 1995'
            WHEN micros > {int(now.timestamp() * 1e6)} THEN '{FUTURE}'
            ELSE '{USED}' END AS verdict
        FROM (
            SELECT * REPLACE ({trimmed('"user"')} AS "user", {trimmed(other)} AS {other}),
                {clock.micros("time", time_type)} AS micros,
                {day_order("time") if time_type == "VARCHAR" else "NULL::VARCHAR"} AS day_order
            FROM (SELECT *{absent} FROM found)
        )
        """,
        found=part.rows,
    )


def _count(rows: Query) -> pl.DataFrame:
    return sql(
        f"""
        SELECT verdict, day_order, count(*) AS rows, min(micros) AS earliest,
            min(time::VARCHAR) FILTER (day_order IS NOT NULL) AS example,
            coalesce(sum(len(private_tags)) FILTER (verdict = '{USED}'), 0)::BIGINT AS private_tags
        FROM rows GROUP BY ALL
        """,
        rows=rows,
    ).pl()


def _is_day_first(counts: pl.DataFrame, date_format: str | None) -> bool:
    """Settle dates such as 03/04/2008 by the file's other dates, else by the setting."""
    shown = dict(counts.drop_nulls("day_order").sort("example").select("day_order", "example").iter_rows())
    orders = shown.keys() & {"day", "month"}
    if len(orders) == 1:
        return "day" in orders
    if date_format and "%d" in date_format and "%m" in date_format:
        return (
            ("month" not in shown
            and "either" not in shown)
            or date_format.index("%d") < date_format.index("%m")
        )
    if orders:
        cause = f"{shown['day']} has the day first and {shown['month']} the month"
    elif "either" in shown:
        cause = f"no date shows whether {shown['either']} has the day or the month first"
    else:
        return True
    raise InputError(f"{cause}. Say which with --set columns.date_format=%d/%m/%Y or %m/%d/%Y")


def _refuse_if_broken(judged: Judged) -> None:
    part, reasons = judged.part, judged.reasons
    total, rejected = sum(judged.verdicts.values()), sum(reasons.values())
    if part.kind == "posts" and not total:
        raise InputError(f"read as {part.format}, but holds no posts")
    if (
        part.cut_row
        and rejected
        and part.cut_row == sql("SELECT max(row) FROM r", r=judged.rejected()).value()
    ):
        raise InputError(
            f"ends in the middle of row {part.cut_row}, so is truncated. Download it again, or remove that row"
        )
    if rejected * 2 > total:
        reason = max(reasons, key=reasons.__getitem__)
        first = sql(
            "SELECT min(row) FROM r SEMI JOIN w USING (reason)",
            r=judged.rejected(),
            w=pl.DataFrame({"reason": [reason]}),
        ).value()
        raise InputError(
            f"read as {part.format}, but {rejected:,} of its {total:,} rows are rejected, most often for "
            f"'{reason}' (first at row {first}). {_WAY_OUT.get(reason, 'Correct or remove those rows')}"
        )
