"""Posts whose tags have no relation to each other."""

import numpy as np

from delicious_assets.compute.kernels import kernel
from delicious_assets.semantics.posts import Array, TagPosts, offsets_of

# Swaps offered to each tag assignment. The chance that one never moves is then negligible.
_SHUFFLE_ROUNDS = 10
_DRAWS_AT_ONCE = 1 << 20


def zipf_posts(lengths: Array, *, tags: int, exponent: float, seed: int = 0) -> TagPosts:
    """The paper's null model: each post draws its length in tags, the r-th with chance ~ r^-exponent.

    A tag drawn twice counts once, as a node visited twice does.
    """
    offsets = offsets_of(lengths)
    cumulative = np.cumsum(np.arange(1, tags + 1) ** -float(exponent))
    rng, draws = np.random.default_rng(seed), np.empty(offsets[-1], np.int32)
    for part in np.array_split(draws, 1 + len(draws) // _DRAWS_AT_ONCE):
        part[:] = np.searchsorted(cumulative, rng.random(len(part)) * cumulative[-1])
    return TagPosts.from_draws(offsets, draws)


def shuffled(posts: TagPosts, *, seed: int = 0) -> TagPosts:
    """The same post lengths and tag frequencies, exactly, with the tags dealt out at random."""
    rng = np.random.default_rng(seed)
    labels, post_of = posts.labels[posts.codes], np.repeat(np.arange(len(posts)), posts.lengths)
    for _ in range(_SHUFFLE_ROUNDS):
        _swap(posts.offsets, labels, post_of, rng.permutation(len(labels)))
    return TagPosts.from_draws(posts.offsets, labels, users=posts.users)


@kernel()
def _swap(offsets: Array, labels: Array, post_of: Array, partners: Array) -> None:
    """Swap each assignment's tag with its partner's, unless a post would then hold a tag twice."""
    for here in range(len(labels)):
        there, would_repeat = partners[here], False
        for place in range(offsets[post_of[here]], offsets[post_of[here] + 1]):
            would_repeat |= labels[place] == labels[there]
        for place in range(offsets[post_of[there]], offsets[post_of[there] + 1]):
            would_repeat |= labels[place] == labels[here]
        if not would_repeat:
            labels[here], labels[there] = labels[there], labels[here]
