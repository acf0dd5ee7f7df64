"""This module finds bursts and lasting changes in one call, for posts in a frame."""

import polars as pl

from delicious_assets.common.codes import code_posts
from delicious_assets.common.counts import monthly_tags
from delicious_assets.compute.analysis import Result, analysis
from delicious_assets.compute.engine import Rows, spill
from delicious_assets.compute.months import no_cache
from delicious_assets.semantics.trends.bursts import find_bursts
from delicious_assets.semantics.trends.calendar import choose_calendar
from delicious_assets.semantics.trends.changes import find_changes
from delicious_assets.semantics.trends.settings import DEFAULTS, TrendSettings


class Trends(Result):
    """This result holds the rows of `tag_bursts`, `burst_curves`, `tag_trends` and `new_tags`."""

    bursts: pl.DataFrame
    curves: pl.DataFrame
    now: pl.DataFrame
    new_tags: pl.DataFrame


@analysis(posts="user_id bookmark tags posted_at month")
def find_trends(posts: Rows, *, time_zone: str = "UTC", settings: TrendSettings = DEFAULTS) -> Trends:
    """Find bursts of tags, the tags that are rising or fading now, and new tags that caught on.

    All three compare a tag's distinct users with its own past and with the activity of the whole site. Days
    and hours are those of `time_zone`.
    """
    calendar = choose_calendar(posts, settings.period, time_zone, no_cache)
    changes = find_changes(code_posts(posts), calendar, settings)
    found = find_bursts(posts, spill(monthly_tags(posts)), calendar, settings, no_cache)
    return Trends(
        found.bursts, found.curves, changes.now, changes.new_tags, notes={**found.notes, **changes.notes}
    )
