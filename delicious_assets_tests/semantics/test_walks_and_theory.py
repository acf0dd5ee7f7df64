import numba
import numpy as np
import pytest
from hypothesis import given

from delicious_assets.semantics.measures.curves import log_log_slope
from delicious_assets.semantics.simulation import theory
from delicious_assets.semantics.simulation.null_models import shuffle_tags, zipf_posts
from delicious_assets.semantics.simulation.substrates import Substrate, configuration_model, watts_strogatz
from delicious_assets.semantics.simulation.walks import random_walks, walk_posts
from delicious_assets.settings.semantics import Scenario
from delicious_assets_tests.semantics.made import as_sets, coded, draws, tree

# A path 0 - 1 - 2, and node 3 alone.
PATH = Substrate.from_edges(4, np.array([0, 1]), np.array([1, 2]))


def test_plain_walks_follow_the_powers_of_the_transition_matrix():
    substrate, walks = configuration_model(30), 100_000
    moves = np.zeros((30, 30))
    moves[np.repeat(np.arange(30), substrate.degrees), substrate.neighbours] = 1
    moves /= moves.sum(axis=1, keepdims=True)
    paths = random_walks(substrate, np.full(walks, 4), origin=3)[1].reshape(walks, 4)
    assert moves[paths[:, :-1], paths[:, 1:]].all()
    for step in range(4):
        expected = np.linalg.matrix_power(moves, step + 1)[3]
        assert np.bincount(paths[:, step], minlength=30) / walks == pytest.approx(expected, abs=0.006)


def test_self_avoiding_walks_never_return_and_end_only_when_stuck():
    substrate = watts_strogatz(20, degree=4)
    for path in random_walks(substrate, np.full(300, 25), origin=0, self_avoiding=True)[1].reshape(300, 25):
        visited = [0, *path[path >= 0]]
        around = substrate.neighbours[substrate.offsets[visited[-1]] : substrate.offsets[visited[-1] + 1]]
        assert len(set(visited)) == len(visited) and set(around) <= set(visited)


def test_dead_ends_and_an_isolated_origin():
    lengths = np.array([0, 1, 9])
    assert as_sets(walk_posts(PATH, lengths, origin=0, self_avoiding=True)) == [set(), {1}, {1, 2}]
    assert as_sets(walk_posts(PATH, lengths, origin=3)) == [set()] * 3
    with pytest.raises(ValueError, match="origin"):
        walk_posts(PATH, lengths, origin=4)


def test_the_number_of_threads_changes_no_walk(monkeypatch):
    steps = []
    for threads in (1, 3):
        monkeypatch.setattr(numba, "get_num_threads", lambda threads=threads: threads)
        steps.append(random_walks(configuration_model(500), np.arange(40_000) % 9, origin=0)[1])
    assert np.array_equal(*steps) and steps[0].min() >= 0


def test_s9_and_s10_match_self_avoiding_walks_on_a_tree():
    substrate, walks = tree(3, 6), np.array([3, 10, 100, 300, 1_000])

    def made(count, seed):
        return walk_posts(substrate, np.full(count, 6), origin=0, self_avoiding=True, seed=seed)

    visited = np.array([made(1_000, seed).vocabulary(walks) + 1 for seed in range(200)])
    expected = theory.visited_at_fixed_length(substrate.ring_sizes(0), walks, length=6)
    assert np.all(np.abs(visited.mean(axis=0) - expected) < 3.5 * visited.std(axis=0) / np.sqrt(200))
    assert theory.visited_from_sample(made(50_000, 999), walks) == pytest.approx(expected, rel=0.005)


def test_s9_is_the_mean_over_all_subsets_of_its_sample():
    # Two of these three posts hold 2, 3 or 2 tags, and the origin.
    assert theory.visited_from_sample(coded([[0, 1], [0], [2]]), np.array([2])) == pytest.approx(1 + 7 / 3)


@pytest.mark.parametrize(("a", "exponent"), [(1, 2 / 3), (2, 3 / 4)])
def test_s11_approaches_the_exponents_of_s12(a, exponent):
    lengths = np.arange(1.0, 300_000)
    rings, chances = np.append(1, 4 * lengths**a), np.append(0, lengths**-3 / np.sum(lengths**-3))
    errors = []
    for walks in (np.array([1e1, 1e2, 1e3]), np.array([1e6, 1e7, 1e8])):
        visited = theory.visited_at_random_lengths(rings, walks, length_probabilities=chances)
        errors.append(abs(log_log_slope(walks, visited) - exponent))
    assert errors[1] < 0.005 and errors[1] < errors[0]
    assert theory.ring_exponent(rings) == pytest.approx(a)
    assert theory.growth_exponent(ring_exponent=a, length_exponent=3) == pytest.approx(exponent)


def test_s11_on_a_tree_has_the_shape_of_s13():
    lengths, walks = np.arange(1.0, 50), 10.0 ** np.arange(6, 12)
    chances = np.append(0, lengths**-3 / np.sum(lengths**-3))
    chances[-1] += 49.5**-2 / 2 / np.sum(lengths**-3)  # The tail past the last ring.
    visited = theory.visited_at_random_lengths(2.0 ** np.arange(50), walks, length_probabilities=chances)
    shape = theory.growth_on_exponential_rings(walks, length_exponent=3)
    assert log_log_slope(walks, visited) == pytest.approx(log_log_slope(walks, shape), abs=0.04)


def test_fixed_lengths_saturate_and_broad_ones_do_not():
    substrate, walks = watts_strogatz(50_000), np.array([20_000, 200_000])
    chances = Scenario().length_probabilities()
    broad = np.random.default_rng(0).choice(len(chances), 200_000, p=chances)
    fixed = walk_posts(substrate, np.full(200_000, 3), origin=0).vocabulary(walks)
    growing = walk_posts(substrate, broad, origin=0).vocabulary(walks)
    assert fixed[0] == fixed[1] == substrate.ring_sizes(0)[1:4].sum()
    assert 2 < growing[1] / growing[0] < 10


def test_null_posts_draw_by_zipfs_law():
    posts = zipf_posts(np.ones(100_000, int), tags=3, exponent=1.0)
    assert posts.frequencies[np.argsort(posts.labels)] / 100_000 == pytest.approx(
        [6 / 11, 3 / 11, 2 / 11], abs=0.005
    )


@given(draws)
def test_a_shuffle_keeps_every_length_and_frequency(lists):
    posts = coded(lists)
    after = shuffle_tags(posts)
    assert after.lengths.tolist() == posts.lengths.tolist()
    assert sorted(after.labels[after.codes]) == sorted(posts.labels[posts.codes])


def test_a_shuffle_parts_tags_that_always_met():
    pairs = as_sets(shuffle_tags(coded([[2 * (i % 50), 2 * (i % 50) + 1] for i in range(1_000)])))
    assert sum(min(pair) // 2 == max(pair) // 2 for pair in pairs) < 30
