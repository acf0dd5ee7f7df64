"""What is worked out once from a community's posts, and then for batches of pairs."""

from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
from scipy.sparse import csr_array

from delicious_assets.compute.engine import block_bytes
from delicious_assets.compute.kernels import thread_map
from delicious_assets.compute.sparse import Array
from delicious_assets.mining.links.alignment import cosine_spectrum
from delicious_assets.mining.links.candidates import CandidateIndex, propose
from delicious_assets.mining.links.community import EncodedCommunity
from delicious_assets.mining.links.features import Features, PostFeatures
from delicious_assets.mining.links.graph import FollowGraph
from delicious_assets.mining.links.known import KnownTies
from delicious_assets.mining.links.settings import LinkSettings

# About as many as a user has in PostFeatures, so that the control can memorise as much.
_RANDOM_TRAITS = 20
_BLOCKS, _BYTES_A_PAIR, _BYTES_A_USER = 4, 3000, 800


@dataclass(frozen=True)
class Batch:
    """Pairs of users, with what the models may know of them."""

    a: Array
    b: Array
    posts: Features
    vectors: dict[str, Array]
    """By kernel, the eigenvectors of the batch's users. `places` gives each pair's two rows."""
    places: Array
    ties: Features = field(default_factory=dict)

    def __getitem__(self, rows: Array | slice) -> "Batch":
        # Reading a mask once for each of a hundred columns is several times slower.
        rows = rows if isinstance(rows, slice) else np.flatnonzero(rows)
        posts, ties = (
            {name: column[rows] for name, column in part.items()} for part in (self.posts, self.ties)
        )
        return Batch(self.a[rows], self.b[rows], posts, self.vectors, self.places[rows], ties)

    def given(self, known: KnownTies) -> "Batch":
        return replace(self, ties=known.features(self.a, self.b))


def at_once(pairs: int, users: int = 0) -> int:
    """How many threads the memory setting allows, each with so many pairs, and a graph of so many users."""
    return max(1, _BLOCKS * block_bytes() // (pairs * _BYTES_A_PAIR + users * _BYTES_A_USER))


class Evidence:
    """Shared by all folds and models. `members` are the users whom models are trained and judged on."""

    def __init__(
        self, community: EncodedCommunity, members: Array, *, settings: LinkSettings, seed: int
    ) -> None:
        self.community, self.members, self.settings, self.seed = community, members, settings, seed
        self.posts = PostFeatures(community, settings=settings, seed=seed)
        profiles = [community.bookmarks, community.tags, community.days]
        of_members = partial(cosine_spectrum, users=members, settings=settings, seed=seed)
        self._kernels = dict(zip(("bookmarks", "tags"), thread_map(of_members, profiles[:2]), strict=True))
        self._indexes = [CandidateIndex(profile.counts) for profile in profiles]
        self._random = np.random.default_rng(seed).random((_RANDOM_TRAITS, len(community.users)), np.float32)

    def batch(self, a: Array, b: Array, *, has_vectors: bool = True) -> Batch:
        """A one-way pair keeps its order, with the fan first."""
        if not self.community.graph.is_one_way:
            a, b = self.posts.busier_first(a, b)
        users, places = np.unique(np.column_stack([a, b]), return_inverse=True)
        vectors = {name: kernel.vectors(users) for name, kernel in self._kernels.items() if has_vectors}
        return Batch(a, b, self.posts(a, b), vectors, places)

    def known(self, graph: FollowGraph) -> KnownTies:
        return KnownTies(graph, self.posts.tastes, min_ties=self.settings.min_ties)

    def candidates(self, known: KnownTies, users: Array, barred: csr_array, most: int) -> tuple[Array, Array]:
        """Pairs (user, candidate) by shared friends, bookmarks, tags and active days."""
        return propose([known.index, *self._indexes], users, barred, most=most, settings=self.settings)

    def random_traits(self, a: Array, b: Array) -> Features:
        """Numbers that tell users apart and say nothing else, not even which of the two posts more."""
        if not self.community.graph.is_one_way:
            a, b = np.where(self._random[0, a] < self._random[0, b], [a, b], [b, a])
        return {
            f"{end}{n}": trait[u] for end, u in (("a", a), ("b", b)) for n, trait in enumerate(self._random)
        }
