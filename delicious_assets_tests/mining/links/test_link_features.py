import igraph
import numpy as np
import polars as pl
import pytest
from sklearn.metrics.pairwise import cosine_similarity

from delicious_assets.common.codes import code_posts
from delicious_assets.mining.links.alignment import Alignment, alignment_targets, kernel_eigenvectors
from delicious_assets.mining.links.community import read_community
from delicious_assets.mining.links.graph import FollowGraph, adjacency, symmetric_adjacency
from delicious_assets.mining.links.overlap import directed_path_features, item_overlaps, path_features
from delicious_assets.mining.links.post_features import PostFeatures, depends_on_times
from delicious_assets.mining.links.settings import LinkSettings

A, B = np.triu_indices(200, 1)


def counts(posts, column):
    uses = posts.explode("tags").drop_nulls() if column == "tags" else posts
    table = np.zeros((200, uses[column].n_unique()))
    np.add.at(table, (uses["user_id"].str.slice(1).cast(int), uses[column].rank("dense") - 1), 1)
    return table


@pytest.mark.parametrize(("kernel", "column"), [("bookmarks", "bookmark"), ("tags", "tags")])
def test_kernels_are_scikit_learns_cosines(planted, evaluation, kernel, column):
    expected = cosine_similarity(counts(planted[0], column))[A, B]
    assert evaluation.evidence.posts(A, B)[f"{kernel}_cosine"] == pytest.approx(expected, abs=1e-6)


def test_overlaps_of_a_pair_worked_out_on_paper(planted):
    saves = {"user_id": list("aaabbc"), "bookmark": list("xyzxyy"), "day": [0, 10, 0, 3, 11, 50]}
    posts = pl.DataFrame(saves).with_columns(tags=[], posted_at=pl.from_epoch("day", "d"))
    profile = read_community(code_posts(posts), planted[1].clear()).bookmarks
    found = item_overlaps(profile, profile.counts.data, np.array([0]), np.array([1]))
    assert {name: values[0] for name, values in found.items()} == pytest.approx(
        {
            "shared": 2,
            "dot": 2,
            "cosine": 2 / 6**0.5,
            "weighted_dot": 2,
            "allocation": 1 / 2 + 1 / 3,
            "rarest": 1 / 2,
            "least_gap": 1,
            "same_day": 1 / 4 + 1 / 2,
            "same_month": 2**-0.5 * 30 / 33 + 3**-0.5 * 30 / 31,
        }
    )


def test_adamic_adar_is_igraphs(community):
    graph = igraph.Graph.Adjacency(community.graph.ties.toarray().astype(int).tolist(), mode="undirected")
    expected = np.array(graph.similarity_inverse_log_weighted())[A, B]
    assert path_features(community.graph.ties, A, B)["adamic_adar"] == pytest.approx(expected)


def test_three_steps_are_the_normalised_cube_for_unlinked_pairs(community):
    ties = community.graph.ties.toarray().astype(float)
    scale = np.maximum(ties.sum(axis=0), 1) ** -0.5
    expected = (ties * scale) @ ties @ (ties * scale).T
    a, b = A[ties[A, B] == 0], B[ties[A, B] == 0]
    assert path_features(community.graph.ties, a, b)["three_steps"] == pytest.approx(expected[a, b])


def test_closures_of_a_pair_worked_out_on_paper():
    # 0 and 1 share the friends 2 and 3, who are tied. 2 also knows 4, a friend of 0 alone, and 5.
    ties = symmetric_adjacency(np.array([0, 0, 1, 1, 2, 2, 0, 2]), np.array([2, 3, 2, 3, 3, 4, 4, 5]), 6)
    found = {name: values[0] for name, values in path_features(ties, np.array([0]), np.array([1])).items()}
    assert found["local_community"] == pytest.approx(2 / 3 + 2 / 1)
    assert found["closure"] == pytest.approx(3 * 2 / 25 + 2 * 2 / 9)
    assert found["lower_closure"] == found["higher_closure"] == pytest.approx(1.5 / 3)


def test_one_way_paths_are_products_of_the_follow_matrix():
    follows = (np.random.default_rng(0).random((200, 200)) < 0.03) & ~np.eye(200, dtype=bool)
    sparse = adjacency(*follows.nonzero(), 200)
    weights = np.diag((follows | follows.T).sum(axis=0) ** -0.5)
    found = directed_path_features((sparse + 2 * sparse.T).astype(np.uint8).tocsr(), A, B)
    for name, left, right in [
        ("both_follow", follows, follows.T),
        ("leads_to_b", follows, follows),
        ("leads_to_a", follows.T, follows.T),
        ("follows_both", follows.T, follows),
    ]:
        np.testing.assert_allclose(found[name], (left @ weights @ right)[A, B], err_msg=name)


