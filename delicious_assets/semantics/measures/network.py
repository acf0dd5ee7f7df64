"""The measures of a network's nodes (eqs. s1 to s6)."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from delicious_assets.compute.engine import block_bytes
from delicious_assets.compute.kernels import kernel, run_on_each_thread
from delicious_assets.semantics.posts import Array


@dataclass(frozen=True)
class NodeMeasures:
    """One value a node. Clustering is 0 below degree 2, and the neighbours' degree is 0 at degree 0."""

    degree: Array
    strength: Array
    clustering: Array
    weighted_clustering: Array
    knn: Array
    weighted_knn: Array


def by_falling_degree(degree: Array) -> Array:
    """The nodes from the highest degree to the lowest; equal ones in their own order."""
    highest = degree.max(initial=0)
    # NumPy sorts types of up to 16 bits in linear time.
    return np.argsort((highest - degree).astype(np.min_scalar_type(highest)), kind="stable")


def csr_arrays(matrix: sparse.csr_array) -> tuple[Array, Array, Array]:
    """Offsets, columns and whole values, in the one set of types that kernels are compiled for."""
    return (
        matrix.indptr.astype(np.int64, copy=False),
        matrix.indices.astype(np.int32, copy=False),
        matrix.data.astype(np.int32, copy=False),
    )


def node_measures(weights: sparse.csr_array) -> NodeMeasures:
    """Degree, strength, clustering and nearest-neighbour degree of a symmetric matrix of whole weights.

    Weighted clustering is Barrat's. Each triangle is met once, from its corner of lowest degree, so a hub
    costs no more than its edges. All sums are of integers, so threads cannot change them.
    """
    offsets, columns, values = csr_arrays(weights)
    degree = np.diff(offsets)
    order = by_falling_degree(degree)
    rank = np.empty(len(order), np.int32)
    rank[order] = np.arange(len(order))

    starts, higher, weight, sums = _orient(offsets, columns, values, order, rank)
    shared = run_on_each_thread(
        _count_triangles, starts, higher, most=1 + block_bytes() // (higher.nbytes + 1)
    )
    corners, corner_weight = _sum_at_ends(starts, higher, weight, sum(shared[1:], shared[0]))[:, rank]

    strength, degree_sum, weighted_degree_sum = sums
    return NodeMeasures(
        degree=degree,
        strength=strength,
        clustering=corners / np.maximum(degree * (degree - 1), 1),
        weighted_clustering=corner_weight / np.maximum(strength * (degree - 1), 1),
        knn=degree_sum / np.maximum(degree, 1),
        weighted_knn=weighted_degree_sum / np.maximum(strength, 1),
    )


@kernel()
def _orient(
    offsets: Array, columns: Array, values: Array, order: Array, rank: Array
) -> tuple[Array, Array, Array, Array]:
    """Renumber nodes by rank and keep each edge at its lower-degree end; sum over neighbours on the way."""
    starts = np.zeros(len(order) + 1, np.int64)
    higher = np.empty(len(columns) // 2 + 1, np.uint32)
    weight = np.empty(len(higher), np.int32)
    sums = np.zeros((3, len(order)), np.int64)
    kept = 0
    for place in range(len(order)):
        node = order[place]
        strength = degrees = weighted_degrees = 0
        for entry in range(np.uint64(offsets[node]), np.uint64(offsets[node + 1])):
            other = np.uint32(columns[entry])
            degree = offsets[other + 1] - offsets[other]
            strength += values[entry]
            degrees += degree
            weighted_degrees += degree * values[entry]
            higher[kept], weight[kept] = rank[other], values[entry]
            kept += rank[other] < place
        sums[0, node], sums[1, node], sums[2, node] = strength, degrees, weighted_degrees
        starts[place + 1] = kept
    return starts, higher[:kept], weight[:kept], sums


@kernel()
def _count_triangles(lane: int, lanes: int, starts: Array, higher: Array) -> Array:
    """For each edge, those of its triangles whose corner of lowest degree falls to this lane."""
    count, mark = np.zeros(len(higher), np.int32), np.zeros(len(starts), np.int32)
    for node in range(lane, len(starts) - 1, lanes):
        # Unsigned indices spare Numba's test for negative ones.
        first, last = np.uint64(starts[node]), np.uint64(starts[node + 1])
        for edge in range(first, last):
            mark[higher[edge]] = 1
        for edge in range(first, last):
            middle, found = higher[edge], 0
            for far_edge in range(np.uint64(starts[middle]), np.uint64(starts[middle + 1])):
                # The lowest bit marks a neighbour and the rest counts its triangles: no branch to miss.
                state = mark[higher[far_edge]]
                hit = state & 1
                mark[higher[far_edge]] = state + 2 * hit
                count[far_edge] += hit
                found += hit
            count[edge] += found
        for edge in range(first, last):
            count[edge] += mark[higher[edge]] >> 1
            mark[higher[edge]] = 0
    return count


@kernel()
def _sum_at_ends(starts: Array, higher: Array, weight: Array, triangles: Array) -> Array:
    """Per node, the sum over its edges of their triangles, plain and times the edge's weight."""
    sums = np.zeros((2, len(starts) - 1), np.int64)
    for node in range(len(starts) - 1):
        for edge in range(starts[node], starts[node + 1]):
            weighted = np.int64(triangles[edge]) * weight[edge]
            sums[0, node] += triangles[edge]
            sums[1, node] += weighted
            sums[0, higher[edge]] += triangles[edge]
            sums[1, higher[edge]] += weighted
    return sums
