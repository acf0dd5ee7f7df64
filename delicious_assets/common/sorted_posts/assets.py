"""Defines the step that sorts the posts."""

from delicious_assets.build import Tables, table_asset
from delicious_assets.compute.engine import Query


@table_asset(group="what_to_suggest/suggestions", tables=["posts_by_user", "posts_by_bookmark"])
def sorted_posts(posts: Query) -> Tables:
    """Copy the posts twice. Each table's catalogue entry gives the order in which it is stored."""
    return {"posts_by_user": posts, "posts_by_bookmark": posts}
