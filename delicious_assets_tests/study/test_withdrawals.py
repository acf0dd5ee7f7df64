"""After a run that withdraws something, nothing derived shows it, and the rest of the study stays."""

import base64
import re
import shutil
from unittest.mock import patch

import dagster as dg
import duckdb
import polars as pl
import pytest

from delicious_assets import Study
from delicious_assets.build import graph
from delicious_assets.build.builder import build
from delicious_assets.orchestration import cleanup, executors, joining, resources
from delicious_assets.orchestration.instance import open_instance
from delicious_assets.orchestration.names import asset_keys
from delicious_assets.store.catalogue import CATALOGUE
from delicious_assets.study import withdrawals
from delicious_assets.study.folder import StudyFolder
from delicious_assets.synthetic import community
from delicious_assets_tests.browsing import Visitor, words
from delicious_assets_tests.studies import QUICK, contents, copy_study, follows_csv, new_study, posts_csv, run

LIVE = ("--only", "live")
SECRET = "zqxwv"
USER, LINK, TAG = f"{SECRET}user", f"https://{SECRET}site.example/{SECRET}page", f"{SECRET}tag"


def files_that_hold(study, word):
    """The derived files, apart from the cached copies of the sources, in which the word can be read."""

    def text(file):
        if file.suffix == ".parquet":
            return repr(pl.read_parquet(file, glob=False).rows()).encode()
        if file.suffix == ".arrow":
            return repr(pl.read_ipc(file.read_bytes()).rows()).encode()
        content = file.read_bytes()
        plots = re.findall(rb"svg\+xml;base64,((?:[\w+/]{4})+)", content)
        return b"".join([content, *map(base64.b64decode, plots)])

    own = {study.inbox, study.cache / "readings"}
    files = [f for f in study.folder.rglob("*") if f.is_file() and not own & set(f.parents)]
    files = [file for file in files if file != study.settings_file]
    return {str(file.relative_to(study.folder)) for file in files if word.encode() in text(file)}


def tables_that_hold(study, *cells):
    """The tables that have all the texts in one row."""
    return {name for name, rows in contents(study.folder).items() for r in rows if all(c in r for c in cells)}


@pytest.fixture(scope="module")
def whole(build_once):
    """A whole synthetic study, in which one user is prominent and alone uses one link and one tag."""

    def create(folder):
        study = new_study(folder, settings=QUICK)
        site = community(users=150, months=36)
        site.write(study.inbox)
        common = site.posts.group_by("bookmark").len().sort("len", "bookmark")["bookmark"].tail(60)
        own = [(USER, link, ["web", TAG], "2005-01-01") for link in [LINK, *common]]
        (study.inbox / "own.csv").write_text(posts_csv(own))
        fans = site.posts["user_id"].unique().sort()[:60]
        ties = [pair for fan in fans for pair in ((fan, USER), (USER, fan))]
        (study.inbox / "ties.csv").write_text(follows_csv(ties))

    return build_once("before_withdrawing", create, through_dagster=True)


@pytest.fixture
def study(whole, tmp_path):
    return copy_study(whole, tmp_path / "study")


def make_private(study, user, link):
    (study.inbox / "private.csv").write_text(f"user,bookmark,time,private\n{user},{link},2005-01-01,true\n")


def test_every_column_that_holds_a_name_says_so(whole):
    """A new column is redacted only if its catalogue entry says what it shows."""
    posts = whole.table("posts")
    names = [USER, TAG, *posts["user_id"].unique(), *posts["bookmark"].unique()]
    names += [tag for tag in whole.table("tag_popularity")["tag"] if re.search(r"-\w+\d", tag)]
    names += whole.table("titles")["title"].drop_nulls().to_list()
    undeclared = set()
    for name in CATALOGUE.keys() - {*withdrawals.BASE_TABLES, "sources"}:
        rows = whole.table(name)
        for column in CATALOGUE[name].columns:
            if "VARCHAR" in column.type and not column.shows:
                cells = rows[column.name].explode() if "[]" in column.type else rows[column.name]
                undeclared |= {(name, column.name)} if cells.str.contains_any(names).any() else set()
    # The search's text repeats the name and title of its own row, which is dropped whole. So is a cue's.
    assert undeclared == {("search_index", "text"), ("tag_cues", "cue")}


