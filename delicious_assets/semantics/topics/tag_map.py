"""This module lays out a map of the tags around one focus tag."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from delicious_assets.compute.engine import Rows, sql
from delicious_assets.compute.seeding import seeded_igraph
from delicious_assets.semantics.topics.settings import DEFAULTS

_LINES_PER_TAG = 3
MIN_TAGS = _LINES_PER_TAG + 2
"""With fewer tags, each would keep a line to all that it meets, and a layout would have nothing to show."""


@dataclass(frozen=True)
class TagMap:
    """A map holds the rows of `tag_map` (places) and of `tag_map_edges` (lines) for one network."""

    places: pl.DataFrame
    lines: pl.DataFrame


def neighbourhood_map(
    nodes: Rows, edges: Rows, tag_topics: Rows, *, tags: int = DEFAULTS.map_tags, seed: int = 0
) -> TagMap:
    """Lay out the tags most used with one focus tag by Fruchterman-Reingold, and choose the edges to draw.

    `nodes` and `edges` are one network's. The focus tag is left off, because it is joined to every tag. Each
    tag keeps its three closest edges, by shared posts over the geometric mean of the two tags' posts.
    """
    import igraph

    places = sql(
        f"""
        SELECT node AS tag, posts, topic
        FROM (FROM nodes WHERE NOT is_focus ORDER BY posts DESC, node LIMIT {tags:d})
        LEFT JOIN members ON members.tag = node ORDER BY posts DESC, node
        """,
        nodes=nodes,
        members=tag_topics,
    ).pl()
    ties = sql(
        f"""
        WITH ties AS (
            SELECT tag_a, tag_b, weight, a.code AS a, b.code AS b,
                   weight / sqrt(a.posts * b.posts) AS closeness
            FROM edges JOIN places a ON a.tag = tag_a JOIN places b ON b.tag = tag_b
        )
        SELECT DISTINCT * EXCLUDE (seen_from)
        FROM (
            FROM (SELECT *, unnest([a, b]) AS seen_from FROM ties)
            QUALIFY row_number() OVER (PARTITION BY seen_from ORDER BY closeness DESC, a, b)
                <= {_LINES_PER_TAG}
        )
        ORDER BY a, b
        """,
        edges=edges,
        places=places.with_row_index("code"),
    ).pl()
    graph = igraph.Graph(n=len(places), edges=ties.select("a", "b").rows())
    with seeded_igraph(seed):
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
    return TagMap(places.with_columns(x=x, y=y), drawn)
