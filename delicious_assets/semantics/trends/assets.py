"""These steps find trends. A burst depends on a few months' posts, and a lasting change on all of them."""

from delicious_assets.build import Tables, table_asset, tables_of
from delicious_assets.common.codes import CODED_TABLES, CodedPosts
from delicious_assets.compute.engine import Query, Rows, row_count, sql
from delicious_assets.compute.months import MonthCache
from delicious_assets.compute.periods import study_time_zone
from delicious_assets.errors import TooLittleData
from delicious_assets.semantics.trends.bursts import describe_no_tests, find_bursts
from delicious_assets.semantics.trends.calendar import Calendar, choose_calendar
from delicious_assets.semantics.trends.changes import find_changes
from delicious_assets.semantics.trends.settings import TrendSettings


def bursts_exceed_expectation(tag_bursts: Query) -> Rows:
    """A burst has more users than expected, and names no more of them than it has."""
    return sql("FROM bursts WHERE users < expected OR users < len(first_users)", bursts=tag_bursts)


def bursts_of_a_tag_stand_apart(tag_bursts: Query) -> Rows:
    """A burst ends no earlier than it starts, and before the tag's next one."""
    return sql(
        """FROM t QUALIFY ended_at < started_at
           OR ended_at >= lead(started_at) OVER (PARTITION BY tag ORDER BY started_at)""",
        t=tag_bursts,
    )


def directions_agree_with_counts(tag_trends: Query) -> Rows:
    """A rising tag has more users than expected, and a fading one fewer."""
    return sql(
        "FROM t WHERE direction NOT IN ('steady', if(users > expected, 'rising', 'fading'))", t=tag_trends
    )


def new_tags_keep_their_users(new_tags: Query, tag_popularity: Query) -> Rows:
    """A new tag has as many users as in the ranking of tags, which is counted in another way."""
    return sql("FROM new ANTI JOIN tags USING (tag, users)", new=new_tags, tags=tag_popularity)


def _study_calendar(posts: Query, sources: Query, settings: TrendSettings, cache: MonthCache) -> Calendar:
    """Choose the study's calendar, in the time zone of its sources or else in UTC."""
    zone = study_time_zone(sources)
    return choose_calendar(posts, settings.period, zone, cache)


@table_asset(
    group="what_is_popular/trends",
    tables=["tag_bursts", "burst_curves"],
    checks=[bursts_exceed_expectation, bursts_of_a_tag_stand_apart],
    is_live=True,
)
def bursts(
    posts: Query, monthly_tags: Query, sources: Query, settings: TrendSettings, cache: MonthCache
) -> Tables:
    """Find the bursts of each tag, and the curves around the strongest ones."""
    if row_count(posts) < settings.min_users:
        raise TooLittleData(describe_no_tests(settings))
    found = find_bursts(
        posts, monthly_tags, _study_calendar(posts, sources, settings, cache), settings, cache
    )
    return tables_of(found, tag_bursts="bursts", burst_curves="curves")


@table_asset(
    group="what_is_popular/trends",
    tables=["tag_trends", "new_tags"],
    checks=[directions_agree_with_counts, new_tags_keep_their_users],
    inputs=CODED_TABLES,
)
def tag_changes(
    posts: Query, sources: Query, settings: TrendSettings, cache: MonthCache, **coded: Query
) -> Tables:
    """Find the tags that are rising or fading now, and the new tags that caught on."""
    found = find_changes(CodedPosts(**coded), _study_calendar(posts, sources, settings, cache), settings)
    return tables_of(found, tag_trends="now", new_tags="new_tags")
