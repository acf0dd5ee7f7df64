"""Divides a graph by the consensus of many Leiden runs (Lancichinetti and Fortunato 2012)."""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import count

import numpy as np
from scipy import sparse

from delicious_assets.compute.kernels import Array, thread_map
from delicious_assets.compute.leiden import leiden, modularity

STABLE_SIMILARITY = 0.75
"""A group is stable from this mean Jaccard similarity on, as in Hennig (2007)."""

# The runs times the edges stay near this, so that a large graph gets fewer runs.
_EDGE_BUDGET = 6_000_000
_MIN_RUNS, _MAX_RUNS = 6, 400
_PASSES = 2
# Each round reweights the edges, and has at most this many runs, which then differ little.
_ROUNDS, _RUNS_IN_A_ROUND = 2, 8


@dataclass(frozen=True)
class Consensus:
    """A consensus holds each vertex's group, numbered from 0, and how well the runs agree on each group."""

    groups: Array
    stability: Array
    """This is each group's Jaccard similarity to the most similar group of a run, averaged over the runs."""
    modularity: float


def find_consensus(graph: sparse.csr_array, names: Iterable[str], resolution: float, seed: int) -> Consensus:
    """Run Leiden's method many times, weight each edge by the runs that keep it in a group, and divide again.

    `graph` is symmetric, with whole weights, and `names` are its vertices' names, sorted. Each run visits the
    vertices in an order that their names decide, so a new name does not reshuffle the others.
    """
    keys = np.array([zlib.crc32(f"{seed} {name}".encode()) for name in names], np.uint64)
    run_numbers = count(1)

    def divide(weighted: sparse.csr_array, runs: int, passes: int) -> list[Array]:
        """Return the groups of this many new runs."""
        numbers = [[next(run_numbers) for _ in range(passes)] for _ in range(runs)]
        return thread_map(lambda own: leiden(weighted, [_shuffle(keys, n) for n in own], resolution), numbers)

    runs = min(max(_EDGE_BUDGET // (graph.nnz // 2), _MIN_RUNS), _MAX_RUNS)
    first = latest = divide(graph, runs, _PASSES)
    for _ in range(_ROUNDS):
        weighted = _weight_by_agreement(graph, latest)
        latest = divide(weighted, min(runs // 3, _RUNS_IN_A_ROUND), passes=1)
    groups = max(latest, key=lambda run: modularity(weighted, run, resolution))
    stability = np.mean([_best_jaccard(groups, run) for run in first], axis=0)
    return Consensus(groups, stability, modularity(graph, groups, resolution))


def _shuffle(keys: Array, number: int) -> Array:
    """Return the order of the vertices in the pass with this number, by SplitMix64 of their keys."""
    mixed = keys + np.uint64(number * 0x9E3779B97F4A7C15 % 2**64)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed = (mixed ^ (mixed >> np.uint64(shift))) * np.uint64(factor)
    # The low half holds the position, which breaks ties and lets a plain sort stand in for a slower argsort.
    low = np.uint64(2**32 - 1)
    return np.asarray(np.sort(mixed & ~low | np.arange(len(keys), dtype=np.uint64)) & low, np.int64)


def _weight_by_agreement(graph: sparse.csr_array, runs: list[Array]) -> sparse.csr_array:
    """Multiply each edge's weight by the thousandths of the runs that put its ends together, at least one."""
    degrees, votes = np.diff(graph.indptr), np.zeros(graph.nnz, np.int16)
    for groups in runs:
        votes += groups.repeat(degrees) == groups[graph.indices]
    weights = graph.data * np.maximum(votes.astype(np.int64) * 1000 // len(runs), 1)
    return sparse.csr_array((weights, graph.indices, graph.indptr), graph.shape)


def _best_jaccard(groups: Array, others: Array) -> Array:
    """Return each group's Jaccard similarity to the most similar of the other groups."""
    pairs, shared = np.unique(groups.astype(np.int64) * len(groups) + others, return_counts=True)
    group, other = np.divmod(pairs, len(groups))
    best = np.zeros(groups.max() + 1)
    np.maximum.at(best, group, shared / (np.bincount(groups)[group] + np.bincount(others)[other] - shared))
    return best
