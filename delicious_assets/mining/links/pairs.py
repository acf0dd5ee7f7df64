"""The labelled pairs that models are trained and judged on."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.sparse import csr_array, triu

from delicious_assets.compute.sparse import Array
from delicious_assets.errors import TooLittleData
from delicious_assets.mining.links.graph import FollowGraph, holds, out_and_in
from delicious_assets.mining.links.settings import LinkSettings

# Fewer examples of a class than this give scores that are noise.
_FEWEST = 20
# How many places from a user, in order of degree, their stand-in may be: further each time that a draw fails.
_REACHES = [2**power for power in range(1, 9) for _ in range(3)]


@dataclass(frozen=True)
class Pairs:
    """Distinct pairs of user codes, in random order. Where follows are one-way, `a` is the fan."""

    a: Array
    b: Array
    is_tie: Array

    def __getitem__(self, rows: Array) -> "Pairs":
        return Pairs(self.a[rows], self.b[rows], self.is_tie[rows])

    def ties(self) -> tuple[Array, Array]:
        return self.a[self.is_tie], self.b[self.is_tie]


def require(ties: int, non_ties: int, fewest: int = _FEWEST) -> None:
    if min(ties, non_ties) < fewest:
        raise TooLittleData(
            f"{ties:,} linked and {non_ties:,} unlinked pairs, where {fewest} of each are needed"
        )


def sample_pairs(
    graph: FollowGraph, users: Array, *, linked: csr_array, settings: LinkSettings, rng: np.random.Generator
) -> Pairs:
    """The ties among `users`, and for each several pairs drawn uniformly from those that are not `linked`."""
    among = triu(graph.ties[users][:, users].sorted_indices(), format="coo")
    taken = triu(linked[users][:, users], format="coo")
    unlinked = len(users) * (len(users) - 1) // 2 - taken.nnz
    require(among.nnz, unlinked, max(_FEWEST, settings.folds))
    positives = rng.permutation(_number(among.row, among.col))[: settings.max_ties]
    # The k-th unlinked pair is found by skipping the linked ones, so a dense graph needs no retries.
    skipped = np.sort(_number(taken.row, taken.col))
    negatives = rng.choice(unlinked, min(settings.non_ties * len(positives), unlinked), replace=False)
    negatives += np.searchsorted(skipped - np.arange(len(skipped)), negatives, side="right")
    order = rng.permutation(len(positives) + len(negatives))
    numbers = np.concatenate([positives, negatives])[order]
    higher = np.searchsorted(_number(0, np.arange(len(users))), numbers, side="right") - 1
    a, b = users[numbers - _number(0, higher)], users[higher]
    if graph.is_one_way:
        there, back = holds(graph.follows, a, b), holds(graph.follows, b, a)
        a, b = np.where(np.where(there == back, rng.random(len(a)) < 0.5, there), [a, b], [b, a])
    return Pairs(a, b, order < len(positives))


def match_pairs(
    ties: tuple[Array, Array],
    graph: FollowGraph,
    users: Array,
    *,
    linked: csr_array,
    settings: LinkSettings,
    rng: np.random.Generator,
) -> Pairs:
    """These ties, and for each several pairs, not `linked`, of users with like degrees in `graph`."""
    ends = [_ByDegree(degrees, users) for degrees in out_and_in(graph.links)]
    wanted, found = np.tile(ties, settings.non_ties), np.array(ties)
    numbers = _number(found.min(axis=0), found.max(axis=0))
    for reach in _REACHES:
        drawn = np.array([end.near(like, reach, rng) for end, like in zip(ends, wanted, strict=True)])
        new = _number(drawn.min(axis=0), drawn.max(axis=0))
        is_free = (
            (drawn[0] != drawn[1])
            & ~holds(linked, *drawn)
            & ~pl.Series(new).is_in(pl.Series(numbers).implode()).to_numpy()
        )
        kept = np.flatnonzero(is_free)[np.unique(new[is_free], return_index=True)[1]]
        found, numbers = np.hstack([found, drawn[:, kept]]), np.append(numbers, new[kept])
        if not (wanted := np.delete(wanted, kept, axis=1)).size:
            break
    require(len(ties[0]), len(numbers) - len(ties[0]), max(_FEWEST, settings.folds))
    order = rng.permutation(len(numbers))
    return Pairs(found[0, order], found[1, order], order < len(ties[0]))


def assign_folds(is_tie: Array, folds: int) -> Array:
    """Deal each class round the folds. Pairs come shuffled, so this is a stratified random split."""
    return np.asarray(np.where(is_tie, np.cumsum(is_tie), np.cumsum(~is_tie)) % folds)


class _ByDegree:
    def __init__(self, degrees: Array, users: Array) -> None:
        self._users = users[np.argsort(degrees[users], kind="stable")]
        self._first, self._end = (
            np.searchsorted(degrees[self._users], degrees, s) for s in ("left", "right")
        )

    def near(self, users: Array, reach: int, rng: np.random.Generator) -> Array:
        """For each user, one of equal degree or within `reach` places of those."""
        low, high = np.maximum(self._first[users] - reach, 0), self._end[users] + reach
        return np.asarray(self._users[rng.integers(low, np.minimum(high, len(self._users)))])


def _number(a: Array | int, b: Array) -> Array:
    """The place of the pair a < b in (0, 1), (0, 2), (1, 2), (0, 3), ..."""
    return np.asarray(b.astype(np.int64) * (b - 1) // 2 + a)
