from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from delicious_assets.errors import TooLittleData
from delicious_assets.semantics.fit.candidates import Candidates
from delicious_assets.semantics.fit.comparison import fit_tag
from delicious_assets.semantics.fit.distance import distance, distance_by_measure, network_signature
from delicious_assets.semantics.fit.draws import fill_posts_by_walks, fill_posts_by_zipf
from delicious_assets.semantics.fit.search import search_candidates
from delicious_assets.semantics.fit.verdict import decide_winner, noise_floor
from delicious_assets.semantics.focus.selection import tag_posts
from delicious_assets.semantics.measures.measured import measure
from delicious_assets.semantics.posts import TagPosts
from delicious_assets.semantics.simulation import substrates
from delicious_assets.semantics.simulation.null_models import shuffle_tags, zipf_posts
from delicious_assets.semantics.simulation.substrates import Substrate
from delicious_assets.semantics.simulation.walks import walk_posts
from delicious_assets.sources import load
from delicious_assets_tests.real import real
from delicious_assets_tests.semantics.made import as_sets, coded, posts_frame, tree

LENGTHS = np.random.default_rng(0).geometric(0.3, 4_000)
CANDIDATES = Candidates()
QUICK = {"trials": 8, "runs": 3, "candidates": CANDIDATES}
# Made by the paper's own generators, with parameters that no candidate has.
MADE_BY = {
    "walk": lambda: walk_posts(
        substrates.watts_strogatz(5_000, degree=10, rewiring=0.15, seed=5), LENGTHS, origin=0
    ),
    "zipf": lambda: zipf_posts(LENGTHS, tags=4_000, exponent=1.26, seed=5),
}


def sign(posts):
    return network_signature(measure(posts))


def winner(posts, **options):
    return fit_tag(posts, **{"candidates": CANDIDATES} | options).verdict["winner"].item()


@pytest.mark.parametrize("model", MADE_BY)
def test_the_fit_chooses_the_model_that_made_the_posts_and_forecasts_them(model):
    future = MADE_BY[model]()
    fit = fit_tag(future.first(2_000), candidates=CANDIDATES)
    assert fit.verdict["winner"].item() == model
    assert fit.models.filter(model=model)["distance"].item() < 0.1
    # Only where tags are independent does shuffling them lose nothing.
    assert fit.models.sort("distance")["model"][0] == ("shuffle" if model == "zipf" else "walk")
    # Its lead over the right model is within the spread of their runs, so the verdict claims none.
    assert not fit.verdict["is_shuffle_closer"].item()
    # Every shuffle lies on one side of the closer model's median here, so a third of the runs settle it.
    assert dict(fit.curves.group_by("model").agg(pl.max("runs")).rows()) == {
        "real": 1,
        "walk": 21,
        "zipf": 21,
        "shuffle": 7,
    }
    ends = fit.forecast.filter(is_backtest=False, posts=4_000)
    for own in (ends.filter(model=model), ends.filter("is_best")):
        assert own["vocabulary"].item() == pytest.approx(len(future.labels), rel=0.15)


def test_shuffling_the_tags_of_walks_takes_their_win_away():
    assert winner(shuffle_tags(MADE_BY["walk"]().first(2_000))) != "walk"


@pytest.mark.slow
def test_nine_of_ten_planted_walks_are_recognised_and_no_zipf_corpus_is():
    graphs = [
        *(substrates.watts_strogatz(7_000, degree=k, rewiring=p) for k, p in ((4, 0.4), (8, 0.1), (32, 0.2))),
        *(substrates.erdos_renyi(nodes, degree=k) for nodes, k in ((50_000, 5), (700, 20))),
        *(
            substrates.configuration_model(nodes, gamma=g)
            for nodes, g in ((2_000, 2.1), (9_000, 2.4), (60_000, 2.8))
        ),
        *(substrates.dorogovtsev_mendes_samukhin(nodes) for nodes in (1_500, 40_000)),
    ]
    walks = [
        walk_posts(
            graph,
            LENGTHS[:2_000],
            origin=int(np.argmax(graph.degrees[100:120])) + 100,
            self_avoiding=n % 2 == 0,
        )
        for n, graph in enumerate(graphs)
    ]
    assert [winner(posts) for posts in walks].count("walk") >= 9
    for tags, exponent in ((150, 0.7), (900, 1.0), (3_000, 1.7), (20_000, 0.9), (80_000, 1.3)):
        assert winner(zipf_posts(LENGTHS[:2_000], tags=tags, exponent=exponent)) != "walk"


