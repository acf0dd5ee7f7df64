"""Counts posts over the whole span of a study: all of them, or those of a few tags on one axis."""

import csv
import io
from collections.abc import Iterable
from datetime import datetime

import polars as pl

from delicious_assets.compute.engine import Query, literal, sql
from delicious_assets.compute.periods import periods_between
from delicious_assets.explorer.periods.span import data_span, monthly_posts
from delicious_assets.views.colours import PALETTE
from delicious_assets.views.exhibits import Chart
from delicious_assets.views.lookup_charts import is_shown_by_month, lines_chart, posts_over_time
from delicious_assets.views.snapshot import Snapshot

MAX_TAGS = len(PALETTE)


def split_tags(text: str) -> list[str]:
    """Split a list of tags at its commas. As in CSV, a tag with a comma in it stands in double quotes."""
    rows = csv.reader(io.StringIO(text, newline=""), skipinitialspace=True)
    return list(dict.fromkeys(tag for row in rows for tag in row if tag.strip()))


def join_tags(tags: Iterable[str]) -> str:
    """Write tags as the text that `split_tags` reads."""
    text = io.StringIO()
    csv.writer(text).writerow(tags)
    return text.getvalue().removesuffix("\r\n")


def study_activity(snapshot: Snapshot, study_span: Query) -> pl.DataFrame:
    """Count all posts in each month, or in a short study each day or hour, as (period, posts)."""
    span = data_span(snapshot)
    if span is None or not is_shown_by_month(span.last - span.first):
        return posts_over_time(snapshot.table("posts"), study_span, between=_ends(snapshot))
    counts = monthly_posts(snapshot)
    months = [month.name for month in periods_between(span.first, span.last, "month", span.time_zone)]
    return pl.DataFrame({"period": months, "posts": [counts.get(month, 0) for month in months]})


def tag_series(name: str, snapshot: Snapshot, posts_by_tag: Query, study_span: Query) -> pl.DataFrame:
    """Return period, tag, posts and share for each tag of the list `name`, in every period of the study.

    The share is null in a period without any post.
    """
    everything = study_activity(snapshot, study_span)
    schema = {"period": pl.String, "tag": pl.String, "posts": pl.Int64, "share": pl.Float64}
    tables = [pl.DataFrame(schema=schema)]
    for tag in split_tags(name):
        uses = sql(f"FROM t WHERE tag = {literal(tag)}", t=posts_by_tag)
        own = posts_over_time(uses, study_span, between=_ends(snapshot))
        rows = everything.join(own, on="period", how="left", suffix="_of_tag")
        posts = pl.col("posts_of_tag").fill_null(0)
        share = (posts / pl.col("posts")).fill_nan(None)
        tables.append(rows.select("period", tag=pl.lit(tag), posts=posts, share=share))
    return pl.concat(tables)


def draw_counts(rows: Query, name: str) -> list[Chart]:
    """Draw a line of each tag's posts."""
    points = rows.pl().select("period", series="tag", y="posts")
    return lines_chart(points, split_tags(name), "Posts", number_format=",d")


def draw_shares(rows: Query, name: str) -> list[Chart]:
    """Draw a line of each tag's share of the posts."""
    points = rows.pl().select("period", series="tag", y="share")
    return lines_chart(points, split_tags(name), "Share of posts", number_format=".2~%")


def _ends(snapshot: Snapshot) -> tuple[datetime, datetime] | None:
    """Return the instants of the study's first and last post, which give every series the same periods."""
    span = data_span(snapshot)
    return (span.first, span.last) if span else None
