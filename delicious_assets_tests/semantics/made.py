"""Small inputs, written out or drawn."""

from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from unittest.mock import patch

import duckdb
import numpy as np
import polars as pl
from hypothesis import strategies as st

from delicious_assets.compute import engine
from delicious_assets.semantics.posts import TagPosts, offsets_from_lengths
from delicious_assets.semantics.simulation.substrates import Substrate
from delicious_assets.semantics.topics import pairs

draws = st.lists(st.lists(st.integers(0, 14), max_size=7), min_size=1, max_size=40)


def coded(lists):
    flat = np.array([label for labels in lists for label in labels], np.int32)
    return TagPosts.from_draws(offsets_from_lengths(np.array([len(labels) for labels in lists])), flat)


def as_sets(posts):
    return [set(part) for part in np.split(posts.labels[posts.codes], posts.offsets[1:-1])]


def posts_frame(tag_lists, *, users=None, hours=24):
    """Post i is by user u<i>, of bookmark b<i>, and `hours` after the one before."""
    start = datetime(2008, 1, 1, tzinfo=UTC)
    return pl.DataFrame(
        {
            "user_id": users or [f"u{i}" for i in range(len(tag_lists))],
            "bookmark": [f"b{i}" for i in range(len(tag_lists))],
            "tags": pl.Series([sorted(set(tags)) for tags in tag_lists], dtype=pl.List(pl.String)),
            "posted_at": [start + timedelta(hours=hours * i) for i in range(len(tag_lists))],
        }
    ).with_columns(month=pl.col("posted_at").dt.strftime("%Y-%m"))


def popularity(posts):
    tags = pl.Series("tag", [tag for tags in posts["tags"] for tag in tags], pl.String)
    return tags.value_counts(name="posts")


def tree(branches, depth):
    nodes = (branches ** (depth + 1) - 1) // (branches - 1)
    children = np.arange(1, nodes)
    return Substrate.from_edges(nodes, (children - 1) // branches, children)


@contextmanager
def small_pair_blocks(size):
    """Counts pairs of tags in so little memory that it takes several blocks, and arrays are kept on disk."""
    with (
        duckdb.connect() as connection,
        engine.session(connection),
        patch.object(engine, "block_bytes", lambda: size),
        patch.object(pairs, "block_bytes", lambda: size),
        patch.object(pairs, "PairBlock", wraps=pairs.PairBlock) as blocks,
    ):
        yield
    assert blocks.call_count > 2
