"""Whether a community chooses its tags from a fixed list."""

from delicious_assets.compute.engine import Rows, sql

# Where people make tags up, about half are used once. A list has few such, once it has been in use a while.
_MOST_USED_ONCE = 0.05
_MIN_POSTS_PER_TAG = 100


def closed_vocabulary(tag_popularity: Rows) -> int | None:
    """The number of tags in use if new ones have all but stopped coming, and otherwise None."""
    tags, once, uses = (
        sql("SELECT count(*), count(*) FILTER (posts = 1), sum(posts)::BIGINT FROM t", t=tag_popularity)
        .pl()
        .row(0)
    )
    return int(tags) if once < _MOST_USED_ONCE * tags and uses >= _MIN_POSTS_PER_TAG * tags else None
