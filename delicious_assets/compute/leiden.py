"""Divides a graph by Leiden's method (Traag, Waltman and van Eck 2019), for the many runs of a consensus.

igraph's version shuffles vertices by position, so one new name changes a whole run, and it holds the GIL.
Here the caller gives the order of the vertices, and runs can share the cores.

Vertices and edges are numbered by unsigned integers, which spares Numba its test for negative indices.
"""

from collections.abc import Iterable

import numpy as np
from scipy import sparse

from delicious_assets.compute.kernels import Array, kernel


def leiden(graph: sparse.csr_array, orders: Iterable[Array], resolution: float) -> Array:
    """Return each vertex's group by Leiden's method, with one pass for each order of visiting the vertices.

    `graph` is symmetric, with whole weights. Groups are numbered from 0, by their first vertices.
    """
    edges = _without_loops(
        graph.indptr.astype(np.uint32), graph.indices.astype(np.uint32), graph.data.astype(np.int64)
    )
    strength = graph.sum(axis=1).astype(np.int64)
    groups = np.arange(len(strength), dtype=np.uint32)
    for order in orders:
        groups = _improve(*edges, strength, resolution, order.astype(np.uint32), groups)
    return groups.astype(np.int32)


def modularity(graph: sparse.csr_array, groups: Array, resolution: float) -> float:
    """Return the share of the weight that lies within groups, less `resolution` times the share by chance."""
    inner = graph.data[groups.repeat(np.diff(graph.indptr)) == groups[graph.indices]].sum()
    totals = np.bincount(groups, graph.sum(axis=1))
    return float(inner / totals.sum() - resolution * ((totals / totals.sum()) ** 2).sum())


@kernel()
def _improve(
    offsets: Array,
    targets: Array,
    weights: Array,
    strength: Array,
    resolution: float,
    order: Array,
    group: Array,
) -> Array:
    """Make one pass: move vertices, refine the groups into parts, and repeat on the graph of the parts."""
    scale = resolution / strength.sum()
    # A vertex of a coarser level is a part of the original graph.
    part_of = np.arange(len(order), dtype=np.uint32)
    while True:
        _move_vertices(offsets, targets, weights, strength, scale, order, group)
        parts = _renumber(_refine(offsets, targets, weights, strength, scale, order, group))
        count = int(parts.max()) + 1
        if count == len(order):
            return _renumber(group[part_of])
        offsets, targets, weights = _contract(offsets, targets, weights, parts, count)
        coarse_strength = np.zeros(count, np.int64)
        coarse_group, coarse_order = np.empty(count, np.uint32), np.empty(count, np.uint32)
        for vertex, place in enumerate(_renumber(parts[order])):
            coarse_strength[parts[vertex]] += strength[vertex]
            coarse_group[parts[vertex]], coarse_order[place] = group[vertex], parts[order[vertex]]
        part_of, group = parts[part_of], _renumber(coarse_group)
        strength, order = coarse_strength, coarse_order


@kernel()
def _without_loops(offsets: Array, targets: Array, weights: Array) -> tuple[Array, Array, Array]:
    """Drop the edges from a vertex to itself, in place. They count only in its strength."""
    first = kept = 0
    for vertex in range(len(offsets) - 1):
        for edge in range(first, offsets[vertex + 1]):
            targets[kept], weights[kept] = targets[edge], weights[edge]
            kept += targets[edge] != vertex
        first, offsets[vertex + 1] = offsets[vertex + 1], kept
    return offsets, targets[:kept], weights[:kept]


@kernel()
def _renumber(labels: Array) -> Array:
    """Number the labels from 0 in the order in which they first appear."""
    numbers, result, count = np.full(labels.max() + 1, -1, np.int32), np.empty(len(labels), np.uint32), 0
    for position, label in enumerate(labels):
        if numbers[label] < 0:
            numbers[label], count = count, count + 1
        result[position] = numbers[label]
    return result


