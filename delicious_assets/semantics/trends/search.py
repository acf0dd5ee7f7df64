"""Bursts and lasting changes together, for posts in a frame."""

import polars as pl

from delicious_assets.common.codes import code_posts
from delicious_assets.common.counts import monthly_tags
from delicious_assets.compute.analysis import Result, analysis
from delicious_assets.compute.engine import Rows, spill
from delicious_assets.compute.months import no_cache
from delicious_assets.semantics.trends.bursts import find_bursts
from delicious_assets.semantics.trends.changes import find_changes
from delicious_assets.semantics.trends.clock import read_clock
from delicious_assets.semantics.trends.settings import DEFAULTS, TrendSettings


class Trends(Result):
    """Frames with the columns of the tables `tag_bursts`, `burst_curves`, `tag_trends` and `new_tags`."""

    bursts: pl.DataFrame
    curves: pl.DataFrame
    now: pl.DataFrame
    new_tags: pl.DataFrame


@analysis(posts="user_id bookmark tags posted_at month")
def find_trends(posts: Rows, *, time_zone: str = "UTC", settings: TrendSettings = DEFAULTS) -> Trends:
    """Bursts of tags, the tags that are rising or fading now, and new tags that caught on.

    All three count distinct users, against the tag's own past and the activity of the whole site.
    Days and hours are those of `time_zone`.
    """
    clock = read_clock(posts, settings.period, time_zone, no_cache)
    changes = find_changes(code_posts(posts), clock, settings)
    found = find_bursts(posts, spill(monthly_tags(posts)), clock, settings, no_cache)
    return Trends(
        found.bursts, found.curves, changes.now, changes.new_tags, notes={**found.notes, **changes.notes}
    )
