"""The exact histogram of cosine similarities between all nodes."""

import numpy as np
from sklearn.metrics.pairwise import cosine_similarity

from benchmarks.peers.case import Case, Peer
from benchmarks.peers.tag_network import walk_network
from delicious_assets.semantics.measures.similarity import BIN_EDGE_MARGIN, BINS, similarity_histogram

BLOCK = 500


def make(is_small):
    return walk_network(500 if is_small else 10_000, seed=4)


def ours(weights):
    return similarity_histogram(weights, exact_nodes=weights.shape[0]).counts


def with_sklearn(weights):
    """Each block of rows against itself and the rows before it, so that each pair is taken once."""
    rows, counts = weights.astype(float), np.zeros(BINS + 1, np.int64)
    for start in range(0, rows.shape[0], BLOCK):
        block = rows[start : start + BLOCK]
        cosines = cosine_similarity(block, rows[: start + BLOCK])
        bins = (cosines * BINS + BIN_EDGE_MARGIN).astype(np.int64)
        counts += np.bincount(bins[:, :start].ravel(), minlength=BINS + 1)
        counts += np.bincount(bins[:, start:][np.tril_indices(block.shape[0], -1)], minlength=BINS + 1)
    return np.append(counts[: BINS - 1], counts[BINS - 1 :].sum())


CASES = [
    Case(
        "exact cosine histogram",
        make,
        ours,
        (Peer("blocked scikit-learn", with_sklearn, target=4),),
        np.array_equal,
    )
]
