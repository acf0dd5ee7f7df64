"""Degree, strength, clustering and neighbours' degree of a network's nodes (eqs. s1 to s6)."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from delicious_assets.compute.engine import block_bytes
from delicious_assets.compute.kernels import kernel, run_on_each_thread
from delicious_assets.semantics.posts import Array


@dataclass(frozen=True)
class NodeMeasures:
    """Arrays with one value for each node. `knn` is the mean degree of the node's neighbours.

    Clustering is 0 below degree 2, and `knn` is 0 at degree 0.
    """

    degree: Array
    strength: Array
    clustering: Array
    weighted_clustering: Array
    knn: Array
    weighted_knn: Array


def argsort_by_degree(degree: Array) -> Array:
    """Return the nodes from the highest degree to the lowest. Ties keep their order."""
    highest = degree.max(initial=0)
    # NumPy sorts types of up to 16 bits in linear time.
    return np.argsort((highest - degree).astype(np.min_scalar_type(highest)), kind="stable")


def csr_arrays(matrix: sparse.csr_array) -> tuple[Array, Array, Array]:
    """Return a CSR matrix's offsets, columns and values, in the integer types that the kernels expect."""
    return (
        matrix.indptr.astype(np.int64, copy=False),
        matrix.indices.astype(np.int32, copy=False),
        matrix.data.astype(np.int32, copy=False),
    )


def node_measures(weights: sparse.csr_array) -> NodeMeasures:
    """Compute each node's degree, strength, clustering and neighbours' mean degree, plain and weighted.

    `weights` is a symmetric matrix of integers. Weighted clustering is Barrat's. Each triangle is visited
    once, from its corner of lowest degree, so a hub costs no more than its edges. All sums are of integers,
    so the number of threads cannot change them.
    """
    offsets, columns, values = csr_arrays(weights)
    degree = np.diff(offsets)
    order = argsort_by_degree(degree)
    rank = np.empty(len(order), np.int32)
    rank[order] = np.arange(len(order))

    starts, higher, weight, sums = _orient_edges(offsets, columns, values, order, rank)
    triangle_counts = run_on_each_thread(
        _count_triangles, starts, higher, most=1 + block_bytes() // (higher.nbytes + 1)
    )
    triangle_sum, weighted_triangle_sum = _sum_triangles_by_node(
        starts, higher, weight, sum(triangle_counts[1:], triangle_counts[0])
    )[:, rank]

    strength, degree_sum, weighted_degree_sum = sums
    return NodeMeasures(
        degree=degree,
        strength=strength,
        clustering=triangle_sum / np.maximum(degree * (degree - 1), 1),
        weighted_clustering=weighted_triangle_sum / np.maximum(strength * (degree - 1), 1),
        knn=degree_sum / np.maximum(degree, 1),
        weighted_knn=weighted_degree_sum / np.maximum(strength, 1),
    )


@kernel()
def _orient_edges(
    offsets: Array, columns: Array, values: Array, order: Array, rank: Array
) -> tuple[Array, Array, Array, Array]:
    """Renumber the nodes by degree rank, and point each edge from its lower-degree end to its higher one.

    Returns that directed graph as CSR offsets, targets and weights. A fourth array holds three sums for each
    original node: its strength, its neighbours' degrees, and those degrees weighted by the edges.
    """
    starts = np.zeros(len(order) + 1, np.int64)
    higher = np.empty(len(columns) // 2 + 1, np.uint32)
    weight = np.empty(len(higher), np.int32)
    sums = np.zeros((3, len(order)), np.int64)
    kept = 0
    for node_rank in range(len(order)):
        node = order[node_rank]
        strength = degrees = weighted_degrees = 0
        for entry in range(np.uint64(offsets[node]), np.uint64(offsets[node + 1])):
            other = np.uint32(columns[entry])
            degree = offsets[other + 1] - offsets[other]
            strength += values[entry]
            degrees += degree
            weighted_degrees += degree * values[entry]
            higher[kept], weight[kept] = rank[other], values[entry]
            kept += rank[other] < node_rank
        sums[0, node], sums[1, node], sums[2, node] = strength, degrees, weighted_degrees
        starts[node_rank + 1] = kept
    return starts, higher[:kept], weight[:kept], sums


@kernel()
def _count_triangles(lane: int, lanes: int, starts: Array, higher: Array) -> Array:
    """Count the triangles on each oriented edge, among those whose lowest-degree corner is this thread's."""
    count, mark = np.zeros(len(higher), np.int32), np.zeros(len(starts), np.int32)
    for node in range(lane, len(starts) - 1, lanes):
        # Unsigned indices let Numba skip its check for negative ones.
        first, last = np.uint64(starts[node]), np.uint64(starts[node + 1])
        for edge in range(first, last):
            mark[higher[edge]] = 1
        for edge in range(first, last):
            middle, found = higher[edge], 0
            for far_edge in range(np.uint64(starts[middle]), np.uint64(starts[middle + 1])):
                # The lowest bit marks a neighbour and the others count its triangles, which avoids a branch.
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
def _sum_triangles_by_node(starts: Array, higher: Array, weight: Array, triangles: Array) -> Array:
    """Sum the triangle counts of each node's edges. Row 0 is the plain sum, and row 1 is weighted by edge."""
    sums = np.zeros((2, len(starts) - 1), np.int64)
    for node in range(len(starts) - 1):
        for edge in range(starts[node], starts[node + 1]):
            weighted = np.int64(triangles[edge]) * weight[edge]
            sums[0, node] += triangles[edge]
            sums[1, node] += weighted
            sums[0, higher[edge]] += triangles[edge]
            sums[1, higher[edge]] += weighted
    return sums
