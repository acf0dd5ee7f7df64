from collections import Counter
from itertools import combinations

import igraph
import numba
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.metrics.pairwise import cosine_similarity

from delicious_assets.semantics.focus.selection import tag_posts
from delicious_assets.semantics.measures.cooccurrence import cooccurrence_matrix
from delicious_assets.semantics.measures.curves import (
    curves_to_frame,
    distribution_curve,
    downsample_curve,
    log_log_slope,
    log_spaced_integers,
    mean_by_key_curve,
)
from delicious_assets.semantics.measures.measured import (
    heaps_exponent,
    measure,
    network_tables,
    zipf_exponent,
)
from delicious_assets.semantics.measures.network import node_measures
from delicious_assets.semantics.measures.similarity import similarity_histogram
from delicious_assets.semantics.simulation.null_models import zipf_posts
from delicious_assets.sources import load
from delicious_assets_tests.real import real
from delicious_assets_tests.semantics.made import coded, draws, posts_frame


@pytest.fixture(scope="module")
def broad():
    return cooccurrence_matrix(zipf_posts(np.arange(3_000) % 6, tags=1_500, exponent=1.0))


def assert_agrees_with_igraph(weights):
    edges, ours = sparse.triu(weights), node_measures(weights)
    graph = igraph.Graph(n=weights.shape[0], edges=list(zip(edges.row, edges.col, strict=True)))
    w = edges.data.tolist()
    theirs = {
        "degree": graph.degree(),
        "strength": graph.strength(weights=w),
        "clustering": graph.transitivity_local_undirected(mode="zero"),
        "weighted_clustering": graph.transitivity_local_undirected(mode="zero", weights=w),
        "knn": graph.knn()[0],
        "weighted_knn": graph.knn(weights=w)[0],
    }
    for name, values in theirs.items():
        np.testing.assert_allclose(getattr(ours, name), np.nan_to_num(values), rtol=1e-9, err_msg=name)


@given(draws, st.booleans())
def test_node_measures_agree_with_igraph(lists, include_focus):
    assert_agrees_with_igraph(cooccurrence_matrix(coded(lists), include_focus=include_focus))


def test_node_measures_agree_with_igraph_round_a_hub(broad):
    assert_agrees_with_igraph(broad)


@given(draws, st.booleans())
def test_weights_are_the_product_of_the_posts_with_themselves_in_sorted_rows(lists, include_focus):
    posts = coded(lists)
    holds = sparse.csr_array(
        (np.ones(len(posts.codes)), posts.codes, posts.offsets), (len(posts), len(posts.labels))
    ).toarray()
    holds = np.column_stack([holds, np.ones((len(posts), int(include_focus)))])
    expected, weights = holds.T @ holds, cooccurrence_matrix(posts, include_focus=include_focus)
    np.fill_diagonal(expected, 0)
    assert np.array_equal(weights.toarray(), expected)
    assert weights.has_canonical_format and weights.data.all()


def test_posts_are_read_alike_in_blocks_of_any_size(monkeypatch):
    posts = posts_frame([["f"], ["f"], ["f", "b", "c"], ["f", "c"], ["f", "a", "b"]])
    monkeypatch.setattr("delicious_assets.semantics.posts.block_bytes", lambda: 2048)
    named = tag_posts(posts, "f")
    assert named.rows()["tags"].to_list() == [[], [], ["b", "c"], ["c"], ["a", "b"]]
    assert named.names.to_list() == ["b", "c", "a"]


def test_a_hub_does_not_overflow():
    # 70,000 neighbours make more pairs than 32 bits hold.
    nodes = node_measures(cooccurrence_matrix(coded(np.arange(70_000).reshape(-1, 2).tolist())))
    assert nodes.clustering[-1] == nodes.weighted_clustering[-1] == pytest.approx(1 / 69_999)


@settings(max_examples=6)
@given(draws)
def test_edges_and_growth_are_those_counted_one_post_at_a_time(lists):
    tag_lists = [["focus", *map(str, labels)] for labels in lists]
    named = tag_posts(posts_frame(tag_lists).reverse(), "focus")
    tables = network_tables(named, measure(named.posts))
    pairs = Counter(pair for tags in tag_lists for pair in combinations(sorted(set(tags)), 2))
    assert {(a, b): weight for a, b, weight in tables["edges"].pl().rows()} == pairs
    for posts, vocabulary in tables["growth"].rows():
        assert vocabulary == len({label for labels in lists[:posts] for label in labels})
    assert tables["growth"]["posts"].max() == len(lists)