@kernel()
def _move_vertices(
    offsets: Array, targets: Array, weights: Array, strength: Array, scale: float, order: Array, group: Array
) -> None:
    """Move vertices to the neighbouring group that gains most modularity, until none gains."""
    size = len(order)
    totals, shared, seen = np.zeros(size, np.int64), np.zeros(size, np.int64), np.empty(size + 1, np.uint32)
    for vertex in range(size):
        totals[group[vertex]] += strength[vertex]
    # The queue is read in rounds. A vertex that joins it waits for the next round.
    queue, later, is_queued, waiting = (
        np.empty(size + 1, np.uint32),
        np.empty(size + 1, np.uint32),
        np.ones(size, np.bool_),
        size,
    )
    queue[:size] = order
    while waiting:
        joined = 0
        for turn in range(waiting):
            vertex, count = queue[turn], 0
            first, end, is_queued[vertex] = offsets[vertex], offsets[vertex + 1], False
            for edge in range(first, end):
                other = seen[np.uint32(count)] = group[targets[edge]]
                count += shared[other] == 0
                shared[other] += weights[edge]
            best = own = group[vertex]
            totals[own] -= strength[vertex]
            cost = scale * strength[vertex]
            most = shared[own] - cost * totals[own]
            for place in range(count):
                other = seen[place]
                gain, shared[other] = shared[other] - cost * totals[other], 0
                best, most = (other if gain > most else best), max(gain, most)
            group[vertex] = best
            totals[best] += strength[vertex]
            if best != own:
                for edge in range(first, end):
                    neighbour = later[np.uint32(joined)] = targets[edge]
                    joins = (group[neighbour] != best) & ~is_queued[neighbour]
                    is_queued[neighbour] |= joins
                    joined += joins
        queue, later, waiting = later, queue, joined


@kernel()
def _refine(
    offsets: Array, targets: Array, weights: Array, strength: Array, scale: float, order: Array, group: Array
) -> Array:
    """Split each group into connected parts: a vertex that is still alone joins its best part, greedily."""
    size = len(order)
    part, totals, is_alone = np.arange(size, dtype=np.uint32), strength.copy(), np.ones(size, np.bool_)
    shared, seen = np.zeros(size, np.int64), np.empty(size + 1, np.uint32)
    for vertex in order:
        if not is_alone[vertex]:
            continue
        best, most, count, own, cost = vertex, 0.0, 0, group[vertex], scale * strength[vertex]
        for edge in range(offsets[vertex], offsets[vertex + 1]):
            is_inside = group[targets[edge]] == own
            other = seen[np.uint32(count)] = part[targets[edge]]
            count += is_inside & (shared[other] == 0)
            shared[other] += is_inside * weights[edge]
        for place in range(count):
            other = seen[place]
            gain, shared[other] = shared[other] - cost * totals[other], 0
            best, most = (other if gain > most else best), max(gain, most)
        if best != vertex:
            part[vertex], is_alone[best] = best, False
            totals[best] += strength[vertex]
    return part


@kernel()
def _contract(
    offsets: Array, targets: Array, weights: Array, parts: Array, size: int
) -> tuple[Array, Array, Array]:
    """Return the graph of the `size` parts, without loops."""
    # Each part's vertices form a linked list, in their order.
    head, following = np.full(size, -1, np.int32), np.empty(len(parts), np.int32)
    for vertex in range(len(parts) - 1, -1, -1):
        following[vertex], head[parts[vertex]] = head[parts[vertex]], vertex
    new_offsets, shared, count = np.zeros(size + 1, np.uint32), np.zeros(size, np.int64), 0
    new_targets, new_weights = np.empty(len(targets) + 1, np.uint32), np.empty_like(weights)
    for own in range(size):
        # A part that seems to have been seen already is not listed, which drops the loops.
        vertex, shared[own] = head[own], 1
        while vertex >= 0:
            for edge in range(offsets[vertex], offsets[vertex + 1]):
                other = new_targets[np.uint32(count)] = parts[targets[edge]]
                count += shared[other] == 0
                shared[other] += weights[edge]
            vertex = following[vertex]
        new_offsets[own + 1], shared[own] = count, 0
        for edge in range(new_offsets[own], new_offsets[own + 1]):
            new_weights[edge], shared[new_targets[edge]] = shared[new_targets[edge]], 0
    return new_offsets, new_targets[:count], new_weights[:count]
