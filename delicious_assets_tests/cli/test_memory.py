"""What users are told when memory runs out, and what works under `ulimit -v`."""

import subprocess
import sys

import duckdb
import numpy as np
import pytest

from delicious_assets.build import builder
from delicious_assets.sources.ingest import reading
from delicious_assets_tests.studies import delicious, new_study, posts_csv

POSTS = [(f"u{n % 7}", f"b{n % 11}", [f"t{n % 3}", "all"], f"2008-{1 + n % 12:02d}-10") for n in range(60)]
ON_LINUX = pytest.mark.skipif(sys.platform != "linux", reason="macOS does not enforce ulimit -v")


def in_duckdb(*_, **__):
    with duckdb.connect(config={"memory_limit": "1MB"}) as connection:
        connection.sql("SELECT list(range) FROM range(10_000_000)").fetchall()


def in_numpy(*_, **__):
    np.empty(2**60, np.int8)


def in_python(*_, **__):
    bytearray(2**60)


@pytest.fixture
def study(tmp_path):
    return new_study(tmp_path / "study", {"posts.csv": posts_csv(POSTS)})


def assert_names_the_setting(result):
    assert (result.exit_code, result.stderr.count("Error"), result.stderr.count("resources.memory=")) == (
        1,
        1,
        1,
    )


@pytest.mark.parametrize("exhaust", [in_duckdb, in_numpy, in_python])
@pytest.mark.parametrize(
    "place", [(builder, "stage_parts"), (reading, "read_new_sources")], ids=["step", "reading"]
)
def test_a_run_that_runs_out_of_memory_names_the_setting(study, monkeypatch, place, exhaust):
    monkeypatch.setattr(*place, exhaust)
    assert_names_the_setting(
        delicious("run", "--study", study.folder, "--only", "posts", through_dagster=True)
    )


def test_so_does_a_query_but_not_one_that_only_quotes_such_an_error(study):
    delicious("run", "--study", study.folder, "--only", "posts", "--set", "resources.memory=500MB")
    query = "SELECT len(list(range)) FROM range(100_000_000)"
    assert_names_the_setting(delicious("query", "--study", study.folder, query))
    quoting = delicious("query", "--study", study.folder, "SELECT 'Out of Memory Error'::INTEGER")
    assert "Could not convert" in quoting.stderr


def limited(code, *arguments):
    """Run Python with 8 GB of address space."""
    limit = "import resource; resource.setrlimit(resource.RLIMIT_AS, (8 * 10**9,) * 2)"
    command = [sys.executable, "-c", f"{limit}; {code}", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False)


@ON_LINUX
def test_the_default_memory_respects_the_address_space():
    printed = limited(
        "from delicious_assets.compute.engine import default_memory; print(default_memory())"
    ).stdout
    assert 0 < int(printed) <= 2 * 10**9


@ON_LINUX
@pytest.mark.parametrize("only", ["tag_popularity", pytest.param("report", marks=pytest.mark.slow)])
def test_a_run_succeeds_in_a_limited_address_space_and_an_export_says_why_it_cannot(study, only):
    main = "from delicious_assets.cli import main; main()"
    run = limited(main, "run", "--study", study.folder, "--only", only)
    assert (run.returncode, study.report.exists()) == (0, only == "report"), run.stderr
    export = limited(main, "export", "figures", "--study", study.folder)
    assert (export.returncode, export.stderr.count("Figures cannot be drawn")) == (2, 1)
