"""Samples the labelled pairs of users that models are trained and evaluated on."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.sparse import csr_array, triu

from delicious_assets.compute.kernels import Array
from delicious_assets.errors import TooLittleData
from delicious_assets.mining.links.graph import FollowGraph, has_edges, out_and_in_degrees
from delicious_assets.mining.links.settings import LinkSettings

# Fewer examples of a class than this give scores that are noise.
_MIN_PER_CLASS = 20
# A matched user is drawn within this many positions in order of degree. The window widens as draws fail.
_MATCH_WINDOWS = [2**power for power in range(1, 9) for _ in range(3)]


@dataclass(frozen=True)
class Pairs:
    """Distinct labelled pairs of users, in random order. Where follows are one-way, `a` is the fan."""

    a: Array
    b: Array
    is_tie: Array

    def __getitem__(self, rows: Array) -> "Pairs":
        """Return the pairs that a mask or an array of indices selects."""
        return Pairs(self.a[rows], self.b[rows], self.is_tie[rows])

    def ties(self) -> tuple[Array, Array]:
        """Return the arrays (a, b) of the pairs that are ties."""
        return self.a[self.is_tie], self.b[self.is_tie]


def require_enough_pairs(ties: int, non_ties: int, minimum: int = _MIN_PER_CLASS) -> None:
    """Raise TooLittleData if there are fewer than `minimum` ties or non-ties."""
    if min(ties, non_ties) < minimum:
        raise TooLittleData(
            f"{ties:,} linked and {non_ties:,} unlinked pairs, where {minimum} of each are needed"
        )


def sample_pairs(
    graph: FollowGraph, users: Array, *, linked: csr_array, settings: LinkSettings, rng: np.random.Generator
) -> Pairs:
    """Sample ties among `users`, and for each several non-ties drawn uniformly from those not `linked`."""
    tied = triu(graph.ties[users][:, users].sorted_indices(), format="coo")
    excluded = triu(linked[users][:, users], format="coo")
    unlinked = len(users) * (len(users) - 1) // 2 - excluded.nnz
    require_enough_pairs(tied.nnz, unlinked, max(_MIN_PER_CLASS, settings.folds))
    positives = rng.permutation(_pair_index(tied.row, tied.col))[: settings.max_ties]
    # The k-th unlinked pair is found by skipping the linked ones, so a dense graph needs no retries.
    skipped = np.sort(_pair_index(excluded.row, excluded.col))
    negatives = rng.choice(unlinked, min(settings.non_ties * len(positives), unlinked), replace=False)
    negatives += np.searchsorted(skipped - np.arange(len(skipped)), negatives, side="right")
    order = rng.permutation(len(positives) + len(negatives))
    pair_ids = np.concatenate([positives, negatives])[order]
    higher = np.searchsorted(_pair_index(0, np.arange(len(users))), pair_ids, side="right") - 1
    a, b = users[pair_ids - _pair_index(0, higher)], users[higher]
    if graph.is_one_way:
        a_follows_b, b_follows_a = has_edges(graph.follows, a, b), has_edges(graph.follows, b, a)
        a, b = np.where(
            np.where(a_follows_b == b_follows_a, rng.random(len(a)) < 0.5, a_follows_b), [a, b], [b, a]
        )
    return Pairs(a, b, order < len(positives))


def degree_matched_pairs(
    ties: tuple[Array, Array],
    graph: FollowGraph,
    users: Array,
    *,
    linked: csr_array,
    settings: LinkSettings,
    rng: np.random.Generator,
) -> Pairs:
    """Return these ties, and for each several pairs not `linked` whose users have similar degrees."""
    samplers = [_DegreeSampler(degrees, users) for degrees in out_and_in_degrees(graph.links)]
    unmatched, pairs = np.tile(ties, settings.non_ties), np.array(ties)
    pair_ids = _pair_index(pairs.min(axis=0), pairs.max(axis=0))
    for window in _MATCH_WINDOWS:
        drawn = np.array(
            [
                sampler.draw_similar(targets, window, rng)
                for sampler, targets in zip(samplers, unmatched, strict=True)
            ]
        )
        new_ids = _pair_index(drawn.min(axis=0), drawn.max(axis=0))
        is_free = (
            (drawn[0] != drawn[1])
            & ~has_edges(linked, *drawn)
            & ~pl.Series(new_ids).is_in(pl.Series(pair_ids).implode()).to_numpy()
        )
        kept = np.flatnonzero(is_free)[np.unique(new_ids[is_free], return_index=True)[1]]
        pairs, pair_ids = np.hstack([pairs, drawn[:, kept]]), np.append(pair_ids, new_ids[kept])
        if not (unmatched := np.delete(unmatched, kept, axis=1)).size:
            break
    require_enough_pairs(len(ties[0]), len(pair_ids) - len(ties[0]), max(_MIN_PER_CLASS, settings.folds))
    order = rng.permutation(len(pair_ids))
    return Pairs(pairs[0, order], pairs[1, order], order < len(ties[0]))


def assign_folds(is_tie: Array, folds: int) -> Array:
    """Return each pair's fold from 0, dealing out ties and non-ties in turn.

    Pairs come shuffled, so this is a stratified random split.
    """
    return np.asarray(np.where(is_tie, np.cumsum(is_tie), np.cumsum(~is_tie)) % folds)


class _DegreeSampler:
    """Draws random users whose degree is close to that of given users."""

    def __init__(self, degrees: Array, users: Array) -> None:
        self._users = users[np.argsort(degrees[users], kind="stable")]
        self._first, self._end = (
            np.searchsorted(degrees[self._users], degrees, s) for s in ("left", "right")
        )

    def draw_similar(self, users: Array, window: int, rng: np.random.Generator) -> Array:
        """Draw for each user one of equal degree, or within `window` positions of those in degree order."""
        low, high = np.maximum(self._first[users] - window, 0), self._end[users] + window
        return np.asarray(self._users[rng.integers(low, np.minimum(high, len(self._users)))])


def _pair_index(a: Array | int, b: Array) -> Array:
    """Return the position of the pair a < b in the sequence (0, 1), (0, 2), (1, 2), (0, 3), ..."""
    return np.asarray(b.astype(np.int64) * (b - 1) // 2 + a)
