"""Defines the steps that count posts by month, and by user and tag."""

from delicious_assets.build import Tables, table_asset
from delicious_assets.common import counts
from delicious_assets.common.codes import CODED_TABLES, CodedPosts
from delicious_assets.common.counts import tag_use
from delicious_assets.compute.engine import Query, Rows


@table_asset(
    group="who_saved_what/counts",
    tables=["monthly_activity", "monthly_tags", "monthly_bookmarks"],
    is_live=True,
)
def monthly_counts(posts: Query) -> Tables:
    """Count each month's posts by user, by tag and by bookmark."""
    return {
        "monthly_activity": counts.monthly_activity(posts),
        "monthly_tags": counts.monthly_tags(posts),
        "monthly_bookmarks": counts.monthly_bookmarks(posts),
    }


@table_asset(group="who_saved_what/counts", inputs=CODED_TABLES)
def user_tags(**coded: Query) -> Rows:
    """Count and rank each user's tags."""
    return tag_use.user_tags(CodedPosts(**coded))
