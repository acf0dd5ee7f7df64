import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from pydantic import ValidationError

from delicious_assets.errors import InputError
from delicious_assets.semantics.measures.claims import judge_claims
from delicious_assets.semantics.measures.measured import measure
from delicious_assets.semantics.posts import NamedPosts
from delicious_assets.semantics.simulation.ensemble import simulate
from delicious_assets.semantics.simulation.presets import (
    PAPER_SCENARIOS,
    STANDARD_SCENARIOS,
    chosen_scenarios,
    scenario_table,
)
from delicious_assets.semantics.simulation.scenarios import PostGenerator, build_substrate
from delicious_assets.semantics.simulation.settings import SimulationSettings
from delicious_assets.settings.semantics import Scenario

SMALL = Scenario(nodes=2_000, posts=2_000, runs=5, max_length=50)


def test_an_ensemble_is_seeded_and_its_example_is_the_median_run():
    first = simulate(SMALL)
    for part, rows in simulate(SMALL).tables().items():
        assert_frame_equal(rows, first.tables()[part], check_exact=True)
    assert not simulate(SMALL, seed=1).runs.equals(first.runs)

    end = first.bands.filter(measure="vocabulary", point=2_000).row(0, named=True)
    assert end["low"] < end["median"] == first.runs["vocabulary"].median() < end["high"]
    again = measure(NamedPosts.read(first.example.rows()).posts).summary()
    assert_frame_equal(again, first.runs.filter("is_example").select(again.columns))
    assert again["vocabulary"].item() == end["median"]

    expected = dict(first.theory.filter(posts=2_000).select("equation", "vocabulary").rows())
    assert expected.keys() == {"s9", "s11", "s12", "s13"}
    assert expected["s9"] == pytest.approx(end["median"], rel=0.3)


def test_walks_on_ones_own_edge_list(tmp_path):
    (tmp_path / "g.csv").write_text("web,css\ncss,html\nalone,alone\n")
    own = {"substrate": "edge_list", "edge_list": "g.csv", "lengths": "fixed", "posts": 50, "runs": 2}
    found = simulate(Scenario(**own, origin="web", self_avoiding=True), folder=tmp_path)
    assert found.example.rows().row(0) == (1, "web", ["css", "html"])
    assert found.theory.filter(equation="s10")["vocabulary"].unique().to_list() == [2]
    assert simulate(Scenario(**own, origin="alone"), folder=tmp_path).runs["vocabulary"].to_list() == [0, 0]
    with pytest.raises(InputError, match="no node 'php'"):
        simulate(Scenario(**own, origin="php"), folder=tmp_path)


def test_lengths_can_be_a_real_tags():
    scenario = Scenario(nodes=500, posts=2_000, runs=1, lengths="tag", tag="web", self_avoiding=True)
    lengths = simulate(scenario, tag_lengths=np.array([10, 0, 30])).example.posts.lengths
    assert np.bincount(lengths) / 2_000 == pytest.approx([0.25, 0, 0.75], abs=0.03)
    with pytest.raises(InputError, match="need a study"):
        simulate(scenario)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"degree": 7}, "even degree"),
        ({"nodes": 6}, "below nodes"),
        ({"substrate": "edge_list"}, "go together"),
        ({"tag": "web"}, "go together"),
        ({"min_length": 9, "max_length": 8}, "above max_length"),
        ({"lengths": "fixed", "length": 1_000}, "pairs of tags"),
    ],
)
def test_an_impossible_scenario_is_refused(values, message):
    with pytest.raises(ValidationError, match=message):
        Scenario(**values)


def test_one_setting_adds_the_papers_figures_and_a_redefined_scenario_is_not_one():
    table = scenario_table(chosen_scenarios(SimulationSettings(paper=True, scenarios={"s7_length5": SMALL})))
    assert set(table["figure"].drop_nulls()) == {"S4", "S5", "S6", "S7", "S8"}
    assert set(table.filter(pl.col("figure").is_null())["network"]) == {
        "walk:main",
        "null:zipf",
        "walk:s7_length5",
    }


def test_figure_s5_has_the_papers_numbers_of_nodes():
    scenario, rng = PAPER_SCENARIOS["s5_50000"], np.random.default_rng(0)
    generator = PostGenerator(scenario, np.array(scenario.length_probabilities()), build_substrate(scenario))
    walks = np.array([10_000, 50_000])
    sizes = [
        generator.generate_posts(50_000, generator.choose_origin(rng), rng).vocabulary(walks)
        for _ in range(9)
    ]
    assert np.median(sizes, axis=0) == pytest.approx([20_000, 70_000], rel=0.25)


def test_the_claims_hold_for_the_papers_main_case_and_can_fail():
    runs = pl.concat(
        simulate(STANDARD_SCENARIOS[name].model_copy(update={"runs": 3})).runs.with_columns(
            network=pl.lit(network)
        )
        for name, network in (("main", "walk:main"), ("zipf", "null:zipf"))
    )
    claims = judge_claims(runs)
    assert claims.filter(network="walk:main")["is_upheld"].to_list() == [True] * 18
    assert not claims.filter(network="null:zipf", claim="skewed_similarity")["is_upheld"].any()
    assert judge_claims(runs.with_columns(nodes=10))["is_upheld"].is_null().all()