@pytest.mark.slow
def test_on_last_fm_walks_win_whatever_the_seed_and_not_once_tags_are_shuffled():
    posts = tag_posts(load(real("data/hetrec2011-lastfm-2k.zip")).posts, "dance").posts
    for seed in range(3):
        fit = fit_tag(posts, seed=seed)
        assert fit.verdict["winner"].item() == "walk"
        assert fit.models.filter(model="walk")["distance"].item() < 0.18
    assert winner(shuffle_tags(posts)) == "zipf"


def test_the_later_half_is_judged_and_does_not_reach_the_fit():
    posts = MADE_BY["zipf"]().first(400)
    fresh, renamed = posts.codes.copy(), posts.codes.copy()
    fresh[posts.offsets[200] :] = 5_000 + np.arange(len(fresh) - posts.offsets[200])
    renamed[posts.offsets[200] :] += 5_000
    fit, changed, same = (
        fit_tag(TagPosts.from_draws(posts.offsets, draws), **QUICK) for draws in (posts.codes, fresh, renamed)
    )
    assert fit.models["description"].equals(changed.models["description"])
    assert (changed.models["distance"] > fit.models["distance"])[:2].all()
    assert_frame_equal(*(some.forecast.filter("is_backtest").drop("observed") for some in (fit, changed)))
    # Renaming the later half's tags doubles the whole history's network, and leaves that half's as it was.
    assert_frame_equal(fit.models, same.models)


def test_the_budget_and_the_cap_bound_the_work_and_are_reported():
    fit = fit_tag(MADE_BY["zipf"](), budget=1, max_posts=300, runs=3, candidates=CANDIDATES)
    assert fit.verdict.select("posts", "posts_used", "trials").row(0) == (4_000, 300, 12)
    assert fit.forecast.filter(pl.col("is_backtest").not_())["posts"].max() == 8_000


@pytest.mark.parametrize(
    ("lists", "message"),
    [
        ([[1, 2]] * 99, "min_posts"),
        ([[1, 2]] * 200, "earlier half .* other tags"),
        ([[n] for n in range(100)] + [[]] * 100, "later half .* other tags"),
    ],
)
def test_a_tag_too_small_to_fit_says_why(lists, message):
    with pytest.raises(TooLittleData, match=message):
        fit_tag(coded(lists))


def test_distance_is_the_mean_gap_and_grows_with_the_difference_between_models():
    def made(exponent, seed):
        return sign(zipf_posts(LENGTHS[:1_000], tags=1_000, exponent=exponent, seed=seed))

    distances = [distance(made(1.0, 0), made(*other)) for other in ((1.0, 0), (1.0, 1), (1.3, 1), (1.8, 1))]
    assert 0 == distances[0] < distances[1] < distances[2] < distances[3]
    assert distances[3] == pytest.approx(
        np.mean(list(distance_by_measure(made(1.0, 0), made(1.8, 1)).values()))
    )


def test_sixty_trials_find_the_best_of_five_thousand_candidates():
    rng = np.random.default_rng(0)
    traits = rng.normal(size=(5_000, 4))
    outputs = np.tanh(traits @ rng.normal(size=(4, 30)) / 3)
    ranked = search_candidates(
        traits, lambda row: outputs[row] - outputs[1_234], trials=60, leaders=7, rng=rng
    )
    assert ranked[0] == 1_234
    assert len(set(ranked)) == len(ranked) <= 60


