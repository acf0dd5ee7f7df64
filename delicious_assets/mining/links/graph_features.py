"""Computes the features of pairs of users from the follows that are not hidden."""

from dataclasses import dataclass

import numpy as np

from delicious_assets.compute.kernels import Array, kernel
from delicious_assets.mining.links.candidates import CandidateIndex
from delicious_assets.mining.links.graph import FollowGraph, has_edges, out_and_in_degrees
from delicious_assets.mining.links.overlap import directed_path_features, path_features
from delicious_assets.mining.links.post_features import Features, as_float32


@dataclass(frozen=True)
class GraphFeatures:
    """Computes features of pairs from a follow graph and from the tastes of each user's friends."""

    structure: "GraphStructure"
    embeddings: Features
    friend_sums: Features
    """For each embedding, its sum over each user's friends."""
    users: Array | None = None
    """The users whom the embeddings' rows belong to, sorted, if they are not all the graph's."""

    @property
    def graph(self) -> FollowGraph:
        """Return the follows that the features come from."""
        return self.structure.graph

    def rows(self, users: Array) -> Array:
        """Return these users' rows in the embeddings."""
        return (users if self.users is None else np.searchsorted(self.users, users)).astype(np.int32)

    def features(self, a: Array, b: Array) -> Features:
        """Return each pair's features by name: paths, degrees, and similarity to each other's friends."""
        is_tied = has_edges(self.graph.ties, a, b)
        features = self.structure.features(a, b, is_tied)
        for name, sums in self.friend_sums.items():
            cosines = _friend_cosines(self.embeddings[name], sums, self.rows(a), self.rows(b), is_tied)
            features[f"{name}_a_circle"], features[f"{name}_b_circle"], features[f"{name}_circles"] = cosines
        return features


class GraphStructure:
    """Computes features of pairs from a follow graph alone, ignoring the follows between the pair itself."""

    def __init__(self, graph: FollowGraph, *, min_ties: int) -> None:
        """Precompute degrees, and an index of shared friends."""
        self.graph, self._min_ties = graph, min_ties
        self._directions = (graph.follows + 2 * graph.follows.T).astype(np.uint8).tocsr()
        self._link_counts, self._follow_counts = (
            out_and_in_degrees(graph.links),
            out_and_in_degrees(graph.follows),
        )
        self.by_degree = np.argsort(graph.degrees, kind="stable")
        self.friends = graph.ties[:, self.by_degree].sorted_indices()
        """The users-by-friends matrix, whose columns are in the order `by_degree`."""
        self.index = CandidateIndex(self.friends)

    def features(self, a: Array, b: Array, is_tied: Array) -> Features:
        """Return each pair's paths and degrees by name."""
        features = path_features(self.graph.ties, a, b)
        for end, users in (("a", a), ("b", b)):
            features[f"{end}_ties"] = self._at_least_min_ties(self.graph.degrees[users] - is_tied)
        fewer, more = np.sort([features["a_ties"], features["b_ties"]], axis=0)
        features |= {
            "fewer_ties": fewer,
            "more_ties": more,
            "share_of_fewer": features["shared_friends"] / fewer,
            "share_of_more": features["shared_friends"] / more,
            "three_step_share": features["three_steps"] / np.sqrt(fewer * more),
        }
        following, fans = self._link_counts
        is_link = has_edges(self.graph.links, a, b)
        features["most_popular"] = (following[a] - is_link + 1) * (fans[b] - is_link + 1)
        return as_float32(features | self._directed_features(a, b))

    def _directed_features(self, a: Array, b: Array) -> Features:
        """Return each pair's directed paths and counts of fans and follows, or nothing if all are mutual."""
        follows = self.graph.follows
        if self._directions.nnz == follows.nnz and not self.graph.is_one_way:
            return {}
        (following, fans), a_follows_b, b_follows_a = (
            self._follow_counts,
            has_edges(follows, a, b),
            has_edges(follows, b, a),
        )
        return directed_path_features(self._directions, a, b) | {
            "a_following": self._at_least_min_ties(following[a] - a_follows_b),
            "a_fans": self._at_least_min_ties(fans[a] - b_follows_a),
            "b_following": self._at_least_min_ties(following[b] - b_follows_a),
            "b_fans": self._at_least_min_ties(fans[b] - a_follows_b),
        }

    def _at_least_min_ties(self, counts: Array) -> Array:
        """Raise counts to at least `min_ties`.

        Every evaluated user has that many ties, so a lower count would reveal that one of theirs is hidden.
        """
        return np.maximum(counts, float(self._min_ties))


@kernel(fastmath=True, error_model="numpy")
def _friend_cosines(embeddings: Array, friend_sums: Array, a: Array, b: Array, is_tied: Array) -> Array:
    """Return three rows of cosines: a's friends with b, b's friends with a, and a's with b's friends.

    A user's friends are represented by the sum of their embeddings, without the other user of the pair.
    """
    cosines = np.zeros((3, len(a)), np.float32)
    for pair in range(len(a)):
        vector_a, vector_b, friends_a, friends_b = (
            embeddings[a[pair]],
            embeddings[b[pair]],
            friend_sums[a[pair]],
            friend_sums[b[pair]],
        )
        tied = np.float32(is_tied[pair])
        square_a = square_b = with_b = with_a = both = np.float32(0)
        for axis in range(len(vector_a)):
            x, y = friends_a[axis] - tied * vector_b[axis], friends_b[axis] - tied * vector_a[axis]
            square_a, square_b, both = square_a + x * x, square_b + y * y, both + x * y
            with_b, with_a = with_b + x * vector_b[axis], with_a + y * vector_a[axis]
        length_a, length_b = max(np.sqrt(square_a), 1e-12), max(np.sqrt(square_b), 1e-12)
        cosines[:, pair] = with_b / length_a, with_a / length_b, both / length_a / length_b
    return cosines
