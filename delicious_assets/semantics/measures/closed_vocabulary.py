"""Detection of communities that choose their tags from a fixed list."""

from delicious_assets.compute.engine import Rows, sql

# Where people invent tags, about half are used only once. In a well-used fixed list, very few are.
_MAX_SHARE_USED_ONCE = 0.05
_MIN_POSTS_PER_TAG = 100


def closed_vocabulary_size(tag_popularity: Rows) -> int | None:
    """Return the number of tags in use if they seem to come from a fixed list, and otherwise None."""
    tags, used_once, uses = (
        sql("SELECT count(*), count(*) FILTER (posts = 1), sum(posts)::BIGINT FROM t", t=tag_popularity)
        .pl()
        .row(0)
    )
    return (
        int(tags) if used_once < _MAX_SHARE_USED_ONCE * tags and uses >= _MIN_POSTS_PER_TAG * tags else None
    )
