"""Simulated posts with as many distinct tags as the real ones.

A tag met twice counts once, so a fixed number of steps would make posts too short, and most of all the long
ones that make most of a network. Here a post goes on until it is full.
"""

import numpy as np

from delicious_assets.compute.kernels import kernel
from delicious_assets.semantics.posts import Array, TagPosts, offsets_of
from delicious_assets.semantics.simulation.substrates import Substrate

# A model with too few tags within reach would never fill a long post.
_MOST_DRAWS_PER_TAG = 20


def filled_by_walks(
    substrate: Substrate, lengths: Array, *, origin: int, self_avoiding: bool, rng: np.random.Generator
) -> TagPosts:
    """The origin must have a neighbour. A self-avoiding walk turns back only where it has no other way."""
    offsets = offsets_of(lengths)
    draws = _walk(substrate.offsets, substrate.neighbours, origin, self_avoiding, offsets, rng)
    return TagPosts.from_draws(offsets, draws)


def filled_by_zipf(lengths: Array, *, tags: int, exponent: float, rng: np.random.Generator) -> TagPosts:
    offsets = offsets_of(lengths)
    return TagPosts.from_draws(offsets, _draw(np.cumsum(np.arange(1, tags + 1) ** -exponent), offsets, rng))


@kernel()
def _walk(
    starts: Array,
    neighbours: Array,
    origin: int,
    self_avoiding: bool,
    offsets: Array,
    rng: np.random.Generator,
) -> Array:
    draws, last_post = np.full(offsets[-1], -1, np.int32), np.zeros(len(starts), np.int32)
    for post in range(1, len(offsets)):
        place, node, last_post[origin] = offsets[post - 1], origin, post
        for _ in range(_MOST_DRAWS_PER_TAG * (offsets[post] - place)):
            first, last = starts[node], starts[node + 1]
            node = neighbours[first + int(rng.random() * (last - first))]
            if self_avoiding and last_post[node] == post:
                unvisited = 0
                for edge in range(first, last):
                    # The n-th unvisited neighbour takes over with chance 1/n, so all are equally likely.
                    if last_post[neighbours[edge]] != post:
                        unvisited += 1
                        if rng.random() * unvisited < 1:
                            node = neighbours[edge]
            if last_post[node] != post:
                draws[place], last_post[node] = node, post
                place += 1
                if place == offsets[post]:
                    break
    return draws


@kernel()
def _draw(cumulative: Array, offsets: Array, rng: np.random.Generator) -> Array:
    draws, last_post = np.full(offsets[-1], -1, np.int32), np.zeros(len(cumulative), np.int32)
    for post in range(1, len(offsets)):
        place = offsets[post - 1]
        for _ in range(_MOST_DRAWS_PER_TAG * (offsets[post] - place)):
            tag = np.searchsorted(cumulative, rng.random() * cumulative[-1])
            if last_post[tag] != post:
                draws[place], last_post[tag] = tag, post
                place += 1
                if place == offsets[post]:
                    break
    return draws
