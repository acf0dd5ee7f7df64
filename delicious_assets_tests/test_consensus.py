from itertools import combinations

import igraph
import numba
import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics import adjusted_rand_score

from delicious_assets.compute.consensus import STABLE_SIMILARITY, find_consensus
from delicious_assets.compute.leiden import leiden, modularity


def blocks(inside, between, count=6, size=40):
    """A weighted graph of planted blocks, in which ties have these chances."""
    rng, block = np.random.default_rng(0), np.arange(count * size) // size
    is_tied = rng.random((len(block),) * 2) < np.where(block[:, None] == block, inside, between)
    upper = np.triu(is_tied * rng.integers(1, 3, is_tied.shape), 1)
    return sparse.csr_array(upper + upper.T)


def names(graph):
    return [f"v{number:03}" for number in range(graph.shape[0])]


def one_run(graph, seed, resolution=1.0):
    rng = np.random.default_rng(seed)
    return leiden(graph, [rng.permutation(graph.shape[0]) for _ in range(3)], resolution)


BLURRED = blocks(0.17, 0.04)


@pytest.mark.parametrize("resolution", [1.0, 2.0])
def test_leiden_reaches_igraph_s_modularity_with_connected_groups(resolution):
    graph = igraph.Graph.Weighted_Adjacency(BLURRED.toarray(), mode="undirected")
    runs = [one_run(BLURRED, seed, resolution) for seed in range(20)]
    ours = [modularity(BLURRED, groups, resolution) for groups in runs]
    theirs = [
        graph.community_leiden("modularity", "weight", resolution=resolution, n_iterations=3).membership
        for _ in range(20)
    ]
    assert ours == pytest.approx([graph.modularity(groups, "weight", resolution) for groups in runs])
    assert np.mean(ours) > np.mean([graph.modularity(own, "weight", resolution) for own in theirs]) - 0.01
    assert all(part.is_connected() for part in igraph.VertexClustering(graph, runs[0].tolist()).subgraphs())


def test_a_loop_counts_in_its_vertex_s_strength_and_ties_it_to_no_group():
    # Two vertices of strength k with a tie of weight 1 gain 1 - k / 2 by joining.
    for loop, groups in [(0, [0, 0]), (2, [0, 1])]:
        graph = sparse.csr_array([[loop, 1], [1, loop]])
        assert one_run(graph, 0).tolist() == groups
        assert graph.toarray().tolist() == [[loop, 1], [1, loop]]


def test_seeds_agree_on_a_consensus_where_single_runs_do_not():
    def agreement(divisions):
        return np.mean([adjusted_rand_score(*pair) for pair in combinations(divisions, 2)])

    assert agreement(one_run(BLURRED, seed) for seed in range(3)) < 0.6
    assert agreement(find_consensus(BLURRED, names(BLURRED), 1.0, seed).groups for seed in range(3)) > 0.85


def test_planted_groups_are_stable_and_those_of_a_random_graph_are_not():
    graph = sparse.block_diag([blocks(0.5, 0.01, count=2), blocks(0.05, 0.05)], "csr")
    found = find_consensus(graph, names(graph), 1.0, 0)
    is_stable = found.stability[found.groups] >= STABLE_SIMILARITY
    assert found.groups[:80].tolist() == [0] * 40 + [1] * 40
    assert is_stable.tolist() == [True] * 80 + [False] * 240


def test_neither_a_new_name_that_shifts_all_codes_nor_the_threads_change_a_group():
    before, threads = find_consensus(BLURRED, names(BLURRED), 1.0, 0), numba.get_num_threads()
    shifted = sparse.block_diag([sparse.csr_array((1, 1), dtype=np.int64), BLURRED], "csr")
    numba.set_num_threads(1)
    try:
        after = find_consensus(shifted, ["a", *names(BLURRED)], 1.0, 0)
    finally:
        numba.set_num_threads(threads)
    assert (after.groups[1:] - 1).tolist() == before.groups.tolist()
    assert after.stability[1:].tolist() == before.stability.tolist()
