"""The runs of Leiden's method that a consensus needs, on the follows of a synthetic community."""

import random

import igraph
import numpy as np
from scipy import sparse

from benchmarks.peers.case import Case, Peer
from delicious_assets.compute.kernels import thread_map
from delicious_assets.compute.leiden import leiden, modularity
from delicious_assets.synthetic import community

RUNS, PASSES = 40, 2


def make(is_small):
    """The graph in each contender's own form, so that none is timed on building it."""
    follows = community(users=300 if is_small else 10_000).follows
    graph = igraph.Graph.TupleList(follows.select("fan_id", "user_id").sort("*").rows()).simplify()
    return {"igraph": graph, "matrix": sparse.csr_array(graph.get_adjacency_sparse())}


def ours(given):
    def run(seed):
        rng = np.random.default_rng(seed)
        return leiden(
            given["matrix"], [rng.permutation(given["igraph"].vcount()) for _ in range(PASSES)], 1.0
        )

    return given["matrix"], thread_map(run, range(RUNS))


def with_igraph(given):
    """It holds the GIL, so its runs cannot share the cores. The column for CPU time compares the work."""
    random.seed(0)
    runs = [
        given["igraph"].community_leiden("modularity", n_iterations=PASSES).membership for _ in range(RUNS)
    ]
    return given["matrix"], runs


def mean_modularity(answer):
    matrix, runs = answer
    return np.mean([modularity(matrix, np.asarray(groups), 1.0) for groups in runs])


CASES = [
    Case(
        "Leiden, 40 runs",
        make,
        ours,
        (Peer("igraph", with_igraph, target=2),),
        lambda mine, theirs: mean_modularity(mine) > mean_modularity(theirs) - 0.005,
        lambda answer: f"modularity {mean_modularity(answer):.3f}",
    )
]
