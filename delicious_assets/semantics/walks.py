"""Posts made by random walks from one origin."""

import numpy as np

from delicious_assets.kernels import kernel, prange
from delicious_assets.semantics.posts import Array, TagPosts, offsets_of
from delicious_assets.semantics.substrates import Substrate

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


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

    Each walk has a random stream of its own, so threads cannot change the result.
    """
    if not 0 <= origin < len(substrate.offsets) - 1 or lengths.min(initial=0) < 0:
        raise ValueError("The origin must be a node of the substrate, and no length may be negative.")
    offsets = offsets_of(lengths)
    steps = np.full(offsets[-1], -1, np.int32)
    key = np.random.SeedSequence(seed).generate_state(1, np.uint64)[0]
    _walk(substrate.offsets, substrate.neighbours, origin, self_avoiding, key, offsets, steps)
    return offsets, steps


@kernel(parallel=True)
def _walk(
    starts: Array,
    neighbours: Array,
    origin: int,
    self_avoiding: bool,
    key: np.uint64,
    offsets: Array,
    steps: Array,
) -> None:
    for index in prange(len(offsets) - 1):
        state, node, first = _mix(key + np.uint64(index) * _GOLDEN), origin, offsets[index]
        for step in range(first, offsets[index + 1]):
            start, degree = starts[node], starts[node + 1] - starts[node]
            if degree == 0 or (
                self_avoiding and _is_stuck(neighbours, start, degree, origin, steps, first, step)
            ):
                break
            while True:
                state += _GOLDEN
                choice = (_mix(state) >> np.uint64(32)) * np.uint64(degree) >> np.uint64(32)
                node = neighbours[np.uint64(start) + choice]
                if not (self_avoiding and _is_visited(node, origin, steps, first, step)):
                    break
            steps[step] = node


@kernel()
def _mix(state: np.uint64) -> np.uint64:
    """The output function of SplitMix64."""
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return state ^ (state >> np.uint64(31))


@kernel()
def _is_visited(node: int, origin: int, steps: Array, first: int, step: int) -> bool:
    is_found = node == origin
    for earlier in range(first, step):
        is_found |= steps[earlier] == node
    return is_found


@kernel()
def _is_stuck(
    neighbours: Array, start: int, degree: int, origin: int, steps: Array, first: int, step: int
) -> bool:
    for place in range(start, start + degree):
        if not _is_visited(neighbours[place], origin, steps, first, step):
            return False
    return True
