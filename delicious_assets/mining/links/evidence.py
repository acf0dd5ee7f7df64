"""Precomputes what the link models need from a community, and builds features for batches of pairs."""

from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
from scipy.sparse import csr_array

from delicious_assets.compute.engine import block_bytes
from delicious_assets.compute.kernels import thread_map
from delicious_assets.compute.sparse import Array
from delicious_assets.mining.links.alignment import cosine_kernel_svd
from delicious_assets.mining.links.candidates import CandidateIndex, propose_candidates
from delicious_assets.mining.links.community import EncodedCommunity
from delicious_assets.mining.links.graph import FollowGraph
from delicious_assets.mining.links.graph_features import GraphFeatures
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
    vectors: dict[str, Array]
    """For each kernel, the eigenvectors of the batch's users. `vector_rows` gives each pair's two rows."""
    vector_rows: Array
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

    `members` are the users whom models are trained and evaluated on.
    """

    def __init__(
        self, community: EncodedCommunity, members: Array, *, settings: LinkSettings, seed: int
    ) -> None:
        self.community, self.members, self.settings, self.seed = community, members, settings, seed
        self.posts = PostFeatures(community, settings=settings, seed=seed)
        matrices = [community.bookmarks, community.tags, community.days]
        fit_kernel = partial(cosine_kernel_svd, users=members, settings=settings, seed=seed)
        self._kernels = dict(zip(("bookmarks", "tags"), thread_map(fit_kernel, matrices[:2]), strict=True))
        self._indexes = [CandidateIndex(usage.counts) for usage in matrices]
        self._random_traits = np.random.default_rng(seed).random(
            (_RANDOM_TRAITS, len(community.users)), np.float32
        )

    def batch(self, a: Array, b: Array, *, has_vectors: bool = True) -> Batch:
        """Return the pairs with their post features and, if `has_vectors`, their kernel eigenvectors.

        Where ties are mutual the busier user is put first. A one-way pair keeps the fan first.
        """
        if not self.community.graph.is_one_way:
            a, b = self.posts.busier_first(a, b)
        users, vector_rows = np.unique(np.column_stack([a, b]), return_inverse=True)
        vectors = {name: kernel.vectors(users) for name, kernel in self._kernels.items() if has_vectors}
        return Batch(a, b, self.posts(a, b), vectors, vector_rows)

    def graph_features(self, graph: FollowGraph) -> GraphFeatures:
        """Prepare to compute graph features from `graph`, which holds the follows that models may see."""
        return GraphFeatures(graph, self.posts.embeddings, min_ties=self.settings.min_ties)

    def candidates(
        self, graph_features: GraphFeatures, users: Array, excluded: csr_array, most: int
    ) -> tuple[Array, Array]:
        """Return arrays (user, candidate), found through shared friends, bookmarks, tags and active days."""
        return propose_candidates(
            [graph_features.index, *self._indexes], users, excluded, most=most, settings=self.settings
        )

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
