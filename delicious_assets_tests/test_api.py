"""The Python API, as a notebook's user meets it."""

import inspect
import os
import re
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import delicious_assets as da
from delicious_assets.compute.analysis import Result
from delicious_assets.mining.activity.settings import ClusterSettings
from delicious_assets.orchestration import editing, running
from delicious_assets_tests.studies import on_the_builder

ROOT = Path(__file__).parents[1]
CLUB = pl.DataFrame(
    {
        "user": ["ann", "bob", "bob"],
        "url": ["x", "x", "y"],
        "tags": ["SQL, <b>", "sql", None],
        "time": ["2024-03-14", "2024-04-02", "2024-04-20"],
    }
)
FOLLOWS = pl.DataFrame({"fan": ["ann"], "followed": ["bob"]})
KINDS = {"pandas": pl.DataFrame.to_pandas, "arrow": pl.DataFrame.to_arrow, "lazy": pl.DataFrame.lazy}


@pytest.fixture(autouse=True)
def quickly(monkeypatch):
    monkeypatch.setattr(running, "execute", on_the_builder)
    monkeypatch.setattr(editing, "_QUIET_SECONDS", 0)


@pytest.fixture(scope="module")
def demo():
    return da.community(users=100, months=36)


def test_the_top_level_lists_the_api_and_imports_nothing_heavy():
    code = "import sys, delicious_assets as da; print(*dir(da)); "
    code += "print({'dagster', 'polars', 'numpy'} & set(sys.modules))"
    names, heavy = subprocess.check_output([sys.executable, "-c", code], text=True).splitlines()
    assert ({"load", "open_study", "create_study", "rankings", "fit_tag"} <= set(names.split()), heavy) == (
        True,
        "set()",
    )
    assert all(callable(getattr(da, name)) for name in da.__all__)
    assert f"version: {da.__version__}\n" in (ROOT / "CITATION.cff").read_text()


@pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)
def test_any_frame_loads_as_its_file_would(kind, tmp_path):
    CLUB.write_csv(tmp_path / "club.csv")
    loaded = da.load([kind(CLUB), kind(FOLLOWS)])
    assert_frame_equal(loaded.posts, da.load(tmp_path / "club.csv").posts)
    assert loaded.posts["tags"].to_list() == [["<b>", "sql"], ["sql"], []]
    assert da.rankings(kind(CLUB), kind(FOLLOWS)).users.select("user_id", "fans").rows() == [
        ("bob", 1),
        ("ann", 0),
    ]


def test_pandas_own_habits_are_understood():
    frame = CLUB.to_pandas().assign(url=[7, "7", "y"], tags=[["a"], float("nan"), ["b"]]).set_index("user")
    assert da.load(frame).posts.select("bookmark", "tags").rows() == [("7", ["a"]), ("7", []), ("y", ["b"])]


def test_repeated_rows_are_merged_even_under_the_tables_own_names(demo):
    assert_frame_equal(da.rankings(pl.concat([demo.posts] * 2)).tags, da.rankings(demo.posts).tags)


ANALYSES = {
    "rankings": lambda posts, follows: da.rankings(posts, follows),
    "clusters": lambda posts, _: da.cluster_activity(
        da.monthly_activity(posts).pl().to_pandas(), k=2, max_k=2
    ),
    "surprise": lambda posts, follows: da.surprising_users(da.rankings(posts, follows).users.to_pandas()),
    "spear": lambda posts, _: da.spear(posts),
    "collusion": lambda posts, _: da.find_collusion(posts),
    "links": lambda posts, follows: da.evaluate_links(posts, follows, folds=2, trees=3, eigenvectors=5),
    "trendsetters": lambda posts, _: da.trendsetters(posts),
    "surprising bookmarks": lambda posts, _: da.surprising_bookmarks(posts),
    "surprising tags": lambda posts, follows: da.surprising_tags(
        da.rankings(posts, follows).tags.to_pandas()
    ),
    "spam": lambda posts, _: da.find_spam(posts),
    "trends": lambda posts, _: da.find_trends(posts),
    "communities": lambda posts, follows: da.find_communities(posts, follows),
    "similar users": lambda posts, follows: da.similar_users(posts, follows),
    "bookmarks": lambda posts, _: da.suggest_bookmarks(posts),
    "variants": lambda posts, _: da.tag_variants(
        posts.assign(tags=[[*t, "rock" + "s" * (n % 2)] for n, t in enumerate(posts["tags"])])
    ),
    "measure": lambda posts, _: da.measure(posts, "Design"),
    "fit": lambda posts, _: da.fit_tag(posts, "design", trials=6, runs=3, min_posts=20),
}


