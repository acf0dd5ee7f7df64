"""A discrete power-law fit with its bootstrap p-value, against igraph."""

import math
from typing import Any

import numpy as np

from benchmarks.peers.case import Case, Peer
from delicious_assets.mining.fits import power_law_fit
from delicious_assets.mining.fits.bootstrap import goodness_of_fit
from delicious_assets.mining.fits.histogram import Integers, as_histogram

REPLICATES = 1000
IGRAPH_REPLICATES = 25


def make(small: bool) -> Integers:
    """Synthetic counts: a power law of exponent 2.3."""
    return np.random.default_rng(0).zipf(2.3, 2000 if small else 1_000_000)


def ours(values: Integers) -> tuple[float, float, float | None]:
    counts = as_histogram(values)
    law = power_law_fit(counts)
    return law.x_min, law.exponent, goodness_of_fit(counts, law, replicates=REPLICATES)


def with_igraph(values: Integers) -> tuple[float, float, float]:
    import igraph

    # igraph runs 0.25 / precision ** 2 replicates, rounded down.
    precision = math.sqrt(0.25 / (IGRAPH_REPLICATES + 0.5))
    fit = igraph.power_law_fit(values.tolist(), method="discrete", p_precision=precision)
    return fit.xmin, fit.alpha, fit.p


def agree(our: Any, their: Any) -> bool:
    """The same x-min and exponent, and p within four standard errors of igraph's few replicates."""
    return bool(our[0] == their[0] and abs(our[1] - their[1]) < 1e-5 and abs(our[2] - their[2]) < 0.4)


CASES = [
    Case(
        "power-law fit with 1,000 bootstraps, a million counts",
        make,
        ours,
        (Peer("igraph", with_igraph, target=300, share=IGRAPH_REPLICATES / REPLICATES),),
        agree,
    )
]
