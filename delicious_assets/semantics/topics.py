"""Topics: communities of tags that are used together."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import sparse

from delicious_assets.engine import Rows, sql
from delicious_assets.errors import TooLittleData
from delicious_assets.semantics.vocabulary import Vocabulary

_LEIDEN_PASSES = 3
_MAP_EDGES_PER_TAG = 3


@dataclass(frozen=True)
class Topics:
    members: pl.DataFrame
    """Tag, topic and is_core. A tag that never occurs with a core tag has no topic."""
    topics: pl.DataFrame
    """Numbered from 1 by their tag assignments, and named after their most used tags."""


def find_topics(vocabulary: Vocabulary, *, resolution: float = 1.0, seed: int = 0) -> Topics:
    """Leiden communities of the core's co-occurrence network, by weighted modularity.

    Each tag outside the core joins the topic with which it shares the most weight.
    """
    import igraph

    core = vocabulary.core
    inner = vocabulary.profiles[:core, :core]
    edges = sparse.triu(inner.maximum(inner.T))
    if not edges.nnz:
        raise TooLittleData("No two core tags share a post. Raise topics.core_tags.")
    graph = igraph.Graph(n=core, edges=np.column_stack([edges.row, edges.col]))
    weights = edges.data.tolist()
    with _seeded_igraph(seed):
        found = graph.community_leiden(
            "modularity", weights, resolution=resolution, n_iterations=_LEIDEN_PASSES
        )

    membership = np.array(found.membership)
    outer = vocabulary.profiles[core:, :core] @ sparse.csr_array(
        (np.ones(core, np.int64), (np.arange(core), membership))
    )
    pulls = outer.tocoo()
    joined = (
        pl.DataFrame(
            {"code": pulls.row.astype(np.int64) + core, "community": pulls.col, "weight": pulls.data}
        )
        .sort("code", "weight", "community", descending=[False, True, False])
        .unique("code", keep="first", maintain_order=True)
    )
    community = np.full(len(vocabulary.tags), -1)
    community[joined["code"].to_numpy()] = joined["community"].to_numpy()
    is_tied = (np.array(graph.degree()) > 0) | np.isin(membership, community[core:])
    community[:core] = np.where(is_tied, membership, -1)

    members = vocabulary.tags.with_columns(community=community, is_core=pl.int_range(pl.len()) < core)
    members = members.filter(pl.col("community") >= 0)
    topics = (
        members.group_by("community", maintain_order=True)
        .agg(tags=pl.len(), assignments=pl.col("posts").sum(), top_tags=pl.col("tag").head(10))
        .sort("assignments", descending=True, maintain_order=True)
        .with_row_index("topic", offset=1)
        .with_columns(
            name=pl.col("top_tags").list.head(3).list.join(", "),
            modularity=graph.modularity(found.membership, weights),
        )
    )
    members = members.join(topics.select("community", "topic"), "community", maintain_order="left")
    return Topics(members.select("tag", "topic", "is_core"), topics.drop("community"))


def neighbourhood_map(
    nodes: Rows, edges: Rows, members: Rows, *, tags: int = 60, seed: int = 0
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Places for the tags most used with one focus tag, with their topics, and the edges to draw.

    `nodes` and `edges` are one network's. The focus is left off: it is tied to everything. Each tag keeps its
    three closest ties, by shared posts over the geometric mean of the two tags' posts.
    """
    import igraph

    places = sql(
        f"""
        SELECT node AS tag, posts, topic
        FROM (FROM nodes WHERE NOT is_focus ORDER BY posts DESC, node LIMIT {tags:d})
        LEFT JOIN members ON members.tag = node ORDER BY posts DESC, node
        """,
        nodes=nodes,
        members=members,
    ).pl()
    ties = sql(
        f"""
        WITH ties AS (
            SELECT tag_a, tag_b, weight, a.code AS a, b.code AS b, weight / sqrt(a.posts * b.posts) AS closeness
            FROM edges JOIN places a ON a.tag = tag_a JOIN places b ON b.tag = tag_b
        )
        SELECT DISTINCT * EXCLUDE (seen_from)
        FROM (
            FROM (SELECT *, unnest([a, b]) AS seen_from FROM ties)
            QUALIFY row_number() OVER (PARTITION BY seen_from ORDER BY closeness DESC, a, b) <= {_MAP_EDGES_PER_TAG}
        )
        ORDER BY a, b
        """,
        edges=edges,
        places=places.with_row_index("code"),
    ).pl()
    graph = igraph.Graph(n=len(places), edges=ties.select("a", "b").rows())
    with _seeded_igraph(seed):
        layout = np.array(graph.layout_fruchterman_reingold().coords).reshape(-1, 2)
    if len(places):
        layout = (layout - layout.min(axis=0)) / np.maximum(np.ptp(layout, axis=0), 1e-9)
    x, y = layout.T
    drawn = ties.select("tag_a", "tag_b", "weight").with_columns(
        **{
            f"{axis}_{end}": values[ties[end].to_numpy()]
            for end in "ab"
            for axis, values in (("x", x), ("y", y))
        }
    )
    return places.with_columns(x=x, y=y), drawn


@contextmanager
def _seeded_igraph(seed: int) -> Iterator[None]:
    import igraph

    igraph.set_random_number_generator(random.Random(seed))
    try:
        yield
    finally:
        igraph.set_random_number_generator(random)
