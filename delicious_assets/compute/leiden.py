"""Divides a graph by Leiden's method (Traag, Waltman and van Eck 2019), for the many runs of a consensus.

igraph's version shuffles vertices by position, so one new name changes a whole run, and it holds the GIL.
Here the caller gives the order of the vertices, and runs can share the cores.
"""

from collections.abc import Iterable

import numpy as np
from scipy import sparse

from delicious_assets.compute.kernels import kernel
from delicious_assets.compute.sparse import Array


def leiden(graph: sparse.csr_array, orders: Iterable[Array], resolution: float) -> Array:
    """Return each vertex's group by Leiden's method, with one pass for each order of visiting the vertices.

    `graph` is symmetric, with whole weights. Groups are numbered from 0, by their first vertices.
    """
    edges = graph.indptr.astype(np.int64), graph.indices.astype(np.int32, copy=False)
    weights, strength = graph.data.astype(np.int64, copy=False), graph.sum(axis=1).astype(np.int64)
    groups = np.arange(len(strength))
    for order in orders:
        groups = _improve(*edges, weights, strength, resolution, order, groups)
    return groups.astype(np.int32)


def modularity(graph: sparse.csr_array, groups: Array, resolution: float) -> float:
    """Return the share of the weight that lies within groups, less `resolution` times the share by chance."""
    inner = graph.data[groups.repeat(np.diff(graph.indptr)) == groups[graph.indices]].sum()
    totals = np.bincount(groups, graph.sum(axis=1))
    return float(inner / totals.sum() - resolution * ((totals / totals.sum()) ** 2).sum())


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
    part_of = np.arange(len(order))
    while True:
        _move_vertices(offsets, targets, weights, strength, scale, order, group)
        parts = _renumber(_refine(offsets, targets, weights, strength, scale, order, group))
        count = parts.max() + 1
        if count == len(order):
            return _renumber(group[part_of])
        offsets, targets, weights = _contract(
            offsets, targets, weights, parts, np.argsort(parts, kind="stable")
        )
        strength = np.bincount(parts, strength).astype(np.int64)
        coarse_group, coarse_order = np.empty((2, count), np.int64)
        coarse_group[parts] = group
        coarse_order[_renumber(parts[order])] = parts[order]
        part_of, group, order = parts[part_of], _renumber(coarse_group), coarse_order


@kernel()
def _renumber(labels: Array) -> Array:
    """Number the labels from 0 in the order in which they first appear."""
    numbers, result, count = np.full(labels.max() + 1, -1), np.empty(len(labels), np.int64), 0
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
    totals, shared, seen = np.zeros(size, np.int64), np.zeros(size, np.int64), np.empty(size + 1, np.int64)
    for vertex in range(size):
        totals[group[vertex]] += strength[vertex]
    queue, is_queued, head, waiting = order.copy(), np.ones(size, np.bool_), 0, size
    while waiting:
        vertex, head, waiting, count = queue[head], (head + 1) % size, waiting - 1, 0
        is_queued[vertex] = False
        for edge in range(offsets[vertex], offsets[vertex + 1]):
            if targets[edge] != vertex:
                other = seen[count] = group[targets[edge]]
                count += shared[other] == 0
                shared[other] += weights[edge]
        best = own = group[vertex]
        totals[own] -= strength[vertex]
        most = shared[own] - scale * strength[vertex] * totals[own]
        for other in seen[:count]:
            gain = shared[other] - scale * strength[vertex] * totals[other]
            shared[other] = 0
            if gain > most:
                best, most = other, gain
        group[vertex] = best
        totals[best] += strength[vertex]
        if best != own:
            for neighbour in targets[offsets[vertex] : offsets[vertex + 1]]:
                if group[neighbour] != best and not is_queued[neighbour]:
                    queue[(head + waiting) % size] = neighbour
                    is_queued[neighbour], waiting = True, waiting + 1


@kernel()
def _refine(
    offsets: Array, targets: Array, weights: Array, strength: Array, scale: float, order: Array, group: Array
) -> Array:
    """Split each group into connected parts: a vertex that is still alone joins its best part, greedily."""
    size = len(order)
    part, totals, is_alone = np.arange(size), strength.copy(), np.ones(size, np.bool_)
    shared, seen = np.zeros(size, np.int64), np.empty(size + 1, np.int64)
    for vertex in order:
        if not is_alone[vertex]:
            continue
        best, most, count = vertex, 0.0, 0
        for edge in range(offsets[vertex], offsets[vertex + 1]):
            if group[targets[edge]] == group[vertex] and targets[edge] != vertex:
                other = seen[count] = part[targets[edge]]
                count += shared[other] == 0
                shared[other] += weights[edge]
        for other in seen[:count]:
            gain = shared[other] - scale * strength[vertex] * totals[other]
            shared[other] = 0
            if gain > most:
                best, most = other, gain
        if best != vertex:
            part[vertex], is_alone[best] = best, False
            totals[best] += strength[vertex]
    return part


@kernel()
def _contract(
    offsets: Array, targets: Array, weights: Array, parts: Array, by_part: Array
) -> tuple[Array, Array, Array]:
    """Return the graph of the parts, without loops. `by_part` lists the vertices, sorted by their parts."""
    size = parts.max() + 1
    new_offsets, slot, count = np.zeros(size + 1, np.int64), np.full(size, -1), 0
    new_targets, new_weights = np.empty_like(targets), np.empty_like(weights)
    for vertex in by_part:
        own = parts[vertex]
        for edge in range(offsets[vertex], offsets[vertex + 1]):
            other = parts[targets[edge]]
            if other == own:
                continue
            if slot[other] < new_offsets[own]:
                slot[other], new_targets[count], new_weights[count] = count, other, 0
                count += 1
            new_weights[slot[other]] += weights[edge]
        new_offsets[own + 1] = count
    return new_offsets, new_targets[:count], new_weights[:count]
