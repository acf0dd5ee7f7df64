"""The histogram of cosine similarities between the nodes of a network (eq. s14)."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from delicious_assets.compute.kernels import kernel, run_on_each_thread
from delicious_assets.semantics.focus.settings import DEFAULTS
from delicious_assets.semantics.measures.network import csr_arrays
from delicious_assets.semantics.posts import Array

BINS = 50
# Small integer weights put many cosines exactly on a bin's edge. This margin sends them all to the upper bin.
BIN_EDGE_MARGIN = 1e-9
# A share's standard error is at most 0.5 / sqrt(sample size).
_MAX_95_HALF_WIDTH = 1.96 / 2


@dataclass(frozen=True)
class SimilarityHistogram:
    """The number of pairs of nodes whose cosine similarity falls in each of `BINS` equal bins from 0 to 1."""

    counts: Array
    is_exact: bool

    @property
    def centres(self) -> Array:
        """Return the midpoint of each bin."""
        return (np.arange(BINS) + 0.5) / BINS

    @property
    def shares(self) -> Array:
        """Return the share of the pairs in each bin."""
        return self.counts / max(int(self.counts.sum()), 1)

    @property
    def error(self) -> float:
        """Return an upper bound on the 95% sampling error of any bin's share, or 0 if no sample was taken."""
        return 0.0 if self.is_exact else float(_MAX_95_HALF_WIDTH / np.sqrt(self.counts.sum()))


def similarity_histogram(
    weights: sparse.csr_array,
    *,
    exact_nodes: int = DEFAULTS.exact_nodes,
    sampled_pairs: int = DEFAULTS.sampled_pairs,
    seed: int = 0,
) -> SimilarityHistogram:
    """Compute the histogram of cosine similarities between the rows of a symmetric weight matrix.

    It takes every pair of nodes if there are at most `exact_nodes`, and otherwise a uniform sample of pairs.
    Rows must be sorted. A node without edges has similarity 0 to every other. Memory is linear in the nodes.
    """
    nodes = weights.shape[0]
    offsets, columns, values = csr_arrays(weights)
    inverse = inverse_norms(offsets, values)
    is_exact = nodes <= max(exact_nodes, 1)
    if is_exact:
        total = np.sum(run_on_each_thread(_bin_all_pairs, offsets, columns, values, inverse), axis=(0, 1))
    else:
        rng = np.random.default_rng(seed)
        left = np.sort(rng.integers(nodes, size=sampled_pairs))
        right = (left + rng.integers(1, nodes, size=sampled_pairs)) % nodes
        cosines = _dot_pairs(offsets, columns, values, left, right) * inverse[left] * inverse[right]
        total = np.bincount((cosines * BINS + BIN_EDGE_MARGIN).astype(np.int64), minlength=BINS + 1)
    total[BINS - 1] += total[BINS]  # A cosine of 1 belongs to the last bin.
    return SimilarityHistogram(total[:BINS], is_exact)


@kernel()
def inverse_norms(offsets: Array, values: Array) -> Array:
    """Return one over the Euclidean norm of each row of a CSR matrix, or 1 for an empty row."""
    inverse = np.empty(len(offsets) - 1)
    for row in range(len(inverse)):
        squares = 0
        for entry in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            squares += np.int64(values[entry]) * values[entry]
        inverse[row] = 1 / np.sqrt(max(squares, 1))
    return inverse


@kernel()
def _bin_all_pairs(
    lane: int, lanes: int, offsets: Array, columns: Array, values: Array, inverse: Array
) -> Array:
    """Count this thread's share of all pairs of nodes by cosine bin, as four partial histograms to be summed.

    `inverse` holds the rows' inverse norms. An extra last bin holds the cosines that equal 1.
    """
    nodes, count = len(inverse), np.zeros((4, BINS + 1), np.int64)
    dots, bins = np.zeros(nodes, np.float64), np.zeros(nodes, np.uint32)
    # Each pair is taken at its later node. `ends[j]` is where row j reaches the current node.
    ends = offsets.copy()
    for node in range(lane, nodes, lanes):
        for entry in range(offsets[node], offsets[node + 1]):
            neighbour, weight = columns[entry], np.float64(values[entry])
            while columns[ends[neighbour]] < node:
                ends[neighbour] += 1
            for far_entry in range(np.uint64(offsets[neighbour]), np.uint64(ends[neighbour])):
                dots[np.uint32(columns[far_entry])] += weight * values[far_entry]
        scale = inverse[node] * BINS
        for other in range(np.uint64(node)):
            bins[other] = np.int32(dots[other] * inverse[other] * scale + BIN_EDGE_MARGIN)
            dots[other] = 0.0
        # Consecutive pairs often share a bin. With four histograms, an increment need not wait for the last.
        for other in range(np.uint64(node)):
            count[other & np.uint64(3), bins[other]] += 1
    return count


@kernel()
def _dot_pairs(offsets: Array, columns: Array, values: Array, left: Array, right: Array) -> Array:
    """Return the dot product of the CSR rows `left[i]` and `right[i]`. It is fastest with `left` sorted."""
    dots, row = np.zeros(len(left), np.int64), np.zeros(len(offsets), np.int32)
    for pair in range(len(left)):
        # Unsigned indices let Numba skip its check for negative ones.
        node = left[pair]
        first, end = np.uint64(offsets[node]), np.uint64(offsets[node + 1])
        if pair == 0 or node != left[pair - 1]:
            for entry in range(first, end):
                row[np.uint32(columns[entry])] = values[entry]
        dot = 0
        for entry in range(np.uint64(offsets[right[pair]]), np.uint64(offsets[right[pair] + 1])):
            dot += np.int64(row[np.uint32(columns[entry])]) * values[entry]
        dots[pair] = dot
        if pair + 1 < len(left) and node != left[pair + 1]:
            for entry in range(first, end):
                row[np.uint32(columns[entry])] = 0
    return dots
