"""Steps built side by side give the tables of one process, whatever becomes of a helper."""

import json
import shutil
import subprocess
from contextlib import contextmanager, suppress
from threading import Event
from unittest.mock import patch

import numba
import psutil
import pytest

from delicious_assets import Study
from delicious_assets.engine import sql
from delicious_assets.helper import PROGRAM, Helper, hire, with_an_early_helper
from delicious_assets.mining.popularity import ranking
from delicious_assets.orchestration import crew, graph
from delicious_assets_tests.processes import DELICIOUS, eventually
from delicious_assets_tests.studies import QUICK, contents, new_study, run

ROOMY = ("--set", "resources.memory=4GB")
SOME = ("--only", "live", "--only", "user_popularity", "--only", "tag_pairs", *ROOMY)


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setattr("delicious_assets.helper.MOST_PROCESSES", 4)
    monkeypatch.setattr(numba, "get_num_threads", lambda: 2)


@pytest.fixture
def study(built, tmp_path):
    """With the sources and settings of `built`, and no table."""
    shutil.copytree(built.inbox, tmp_path / "study" / "inbox")
    shutil.copy(built.settings_file, tmp_path / "study")
    return Study(tmp_path / "study")


@contextmanager
def with_help(helper_builds=Helper.build):
    """The run's own process waits at one step until a helper has had another. Gives the helper's steps."""
    taken, has_helped, build = [], Event(), crew.build

    def theirs(helper, step, *arguments):
        taken.append(step)
        try:
            return helper_builds(helper, step, *arguments)
        finally:
            has_helped.set()

    def ours(step, *arguments, **options):
        assert step.name != "close_posts" or has_helped.wait(900)
        return build(step, *arguments, **options)

    with patch.object(Helper, "build", theirs), patch.object(crew, "build", ours):
        yield taken


def helpers(parent):
    def is_helper(process):
        with suppress(psutil.NoSuchProcess):
            # A process has no command line in its first moment.
            return PROGRAM in eventually(process.cmdline)

    return list(filter(is_helper, psutil.Process(parent).children()))


def assert_as_in(built, study):
    found, right = contents(study.folder), contents(built.folder)
    assert "user_popularity" in found
    assert [name for name in found if found[name] != right[name]] == []


@pytest.mark.slow
def test_every_table_is_the_same(built, study):
    with with_help() as taken:
        summary = run(study.folder, *ROOMY, through_dagster=True)
    assert taken
    assert summary["computed"].keys() == built.store.manifests().keys()
    assert helpers(None) == []
    assert_as_in(built, study)


def test_a_killed_helper_leaves_its_step_to_the_run(built, study):
    def die(helper, *arguments, build=Helper.build):
        helper.kill()
        return build(helper, *arguments)

    with with_help(die) as taken:
        summary = run(study.folder, *SOME, through_dagster=True)
    assert len(taken) == 1
    assert graph.step_named(taken[0]).tables[0] in summary["computed"]
    assert_as_in(built, study)


@pytest.mark.parametrize(
    "fault", ["SELECT * REPLACE (posts + 100000 AS posts) FROM t", "SELECT error('Broken')"]
)
def test_nothing_is_built_on_a_step_that_fails_or_is_blocked(study, monkeypatch, fault):
    def leave_it(helper, step, *arguments, build=Helper.build):
        if "tag_popularity" in graph.step_named(step).tables:  # Only this process has the fault.
            raise EOFError
        return build(helper, step, *arguments)

    right = ranking.tag_popularity
    monkeypatch.setattr(ranking, "tag_popularity", lambda *tables: sql(fault, t=right(*tables)))
    with with_help(leave_it):
        summary = run(study.folder, *SOME, exit_code=1, through_dagster=True)
    assert [error.partition(":")[0] for error in summary["errors"]] == [graph.step_of("tag_popularity").name]
    stored = study.store.manifests().keys()
    assert stored >= {"alerts", "tag_pairs"}
    assert not stored & {"tag_popularity", "user_popularity"}


@pytest.mark.slow
@pytest.mark.skipif(numba.get_num_threads() < 2, reason="One core has no helper.")
def test_a_helper_ends_with_a_run_that_is_killed(built, study):
    command = [DELICIOUS, "run", "--study", study.folder, "--json"]
    with subprocess.Popen([*command, *ROOMY], stdout=subprocess.DEVNULL) as process:
        eventually(lambda: study.store.manifest("alerts"))
        helper = helpers(process.pid)[0]
        process.kill()
    eventually(lambda: not helper.is_running() or helper.status() == psutil.STATUS_ZOMBIE)
    assert json.loads(subprocess.check_output([*command, *SOME]))["errors"] == []
    assert_as_in(built, study)


@pytest.mark.parametrize(
    ("memory", "rows", "cores", "steps", "share"),
    [
        ("8GB", 7_000_000, 2, 50, 4e9),
        ("8GB", 0, 64, 50, 2e9),
        ("8GB", 50_000_000, 8, 50, None),
        ("2GB", 1000, 8, 50, None),
        ("8GB", 0, 1, 50, None),
        ("8GB", 0, 8, 3, None),
    ],
)
def test_processes_share_the_memory_and_each_has_enough(tmp_path, memory, rows, cores, steps, share):
    study = new_study(tmp_path, settings=f'{QUICK}[resources]\nmemory = "{memory}"')
    with (
        patch("delicious_assets.helper.Helper"),
        patch.object(numba, "get_num_threads", lambda: cores),
        crew.with_a_crew(study, graph.steps()[:steps], rows),
    ):
        found = crew.CREW.get()
    assert (found and found.memory) == share


@pytest.mark.parametrize("wanted", [0, 1, 2])
def test_an_early_helper_is_hired_or_ended(tmp_path, wanted):
    study = new_study(tmp_path, settings='[resources]\nmemory = "8GB"')
    study.save()
    with with_an_early_helper(study):
        (early,) = helpers(None)
        hired = hire(wanted)
        assert len(helpers(None)) == wanted
        assert early.is_running() == bool(wanted)
    for one in hired:
        one.kill()
    with with_an_early_helper(study):
        assert helpers(None)
    assert helpers(None) == []


@pytest.mark.parametrize("setting", ['memory = "1GB"', 'executor = "cluster"', "memry = 1"])
def test_no_helper_starts_early_without_room_or_use_for_it(tmp_path, setting):
    study = new_study(tmp_path, settings=f"[resources]\n{setting}")
    study.save()
    with with_an_early_helper(study):
        assert helpers(None) == []
