"""Null models, which make posts whose tags have no relation to each other."""

import numpy as np

from delicious_assets.compute.kernels import kernel
from delicious_assets.semantics.posts import Array, TagPosts, offsets_from_lengths

# Each tag assignment is offered this many swaps, so the chance that it never moves is negligible.
_SHUFFLE_ROUNDS = 10
_DRAWS_PER_BLOCK = 1 << 20


def zipf_posts(lengths: Array, *, tags: int, exponent: float, seed: int = 0) -> TagPosts:
    """Simulate the paper's null model, in which post i draws `lengths[i]` tags independently by Zipf's law.

    The r-th of `tags` tags has a probability proportional to r^-exponent. A tag drawn twice counts once, as a
    node visited twice does.
    """
    offsets = offsets_from_lengths(lengths)
    cumulative = np.cumsum(np.arange(1, tags + 1) ** -float(exponent))
    rng, draws = np.random.default_rng(seed), np.empty(offsets[-1], np.int32)
    for part in np.array_split(draws, 1 + len(draws) // _DRAWS_PER_BLOCK):
        part[:] = np.searchsorted(cumulative, rng.random(len(part)) * cumulative[-1])
    return TagPosts.from_draws(offsets, draws)


def shuffle_tags(posts: TagPosts, *, seed: int = 0) -> TagPosts:
    """Reassign the tags to posts at random, keeping every post's length and every tag's frequency exactly."""
    rng = np.random.default_rng(seed)
    labels, post_of = posts.labels[posts.codes], np.repeat(np.arange(len(posts)), posts.lengths)
    for _ in range(_SHUFFLE_ROUNDS):
        _swap_tags(posts.offsets, labels, post_of, rng.permutation(len(labels)))
    return TagPosts.from_draws(posts.offsets, labels, users=posts.users)


@kernel()
def _swap_tags(offsets: Array, labels: Array, post_of: Array, partners: Array) -> None:
    """Swap each entry of `labels` with its partner's in place, unless a post would then hold a tag twice."""
    for assignment in range(len(labels)):
        partner, would_repeat = partners[assignment], False
        for index in range(offsets[post_of[assignment]], offsets[post_of[assignment] + 1]):
            would_repeat |= labels[index] == labels[partner]
        for index in range(offsets[post_of[partner]], offsets[post_of[partner] + 1]):
            would_repeat |= labels[index] == labels[assignment]
        if not would_repeat:
            labels[assignment], labels[partner] = labels[partner], labels[assignment]
