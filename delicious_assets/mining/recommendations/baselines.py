"""Provides the baselines that suggested bookmarks are compared with: popularity, EASE and iALS."""

from collections.abc import Callable
from functools import partial
from math import sqrt

import numpy as np
from scipy.sparse import csr_array, vstack

from delicious_assets.compute.kernels import Array, kernel
from delicious_assets.compute.sparse import csr_from_pairs, drop_entries, top_k_per_row
from delicious_assets.compute.sparse.rows import RowArrays, csr_arrays
from delicious_assets.mining.interests.nearest import repeat_row, sample_users, top_indices
from delicious_assets.mining.recommendations.model import BookmarkModel
from delicious_assets.mining.recommendations.regression import ease_weights

_POPULAR_CANDIDATES = 500
_EASE_BOOKMARKS, _EASE_PENALTY = 1500, 200.0
_ALS_BOOKMARKS, _ALS_OTHER_USERS = 5000, 5000
_FACTORS, _MAX_ALS_PENALTY, _CONFIDENCE, _ITERATIONS, _CG_STEPS = 64, 100.0, 10.0, 6, 3
_USERS_SCORED_AT_ONCE = 250


def baselines(
    model: BookmarkModel, saved: csr_array, voters: Array, k: int, seed: int
) -> dict[str, Callable[[], csr_array]]:
    """Return, for each baseline, a task that marks its `k` choices for the users who have `saved` these.

    `voters` are their positions among the model's voters. EASE and iALS cover only the most saved
    bookmarks, and iALS learns from a sample of the other users, so that their cost is bounded.
    """

    def popular(counts: Array) -> csr_array:
        """Choose the unsaved bookmarks with the highest counts."""
        best = top_indices(counts, _POPULAR_CANDIDATES)
        return top_k_per_row(drop_entries(repeat_row(best, saved.shape, counts[best]), saved), k)

    def ease() -> csr_array:
        """Choose by EASE on the saves alone."""
        items = top_indices(model.savers, _EASE_BOOKMARKS)
        return choose(items, saved[:, items], ease_weights(model.votes[:, items], _EASE_PENALTY))

    def ials() -> csr_array:
        """Choose by iALS on the saves of these users and of others."""
        items = top_indices(model.savers, _ALS_BOOKMARKS)
        others = sample_users(np.setdiff1d(np.arange(model.votes.shape[0]), voters), _ALS_OTHER_USERS, seed)
        rows = vstack([saved[:, items], model.votes[others][:, items]], "csr")
        user_factors, item_factors = fit_ials(rows, seed=seed)
        return choose(items, user_factors, item_factors.T)

    def choose(items: Array, left: csr_array | Array, right: Array) -> csr_array:
        """Choose the unsaved `items` with the highest entries of `left @ right`."""
        own, chosen = saved[:, items], []
        for first in range(0, saved.shape[0], _USERS_SCORED_AT_ONCE):
            rows = slice(first, min(first + _USERS_SCORED_AT_ONCE, saved.shape[0]))
            scores = left[rows] @ right
            scores[own[rows].nonzero()] = -np.inf
            chosen.append(np.argpartition(-scores, min(k, len(items)) - 1, axis=1)[:, :k])
        best = items[np.concatenate(chosen)]
        return csr_from_pairs(np.arange(best.size) // best.shape[1], best.ravel(), saved.shape)

    return {
        "ials": ials,
        "ease": ease,
        "most_popular": partial(popular, model.savers),
        "recently_popular": partial(popular, model.recent_savers),
    }


def ials_penalty(saved: csr_array) -> float:
    """Return the L2 penalty of iALS. On few saves, the full penalty would shrink every factor to zero."""
    return min(_MAX_ALS_PENALTY, 0.5 * sqrt(saved.nnz))


def fit_ials(saved: csr_array, *, seed: int, iterations: int = _ITERATIONS) -> tuple[Array, Array]:
    """Return the users' and the bookmarks' factors, by implicit alternating least squares.

    This is Hu, Koren and Volinsky 2008, solved by conjugate gradients as in Takács et al. 2011.
    """
    random = np.random.default_rng(seed)
    factors = [0.01 * random.random((size, _FACTORS), np.float32) for size in saved.shape]
    rows = csr_arrays(saved), csr_arrays(csr_array(saved.T))
    for side in (0, 1) * iterations:
        own, fixed = factors[side], factors[1 - side]
        # In the eigenbasis of the fixed side's Gram matrix, multiplying by that matrix only scales a vector.
        scales, basis = np.linalg.eigh(fixed.T @ fixed)
        own, fixed = own @ basis, fixed @ basis
        _update_factors(rows[side], own, fixed, scales + np.float32(ials_penalty(saved)))
        factors[side], factors[1 - side] = own, fixed
    return factors[0], factors[1]


@kernel(fastmath=True)
def _update_factors(saved: RowArrays, own: Array, fixed: Array, diagonal: Array) -> None:
    """Improve each row of `own` by a few steps of conjugate gradients on its least-squares problem."""
    starts, columns, _ = saved
    residual, direction, product = np.empty((3, _FACTORS), np.float32)
    for row in range(len(own)):
        squares = np.float32(0)
        direction[:] = own[row]
        for step in range(_CG_STEPS + 1):
            # The first pass finds the residual, and each later one moves along a direction.
            target = np.float32(0 if step else _CONFIDENCE)
            for f in range(_FACTORS):
                product[f] = diagonal[f] * direction[f]
            for entry in range(starts[row], starts[row + 1]):
                other, dot = np.uint32(columns[entry]), np.float32(0)
                for f in range(_FACTORS):
                    dot += fixed[other, f] * direction[f]
                weight = np.float32(_CONFIDENCE - 1) * dot - target
                for f in range(_FACTORS):
                    product[f] += weight * fixed[other, f]
            if step:
                curvature = np.float32(0)
                for f in range(_FACTORS):
                    curvature += direction[f] * product[f]
                length = squares / curvature
                for f in range(_FACTORS):
                    own[row, f] += length * direction[f]
                    residual[f] -= length * product[f]
            else:
                for f in range(_FACTORS):
                    residual[f] = -product[f]
            before, squares = squares, np.float32(0)
            for f in range(_FACTORS):
                squares += residual[f] * residual[f]
            if squares < 1e-20:
                break
            kept = squares / before if step else np.float32(0)
            for f in range(_FACTORS):
                direction[f] = residual[f] + kept * direction[f]
