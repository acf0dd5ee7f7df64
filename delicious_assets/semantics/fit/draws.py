"""Simulation of posts that have as many distinct tags as the real ones.

A tag that is drawn twice counts once, so a fixed number of steps would make posts too short, above all the
long posts that make most of a network's edges. Here a post keeps drawing until it has enough distinct tags.
"""

import numpy as np

from delicious_assets.compute.kernels import kernel
from delicious_assets.semantics.posts import Array, TagPosts, offsets_from_lengths
from delicious_assets.semantics.simulation.substrates import Substrate

# Without this limit, a model with too few tags within reach would never finish a long post.
_MAX_DRAWS_PER_TAG = 20
_GUIDE_SLICES = 1024


def fill_posts_by_walks(
    substrate: Substrate, lengths: Array, *, origin: int, self_avoiding: bool, rng: np.random.Generator
) -> TagPosts:
    """Simulate each post as a walk from `origin` that goes on until it has visited `lengths[i]` other nodes.

    The origin must have a neighbour. A self-avoiding walk revisits a node only where it has no other way.
    """
    offsets = offsets_from_lengths(lengths)
    draws = _walk_until_full(substrate.offsets, substrate.neighbours, origin, self_avoiding, offsets, rng)
    return TagPosts.from_draws(offsets, draws)


def fill_posts_by_zipf(lengths: Array, *, tags: int, exponent: float, rng: np.random.Generator) -> TagPosts:
    """Simulate each post by drawing from Zipf's law until it has `lengths[i]` distinct tags."""
    offsets = offsets_from_lengths(lengths)
    return TagPosts.from_draws(
        offsets, _draw_until_full(np.cumsum(np.arange(1, tags + 1) ** -exponent), offsets, rng)
    )


@kernel()
def _walk_until_full(
    starts: Array,
    neighbours: Array,
    origin: int,
    self_avoiding: bool,
    offsets: Array,
    rng: np.random.Generator,
) -> Array:
    """Return the distinct nodes that each post's random walk visits, laid out by `offsets`.

    `starts` and `neighbours` are the graph in CSR form. Slots that a walk fails to fill hold -1.
    """
    draws, last_post = np.full(offsets[-1], -1, np.int32), np.zeros(len(starts), np.int32)
    for post in range(1, len(offsets)):
        index, node, last_post[origin] = offsets[post - 1], origin, post
        for _ in range(_MAX_DRAWS_PER_TAG * (offsets[post] - index)):
            first, last = starts[node], starts[node + 1]
            node = neighbours[first + int(rng.random() * (last - first))]
            if self_avoiding and last_post[node] == post:
                unvisited = 0
                for edge in range(first, last):
                    # Reservoir sampling makes all unvisited neighbours equally likely.
                    if last_post[neighbours[edge]] != post:
                        unvisited += 1
                        if rng.random() * unvisited < 1:
                            node = neighbours[edge]
            if last_post[node] != post:
                draws[index], last_post[node] = node, post
                index += 1
                if index == offsets[post]:
                    break
    return draws


@kernel()
def _draw_until_full(cumulative_weights: Array, offsets: Array, rng: np.random.Generator) -> Array:
    """Draw distinct tags by weight for each post, laid out by `offsets`. Unfilled slots hold -1."""
    draws, last_post = np.full(offsets[-1], -1, np.int32), np.zeros(len(cumulative_weights), np.int32)
    # A guide table (Chen and Asau 1974) narrows each search to the tags in one slice of the total weight.
    total = cumulative_weights[-1]
    guide = np.searchsorted(cumulative_weights, np.arange(_GUIDE_SLICES + 1) / _GUIDE_SLICES * total)
    for post in range(1, len(offsets)):
        index = offsets[post - 1]
        for _ in range(_MAX_DRAWS_PER_TAG * (offsets[post] - index)):
            share = rng.random()
            tag, last = guide[int(share * _GUIDE_SLICES)], guide[int(share * _GUIDE_SLICES) + 1]
            if tag < last:
                tag += np.searchsorted(cumulative_weights[tag:last], share * total)
            if last_post[tag] != post:
                draws[index], last_post[tag] = tag, post
                index += 1
                if index == offsets[post]:
                    break
    return draws
