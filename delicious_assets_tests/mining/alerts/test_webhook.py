"""Flags reach a webhook on loopback once, and its address reaches nothing else."""

import json
import logging
import shutil
from datetime import UTC, datetime, timedelta

import pytest

from delicious_assets.definitions import build_definitions
from delicious_assets.mining.alerts import assets, webhook
from delicious_assets.orchestration import automation
from delicious_assets.settings.alerts import AlertSettings
from delicious_assets.study import reviews
from delicious_assets.study.reviews.history import Review
from delicious_assets_tests.browsing import Visitor, words
from delicious_assets_tests.loopback import SECRET, files_with
from delicious_assets_tests.orchestration.test_automation import selected, tick
from delicious_assets_tests.studies import delicious, run

ALERTS = ("--only", "alerts")
UNDELIVERED = "alert_deliveries:webhook_took_every_flag"


def posted(hook):
    return [sorted(flag["users"][0] for flag in message["alerts"]) for message in hook.received]


@pytest.mark.slow
def test_a_flag_is_posted_once_and_again_when_it_returns(study, hook, flood_again):
    run(study.folder, *ALERTS)
    assert posted(hook) == [["mallory", "trudy"]]
    assert "mallory" not in hook.received[0]["text"]
    assert run(study.folder, *ALERTS)["computed"] == {}

    reviews.decide(study, "mallory", "cleared")
    shutil.rmtree(study.store.folder)
    shutil.rmtree(study.cache)
    flood_again()
    run(study.folder, *ALERTS)
    assert posted(hook)[1:] == [["mallory"]]
    assert hook.received[1]["alerts"][0]["new_evidence"] == "40 more posts"


@pytest.mark.slow
def test_a_failure_warns_and_the_next_run_posts_only_the_rest(study, hook, monkeypatch, caplog):
    monkeypatch.setattr(assets, "_FLAGS_PER_MESSAGE", 1)
    caplog.set_level(logging.DEBUG)
    hook.answers = [(200,), *[(503,)] * 4]
    outcome = run(study.folder, *ALERTS, through_dagster=True)
    assert UNDELIVERED in outcome["warnings"]
    assert set(study.table("alert_deliveries")["problem"]) == {None, "The webhook answered with status 503."}
    assert SECRET not in json.dumps(outcome) + caplog.text
    assert files_with(SECRET, study.folder) == []

    assert UNDELIVERED not in run(study.folder, *ALERTS)["warnings"]
    first, *others = posted(hook)
    assert len(others) == 5
    assert first not in others
    assert run(study.folder, *ALERTS)["computed"] == {}


@pytest.mark.slow
def test_the_sensor_backs_off_from_a_failing_webhook_and_says_why(copy_of_built, hook, monkeypatch):
    study = copy_of_built
    monkeypatch.setattr(automation, "steps_with_missing_events", lambda *_: set())
    definitions, hook.answers = build_definitions(study.folder), [(404,)]
    first = tick(definitions)
    assert selected(first) == {"alert_deliveries"}
    run(study.folder)

    waiting = tick(definitions, first.cursor)
    assert not waiting.run_requests
    listed = delicious("review", "--study", study.folder).stderr
    for said in (waiting.skip_message, listed, words(Visitor(study).page("/"))):
        assert "The webhook answered with status 404." in said
        assert SECRET not in said

    (failure,) = reviews.read(study)
    study.reviews.unlink()
    reviews.append(study, [failure.model_copy(update={"at": failure.at - timedelta(seconds=61)})])
    assert selected(tick(definitions, waiting.cursor)) == {"alert_deliveries"}
    run(study.folder)
    assert posted(hook)[0] == posted(hook)[1]
    assert tick(definitions).skip_message == "Everything is up to date."
    assert "webhook" not in delicious("review", "--study", study.folder).stderr


def test_the_wait_doubles_up_to_an_hour_and_only_a_delivery_resets_it():
    noon = datetime(2008, 1, 1, 12, tzinfo=UTC)
    failed = Review(at=noon, event="post_failed", note="Gone.")
    taken, cleared = (Review(at=noon, event=e, kind="account", users={"a": 1}) for e in ("posted", "cleared"))

    def minutes(*lines):
        return (webhook.next_retry(lines)[0] - noon) / timedelta(minutes=1)

    assert [minutes(*[failed] * count) for count in (1, 2, 3, 7, 5000)] == [1, 2, 4, 60, 60]
    assert (minutes(failed, cleared, failed), minutes(failed, taken, failed)) == (2, 1)
    assert webhook.next_retry([failed, taken]) is None


def test_passing_faults_are_retried_with_one_key_and_growing_pauses(hook):
    hook.answers = [(0,), (500,), (429, ("Retry-After", "7"))]
    assert webhook.post(hook.url, {"text": "x"}, AlertSettings()) is None
    assert hook.pauses == [1, 2, 7]
    assert [message["key"] for message in hook.received] == [hook.received[0]["key"]] * 4


@pytest.mark.parametrize(
    ("answers", "problem"),
    [
        ([(404,)], "status 404"),
        ([(302, ("Location", "/moved"))], "status 302"),
        ([(0,)] * 4, "not be reached"),
    ],
)
def test_a_refusal_is_not_repeated_and_no_failure_names_the_address(hook, answers, problem):
    hook.answers = list(answers)
    said = webhook.post(hook.url, {}, AlertSettings())
    assert problem in said
    assert SECRET not in said
    assert len(hook.received) == len(answers)


@pytest.mark.parametrize(
    "change", [("http://", ""), ("http:", "ftp:"), ("/hooks", "x/hooks"), ("hooks", "\n")]
)
def test_a_mistyped_address_is_a_problem_that_does_not_quote_it(hook, change):
    said = webhook.post(hook.url.replace(*change), {}, AlertSettings())
    assert said == "DELICIOUS_WEBHOOK_URL is not an http:// or https:// address."
    assert hook.received == []
