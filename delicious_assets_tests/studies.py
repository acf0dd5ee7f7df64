"""Small synthetic studies, and the command line run within the test's own process."""

import json
import shutil
from contextlib import nullcontext
from pathlib import Path
from unittest.mock import patch

import duckdb
import polars as pl
from click.testing import CliRunner

from delicious_assets import Study
from delicious_assets.build.builder import build
from delicious_assets.cli import main
from delicious_assets.orchestration import running
from delicious_assets.orchestration.cleanup import clean_up_if_idle
from delicious_assets.orchestration.joining import joining_run
from delicious_assets.study.folder import StudyFolder

# Enough of everything for each analysis to run, and no more.
QUICK = """
[schedule]
quiet_seconds = 0

[simulation]
standard = false
scenarios.small = { posts = 300, runs = 3, nodes = 500, max_length = 20 }

[fits]
replicates = 20

[networks]
ranks = [1, 5]

[tag_fit]
trials = 6
runs = 3
"""


def on_the_builder(study, launch, summary):
    """Stands in for Dagster, whose bookkeeping is two thirds of a small run."""
    with joining_run(study.folder, "test"):
        study = StudyFolder(study.folder, "test")
        with duckdb.connect() as connection, study.open_session(connection) as session:
            for step in launch.steps:
                with session.in_use():
                    outcome = build(step, study)
                assert not outcome.is_blocked, outcome.checks
                for table in step.tables if outcome.computed else ():
                    summary.computed[table] = outcome.computed if step.is_monthly else []
    shutil.rmtree(study.snapshot)
    clean_up_if_idle(StudyFolder(study.folder))


def delicious(*arguments, through_dagster=False):
    with nullcontext() if through_dagster else patch.object(running, "execute", on_the_builder):
        return CliRunner().invoke(main, [str(argument) for argument in arguments], catch_exceptions=False)


def run(folder, *arguments, exit_code=0, through_dagster=False):
    result = delicious("run", "--study", folder, "--json", *arguments, through_dagster=through_dagster)
    assert result.exit_code == exit_code, result.stderr
    return json.loads(result.stdout)


def new_study(folder, files=None, settings=QUICK):
    """A study that has not run, with `files` (name to text) in its inbox."""
    (folder / "inbox").mkdir(parents=True)
    (folder / "study.toml").write_text(settings)
    for name, text in (files or {}).items():
        (folder / "inbox" / name).write_text(text)
    return Study(folder)


def posts_csv(rows):
    """Rows of (user, bookmark, tags, time) as a generic table, one tag a row."""
    flat = [(user, bookmark, tag, time) for user, bookmark, tags, time in rows for tag in tags or [None]]
    schema = dict.fromkeys(["user", "bookmark", "tag", "time"], pl.String)
    return pl.DataFrame(flat, schema=schema, orient="row").write_csv()


def follows_csv(pairs):
    return pl.DataFrame(pairs, schema=["fan", "followed"], orient="row").write_csv()


def copy_study(study, folder):
    shutil.copytree(study.folder, folder, ignore=shutil.ignore_patterns("history", "storage", "schedules"))
    return Study(folder)


def contents(folder: Path):
    """Every built table's rows, in a fixed order."""
    study = Study(folder)
    return {name: sorted(map(repr, study.table(name).rows())) for name in study.store.manifests()}


def refusal(*arguments):
    result = delicious(*arguments)
    assert (result.exit_code, result.stdout, result.stderr.count("Error:")) == (2, "", 1)
    return result.stderr


def files_of(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def late_post(study):
    """An early month of the study, and a file with one more post in it."""
    month = study.table("monthly_activity")["month"].unique().sort()[5]
    return month, posts_csv([("newcomer", "http://example.org/new", ["a"], f"{month}-15")])
