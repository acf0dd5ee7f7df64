"""These lookups show what is changing in a study, and a tag's use over time."""

from contextlib import suppress

import polars as pl

from delicious_assets.compute.engine import Query, literal, sql
from delicious_assets.compute.periods import CalendarPeriod
from delicious_assets.semantics.trends.figures import rising_and_fading, trend_dots
from delicious_assets.semantics.trends.wording import KIND_SQL, KINDS_CAPTION
from delicious_assets.views.addresses import address
from delicious_assets.views.exhibits import Chart
from delicious_assets.views.lookup_charts import history_chart, posts_over_time
from delicious_assets.views.lookups import Lookup
from delicious_assets.views.snapshot import NotBuilt, Snapshot

_CHANGE_COLUMNS = "users, round(expected, 1) AS expected, q_value"
_BURST_COLUMNS = f"kind, {KIND_SQL} AS verdict, first_period, last_period, {_CHANGE_COLUMNS}"
_EXPECTED = {"expected": "Expected users"}
_BURST_HEADINGS = {"kind": "", "verdict": "Kind", "first_period": "From", "last_period": "To", **_EXPECTED}
_BURSTS_CAPTION = (
    f"Times when it had more users than its own past and the site's activity predict. {KINDS_CAPTION}"
)
_Q_CAPTION = "q is the false discovery rate."


def _use_over_time(name: str, posts_by_tag: Query, study_span: Query) -> pl.DataFrame:
    """Count the posts of the tag `name` in each period, up to the end of the study."""
    posts = sql(f"FROM t WHERE tag = {literal(name)}", t=posts_by_tag)
    return posts_over_time(posts, study_span, to_the_end=True)


def _draw_use_with_bursts(rows: Query, name: str, snapshot: Snapshot) -> list[Chart]:
    """Draw a tag's use over time, and mark its bursts if those have been built."""
    bursts = []
    with suppress(NotBuilt):
        query = f"SELECT first_period, last_period, kind FROM t WHERE tag = {literal(name)}"
        bursts = sql(query, t=snapshot.table("tag_bursts")).pl().rows()
    return history_chart(rows.pl(), bursts=bursts)


def _bursts_in(period: CalendarPeriod, tag_bursts: Query) -> Query:
    """Return the surges that overlap a period."""
    start, end = (f"TIMESTAMPTZ {literal(instant.isoformat())}" for instant in (period.start, period.end))
    return sql(
        f"SELECT tag, {_BURST_COLUMNS} FROM t WHERE started_at < {end} AND ended_at >= {start}", t=tag_bursts
    )


def _draw_linked_trends(trends: Query) -> list[Chart]:
    """Draw the report's figure of rising and fading tags, with each dot linked to its tag's page."""
    charts = rising_and_fading.of({"tag_trends": trends}) or []
    dots = [dot for chart in charts for marks in chart["layer"] for dot in marks["data"]["values"]]
    tags = dict(trend_dots(trends).select("name", "tag").rows())
    for dot in dots:
        if dot.get("name") in tags:
            dot["href"] = address("tag", tags[dot["name"]])
    return charts


LOOKUPS = (
    Lookup(
        "tag",
        "use",
        "Use over time",
        _use_over_time,
        position=10,
        form="chart",
        order="period",
        draw=_draw_use_with_bursts,
    ),
    Lookup(
        "tag",
        "bursts",
        "Surges",
        f"SELECT {_BURST_COLUMNS}, first_users FROM tag_bursts WHERE tag = $name",
        position=32,
        caption=f"{_BURSTS_CAPTION} {_Q_CAPTION}",
        order="first_period",
        headings=_BURST_HEADINGS,
        links={"first_users": "user"},
    ),
    Lookup(
        "tag",
        "trend",
        "Trend",
        "SELECT direction, since, users, expected, q_value FROM tag_trends WHERE tag = $name",
        position=20,
        form="facts",
        headings={"q_value": "False discovery rate", **_EXPECTED},
    ),
    Lookup(
        "tag",
        "introduction",
        "Introduction",
        "SELECT first_period, introduced_by, bookmark FROM new_tags WHERE tag = $name",
        position=24,
        form="facts",
        headings={"first_period": "First used", "introduced_by": "By", "bookmark": "For"},
        links={"introduced_by": "user"},
    ),
    Lookup(
        "user",
        "tags_introduced",
        "Tags that they introduced",
        "SELECT tag, users, first_period FROM new_tags WHERE list_contains(introduced_by, $name)",
        position=21,
        form="chips",
        order="users DESC, tag",
        headings={"first_period": "First used"},
    ),
    Lookup(
        "study",
        "rising",
        "Rising tags",
        f"SELECT tag, since, {_CHANGE_COLUMNS} FROM tag_trends WHERE direction = 'rising'",
        position=20,
        caption=f"Users in the latest span, against what the four before predict. {_Q_CAPTION}",
        order="q_value, tag",
        headings=_EXPECTED,
        if_none="No tag is rising beyond chance.",
    ),
    Lookup(
        "study",
        "bursts",
        "Latest surges",
        f"SELECT tag, {_BURST_COLUMNS} FROM tag_bursts",
        position=21,
        caption=_BURSTS_CAPTION.replace("it had", "a tag had"),
        order="last_period DESC, q_value, tag, first_period",
        headings=_BURST_HEADINGS,
    ),
    Lookup(
        "period",
        "bursts",
        "Surges",
        _bursts_in,
        position=20,
        caption=_BURSTS_CAPTION.replace("it had", "a tag had"),
        order="q_value, tag, first_period",
        headings=_BURST_HEADINGS,
    ),
    Lookup(
        "study",
        "trends",
        rising_and_fading.title,
        "SELECT tag, direction, users, expected, since, q_value FROM tag_trends",
        position=25,
        caption=rising_and_fading.caption,
        form="chart",
        order="q_value, tag",
        draw=_draw_linked_trends,
    ),
    Lookup(
        "study",
        "new_tags",
        "New tags that caught on",
        "SELECT tag, users, first_period, introduced_by FROM new_tags",
        position=22,
        form="chips",
        order="first_period DESC, tag",
        headings={"first_period": "First used"},
        links={"introduced_by": "user"},
    ),
    Lookup(
        "study",
        "fading",
        "Fading tags",
        f"SELECT tag, since, {_CHANGE_COLUMNS} FROM tag_trends WHERE direction = 'fading'",
        position=23,
        form="chips",
        order="q_value, tag",
    ),
)
