"""Posts made by random walks from one origin."""

import numpy as np

from delicious_assets.compute.kernels import kernel, run_on_each_thread
from delicious_assets.semantics.posts import Array, TagPosts, offsets_of
from delicious_assets.semantics.simulation.substrates import Substrate

_BLOCK = 8192
_GOLDEN, _HALF, _ONE = np.uint64(0x9E3779B97F4A7C15), np.uint64(32), np.uint64(1)


def walk_posts(
    substrate: Substrate, lengths: Array, *, origin: int, self_avoiding: bool = False, seed: int = 0
) -> TagPosts:
    """One post for each length: the nodes that a walk of so many steps visits, each once.

    The origin is the focus tag. A walk with nowhere to go ends there, so an isolated origin gives posts
    with no other tag.
    """
    offsets, steps = walk(substrate, lengths, origin=origin, self_avoiding=self_avoiding, seed=seed)
    return TagPosts.from_draws(offsets, steps, skip=origin)


def walk(
    substrate: Substrate, lengths: Array, *, origin: int, self_avoiding: bool = False, seed: int = 0
) -> tuple[Array, Array]:
    """Where each walk starts among the steps, and the node after each step (-1 once a walk has ended).

    A step's random number depends on the seed and its place alone, so threads cannot change the result.
    """
    if not 0 <= origin < len(substrate.offsets) - 1 or lengths.min(initial=0) < 0:
        raise ValueError("The origin must be a node of the substrate, and no length may be negative.")
    offsets = offsets_of(lengths)
    steps = np.full(offsets[-1], -1, np.int32)
    key = np.random.SeedSequence(seed).generate_state(1, np.uint64)[0]
    # Only the origin can lack a neighbour: every other node was reached by an edge.
    if substrate.offsets[origin] < substrate.offsets[origin + 1]:
        run_on_each_thread(
            _walk, substrate.offsets, substrate.neighbours, origin, self_avoiding, key, offsets, steps
        )
    return offsets, steps


@kernel()
def _walk(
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
    """Move a block of walks one step at a time, so that their waits for memory overlap."""
    # For each walk still going: its next place in `steps`, its end there, its node and that node's edges.
    places, ends = np.empty(_BLOCK, np.uint64), np.empty(_BLOCK, np.uint64)
    nodes = np.empty(_BLOCK, np.int32)
    firsts, lasts = np.empty(_BLOCK, np.uint64), np.empty(_BLOCK, np.uint64)
    walks = len(offsets) - 1
    for block in range(lane * _BLOCK, walks, lanes * _BLOCK):
        going = taken = 0
        for index in range(block, min(block + _BLOCK, walks)):
            places[going], ends[going], nodes[going] = offsets[index], offsets[index + 1], origin
            going += offsets[index] < offsets[index + 1]
        while going:
            slots = np.uint64(going)
            if self_avoiding:
                for slot in range(slots):
                    place, draw = np.int64(places[slot]), _mix(key + places[slot] * _GOLDEN)
                    path = steps[place - taken : place]
                    nodes[slot] = _new_neighbour(starts, neighbours, nodes[slot], origin, path, draw)
            else:
                for slot in range(slots):
                    node = np.uint64(nodes[slot])
                    firsts[slot], lasts[slot] = starts[node], starts[node + _ONE]
                for slot in range(slots):
                    firsts[slot] = _between(firsts[slot], lasts[slot], _mix(key + places[slot] * _GOLDEN))
                for slot in range(slots):
                    nodes[slot] = neighbours[firsts[slot]]
            kept = np.uint64(0)
            for slot in range(slots):
                place, end, node = places[slot], ends[slot], nodes[slot]
                steps[place] = node
                places[kept], ends[kept], nodes[kept] = place + _ONE, end, node
                kept += np.uint64((place + _ONE < end) & (node >= 0))
            going, taken = int(np.int64(kept)), taken + 1


@kernel()
def _new_neighbour(
    starts: Array, neighbours: Array, node: int, origin: int, path: Array, draw: np.uint64
) -> int:
    """A uniform choice among the neighbours not yet visited; -1 if there is none."""
    first, last = np.uint64(starts[node]), np.uint64(starts[node + 1])
    for edge in range(first, last):
        if not _is_visited(neighbours[edge], origin, path):
            while _is_visited(neighbours[_between(first, last, draw)], origin, path):
                draw = _mix(draw + _GOLDEN)
            return int(neighbours[_between(first, last, draw)])
    return -1


@kernel()
def _is_visited(node: int, origin: int, path: Array) -> bool:
    is_found = node == origin
    for earlier in path:
        is_found |= earlier == node
    return is_found


@kernel()
def _between(first: np.uint64, last: np.uint64, draw: np.uint64) -> np.uint64:
    """A uniform number from `first` up to, and without, `last`."""
    return first + ((draw >> _HALF) * (last - first) >> _HALF)


@kernel()
def _mix(state: np.uint64) -> np.uint64:
    """The output function of SplitMix64."""
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return state ^ (state >> np.uint64(31))
