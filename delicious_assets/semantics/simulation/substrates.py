"""The graphs that walks are made on. Each is simple and undirected."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from delicious_assets.compute.kernels import kernel
from delicious_assets.semantics.posts import Array, offsets_of

# Each round mends most of the loops and double edges left, so only a graph with no room uses them all.
_MENDING_ROUNDS = 100


@dataclass(frozen=True)
class Substrate:
    """Node i's neighbours are `neighbours[offsets[i]:offsets[i + 1]]`. Without names, nodes are numbers."""

    offsets: Array
    neighbours: Array
    names: pl.Series | None = None

    @classmethod
    def from_edges(cls, nodes: int, a: Array, b: Array, *, names: pl.Series | None = None) -> Self:
        """Loops and repeated edges are dropped."""
        a, b = a[a != b].astype(np.int64), b[a != b].astype(np.int64)
        keys = np.sort(np.concatenate([a << 32 | b, b << 32 | a]))
        keys = keys[np.diff(keys, prepend=-1) != 0]
        # Walks wait for memory more than for anything else, so the arrays are kept narrow.
        offsets = offsets_of(np.bincount(keys >> 32, minlength=nodes)).astype(np.int32)
        return cls(offsets, keys.astype(np.int32), names)

    @property
    def degrees(self) -> Array:
        return np.diff(self.offsets)

    def name(self, nodes: Array) -> pl.Series:
        """The names of some nodes."""
        return pl.Series(nodes).cast(pl.String) if self.names is None else self.names.gather(nodes)

    def rings(self, origin: int) -> Array:
        """The number of nodes at distance 0, 1, 2, ... from the origin."""
        return np.bincount(_distances(self.offsets, self.neighbours, origin) + 1)[1:]


def watts_strogatz(nodes: int, *, degree: int = 8, rewiring: float = 0.1, seed: int = 0) -> Substrate:
    """A ring of nodes joined to their `degree` nearest; each edge's far end moves with chance `rewiring`."""
    rng = np.random.default_rng(seed)
    a = np.repeat(np.arange(nodes), degree // 2)
    reach = np.tile(np.arange(1, degree // 2 + 1), nodes)
    is_moved = rng.random(len(a)) < rewiring
    reach[is_moved] = rng.integers(1, nodes, size=is_moved.sum())
    return Substrate.from_edges(nodes, a, (a + reach) % nodes)


def erdos_renyi(nodes: int, *, degree: float = 5, seed: int = 0) -> Substrate:
    """Each pair is an edge with the same chance, which gives a mean of `degree`."""
    rng = np.random.default_rng(seed)
    pairs = nodes * (nodes - 1) // 2
    chosen = rng.choice(pairs, rng.binomial(pairs, min(degree / (nodes - 1), 1)), replace=False)
    # Pairs are numbered by how far apart they are round a ring, then by where they start.
    reach, a = np.divmod(chosen, nodes)
    return Substrate.from_edges(nodes, a, (a + reach + 1) % nodes)


def configuration(nodes: int, *, gamma: float = 2.3, min_degree: int = 2, seed: int = 0) -> Substrate:
    """The uncorrelated configuration model: P(k) ~ k^-gamma up to the square root of the size."""
    rng = np.random.default_rng(seed)
    k = np.arange(min_degree, max(int(np.sqrt(nodes)), min_degree) + 1)
    chance = k ** -float(gamma)
    stubs = rng.permutation(np.repeat(np.arange(nodes), rng.choice(k, nodes, p=chance / chance.sum())))
    edges = stubs[: len(stubs) // 2 * 2].reshape(-1, 2)
    for _ in range(_MENDING_ROUNDS):
        a, b = edges.T
        is_first = pl.Series(np.minimum(a, b) << 32 | np.maximum(a, b)).is_first_distinct().to_numpy()
        faulty = np.flatnonzero((a == b) | ~is_first)
        if not len(faulty):
            break
        # Dealing their ends out again with those of a few sound edges keeps every degree.
        again = np.union1d(faulty, rng.integers(len(edges), size=2 * len(faulty)))
        edges[again] = rng.permutation(edges[again].ravel()).reshape(-1, 2)
    return Substrate.from_edges(nodes, *edges.T)


def dorogovtsev_mendes_samukhin(nodes: int, *, seed: int = 0) -> Substrate:
    """From a triangle, each new node joins both ends of a random edge: clustered, with P(k) ~ k^-3."""
    chosen = np.random.default_rng(seed).integers(2 * np.arange(3, nodes) - 3).tolist()
    a, b = [0, 0, 1], [1, 2, 2]
    for node, edge in enumerate(chosen, start=3):
        a += a[edge], b[edge]
        b += node, node
    return Substrate.from_edges(nodes, np.array(a), np.array(b))


@kernel()
def _distances(offsets: Array, neighbours: Array, origin: int) -> Array:
    """Breadth first; -1 where there is no way."""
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
