"""Topics: communities of tags that are used together."""

import numpy as np
import polars as pl
from scipy import sparse

from delicious_assets.compute.analysis import Result, analysis
from delicious_assets.compute.seeding import seeded_igraph
from delicious_assets.errors import TooLittleData
from delicious_assets.semantics.topics.settings import DEFAULTS, TopicSettings
from delicious_assets.semantics.topics.vocabulary import Vocabulary

_LEIDEN_PASSES = 3


class Topics(Result):
    members: pl.DataFrame
    """Tag, topic and is_core. A tag that never occurs with a core tag has no topic."""
    topics: pl.DataFrame
    """Numbered from 1 by their tag assignments, and named after their most used tags."""


@analysis()
def find_topics(vocabulary: Vocabulary, *, settings: TopicSettings = DEFAULTS, seed: int = 0) -> Topics:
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
    with seeded_igraph(seed):
        found = graph.community_leiden(
            "modularity", weights, resolution=settings.resolution, n_iterations=_LEIDEN_PASSES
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