@pytest.mark.parametrize("analyse", ANALYSES.values(), ids=ANALYSES)
def test_an_analysis_takes_pandas_with_a_file_s_names_and_its_result_shows_itself(analyse, demo):
    posts = demo.posts.drop("month").rename({"user_id": "user", "posted_at": "time"}).to_pandas()
    result = analyse(posts, demo.follows.rename({"fan_id": "fan", "user_id": "followed"}).to_pandas())
    assert isinstance(result, Result)
    assert all(isinstance(note, str) and note in repr(result) for note in result.notes.values())
    assert 1 < len(repr(result).splitlines()) < 40
    assert "<h4>" in result._repr_html_()


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: da.rankings(CLUB.drop("time")), "time"),
        (lambda: da.rankings(FOLLOWS), "posts holds no posts"),
        (lambda: da.rankings("club.csv"), "must be a data frame"),
        (lambda: da.cluster_activity(CLUB), "monthly_activity has no column month, user_id, posts"),
        (lambda: da.cluster_activity(CLUB, min_month=3), "Did you mean min_months?"),
        (lambda: da.cluster_activity(CLUB, k=1), "k: Input should be greater"),
        (lambda: da.load(CLUB, settings={"columns.tiem": "x"}), "Did you mean time?"),
        (lambda: da.measure(CLUB), "Name the tag"),
    ],
)
def test_a_mistake_is_named(call, words):
    with pytest.raises(da.InputError, match=words):
        call()


def test_options_show_their_settings_names_and_defaults():
    shown = {name: p.default for name, p in inspect.signature(da.cluster_activity).parameters.items()}
    assert dict(ClusterSettings()).items() <= shown.items()


def test_users_text_stays_text_in_a_notebook():
    assert "<b>," not in da.rankings(CLUB)._repr_html_()
    assert "&lt;b&gt;" in da.rankings(CLUB)._repr_html_()


def test_a_study_is_made_run_and_drawn_from_python(tmp_path):
    FOLLOWS.write_csv(tmp_path / "follows.csv")
    sources = {"posts": CLUB.to_pandas(), "follows": tmp_path / "follows.csv"}
    study = da.create_study(tmp_path / "study", **sources)
    summary = study.run(only="distributions", settings={"popularity": {"user_tags": 1}, "seed": 3})
    assert ("user_popularity" in summary.computed, study.settings.seed) == (True, 3)
    assert study.table("user_popularity")["top_tags"].to_list() == [["sql"], ["<b>"]]
    assert "3 posts" in repr(study)
    assert da.create_study(tmp_path / "study", **sources).run(only="distributions").computed == {}
    with pytest.raises(da.InputError, match="other sources"):
        da.create_study(tmp_path / "study", posts=CLUB.head(1))
    with pytest.raises(da.InputError, match=r"Did you mean clusters\.k"):
        study.run(settings={"clusters.kk": 3})


def test_a_figure_shows_itself_and_saves(built, tmp_path):
    figure = built.figure("tag_cloud")
    figure.save(tmp_path / "cloud.png")
    assert (figure._repr_svg_()[:4], (tmp_path / "cloud.png").read_bytes()[1:4]) == ("<svg", b"PNG")
    with pytest.raises(da.InputError, match="Did you mean tag_cloud"):
        built.figure("tagcloud")


@pytest.mark.parametrize("posts", [CLUB.drop("time"), FOLLOWS, "missing.csv"])
def test_a_study_that_cannot_start_leaves_no_folder(tmp_path, posts):
    with pytest.raises(da.InputError):
        da.create_study(tmp_path / "new" / "study", posts=posts)
    assert not list(tmp_path.iterdir())


def test_loading_the_definitions_writes_and_parses_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "club" / "inbox").mkdir(parents=True)
    CLUB.write_csv(tmp_path / "club" / "inbox" / "club.csv")
    before = sorted(tmp_path.rglob("*"))
    for folder in ("club", "data/demo"):
        assert da.build_definitions(folder).resolve_job_def("update_study")
    assert sorted(tmp_path.rglob("*")) == before


@pytest.mark.slow
def test_the_example_notebook_runs_in_jupyter_and_displays(tmp_path, monkeypatch):
    import nbclient
    import nbformat

    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    for variable in ("IPYTHONDIR", "JUPYTER_RUNTIME_DIR"):
        monkeypatch.setenv(variable, str(tmp_path / "jupyter"))
    notebook = nbformat.read(ROOT / "docs" / "tour.ipynb", as_version=4)
    nbclient.execute(notebook, cwd=str(tmp_path), timeout=900)
    shown = [cell.outputs[-1].data for cell in notebook.cells if cell.cell_type == "code"]
    assert all("text/html" in data for data in shown[:-1])
    assert "Synthetic data" in shown[-1]["image/svg+xml"]


def test_a_flag_is_decided_from_python(built, tmp_path):
    shutil.copytree(built.folder, tmp_path / "copy", symlinks=True)
    study = da.open_study(tmp_path / "copy")
    flag = study.review_queue()["alert"][0]
    study.decide(flag, "cleared", "Known to us")
    assert study.review_queue().filter(alert=flag).select("status", "note").row(0) == (
        "cleared",
        "Known to us",
    )


def test_no_two_classes_share_a_name():
    code = "\n".join(path.read_text() for path in Path(da.__file__).parent.rglob("*.py"))
    names = Counter(re.findall(r"^class (\w+)", code, re.MULTILINE))
    assert [name for name, count in names.items() if count > 1] == []
