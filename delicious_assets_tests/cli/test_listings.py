"""`tables`, `settings` and `status` show data and results first, and the rest on request."""

import json
import re
import subprocess
import sys

import pytest

from delicious_assets.store.catalogue import CATALOGUE
from delicious_assets_tests.studies import delicious, new_study, posts_csv, run

MAIN = {name for name, table in CATALOGUE.items() if table.tier in ("data", "result")}
OTHERS = CATALOGUE.keys() - MAIN


def matches(pattern, *arguments):
    result = delicious(*arguments)
    assert result.exit_code == 0, result.stderr
    return re.findall(pattern, result.stdout, re.MULTILINE)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    posts = posts_csv([("ann", "x", ["a"], "2008-01-10"), ("bob", "x", ["b"], "2008-01-11")])
    study = new_study(tmp_path_factory.mktemp("listings") / "study", {"posts.csv": posts})
    run(study.folder, "--only", "posts")
    return study


def test_tables_lists_data_and_then_results_one_line_each():
    lines = delicious("tables").stdout.splitlines()
    listed = matches(r"^- `(\w+)`: \S", "tables")
    assert sorted(listed) == sorted(MAIN)
    assert set(listed[:6]) == {"sources", "follows", "accounts", "titles", "posts", "messages"}
    assert lines[2] == "## Who saved what"
    assert "- `user_tags`" in "".join(lines[: lines.index("## Spam and rings")])
    assert max(map(len, lines)) <= 120
    assert f"`--all` shows {len(OTHERS)} more" in lines[-1]


def test_tables_all_has_every_table_with_its_tier_and_columns():
    entries = dict(entry.split("\n", 1) for entry in delicious("tables", "--all").stdout.split("\n### ")[1:])
    assert entries.keys() == CATALOGUE.keys()
    for name, entry in entries.items():
        assert f"Tier: `{CATALOGUE[name].tier}`" in entry
        assert re.findall(r"^\| `(\w+)` \|", entry, re.MULTILINE) == [c.name for c in CATALOGUE[name].columns]
    tiers = [CATALOGUE[name].tier for name in list(entries)[len(MAIN) :]]
    assert tiers == sorted(tiers, key=["diagnostic", "plot", "internal"].index)


def test_tables_describes_one_table_of_any_tier():
    assert matches(r"^#+ .*", "tables", "crawls") == ["# crawls"]
    shown = delicious("tables", "crawls").stdout
    for part in ("`diagnostic`", "`--only sources`", "| `requests` | BIGINT |", "`every_site_answered`"):
        assert part in shown


@pytest.mark.parametrize(
    ("command", "typed", "hint"),
    [
        ("tables", "folows", "Did you mean follows?"),
        ("tables", "zzz", "`delicious tables` lists them."),
        ("settings", "crwl", "Did you mean crawl?"),
        ("settings", "", "The sections are "),
    ],
)
def test_an_unknown_name_is_refused_with_a_hint(command, typed, hint):
    result = delicious(command, typed)
    assert (result.exit_code, result.stdout) == (2, "")
    assert hint in result.stderr


def test_a_section_shows_its_advanced_settings_last_and_only_on_request():
    key = r"^\| `(\w+)` \|"
    everyday = ["sites", "contact", "requests", "follows", "hops"]
    advanced = ["retries", "timeout_seconds", "longest_wait_seconds", "follows_every_days", "replay_hours"]
    nested = ["site", "address", "targets", "directory", "stream", "has_permission"]
    assert matches(key, "settings", "crawl") == everyday + nested
    assert matches(key, "settings", "crawl", "--all") == everyday + advanced + nested
    assert matches(key, "settings", "crawl.sites") == nested
    assert delicious("settings", "crawl").stdout.endswith("crawl --all` adds 5 advanced settings.\n")


def test_settings_counts_what_all_adds():
    everyday, every = (matches(r"^\| `(\w+)` \|", "settings", *option) for option in ([], ["--all"]))
    assert "seed" in everyday
    assert "retries" in set(every) - set(everyday)
    assert matches(r"adds (\d+) advanced settings\.\n\Z", "settings") == [str(len(every) - len(everyday))]


def test_status_lists_the_other_tiers_on_request_but_always_counts_them(study):
    status = ("status", "--study", study.folder)
    assert sorted(matches(r"^  (\w+)", *status)) == sorted(MAIN)
    assert sorted(matches(r"^  (\w+)", *status, "--all")) == sorted(CATALOGUE)
    assert matches(r"\A.*", *status) == ["Who saved what"]
    report = json.loads(delicious(*status, "--json").stdout)
    stale = report["out_of_date"].keys()
    assert stale | report["rows"].keys() == CATALOGUE.keys()
    counts = matches(r"(\d+) tables may be out of date, including (\d+) that only --all shows", *status)
    assert counts == [(str(len(stale)), str(len(stale & OTHERS)))]


def test_the_listings_do_not_import_dagster(study):
    code = """import sys
from delicious_assets.cli import main
for command in (["tables"], ["tables", "--all"], ["settings"], ["status", "--study", sys.argv[1]]):
    main(command, standalone_mode=False)
print("dagster" in sys.modules)"""
    result = subprocess.run([sys.executable, "-c", code, study.folder], capture_output=True, text=True)
    assert result.stdout.endswith("\nFalse\n"), result.stderr
