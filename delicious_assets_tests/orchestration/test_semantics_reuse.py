"""What the second paper's assets compute again, and what they keep."""

import duckdb
import pytest

from delicious_assets import Study
from delicious_assets.build import graph
from delicious_assets.build.builder import build
from delicious_assets.semantics.measures import assets as networks
from delicious_assets.semantics.simulation import assets as simulation
from delicious_assets_tests.studies import QUICK, copy_study, follows_csv, new_study, posts_csv, run

OWN = 'scenarios.own = { substrate = "edge_list", edge_list = "g.txt", posts = 50, runs = 2, max_length = 9 }'
POSTS = [(f"u{i % 7}", f"b{i}", ["web", f"t{i % 9}"], f"2008-01-{i % 28 + 1:02}") for i in range(60)]


@pytest.fixture(scope="module")
def first(build_once):
    files = {"posts.csv": posts_csv(POSTS)}
    return build_once("networks", lambda folder: new_study(folder, files), "--only", "cooccurrence_edges")


@pytest.fixture
def study(first, tmp_path):
    return copy_study(first, tmp_path / "study")


@pytest.fixture
def calls(monkeypatch, study):
    """The names of the costly functions, as they are called."""
    called = []

    def counted(function):
        return lambda *arguments, **options: (
            called.append(function.__name__) or function(*arguments, **options)
        )

    monkeypatch.setattr(simulation, "simulate", counted(simulation.simulate))
    monkeypatch.setattr(networks, "measure", counted(networks.measure))
    return called


def with_scenarios(study, scenarios):
    """Bring the simulations and networks up to date with further scenarios."""
    study.settings_file.write_text(QUICK.replace("standard = false", f"standard = false\n{scenarios}"))
    study = Study(study.folder)
    with duckdb.connect() as connection, study.session(connection):
        for step in map(graph.step_of, ["scenario_lengths", "scenarios", "network_nodes"]):
            assert not build(step, study).is_blocked


def test_new_follows_and_other_tags_redo_no_network(study):
    (study.inbox / "follows.csv").write_text(follows_csv([("u1", "u2")]))
    (study.inbox / "other.csv").write_text(posts_csv([("u1", "x", ["cooking"], "2008-02-01")]))
    computed = run(study.folder, "--only", "cooccurrence_edges")["computed"]
    assert "posts" in computed and not {"cooccurrence_edges", "simulated_posts"} & computed.keys()


def test_a_new_post_redoes_only_its_tags_network(study, calls):
    (study.inbox / "web.csv").write_text(posts_csv([("u1", "y", ["web", "new"], "2008-02-01")]))
    assert "simulated_posts" not in run(study.folder, "--only", "cooccurrence_edges")["computed"]
    assert calls == ["measure"]


def test_a_scenario_is_redone_for_its_edge_lists_content_and_not_its_path(study, calls):
    (study.folder / "g.txt").write_text("a b\nb c\n")
    with_scenarios(study, OWN)
    assert calls == ["simulate", "measure"]

    (study.folder / "g.txt").rename(study.folder / "moved.txt")
    with_scenarios(study, OWN.replace("g.txt", "moved.txt"))
    assert calls == ["simulate", "measure"]

    (study.folder / "moved.txt").write_text("x y\n")
    with_scenarios(study, OWN.replace("g.txt", "moved.txt"))
    assert calls == ["simulate", "measure"] * 2
    assert study.table("cooccurrence_edges").filter(network="walk:own").rows() == [("walk:own", "x", "y", 50)]


def test_a_scenario_takes_a_tags_lengths_or_says_that_it_cannot(study):
    shared = 'lengths = "tag", posts = 40, runs = 1, nodes = 99'
    with_scenarios(
        study, f'scenarios.web = {{ tag = "Web", {shared} }}\nscenarios.lost = {{ tag = "php", {shared} }}'
    )
    assert study.table("simulated_posts").filter(network="walk:web")["tags"].list.len().to_list() == [1] * 40
    assert "lost" in study.notes()["scenarios"]


def test_the_standard_scenarios_wait_until_a_tag_could_be_compared_with_them(tmp_path):
    study = new_study(tmp_path / "study", {"few.csv": posts_csv(POSTS[:29])})
    study.settings_file.write_text("[schedule]\nquiet_seconds = 0\n")
    run(study.folder, "--only", "scenarios")
    assert "delicious simulate" in Study(study.folder).notes()["scenarios"]
    (study.inbox / "one-more.csv").write_text(posts_csv(POSTS[29:30]))
    run(study.folder, "--only", "scenarios")
    assert Study(study.folder).table("scenarios")["scenario"].sort().to_list() == ["main", "zipf"]
