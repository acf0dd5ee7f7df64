"""A step's version follows all the code that it runs, and no other."""

import ast
import gc
import inspect
import re
import shutil
import sys
import threading
from dataclasses import replace
from unittest.mock import patch

import duckdb
import pytest

from delicious_assets.build import graph
from delicious_assets.build.builder import build
from delicious_assets.build.freshness import step_version
from delicious_assets.sources.ingest.listing import reading_key
from delicious_assets.store import code_version
from delicious_assets.store.catalogue import CATALOGUE
from delicious_assets_tests.studies import copy_study

PACKAGE = code_version._ROOT / "delicious_assets"
READING = "reading every source again"


def versions():
    code_version.code_version.cache_clear()
    return {step.name: step_version(step) for step in graph.steps()} | {READING: reading_key("any")}


@pytest.fixture
def stale_after(tmp_path, monkeypatch):
    """Edits a copy of a file of the package, and gives the steps whose version that changes."""
    parsed = code_version._read_module

    def edit(name, pattern, replacement):
        before = versions()
        file = tmp_path / "delicious_assets" / name
        shutil.copytree(PACKAGE, tmp_path / "delicious_assets", ignore=shutil.ignore_patterns("__py*"))
        text, edits = re.subn(pattern, replacement, file.read_text(), count=1)
        assert edits
        file.write_text(text)
        module = ".".join(file.parent.relative_to(tmp_path).parts)
        module += f".{file.stem}" if file.suffix == ".py" else ""
        with monkeypatch.context() as edited:
            edited.setattr(code_version, "_ROOT", tmp_path)
            edited.setattr(
                code_version, "_read_module", lambda m: parsed.__wrapped__(m) if m == module else parsed(m)
            )
            return {step for step, version in versions().items() if version != before[step]}

    yield edit
    code_version.code_version.cache_clear()


CODE = (r"\Z", "\nEDITED = 1\n")


@pytest.mark.parametrize(
    ("file", "edit", "stale"),
    [
        ("mining/activity/dtw.py", CODE, {"clusters", "digest"}),
        ("mining/activity/settings.py", CODE, {"clusters"}),
        ("mining/activity/figures.py", CODE, {"report"}),
        ("report/page/report.css", CODE, {"report", "digest"}),
        ("sources/sites/mastodon/statuses.py", CODE, {"crawls"}),
        ("cli/commands/run.py", CODE, set()),
        ("__init__.pyi", (r"\Z", "# A comment.\n"), set()),
        ("orchestration/previews.py", CODE, set()),
        ("compute/engine.py", ('"""Runs SQL over', '# A comment.\n"""Queries over'), set()),
        ("compute/engine.py", ('"""Run the query', '"""Execute the query'), set()),
        ("settings/reading.py", ('"""The zone of', '"""The time zone of'), set()),
        ("sources/ingest/tables.py", ("Who saved", "Who kept"), set()),
    ],
)
def test_an_edit_makes_only_its_own_steps_stale(stale_after, file, edit, stale):
    assert stale_after(file, *edit) == stale


def test_an_edit_of_a_reader_reads_again_and_touches_no_analysis(stale_after):
    stale = stale_after("sources/rules.py", *CODE)
    assert {READING, "sources", "posts"} <= stale
    assert not stale & {
        step.name for step in graph.steps() if ".sources." not in step.code[0] and step.name != "report"
    }


def test_a_kept_outline_serves_only_the_source_that_it_was_made_from(tmp_path):
    file, outlines = tmp_path / "module.py", []
    for name in ("a", "a", "b"):
        file.write_text(f"import {name}")
        with patch.object(ast, "parse", side_effect=ast.parse) as parse:
            outlines.append((code_version._syntax_and_imports(file)[1], parse.call_count))
    assert outlines == [("a", 1), ("a", 0), ("b", 1)]


def test_an_edit_of_the_engine_makes_every_step_stale(stale_after):
    assert stale_after("compute/engine.py", *CODE) == versions().keys()


def test_a_changed_column_type_makes_its_step_stale_and_a_description_does_not(monkeypatch):
    before, table = versions(), CATALOGUE["user_tags"]
    monkeypatch.setitem(CATALOGUE, "user_tags", replace(table, description="Other words."))
    assert versions() == before
    columns = (replace(table.columns[0], type="BIGINT"), *table.columns[1:])
    monkeypatch.setitem(CATALOGUE, "user_tags", replace(table, columns=columns))
    assert {step for step, version in versions().items() if version != before[step]} == {"user_tags"}


@pytest.mark.parametrize(("library", "stale"), [("tslearn", {"clusters"}), ("psutil", set())])
def test_a_library_s_version_counts_for_the_steps_whose_rows_it_decides(monkeypatch, library, stale):
    before, version = versions(), code_version._library_version
    monkeypatch.setattr(
        code_version, "_library_version", lambda name: "99" if name == library else version(name)
    )
    assert {step for step, now in versions().items() if now != before[step]} == stale
    code_version.code_version.cache_clear()


@pytest.mark.slow
def test_every_function_that_a_step_runs_is_part_of_its_version(built, tmp_path):
    study, called = copy_study(built, tmp_path / "study"), set()
    shutil.rmtree(study.cache)
    # These give values that are tracked by themselves, or find the modules that are.
    apart = {"settings.model", "settings.reading", "settings.running", "discovery"}

    def record(frame, event, _):
        if event == "call" and frame.f_code.co_flags & inspect.CO_NEWLOCALS:
            called.add(frame.f_globals.get("__name__", ""))

    # Closing a generator that an earlier test left unfinished would count as a call by some step.
    gc.collect()
    for step in graph.steps():
        (study.store.folder / step.tables[0] / "manifest.json").unlink()
        called.clear()
        threading.setprofile(record), sys.setprofile(record)
        try:
            with duckdb.connect() as connection, study.session(connection):
                assert build(step, study).computed
        finally:
            threading.setprofile(None), sys.setprofile(None)
        ours = {
            name for name in called if name.startswith("delicious_assets.") and not name.endswith(".settings")
        }
        missed = ours - code_version.closure(*step.code, "delicious_assets.build.builder")
        assert step.code[0] in ours
        assert {name.partition(".")[2] for name in missed} <= apart | {"settings.semantics"}, step.name


def test_every_table_has_one_step():
    assert sorted(table for step in graph.steps() for table in step.tables) == sorted(CATALOGUE)
