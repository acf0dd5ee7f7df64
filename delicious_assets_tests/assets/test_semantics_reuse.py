"""What the second paper's assets compute again, and what they keep."""

import pytest

from delicious_assets.assets import networks, simulation
from delicious_assets.study import Study
from delicious_assets_tests.studies import QUICK, follows_csv, new_study, posts_csv, run

OWN = 'scenarios.own = { substrate = "edge_list", edge_list = "g.txt", posts = 50, runs = 2, max_length = 9 }'
POSTS = [(f"u{i % 7}", f"b{i}", ["web", f"t{i % 9}"], f"2008-01-{i % 28 + 1:02}") for i in range(60)]


@pytest.fixture
def calls(monkeypatch):
    """The names of the costly functions, as they are called."""
    called = []
    for module, name in ((simulation, "simulate"), (networks, "measure")):

        def counted(*arguments, name=name, function=getattr(module, name), **options):  # noqa: B008
            called.append(name)
            return function(*arguments, **options)

        monkeypatch.setattr(module, name, counted)
    return called


def test_only_what_changed_is_simulated_and_measured(tmp_path, calls):
    study = new_study(tmp_path / "study", {"posts.csv": posts_csv(POSTS)})

    def update(scenario=None):
        if scenario:
            study.settings_file.write_text(QUICK.replace("standard = false", f"standard = false\n{scenario}"))
        calls.clear()
        return run(study.folder, "--only", "cooccurrence_edges")["computed"]

    update()
    assert calls == ["simulate", "measure", "measure", "measure"]

    (study.inbox / "follows.csv").write_text(follows_csv([("u1", "u2")]))
    (study.inbox / "other.csv").write_text(posts_csv([("u1", "x", ["cooking"], "2008-02-01")]))
    assert not {"cooccurrence_edges", "simulated_posts"} & update().keys()

    (study.inbox / "web.csv").write_text(posts_csv([("u1", "y", ["web", "new"], "2008-03-01")]))
    assert "simulated_posts" not in update() and calls == ["measure"]

    (study.folder / "g.txt").write_text("a b\nb c\n")
    update(OWN)
    assert calls == ["simulate", "measure"]

    (study.folder / "g.txt").rename(study.folder / "moved.txt")
    assert "cooccurrence_edges" not in update(OWN.replace("g.txt", "moved.txt")) and calls == []

    (study.folder / "moved.txt").write_text("x y\n")
    update()
    assert calls == ["simulate", "measure"]
    assert Study(study.folder).table("cooccurrence_edges").filter(network="walk:own").rows() == [
        ("walk:own", "x", "y", 50)
    ]


def test_a_scenario_takes_a_tags_lengths_or_says_that_it_cannot(tmp_path):
    shared = 'lengths = "tag", posts = 40, runs = 1, nodes = 99'
    scenarios = f'scenarios.web = {{ tag = "Web", {shared} }}\nscenarios.lost = {{ tag = "php", {shared} }}'
    settings = QUICK.replace("standard = false", f"standard = false\n{scenarios}")
    study = new_study(tmp_path / "study", {"posts.csv": posts_csv(POSTS)}, settings)
    run(study.folder, "--only", "simulation")
    assert study.table("simulated_posts").filter(network="walk:web")["tags"].list.len().to_list() == [1] * 40
    assert "lost" in study.notes()["scenarios"]
