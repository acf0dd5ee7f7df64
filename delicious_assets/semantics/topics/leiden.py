"""This module finds topics, which are communities of tags that are used together."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from scipy import sparse

from delicious_assets.compute.analysis import Result, analysis
from delicious_assets.compute.consensus import STABLE_SIMILARITY, find_consensus
from delicious_assets.compute.sparse import top_k_per_row
from delicious_assets.errors import TooLittleData
from delicious_assets.semantics.topics.settings import DEFAULTS, TopicSettings
from delicious_assets.semantics.topics.vocabulary import Vocabulary


class Topics(Result):
    """This result holds the topics and the tags that belong to each."""

    members: pl.DataFrame
    """The columns are tag, topic and is_core. A tag that never occurs with a core tag has no row."""
    topics: pl.DataFrame
    """Topics are numbered from 1 by their tag assignments, and named after their leading tags."""


@analysis()
def find_topics(
    vocabulary: Vocabulary, *, settings: TopicSettings = DEFAULTS, seed: int = 0, ranking: Sequence[str] = ()
) -> Topics:
    """Divide the core tags into topics by a consensus of Leiden runs, maximising weighted modularity.

    Each tag outside the core joins the topic with which it shares the most weight. A topic is led by the
    tags that come first in `ranking`, and then by its most used.
    """
    core_size = vocabulary.core_size
    core_counts = vocabulary.profiles[:core_size, :core_size]
    graph = core_counts.maximum(core_counts.T)
    if not graph.nnz:
        raise TooLittleData("No two core tags share a post. Raise topics.core_tags.")
    # The vocabulary is in order of use, which any new post can change.
    by_name = vocabulary.tags["tag"][:core_size].arg_sort().to_numpy()
    found = find_consensus(
        graph[by_name][:, by_name].sorted_indices(),
        vocabulary.tags["tag"].gather(by_name),
        settings.resolution,
        seed,
    )

    membership = found.groups[np.argsort(by_name)]
    in_community = sparse.csr_array((np.ones(core_size, np.int32), (np.arange(core_size), membership)))
    heaviest = top_k_per_row(vocabulary.profiles[core_size:, :core_size] @ in_community, 1).tocoo()
    community = np.full(len(vocabulary.tags), -1)
    community[core_size + heaviest.row] = heaviest.col
    is_connected = (graph.sum(axis=1) > 0) | np.isin(membership, community[core_size:])
    community[:core_size] = np.where(is_connected, membership, -1)

    members = vocabulary.tags.with_columns(community=community, is_core=pl.int_range(pl.len()) < core_size)
    members = members.filter(pl.col("community") >= 0)
    place = pl.col("tag").replace_strict(ranking, range(len(ranking)), default=len(ranking))
    leading = pl.col("tag").sort_by("place", maintain_order=True).head(10)
    topics = (
        members.with_columns(place=place)
        .group_by("community", maintain_order=True)
        .agg(tags=pl.len(), assignments=pl.col("posts").sum(), top_tags=leading)
        .sort("assignments", descending=True, maintain_order=True)
        .with_row_index("topic", offset=1)
        .with_columns(
            name=pl.col("top_tags").list.head(3).list.join(", "),
            modularity=found.modularity,
            stability=pl.lit(pl.Series(found.stability)).gather("community"),
        )
        .with_columns(is_stable=pl.col("stability") >= STABLE_SIMILARITY)
    )
    members = members.join(topics.select("community", "topic"), "community", maintain_order="left")
    return Topics(members.select("tag", "topic", "is_core"), topics.drop("community"))
