"""Every check passes on good data, and fails on corrupted data."""

import dataclasses
import functools
import shutil
import tomllib
from pathlib import Path

import dagster as dg
import duckdb
import pytest

from delicious_assets.build import graph
from delicious_assets.build.builder import build
from delicious_assets.compute.engine import sql
from delicious_assets.definitions import build_definitions
from delicious_assets.orchestration.dagster_assets import multi_asset
from delicious_assets.store.catalogue import CATALOGUE
from delicious_assets.store.schema_check import key_faults
from delicious_assets_tests.studies import copy_study

CORRUPTIONS = {
    check: text
    for file in (Path(__file__).parent / "corruptions").glob("*.toml")
    for check, text in tomllib.loads(file.read_text()).items()
}
CHECKS = [check for step in graph.steps() for check in step.checks]


def through_the_builder(step, study):
    with duckdb.connect() as connection, study.session(connection):
        return {result.check for result in build(step, study).checks if result.offenders}


def through_dagster(step, study):
    result = dg.materialize(
        [multi_asset(step)],
        resources=build_definitions(study.folder).resources,
        partition_key="2005-01" if step.is_monthly else None,
        raise_on_error=False,
        run_config={"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}},
    )
    return {check.check_name for check in result.get_asset_check_evaluations() if not check.passed}


@pytest.fixture(
    scope="module", params=[through_the_builder, pytest.param(through_dagster, marks=pytest.mark.slow)]
)
def evaluate(request, built, tmp_path_factory):
    """Runs a table's step with its stored rows, corrupted by some SQL, as what it computed."""
    study = copy_study(built, tmp_path_factory.mktemp("checks") / "study")

    def evaluate(table, corruption):
        step, stored = graph.step_of(table), built.store.manifests()
        rows = {name: built.store.scan(name, stored[name].parts) for name in step.tables}
        rows[table] = sql(corruption, t=rows[table])
        corrupt = dataclasses.replace(step, compute=functools.wraps(step.compute)(lambda **_: rows))
        (study.store.folder / table / "manifest.json").unlink()
        failed = request.param(corrupt, study)
        was_stored = study.store.manifest(table) is not None
        for name in step.tables:
            shutil.copytree(built.store.folder / name, study.store.folder / name, dirs_exist_ok=True)
        return failed, was_stored

    return evaluate


def test_every_blocking_check_ran_and_passed_on_good_data(built):
    verdicts = [verdict for manifest in built.store.manifests().values() for verdict in manifest.checks]
    assert len(verdicts) == len(CATALOGUE) + len(CHECKS)
    assert [str(verdict) for verdict in verdicts if verdict.is_blocking and verdict.offenders] == []


@pytest.mark.parametrize("check", CHECKS, ids=lambda check: check.name)
def test_a_check_fails_on_corrupted_data_and_only_a_warning_lets_it_be_stored(evaluate, check):
    failed, was_stored = evaluate(check.table, CORRUPTIONS[check.name])
    assert check.name in failed
    assert was_stored == (not check.is_blocking)


@pytest.mark.parametrize(
    ("table", "corruption"),
    [
        ("posts", "FROM t UNION ALL (SELECT * REPLACE ((SELECT max(month) FROM t) AS month) FROM t LIMIT 1)"),
        ("user_tags", "SELECT * EXCLUDE (tag) FROM t"),
        ("user_tags", "SELECT * REPLACE (posts / 2 AS posts) FROM t"),
        ("user_tags", "SELECT * REPLACE (NULL AS user_id) FROM t"),
        ("surprising_users", "SELECT * REPLACE ('nan'::DOUBLE AS surprise) FROM t"),
    ],
)
def test_the_schema_check_fails_on_repeated_keys_and_wrong_columns_and_values(evaluate, table, corruption):
    assert evaluate(table, corruption) == ({"schema"}, False)


def test_a_new_month_may_not_repeat_the_key_of_an_old_one(built):
    old = built.store.scan("posts", built.store.manifest("posts").parts)
    new = "FROM old UNION ALL SELECT * REPLACE ('2030-01' AS month, bookmark || '{}' AS bookmark) FROM old"
    count = 2 * built.store.manifest("posts").rows
    faults = [key_faults(CATALOGUE["posts"], sql(new.format(end), old=old), count) for end in ("", "/other")]
    assert list(map(bool, faults)) == [True, False]
