"""The loop from a flag to a decision and back, on a small synthetic study."""

import json
import re
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from delicious_assets.errors import InputError
from delicious_assets.store.locks import locked
from delicious_assets.study import reviews
from delicious_assets.study.reviews.history import Review
from delicious_assets_tests.browsing import Visitor, words
from delicious_assets_tests.studies import delicious, run

ALERTS = ("--only", "alerts")
UNREVIEWED = "alerts:every_flag_was_reviewed"


def review(study, *arguments):
    result = delicious("review", "--study", study.folder, "--json", *arguments)
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)["alerts"]


def statuses(study):
    return sorted(study.table("alerts")["status"])


def test_a_decision_shows_at_once_and_the_next_run_builds_only_the_alerts(study):
    assert sorted(flag["users"] for flag in review(study)) == [["mallory"], ["trudy"]]
    assert study.table("alerts").select("rank", "median_gap_seconds").rows() == [(1, 2), (2, 2)]
    outcome = run(study.folder, *ALERTS)
    assert UNREVIEWED in outcome["warnings"]
    assert [flag["alert"] for flag in outcome["unreviewed"]] == [flag["alert"] for flag in review(study)]
    review(study, "mallory", "--confirm", "--note", "Sells\npills ✓")
    (left,) = review(study)
    review(study, left["alert"], "--clear")
    assert review(study) == []
    decided = {flag["status"]: flag["note"] for flag in review(study, "--all")}
    assert decided == {"confirmed": "Sells\npills ✓", "cleared": None}

    outcome = run(study.folder, *ALERTS)
    assert set(outcome["computed"]) == {"alerts", "alert_deliveries"}
    assert outcome["warnings"] == outcome["unreviewed"] == []
    assert statuses(study) == ["cleared", "confirmed"]


@pytest.mark.slow
def test_decisions_outlive_the_tables_and_new_evidence_reopens_one(study, flood_again):
    reviews.decide(study, ["mallory", "trudy"], "cleared", "a test")
    shutil.rmtree(study.store.folder)
    shutil.rmtree(study.cache)
    flood_again()
    assert UNREVIEWED in run(study.folder, *ALERTS)["warnings"]
    assert statuses(study) == ["cleared", "grown"]
    shown = delicious("review", "--study", study.folder).stdout
    assert "Since then: 40 more posts." in shown
    assert "a test" in shown
    assert "trudy" not in shown


@pytest.mark.slow
def test_decisions_survive_switching_pseudonyms_on_and_off(study):
    reviews.decide(study, "mallory", "confirmed", "mallory again")
    run(study.folder, *ALERTS, "--set", "posts.pseudonymize=true")
    assert statuses(study) == ["confirmed", "new"]
    assert "mallory" not in json.dumps(review(study, "--all"))
    review(study, review(study)[0]["alert"], "--clear")
    assert "trudy" not in (study.reviews).read_text()

    run(study.folder, *ALERTS, "--set", "posts.pseudonymize=false")
    decided = {flag["users"][0]: (flag["status"], flag["note"]) for flag in review(study, "--all")}
    assert decided == {"mallory": ("confirmed", "mallory again"), "trudy": ("cleared", None)}

    study.key_file.unlink()
    with pytest.raises(InputError, match="key"):
        reviews.review_queue(study)


def test_writers_neither_lose_a_decision_nor_wait_for_a_run(study):
    (flag,) = reviews.review_queue(study, "mallory").to_dicts()
    with locked(study.folder / ".lock"), ThreadPoolExecutor(8) as pool:
        decided = pool.submit(reviews.decide, study, "trudy", "cleared", "last")
        list(pool.map(lambda n: reviews.append(study, [Review.now("cleared", flag, str(n))]), range(24)))
        decided.result(timeout=60)
    assert sorted(line.note for line in reviews.read(study)) == sorted([*map(str, range(24)), "last"])


def test_a_broken_line_is_named_and_kept_and_hides_no_other_decision(study, monkeypatch):
    warnings = []
    monkeypatch.setattr(
        reviews.file.log, "warning", lambda text, *values, extra: warnings.append(text % values)
    )
    file = study.reviews
    line = b'{"at": "2020-01-01T00:00Z", "event": "cleared", "kind": "account", "users": {"trudy": 40}, '
    whole = line + b'"signs": ["rate", "copied_tags"], "ticket": 7}'
    too_late = whole.replace(b"2020-01-01T00:00Z", b"9999-12-31T23:00-10:00")
    content = b"\n".join([b"\xef\xbb\xbf", b"\xff<b>", whole, too_late, line])
    file.write_bytes(content)
    listed = delicious("review", "--study", study.folder)
    assert ("mallory" in listed.stdout, "trudy" in listed.stdout) == (True, False)
    assert re.findall(r"line (\d):", warnings.pop()) == ["2", "4", "5"]
    visitor = Visitor(study)
    assert visitor.page("/").xpath("//section[@id='broken_reviews']//td[1]/bdi/text()") == ["2", "4", "5"]
    assert "cannot be read" in words(visitor.page("/flags"))

    reviews.decide(study, "mallory", "cleared")
    assert file.read_bytes().startswith(content + b"\n")
    assert run(study.folder, *ALERTS)["unreviewed"] == []
    reviews.forget(study, ["mallory"])
    assert file.read_bytes() == content[3:] + b"\n"
    with pytest.raises(InputError, match=r"reviews\.jsonl, line 4"):
        reviews.forget(study, ["trudy"])


@pytest.mark.parametrize(
    "arguments",
    [
        ["ann", "--clear"],
        ["trudy", "ring-0", "--clear"],
        ["--clear"],
        ["trudy", "--clear", "--confirm"],
        ["trudy", "--undo"],
        ["trudy", "--clear", "--kind", "ring"],
    ],
)
def test_a_wrong_command_decides_nothing(study, arguments):
    assert delicious("review", "--study", study.folder, *arguments).exit_code == 2
    assert reviews.read(study) == []


@pytest.mark.slow
def test_a_cleared_ring_keeps_its_decision_when_it_gains_a_member(copy_of_built):
    study = copy_of_built
    (ring,) = [flag for flag in review(study) if flag["kind"] == "ring"]
    review(study, ring["alert"], "--clear", "--note", "a class")
    study.sql(
        """SELECT DISTINCT ON (bookmark) 'newcomer' AS user, bookmark, posted_at AS time
           FROM collusion_evidence ORDER BY bookmark, posted_at"""
    ).write_csv(study.inbox / "newcomer.csv")
    run(study.folder, *ALERTS)
    (grown,) = [flag for flag in review(study) if flag["kind"] == "ring"]
    assert grown["users"] == [*ring["users"], "newcomer"]
    assert (grown["status"], grown["decision"], grown["note"]) == ("grown", "cleared", "a class")
    assert delicious("review", "--study", study.folder, ring["alert"], "--confirm").exit_code == 2
