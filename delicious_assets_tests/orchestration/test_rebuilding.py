"""After a little new data the slow analyses wait, and after anything else they do not."""

import json
from datetime import timedelta
from unittest.mock import patch

import pytest

from delicious_assets.build import freshness
from delicious_assets.definitions import build_definitions
from delicious_assets.orchestration import rebuilding
from delicious_assets.settings.assigning import assign_values
from delicious_assets_tests import studies
from delicious_assets_tests.orchestration.test_automation import LIVE_TABLES, schedule_tick, selected, tick
from delicious_assets_tests.studies import copy_study, delicious, follows_csv, late_post, posts_csv, run

WAITING = "The slow analyses wait"


@pytest.fixture(scope="module")
def ahead(built, tmp_path_factory):
    """A whole study whose live tables have one more post. Its schedule ticks every hour."""
    study = copy_study(built, tmp_path_factory.mktemp("ahead") / "study")
    (study.inbox / "late.csv").write_text(late_post(study)[1])
    run(study.folder, "--only", "live", "--set", "schedule.cron=0 * * * *")
    return study


@pytest.fixture
def study(ahead, tmp_path):
    return copy_study(ahead, tmp_path / "copy")


@pytest.fixture(autouse=True)
def set_clock(built, monkeypatch):
    """Sets the time, in hours since the whole run."""

    def set_to(hours):
        now = built.store.manifest("report").built_at + timedelta(hours=hours)
        monkeypatch.setattr(rebuilding, "current_time", lambda: now)
        return now

    set_to(1)
    return set_to


def change(study, **settings):
    assign_values(study.document, {key.replace("__", "."): value for key, value in settings.items()})
    study.save()


def is_rebuilt(study):
    return {"tag_popularity", "report"} <= selected(tick(build_definitions(study.folder)))


def test_ticks_and_status_say_when_the_rebuild_is_due_and_it_comes_without_another_file(study, set_clock):
    definitions, due = build_definitions(study.folder), set_clock(24)
    set_clock(22.9)
    waiting, status = tick(definitions), ("status", "--study", study.folder)
    for said in (waiting.skip_message, schedule_tick(definitions).skip_message, delicious(*status).stdout):
        assert WAITING in said
        assert f"{due:%Y-%m-%d %H:%M} UTC" in said
    assert json.loads(delicious(*status, "--json").stdout)["postponed"]["due_at"] == due.isoformat()

    set_clock(24)
    assert {"link_scores", "report"} <= selected(tick(definitions, waiting.cursor))
    assert {"link_scores", "report"} <= selected(schedule_tick(definitions))
    assert WAITING not in delicious(*status).stdout


def test_time_alone_rebuilds_nothing(built, set_clock):
    set_clock(1000)
    assert tick(build_definitions(built.folder)).skip_message == "Everything is up to date."


def test_the_schedule_reads_a_new_file_and_rebuilds_only_if_its_next_tick_would_be_too_late(study):
    (study.inbox / "later.csv").write_text(late_post(study)[1].replace("newcomer", "another"))
    assert selected(schedule_tick(build_definitions(study.folder))) == LIVE_TABLES - {"crawls"}
    in_two_days = study.store.manifest("report").built_at + timedelta(days=2)
    change(study, schedule__cron=f"0 12 * * {in_two_days:%w}")
    assert "report" in selected(schedule_tick(build_definitions(study.folder)))


def test_the_rebuild_comes_at_exactly_the_set_share_of_new_posts(built, study):
    share = 1 / built.store.manifest("posts").rows
    change(study, schedule__rebuild_share=share * 1.01)
    assert WAITING in tick(build_definitions(study.folder)).skip_message
    change(study, schedule__rebuild_share=share)
    assert is_rebuilt(study)


def test_a_few_new_follows_wait_and_a_tenth_more_do_not(study):
    tenth, user = study.store.manifest("follows").rows // 10 + 1, study.table("follows")["user_id"][0]
    for count, is_waiting in ((1, True), (tenth, False)):
        (study.inbox / "more.csv").write_text(follows_csv([(f"fan{n}", user) for n in range(count)]))
        run(study.folder, "--only", "live")
        assert bool(rebuilding.postponement(study)) == is_waiting


def test_a_study_that_was_never_built_whole_does_not_wait(study):
    (study.store.folder / "report" / "manifest.json").unlink()
    assert is_rebuilt(study)


def test_a_damaged_table_does_not_wait(study):
    for file in (study.store.folder / "tag_popularity").glob("*.parquet"):
        file.write_text("damaged")
    assert is_rebuilt(study)


@pytest.mark.parametrize("setting", ["tree.folds=3", "collusion.crowd=77"])
def test_a_changed_setting_of_a_slow_or_a_live_step_does_not_wait(study, setting):
    run(study.folder, "--only", "live", "--set", setting)
    assert is_rebuilt(study)


@pytest.mark.parametrize("table", ["popularity_tree", "spam_accounts"])
def test_changed_code_of_a_slow_or_a_live_step_does_not_wait(study, monkeypatch, table):
    code_of = freshness.code_of
    monkeypatch.setattr(freshness, "code_of", lambda step: code_of(step) + "new" * (table in step.tables))
    assert rebuilding.postponement(study) is None


@pytest.mark.parametrize("is_killed", [False, True])
def test_a_withdrawn_post_does_not_wait_even_if_its_run_was_killed_before_redacting(study, is_killed):
    user, bookmark = study.table("posts").select("user_id", "bookmark").row(0)
    header, row = posts_csv([(user, bookmark, ["a"], "2008-01-01")]).split()
    (study.inbox / "private.csv").write_text(f"{header},private\n{row},true\n")
    with patch.object(studies, "clean_up_if_idle", studies.clean_up_if_idle if not is_killed else id):
        run(study.folder, "--only", "live")
    assert study.store.manifest("report").is_redacted != is_killed
    assert is_rebuilt(study)


def test_the_digest_follows_every_change_while_the_rest_waits(study):
    change(study, schedule__digest=True)
    definitions = build_definitions(study.folder)
    assert selected(tick(definitions)) - LIVE_TABLES == {"digest"}
    run(study.folder, "--only", "digest")
    assert WAITING in tick(definitions).skip_message
    (study.inbox / "later.csv").write_text(late_post(study)[1].replace("newcomer", "another"))
    run(study.folder, "--only", "live")
    for evaluate in (tick, schedule_tick):
        assert selected(evaluate(definitions)) - LIVE_TABLES == {"digest"}
