"""Simulation of posts as random walks from one origin."""

import numpy as np

from delicious_assets.compute.kernels import kernel, run_on_each_thread
from delicious_assets.semantics.posts import Array, TagPosts, offsets_from_lengths
from delicious_assets.semantics.simulation.substrates import Substrate

_WALKS_PER_BLOCK = 8192
_GOLDEN_GAMMA, _HALF_BITS, _ONE = np.uint64(0x9E3779B97F4A7C15), np.uint64(32), np.uint64(1)


def walk_posts(
    substrate: Substrate, lengths: Array, *, origin: int, self_avoiding: bool = False, seed: int = 0
) -> TagPosts:
    """Simulate one post for each of `lengths`, as the distinct nodes that a walk of that many steps visits.

    The origin is the focus tag. A walk with nowhere to go ends there, so an isolated origin gives posts
    with no other tag.
    """
    offsets, steps = random_walks(substrate, lengths, origin=origin, self_avoiding=self_avoiding, seed=seed)
    return TagPosts.from_draws(offsets, steps, skip=origin)


def random_walks(
    substrate: Substrate, lengths: Array, *, origin: int, self_avoiding: bool = False, seed: int = 0
) -> tuple[Array, Array]:
    """Run one random walk from `origin` for each of `lengths`, and return the paths as offsets and steps.

    Walk i visits `steps[offsets[i]:offsets[i + 1]]`, padded with -1 if it gets stuck. A step's random number
    depends only on the seed and the step's index, so the number of threads cannot change the result.
    """
    if not 0 <= origin < len(substrate.offsets) - 1 or lengths.min(initial=0) < 0:
        raise ValueError("The origin must be a node of the substrate, and no length may be negative.")
    offsets = offsets_from_lengths(lengths)
    steps = np.full(offsets[-1], -1, np.int32)
    key = np.random.SeedSequence(seed).generate_state(1, np.uint64)[0]
    # Only the origin can lack a neighbour: every other node was reached by an edge.
    if substrate.offsets[origin] < substrate.offsets[origin + 1]:
        run_on_each_thread(
            _fill_steps, substrate.offsets, substrate.neighbours, origin, self_avoiding, key, offsets, steps
        )
    return offsets, steps


@kernel()
def _fill_steps(
    lane: int,
    lanes: int,
    starts: Array,
    neighbours: Array,
    origin: int,
    self_avoiding: bool,
    key: np.uint64,
    offsets: Array,
    steps: Array,
) -> None:
    """Fill in `steps` with the nodes that this thread's share of the random walks visit.

    A whole block of walks advances one step at a time, so that their cache misses overlap.
    """
    # These hold each active walk's next and end index in `steps`, its node, and that node's range of edges.
    positions, ends = np.empty(_WALKS_PER_BLOCK, np.uint64), np.empty(_WALKS_PER_BLOCK, np.uint64)
    nodes = np.empty(_WALKS_PER_BLOCK, np.int32)
    edge_starts, edge_ends = np.empty(_WALKS_PER_BLOCK, np.uint64), np.empty(_WALKS_PER_BLOCK, np.uint64)
    walks = len(offsets) - 1
    for block in range(lane * _WALKS_PER_BLOCK, walks, lanes * _WALKS_PER_BLOCK):
        active = steps_taken = 0
        for index in range(block, min(block + _WALKS_PER_BLOCK, walks)):
            positions[active], ends[active], nodes[active] = offsets[index], offsets[index + 1], origin
            active += offsets[index] < offsets[index + 1]
        while active:
            slots = np.uint64(active)
            if self_avoiding:
                for slot in range(slots):
                    position, draw = (
                        np.int64(positions[slot]),
                        _splitmix64(key + positions[slot] * _GOLDEN_GAMMA),
                    )
                    path = steps[position - steps_taken : position]
                    nodes[slot] = _random_unvisited_neighbour(
                        starts, neighbours, nodes[slot], origin, path, draw
                    )
            else:
                for slot in range(slots):
                    node = np.uint64(nodes[slot])
                    edge_starts[slot], edge_ends[slot] = starts[node], starts[node + _ONE]
                for slot in range(slots):
                    edge_starts[slot] = _uniform_in_range(
                        edge_starts[slot], edge_ends[slot], _splitmix64(key + positions[slot] * _GOLDEN_GAMMA)
                    )
                for slot in range(slots):
                    nodes[slot] = neighbours[edge_starts[slot]]
            kept = np.uint64(0)
            for slot in range(slots):
                position, end, node = positions[slot], ends[slot], nodes[slot]
                steps[position] = node
                positions[kept], ends[kept], nodes[kept] = position + _ONE, end, node
                kept += np.uint64((position + _ONE < end) & (node >= 0))
            active, steps_taken = int(np.int64(kept)), steps_taken + 1


@kernel()
def _random_unvisited_neighbour(
    starts: Array, neighbours: Array, node: int, origin: int, path: Array, draw: np.uint64
) -> int:
    """Choose uniformly among the neighbours of `node` that the walk has not visited, or return -1 if none."""
    first, last = np.uint64(starts[node]), np.uint64(starts[node + 1])
    for edge in range(first, last):
        if not _is_visited(neighbours[edge], origin, path):
            while _is_visited(neighbours[_uniform_in_range(first, last, draw)], origin, path):
                draw = _splitmix64(draw + _GOLDEN_GAMMA)
            return int(neighbours[_uniform_in_range(first, last, draw)])
    return -1


@kernel()
def _is_visited(node: int, origin: int, path: Array) -> bool:
    """Return whether `node` is the origin or lies on the walk's path so far."""
    is_found = node == origin
    for earlier in path:
        is_found |= earlier == node
    return is_found


@kernel()
def _uniform_in_range(first: np.uint64, last: np.uint64, draw: np.uint64) -> np.uint64:
    """Map 64 random bits to a uniform integer from `first` up to, but not including, `last`."""
    return first + ((draw >> _HALF_BITS) * (last - first) >> _HALF_BITS)


@kernel()
def _splitmix64(state: np.uint64) -> np.uint64:
    """Scramble a 64-bit state into random bits with the output function of SplitMix64."""
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return state ^ (state >> np.uint64(31))
