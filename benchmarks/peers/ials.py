"""Implicit alternating least squares, a baseline of suggested bookmarks. Both run on one thread."""

import numpy as np
from scipy.sparse import csr_matrix
from threadpoolctl import threadpool_limits

from benchmarks.peers.case import Case, Peer
from delicious_assets.compute.sparse import csr_from_pairs
from delicious_assets.mining.interests.saves import as_ones
from delicious_assets.mining.recommendations import baselines


def make(is_small):
    users, random = 500 if is_small else 7000, np.random.default_rng(0)
    rows = random.integers(users, size=40 * users)
    columns = rows % 20 * 250 + 250 * random.random(len(rows)) ** 3
    return as_ones(csr_from_pairs(rows, columns, (users, 5000)))


def mean_prediction(saved, users, bookmarks):
    rows, columns = (part[::20] for part in saved.nonzero())
    return (users[rows] * bookmarks[columns]).sum(axis=1).mean()


def ours(saved):
    with threadpool_limits(1):
        return mean_prediction(saved, *baselines.fit_ials(saved, seed=0))


def with_implicit(saved):
    from implicit.cpu.als import AlternatingLeastSquares

    with threadpool_limits(1):
        model = AlternatingLeastSquares(
            baselines._FACTORS,
            baselines.ials_penalty(saved),
            alpha=baselines._CONFIDENCE,
            iterations=baselines._ITERATIONS,
            random_state=0,
            num_threads=1,
        )
        model.fit(csr_matrix(saved), show_progress=False)
    return mean_prediction(saved, model.user_factors, model.item_factors)


CASES = [
    Case(
        "iALS, 7,000 users and 64 factors",
        make,
        ours,
        (Peer("implicit", with_implicit, target=2),),
        lambda a, b: abs(a / b - 1) < 0.05,
    )
]
