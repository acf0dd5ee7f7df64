"""Precomputes what the link models need from a community, and builds features for batches of pairs."""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy.sparse import csr_array

from delicious_assets.compute.engine import block_bytes
from delicious_assets.compute.kernels import Array
from delicious_assets.mining.links.candidates import CandidateIndex, propose_candidates
from delicious_assets.mining.links.community import EncodedCommunity
from delicious_assets.mining.links.graph import FollowGraph
from delicious_assets.mining.links.graph_features import GraphFeatures, GraphStructure
from delicious_assets.mining.links.post_features import Features, PostFeatures
from delicious_assets.mining.links.settings import LinkSettings

# PostFeatures has about this many traits per user, so the control can memorise as much as the model.
_RANDOM_TRAITS = 20
_BLOCKS, _BYTES_PER_PAIR, _BYTES_PER_USER = 4, 3000, 800


@dataclass(frozen=True)
class Batch:
    """Pairs of users (a, b), with their features from `posts` and, once added, from the graph's `ties`."""

    a: Array
    b: Array
    posts: Features
    vectors: dict[str, Array] = field(default_factory=dict)
    """For each kernel, the members' eigenvectors. `vector_rows` gives each pair of members' two rows."""
    vector_rows: Array = field(default_factory=lambda: np.empty((0, 2), int))
    ties: Features = field(default_factory=dict)

    def __getitem__(self, rows: Array | slice) -> "Batch":
        """Return the pairs that a boolean mask or a slice selects, with their features."""
        # Reading a mask once for each of a hundred columns is several times slower.
        rows = rows if isinstance(rows, slice) else np.flatnonzero(rows)
        posts, ties = (
            {name: column[rows] for name, column in part.items()} for part in (self.posts, self.ties)
        )
        return Batch(self.a[rows], self.b[rows], posts, self.vectors, self.vector_rows[rows], ties)

    def with_graph_features(self, graph_features: GraphFeatures) -> "Batch":
        """Return the batch with its `ties` features computed from this graph."""
        return replace(self, ties=graph_features.features(self.a, self.b))


def threads_within_memory(pairs: int, users: int = 0) -> int:
    """Return how many threads fit in memory, if each holds so many pairs and a graph of so many users."""
    return max(1, _BLOCKS * block_bytes() // (pairs * _BYTES_PER_PAIR + users * _BYTES_PER_USER))


class Evidence:
    """The post features, kernels and candidate indexes of a community, which all folds and models share.

    Models are trained and evaluated on the `members`. `vectors` holds the eigenvectors of their kernels.
    """

    def __init__(
        self,
        community: EncodedCommunity,
        members: Array,
        vectors: Features,
        *,
        settings: LinkSettings,
        seed: int,
    ) -> None:
        self.community, self.members, self.settings, self.seed = community, members, settings, seed
        self.posts = PostFeatures.fit(community, settings=settings, seed=seed)
        self.indexes = {name: CandidateIndex(usage.counts) for name, usage in self.posts.usage.items()}
        self._vectors, self._vector_row = vectors, np.zeros(len(community.users), int)
        self._vector_row[members] = np.arange(len(members))
        self._random_traits = np.random.default_rng(seed).random(
            (_RANDOM_TRAITS, len(community.users)), np.float32
        )

    def batch(self, a: Array, b: Array) -> Batch:
        """Return the pairs with their post features.

        Where ties are mutual the busier user is put first. A one-way pair keeps the fan first.
        """
        if not self.community.graph.is_one_way:
            a, b = np.where(self.posts.is_busier(a, b), [a, b], [b, a])
        return Batch(a, b, self.posts(a, b), self._vectors, self._vector_row[np.column_stack([a, b])])

    def graph_features(self, graph: FollowGraph) -> GraphFeatures:
        """Prepare to compute graph features from `graph`, which holds the follows that models may see."""
        embeddings = self.posts.embeddings
        friend_sums = {name: graph.ties @ embedding for name, embedding in embeddings.items()}
        return GraphFeatures(GraphStructure(graph, min_ties=self.settings.min_ties), embeddings, friend_sums)

    def candidates(
        self, graph_features: GraphFeatures, users: Array, excluded: csr_array
    ) -> tuple[Array, Array]:
        """Return arrays (user, candidate), found through shared friends, bookmarks, tags and active days."""
        indexes = [graph_features.structure.index, *self.indexes.values()]
        return propose_candidates(indexes, users, excluded, settings=self.settings)

    def random_traits(self, a: Array, b: Array) -> Features:
        """Return the control model's features, which are fixed random numbers for each user of a pair.

        They identify users and say nothing else, not even which of the two posts more.
        """
        if not self.community.graph.is_one_way:
            a, b = np.where(self._random_traits[0, a] < self._random_traits[0, b], [a, b], [b, a])
        return {
            f"{end}{n}": trait[u]
            for end, u in (("a", a), ("b", b))
            for n, trait in enumerate(self._random_traits)
        }
