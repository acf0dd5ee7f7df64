"""Keeps the rows of any table that lie in a period, by whichever column dates them."""

import polars as pl

from delicious_assets.compute.engine import Query, literal, sql
from delicious_assets.compute.periods import CalendarPeriod, period_of
from delicious_assets.views.table_view import dating_columns


def date_column(schema: pl.Schema) -> str | None:
    """Return the column by which rows are filtered: `posted_at`, or else the first that dates them."""
    columns = dating_columns(schema)
    return "posted_at" if "posted_at" in columns else next(iter(columns), None)


def rows_in_period(rows: Query, period: CalendarPeriod) -> Query | None:
    """Select the rows that lie in a period, or return None if no column dates them.

    A row that is dated by a longer unit, such as its month, is kept if that overlaps the period.
    """
    schema = sql("FROM t LIMIT 0", t=rows).pl().schema
    if (name := date_column(schema)) is None:
        return None
    if name == "posted_at" and "month" in schema:
        return period.select(rows)
    if schema[name] == pl.Datetime:
        condition = period.condition(f'"{name}"')
    elif name == "month":
        condition = "month BETWEEN {} AND {}".format(*map(literal, period.months))
    else:
        condition = _overlaps(f'"{name}"::VARCHAR', period)
    return sql(f"FROM t WHERE {condition}", t=rows)


def _overlaps(text: str, period: CalendarPeriod) -> str:
    """Return SQL that is true if the year, month, week, day or hour in the SQL `text` overlaps a period."""
    days = (period.first_day, period.last_day)
    first, last = (f"left({literal(day)}, length({text}))" for day in days)
    first_week, last_week = (literal(period_of(day, "week").name) for day in days)
    return f"""if(contains({text}, 'W'), {text} BETWEEN {first_week} AND {last_week},
        left({text}, 10) BETWEEN {first} AND {last})"""