@pytest.mark.parametrize("include_focus", [True, False])
def test_a_tag_used_alone_has_no_invented_figures(include_focus):
    named = tag_posts(posts_frame([["a"]] * 40), "a")
    tables = network_tables(named, measure(named.posts, include_focus=include_focus))
    assert tables["nodes"].select("node", "degree", "knn").rows() == [("a", 0, None)] * include_focus
    assert tables["edges"].pl().is_empty()
    summary = tables["summary"].row(0, named=True)
    assert summary["heaps_exponent"] is summary["zipf_exponent"] is summary["similarity_mean"] is None


def test_the_cosine_histogram_agrees_with_scikit_learn(broad):
    cosines = cosine_similarity(broad.astype(float))[np.triu_indices(broad.shape[0], 1)]
    found = similarity_histogram(broad)
    assert found.counts.tolist() == np.histogram(np.minimum(cosines + 1e-11, 1), 50, (0, 1))[0].tolist()
    assert found.is_exact and found.error == 0


def test_a_sampled_histogram_is_within_its_stated_error(broad):
    sampled = similarity_histogram(broad, exact_nodes=100, sampled_pairs=50_000)
    assert not sampled.is_exact and sampled.counts.sum() == 50_000
    assert 0 < np.abs(sampled.shares - similarity_histogram(broad).shares).max() < sampled.error < 0.005


@pytest.mark.parametrize("threads", [1, 3])
def test_the_number_of_threads_changes_nothing(broad, threads, monkeypatch):
    before = node_measures(broad).weighted_clustering, similarity_histogram(broad).counts
    monkeypatch.setattr(numba, "get_num_threads", lambda: threads)
    assert np.array_equal(before[0], node_measures(broad).weighted_clustering)
    assert np.array_equal(before[1], similarity_histogram(broad).counts)


def test_log_bins_worked_by_hand():
    # The first bins are 1, 2, 3, 4 to 6 and 7 to 9.
    values = np.array([1, 1, 4, 6, 6, 9])
    rows = curves_to_frame([distribution_curve("d", values, is_binned=form) for form in (False, True)])
    assert rows.filter(is_binned=False)["y"].to_list() == pytest.approx([2 / 6, 1 / 6, 2 / 6, 1 / 6])
    assert rows.filter("is_binned")["y"].to_list() == pytest.approx([2 / 6, 3 / 6 / 3, 1 / 6 / 3])
    keys, values = np.array([4, 4, 6, 0]), np.array([1.0, 2.0, 6.0, 99.0])
    means = curves_to_frame([mean_by_key_curve("s", keys, values, is_binned=form) for form in (False, True)])
    assert means.select("x", "y").rows() == [(4, 1.5), (6, 6), (14 / 3, 3)]


@given(st.integers(1, 300), st.integers(10, 50))
def test_thinning_keeps_both_ends_within_the_limit(size, points):
    curve = mean_by_key_curve("s", np.arange(1, size + 1), np.ones(size), is_binned=False)
    raw = downsample_curve(curve, points=points).x
    assert (raw[0], raw[-1]) == (1, size)
    assert len(raw) == size if size <= points else points / 2 < len(raw) <= points


def test_exponents_of_a_planted_zipf_law_are_reciprocal():
    posts = zipf_posts(np.ones(300_000, int), tags=1_000_000, exponent=1.5)
    # The flat tail of tags used once pulls the slope down a little.
    assert 1.4 < zipf_exponent(posts) < 1.5
    assert heaps_exponent(posts) == pytest.approx(1 / 1.5, abs=0.05)
    assert log_log_slope(log_spaced_integers(1_000), 3 * log_spaced_integers(1_000) ** 0.8) == pytest.approx(
        0.8
    )


@pytest.mark.parametrize(
    ("path", "tag", "expected"),
    [
        ("data/hetrec2011-lastfm-2k.zip", "rock", (1_960, 41_602, 124_576, 0.867551, 0.898692)),
        ("data/delicious-subset", "design", (860, 11_469, 18_603, 0.757907, 0.797406)),
    ],
)
def test_real_networks_have_the_values_computed_with_igraph(path, tag, expected):
    summary = measure(tag_posts(load(real(path)).posts, tag).posts).summary()
    figures = summary.select("nodes", "edges", "total_weight", "mean_clustering", "mean_weighted_clustering")
    assert figures.row(0) == pytest.approx(expected, abs=5e-7)
