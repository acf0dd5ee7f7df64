"""All-pairs DTW on as many synthetic histories as the first paper clustered."""

import numpy as np

from benchmarks.peers.case import Case, Peer
from delicious_assets.mining.activity.dtw import Floats, dtw_matrix

SERIES = 5015
# The slowest peers take only the first so many series, and their time is extrapolated.
PART = 700
SHARE = PART * (PART - 1) / (SERIES * (SERIES - 1))


def make(is_small: bool) -> list[Floats]:
    rng = np.random.default_rng(0)
    return [
        rng.poisson(rng.lognormal(1, 1), rng.integers(30, 41)).astype(float)
        for _ in range(60 if is_small else SERIES)
    ]


def with_dtaidistance(series: list[Floats]) -> Floats:
    from dtaidistance import dtw

    return np.asarray(dtw.distance_matrix_fast(series, parallel=True))


def with_aeon(series: list[Floats]) -> Floats:
    from aeon.distances import dtw_pairwise_distance

    return np.asarray(np.sqrt(dtw_pairwise_distance([one[None] for one in series[:PART]], n_jobs=-1)))


def with_tslearn(series: list[Floats]) -> Floats:
    from tslearn.metrics import cdist_dtw

    return np.asarray(cdist_dtw(series[:PART], n_jobs=-1))


def agree(ours: Floats, theirs: Floats) -> bool:
    return np.allclose(ours[: len(theirs), : len(theirs)], theirs, rtol=1e-12, atol=0)


CASES = [
    Case(
        name="all-pairs DTW, 5,015 series of 30 to 40 months",
        make=make,
        ours=dtw_matrix,
        peers=(
            Peer("dtaidistance", with_dtaidistance, target=17),
            Peer("aeon", with_aeon, share=SHARE),
            Peer("tslearn", with_tslearn, share=SHARE),
        ),
        agree=agree,
    )
]