@pytest.mark.parametrize("is_one_way", [False, True])
def test_a_pairs_features_do_not_see_its_own_follows(community, evaluation, is_one_way):
    graph = FollowGraph(community.graph.follows, is_one_way)
    known = evaluation.evidence.graph_features(graph)
    for a, b in np.column_stack(graph.follows.nonzero())[::40, :, None]:
        seen, unseen = (
            known.features(a, b),
            evaluation.evidence.graph_features(graph.without(a, b)).features(a, b),
        )
        assert np.ravel(list(seen.values())) == pytest.approx(np.ravel(list(unseen.values())), abs=1e-5)


def test_post_features_read_neither_follows_nor_the_order_of_a_pair(planted, evaluation, quick):
    friendless = PostFeatures.fit(
        read_community(code_posts(planted[0]), planted[1].clear()), settings=quick, seed=0
    )
    found = friendless(*np.where(friendless.is_busier(B, A), [B, A], [A, B]))
    for name, values in evaluation.evidence.batch(A, B).posts.items():
        np.testing.assert_allclose(values, found[name], atol=1e-3, err_msg=name)


def test_untimed_features_are_those_that_times_do_not_change(planted, evaluation, quick):
    untimed = PostFeatures.fit(
        read_community(code_posts(planted[0].drop("posted_at")), planted[1]), settings=quick, seed=0
    )(A, B)
    for name, values in evaluation.evidence.posts(A, B).items():
        assert np.allclose(values, untimed[name], atol=1e-3) != depends_on_times(name), name


def test_alignment_is_equations_3_and_4_on_dense_matrices(planted, community, evaluation):
    pairs, settings = evaluation.pairs, LinkSettings(eigenvectors=5)
    target = alignment_targets(pairs.is_tie, is_balanced=False)
    labels = np.zeros((200, 200))
    labels[pairs.a, pairs.b] = target
    rows = counts(planted[0], "tags")
    rows /= np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1)
    vectors = np.linalg.eigh(rows @ rows.T)[1][:, -5:]
    weights = np.array([np.sum(np.outer(v, v) * labels) for v in vectors.T])
    expected = (vectors * weights / np.linalg.norm(weights)) @ vectors.T

    vectors = [
        kernel_eigenvectors({"tags": community.tags}, np.arange(200), settings=settings, seed=0)["tags"]
    ]
    alignment = Alignment(vectors, np.column_stack([pairs.a, pairs.b]), target)
    assert alignment.entries(np.column_stack([A, B])) == pytest.approx(expected[A, B], abs=2e-4)


def test_a_training_pairs_aligned_entry_is_the_one_fitted_without_it():
    rng = np.random.default_rng(0)
    vectors, pairs = [rng.normal(size=(20, 4)), rng.normal(size=(20, 3))], rng.integers(20, size=(30, 2))
    terms = [part[pairs].prod(axis=1) for part in vectors]
    target = alignment_targets(np.arange(30) < 5, is_balanced=True)
    assert target.sum() == pytest.approx(0, abs=1e-6)
    length = np.linalg.norm(target @ np.hstack(terms))
    for pair, entry in enumerate(Alignment(vectors, pairs, target).left_out(slice(None))):
        others = target * (np.arange(30) != pair)
        assert entry * length == pytest.approx(others @ np.hstack(terms) @ np.hstack(terms)[pair])


def test_thinning_cuts_the_busiest_users_down_to_the_same_items(planted):
    saves = [
        (user, str(item)) for user, size in {"a": 5000, "b": 5000, "c": 100}.items() for item in range(size)
    ]
    posts = pl.DataFrame(saves, schema=["user_id", "bookmark"], orient="row").with_columns(tags=[])
    profile = read_community(code_posts(posts), planted[1].clear(), max_entries=1100).bookmarks
    assert profile.sizes.tolist() == [5000, 5000, 100]
    assert profile.kept[2] == 100
    assert profile.kept.sum() == pytest.approx(1100, rel=0.15)
    assert (profile.counts @ profile.counts.T)[0, 1] == profile.kept[0] == profile.kept[1]