def test_a_search_stops_once_it_has_the_leaders_that_trying_everything_would_find():
    rng = np.random.default_rng(0)
    traits = rng.uniform(-2, 2, size=(5_000, 2))
    outputs = np.tanh(traits @ rng.normal(size=(2, 30)) / 3)
    gaps = outputs - outputs[1_234]
    ranked = search_candidates(traits, gaps.__getitem__, trials=150, leaders=7, rng=rng)
    assert ranked[:7] == np.argsort(np.abs(gaps).sum(axis=1))[:7].tolist()
    assert len(ranked) < 75


def test_simulated_posts_are_as_long_as_asked_unless_the_tags_run_out():
    rng, ring = np.random.default_rng(0), substrates.watts_strogatz(500, degree=6)
    for avoiding in (False, True):
        made = fill_posts_by_walks(ring, LENGTHS, origin=3, self_avoiding=avoiding, rng=rng)
        assert np.array_equal(made.lengths, LENGTHS)
        assert 3 not in made.labels
    assert np.array_equal(fill_posts_by_zipf(LENGTHS, tags=500, exponent=1.0, rng=rng).lengths, LENGTHS)
    few = fill_posts_by_walks(tree(2, 1), np.array([0, 9]), origin=0, self_avoiding=True, rng=rng)
    assert as_sets(few) == [set(), {1, 2}]


@pytest.mark.parametrize(("self_avoiding", "chance"), [(False, 1 / 3), (True, 1 / 2)])
def test_a_walks_second_tag_has_the_chance_worked_out_by_hand(self_avoiding, chance):
    # On the path 2-0-1-3 from 0, a walk takes 3 only by way of 1. A plain one there gets to 3 before 2 with
    # chance p = 1/2 + p/4.
    path = Substrate.from_edges(4, np.array([2, 0, 1]), np.array([0, 1, 3]))
    rng = np.random.default_rng(0)
    made = fill_posts_by_walks(path, np.full(20_000, 2), origin=0, self_avoiding=self_avoiding, rng=rng)
    assert made.frequencies[made.labels == 3] / 20_000 == pytest.approx(chance, abs=0.015)


def test_single_draws_follow_zipfs_law():
    made = fill_posts_by_zipf(np.ones(22_000, int), tags=3, exponent=1.0, rng=np.random.default_rng(0))
    assert made.frequencies[np.argsort(made.labels)] == pytest.approx([12_000, 6_000, 4_000], rel=0.04)


def test_the_noise_floor_rises_when_users_differ_and_needs_more_than_one():
    rng = np.random.default_rng(0)
    habits = [
        zipf_posts(LENGTHS[:100] * (1 + user % 3), tags=300, exponent=0.5 + user / 6) for user in range(10)
    ]
    posts = coded([sorted(tags) for own in habits for tags in as_sets(own)])
    users = np.repeat(np.arange(10), 100)
    own, dealt, alone = (
        noise_floor(replace(posts, users=some), sign, splits=7, rng=rng)
        for some in (users, rng.permutation(users), users * 0)
    )
    assert own > 2 * dealt > 0
    assert alone is None


def test_users_reach_the_fit_from_a_frame():
    lists = [["web", *map(str, tags)] for tags in as_sets(MADE_BY["zipf"]().first(200))]
    floors = [
        fit_tag(posts_frame(lists, users=users), "web", **QUICK).verdict["noise_floor"].item()
        for users in (None, ["me"] * 200)
    ]
    assert floors[0] > 0
    assert floors[1] is None


def test_a_verdict_needs_a_clear_lead_and_admits_a_closer_shuffle():
    def said(walk, shuffle):
        return decide_winner(
            walk=np.array(walk), zipf=np.full(3, 0.3), shuffle=np.full(3, shuffle), floor=0.13
        )

    assert said([0.2, 0.2, 0.35], 0.25)["winner"].item() == "undecided"
    assert not said([0.19, 0.21, 0.23], 0.2)["is_shuffle_closer"].item()
    assert "shuffled" not in said([0.2] * 3, 0.25)["verdict"].item()
    assert (
        said([0.2] * 3, 0.1)["verdict"]
        .item()
        .endswith(
            "shuffled are closer than both (0.10). "
            "For scale, the posts of two halves of its users are 0.13 apart."
        )
    )