@pytest.mark.slow
def test_an_excluded_user_is_nowhere_after_a_live_run_and_a_whole_run_can_bring_them_back(whole, tmp_path):
    study = Study(shutil.copytree(whole.folder, tmp_path / "study"))
    before = {name.split("/")[0] for name in files_that_hold(study, SECRET)}
    assert before >= {"tables", "report.html", ".delicious_cache", ".dagster"}
    assert len(tables_that_hold(study, SECRET)) > 35
    with duckdb.connect(study.database, read_only=True):
        run(study.folder, *LIVE, "--set", f"scope.exclude_users={USER}", through_dagster=True)
    # The merged titles of all sources are cached beside their readings, so that the scope can be lifted.
    (left,) = [name for name in files_that_hold(study, SECRET) if "/merged/titles-" not in name]
    # That file is the setting itself, as the ids that it matched.
    assert left.endswith("/excluded.parquet") and pl.read_parquet(study.folder / left).rows() == [(0, USER)]

    visitor = Visitor(study)
    assert [visitor.get(path).status_code for path in (f"/users/{USER}", f"/tags/{TAG}")] == [404, 404]
    assert study.table("user_popularity").height == whole.table("user_popularity").height - 1
    assert "web" in words(visitor.page("/")) and not study.report.exists()
    with open_instance(study) as instance:
        latest = instance.get_latest_materialization_events(asset_keys(graph.steps()))
        previews = {key.path[0]: e.asset_materialization.metadata.get("preview") for key, e in latest.items()}
        assert instance.get_runs_count() > 1
    assert "withdrawn" in previews["user_popularity"].text

    run(study.folder, "--set", "scope.exclude_users=")
    assert contents(study.folder) == contents(whole.folder) and study.report.exists()


def test_a_private_post_of_a_common_link_is_in_no_row_but_its_user_and_link_stay(study):
    link = study.table("early_finds").filter(user_id=USER)["bookmark"].min()
    assert len(tables_that_hold(study, repr(USER), repr(link))) > 5
    make_private(study, USER, link)
    run(study.folder, *LIVE)
    assert tables_that_hold(study, repr(USER), repr(link)) == set()
    assert USER in study.table("user_popularity")["user_id"]
    assert link in study.table("bookmark_popularity")["bookmark"]
    assert study.table("similar_users").filter(user_id=USER)["reason"].unique().to_list() == [""]
    assert (study.table("similar_users")["reason"] != "").mean() > 0.5


@pytest.mark.slow
def test_a_run_that_was_killed_is_finished_by_the_next(study):
    make_private(study, USER, LINK)
    with patch.object(executors, "end_run"), patch.object(resources, "end_run"):
        run(study.folder, *LIVE, through_dagster=True)
    assert files_that_hold(study, f"{SECRET}page")
    with patch.object(cleanup, "_is_run_alive", return_value=True):
        run(study.folder, *LIVE)
    assert files_that_hold(study, f"{SECRET}page") == set()


@pytest.mark.slow
def test_a_slow_run_that_began_earlier_does_not_publish_the_post_again(study):
    shutil.rmtree(study.store.folder / "bookmark_popularity")
    with joining.joining_run(study.folder, "slow"):
        make_private(study, USER, LINK)
        run(study.folder, *LIVE)
        slow = StudyFolder(study.folder, "slow")
        assert build(graph.step_of("bookmark_popularity"), slow).computed
        assert LINK in slow.table("bookmark_popularity")["bookmark"]
        assert tables_that_hold(study, f"{SECRET}page") == set()
    joining.end_run(study.folder, "slow", dg.DagsterInstance.ephemeral())
    assert files_that_hold(study, f"{SECRET}page") == set()


def test_when_very_much_is_withdrawn_the_tables_with_names_are_withheld(study):
    (study.inbox / "own.csv").unlink()
    with patch.object(withdrawals, "_MOST_REDACTED", 10):
        run(study.folder, *LIVE)
    assert tables_that_hold(study, TAG) == set()
    assert "withdrawn" in study.notes()["tag_popularity"]
    assert study.table("link_scores").height


def test_new_posts_redact_nothing(study):
    before = study.store.manifest("user_popularity"), study.report.read_bytes()
    (study.inbox / "new.csv").write_text(posts_csv([(USER, LINK, ["more"], "2004-06-01")]))
    assert "posts" in run(study.folder, *LIVE)["computed"]
    assert (study.store.manifest("user_popularity"), study.report.read_bytes()) == before
    assert not study.store.superseded.exists()
