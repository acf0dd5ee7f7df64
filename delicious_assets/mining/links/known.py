"""What the follows that are not hidden say about a pair of users."""

import numpy as np

from delicious_assets.compute.kernels import kernel
from delicious_assets.compute.sparse import Array
from delicious_assets.mining.links.candidates import CandidateIndex
from delicious_assets.mining.links.features import Features, as_floats
from delicious_assets.mining.links.graph import FollowGraph, holds, out_and_in
from delicious_assets.mining.links.overlap import one_way_paths, paths


class KnownTies:
    """A pair's features are the same whether or not its own follows are in the graph."""

    def __init__(self, graph: FollowGraph, tastes: Features, *, min_ties: int) -> None:
        self.graph, self._tastes, self._min_ties = graph, tastes, min_ties
        self._circles = {name: graph.ties @ taste for name, taste in tastes.items()}
        self._ways = (graph.follows + 2 * graph.follows.T).astype(np.uint8).tocsr()
        self._link_counts, self._follow_counts = out_and_in(graph.links), out_and_in(graph.follows)
        self.by_degree = np.argsort(graph.degrees, kind="stable")
        self.friends = graph.ties[:, self.by_degree].sorted_indices()
        """Users by their friends, who stand in the order `by_degree`."""
        self.index = CandidateIndex(self.friends)

    def features(self, a: Array, b: Array) -> Features:
        found, own = paths(self.graph.ties, a, b), holds(self.graph.ties, a, b)
        for end, users in (("a", a), ("b", b)):
            found[f"{end}_ties"] = self._floored(self.graph.degrees[users] - own)
        fewer, more = np.sort([found["a_ties"], found["b_ties"]], axis=0)
        found |= {
            "fewer_ties": fewer,
            "more_ties": more,
            "share_of_fewer": found["shared_friends"] / fewer,
            "share_of_more": found["shared_friends"] / more,
            "three_step_share": found["three_steps"] / np.sqrt(fewer * more),
        }
        for name, circles in self._circles.items():
            cosines = _circle_cosines(
                self._tastes[name], circles, a.astype(np.int32), b.astype(np.int32), own
            )
            found[f"{name}_a_circle"], found[f"{name}_b_circle"], found[f"{name}_circles"] = cosines
        following, fans = self._link_counts
        is_link = holds(self.graph.links, a, b)
        found["most_popular"] = (following[a] - is_link + 1) * (fans[b] - is_link + 1)
        return as_floats(found | self._one_way(a, b))

    def _one_way(self, a: Array, b: Array) -> Features:
        follows = self.graph.follows
        if self._ways.nnz == follows.nnz and not self.graph.is_one_way:
            return {}
        (following, fans), there, back = self._follow_counts, holds(follows, a, b), holds(follows, b, a)
        return one_way_paths(self._ways, a, b) | {
            "a_following": self._floored(following[a] - there),
            "a_fans": self._floored(fans[a] - back),
            "b_following": self._floored(following[b] - back),
            "b_fans": self._floored(fans[b] - there),
        }

    def _floored(self, counts: Array) -> Array:
        """Every judged user has `min_ties`, so a lower count would give away that one of theirs is hidden."""
        return np.maximum(counts, float(self._min_ties))


@kernel(fastmath=True, error_model="numpy")
def _circle_cosines(tastes: Array, circles: Array, a: Array, b: Array, is_tied: Array) -> Array:
    """Of a's circle with b, b's with a, and the two circles: the tastes of all friends but each other."""
    found = np.zeros((3, len(a)), np.float32)
    for pair in range(len(a)):
        of_a, of_b, round_a, round_b = tastes[a[pair]], tastes[b[pair]], circles[a[pair]], circles[b[pair]]
        own = np.float32(is_tied[pair])
        square_a = square_b = with_b = with_a = both = np.float32(0)
        for axis in range(len(of_a)):
            x, y = round_a[axis] - own * of_b[axis], round_b[axis] - own * of_a[axis]
            square_a, square_b, both = square_a + x * x, square_b + y * y, both + x * y
            with_b, with_a = with_b + x * of_b[axis], with_a + y * of_a[axis]
        length_a, length_b = max(np.sqrt(square_a), 1e-12), max(np.sqrt(square_b), 1e-12)
        found[:, pair] = with_b / length_a, with_a / length_b, both / length_a / length_b
    return found
