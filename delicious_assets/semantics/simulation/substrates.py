"""Generators of substrates, which are the simple, undirected graphs that walks run on."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from delicious_assets.compute.kernels import kernel
from delicious_assets.compute.sparse import count_packed_pairs
from delicious_assets.semantics.posts import Array

# Each round removes most remaining loops and repeated edges, so only a very dense graph needs every round.
_MAX_REPAIR_ROUNDS = 100


@dataclass(frozen=True)
class Substrate:
    """An undirected graph in CSR form: node i's neighbours are `neighbours[offsets[i]:offsets[i + 1]]`."""

    offsets: Array
    neighbours: Array
    names: pl.Series | None = None

    @classmethod
    def from_edges(cls, nodes: int, a: Array, b: Array, *, names: pl.Series | None = None) -> Self:
        """Build a graph with an edge between each `a[i]` and `b[i]`, dropping loops and repeats."""
        a, b = a[a != b].astype(np.int64), b[a != b].astype(np.int64)
        # Memory access limits the speed of walks, so it matters that these arrays have 32-bit integers.
        graph = count_packed_pairs(np.concatenate([a << 32 | b, b << 32 | a]), (nodes, nodes))
        return cls(graph.indptr, graph.indices, names)

    @property
    def degrees(self) -> Array:
        """Return each node's number of neighbours."""
        return np.diff(self.offsets)

    def node_names(self, nodes: Array) -> pl.Series:
        """Return the names of the given nodes, or their numbers as text if the graph has no names."""
        return pl.Series(nodes).cast(pl.String) if self.names is None else self.names.gather(nodes)

    def ring_sizes(self, origin: int) -> Array:
        """Count the nodes at distance 0, 1, 2, ... from the origin."""
        return np.bincount(_bfs_distances(self.offsets, self.neighbours, origin) + 1)[1:]


def watts_strogatz(nodes: int, *, degree: int = 8, rewiring: float = 0.1, seed: int = 0) -> Substrate:
    """Generate a Watts-Strogatz small-world graph.

    Each node of a ring is joined to its `degree` nearest nodes, and each edge's far end is then moved to a
    random node with probability `rewiring`.
    """
    rng = np.random.default_rng(seed)
    a = np.repeat(np.arange(nodes), degree // 2)
    offset = np.tile(np.arange(1, degree // 2 + 1), nodes)
    is_rewired = rng.random(len(a)) < rewiring
    offset[is_rewired] = rng.integers(1, nodes, size=is_rewired.sum())
    return Substrate.from_edges(nodes, a, (a + offset) % nodes)


def erdos_renyi(nodes: int, *, degree: float = 5, seed: int = 0) -> Substrate:
    """Generate an Erdős-Rényi random graph, G(n, p), whose expected mean degree is `degree`."""
    rng = np.random.default_rng(seed)
    pairs = nodes * (nodes - 1) // 2
    chosen = rng.choice(pairs, rng.binomial(pairs, min(degree / (nodes - 1), 1)), replace=False)
    # Pairs are numbered by how far apart they are round a ring, then by where they start.
    offset, a = np.divmod(chosen, nodes)
    return Substrate.from_edges(nodes, a, (a + offset + 1) % nodes)


def configuration_model(nodes: int, *, gamma: float = 2.3, min_degree: int = 2, seed: int = 0) -> Substrate:
    """Generate an uncorrelated configuration model, with P(k) ~ k^-gamma up to the square root of `nodes`."""
    rng = np.random.default_rng(seed)
    k = np.arange(min_degree, max(int(np.sqrt(nodes)), min_degree) + 1)
    weights = k ** -float(gamma)
    stubs = rng.permutation(np.repeat(np.arange(nodes), rng.choice(k, nodes, p=weights / weights.sum())))
    edges = stubs[: len(stubs) // 2 * 2].reshape(-1, 2)
    for _ in range(_MAX_REPAIR_ROUNDS):
        a, b = edges.T
        is_first = pl.Series(np.minimum(a, b) << 32 | np.maximum(a, b)).is_first_distinct().to_numpy()
        faulty = np.flatnonzero((a == b) | ~is_first)
        if not len(faulty):
            break
        # Shuffling their ends with those of a few random edges preserves every degree.
        reshuffled = np.union1d(faulty, rng.integers(len(edges), size=2 * len(faulty)))
        edges[reshuffled] = rng.permutation(edges[reshuffled].ravel()).reshape(-1, 2)
    return Substrate.from_edges(nodes, *edges.T)


def dorogovtsev_mendes_samukhin(nodes: int, *, seed: int = 0) -> Substrate:
    """Generate a Dorogovtsev-Mendes-Samukhin graph, which is clustered and has P(k) ~ k^-3.

    It grows from a triangle, and each new node joins both ends of a random edge.
    """
    chosen = np.random.default_rng(seed).integers(2 * np.arange(3, nodes) - 3)
    return Substrate.from_edges(nodes, *_grow_from_triangle(chosen))


@kernel()
def _grow_from_triangle(chosen: Array) -> tuple[Array, Array]:
    """Return both ends of the edges of a triangle, to which node 3 + i is added on the edge `chosen[i]`."""
    a, b = [0, 0, 1], [1, 2, 2]
    for index, edge in enumerate(chosen):
        for end in (a[edge], b[edge]):
            a.append(end)
            b.append(3 + index)
    return np.array(a), np.array(b)


@kernel()
def _bfs_distances(offsets: Array, neighbours: Array, origin: int) -> Array:
    """Return each node's distance from the origin by breadth-first search, or -1 if it is unreachable."""
    distance, queue = np.full(len(offsets) - 1, -1, np.int32), np.empty(len(offsets) - 1, np.int32)
    distance[origin], queue[0] = 0, origin
    done, queued = 0, 1
    while done < queued:
        node = queue[done]
        done += 1
        for other in neighbours[offsets[node] : offsets[node + 1]]:
            if distance[other] < 0:
                distance[other], queue[queued] = distance[node] + 1, other
                queued += 1
    return distance
