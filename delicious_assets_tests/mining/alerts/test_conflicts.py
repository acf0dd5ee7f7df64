"""A decision covers only what was shown: in the explorer, on the command line and in Python."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import lxml.html
import polars as pl
import pytest

from delicious_assets import Study
from delicious_assets.study import reviews
from delicious_assets.study.reviews import ReviewConflict
from delicious_assets_tests.browsing import Visitor, review_form, words
from delicious_assets_tests.mining.alerts.flags import publish_alerts
from delicious_assets_tests.studies import copy_study, delicious, refusal, run

NOTE = "A class </textarea> & its\nreading list"


def press(visitor, form, decision, status, note=NOTE):
    answer = visitor.post("/reviews", data=form | {"decision": decision, "note": note})
    assert answer.status_code == status
    return lxml.html.fromstring(answer.text)


def double_the_posts(study):
    publish_alerts(study, study.table("alerts").with_columns(pl.col("posts") * 2))


@pytest.fixture(scope="module")
def grown(built, tmp_path_factory):
    """The built study after a run in which its ring gained a member."""
    study = copy_study(built, tmp_path_factory.mktemp("grown") / "study")
    study.sql(
        """SELECT DISTINCT ON (bookmark) 'newcomer' AS user, bookmark, posted_at AS time
           FROM collusion_evidence ORDER BY bookmark, posted_at"""
    ).write_csv(study.inbox / "newcomer.csv")
    run(study.folder, "--only", "alerts")
    return study


def ring_of(study):
    return study.table("alerts").filter(kind="ring").row(0, named=True)


def test_a_page_cannot_clear_evidence_that_it_did_not_show(study):
    visitor = Visitor(study)
    form = review_form(visitor.page("/users/mallory"))
    double_the_posts(study)
    page = press(visitor, form, "cleared", 409)
    assert "its posts went from 40 to 80" in words(page, "//*[@role='alert']")
    assert reviews.read(study) == []
    assert review_form(page)["note"] == NOTE

    press(visitor, review_form(page), "cleared", 200)
    assert [(line.users, line.note) for line in reviews.read(study)] == [({"mallory": 80}, NOTE)]


def test_a_stale_tab_shows_the_other_decision_and_keeps_both_notes(study):
    visitor = Visitor(study)
    form = review_form(visitor.page("/users/mallory"))
    press(visitor, form, "confirmed", 200, "Sells pills")
    page = press(visitor, form, "cleared", 409)
    assert "It has been confirmed since" in words(page, "//*[@role='alert']")
    assert "Sells pills" in words(page, "//p[@class='decision']")
    assert review_form(page)["note"] == NOTE
    assert [line.event for line in reviews.read(study)] == ["confirmed"]

    press(visitor, review_form(page), "cleared", 200)
    assert [line.note for line in reviews.read(study)] == ["Sells pills", NOTE]


def test_a_double_click_is_one_decision_and_another_flag_s_decision_is_no_conflict(study):
    visitor = Visitor(study)
    form = review_form(visitor.page("/users/mallory"))
    study.decide("trudy", "confirmed")
    for _ in range(2):
        press(visitor, form, "cleared", 200)
    assert [list(line.users) for line in reviews.read(study)] == [["trudy"], ["mallory"]]


def test_of_simultaneous_decisions_exactly_one_is_recorded(study):
    flag = study.review_queue().head(1)
    shown = dict(flag.select("alert", "version").rows())
    with ThreadPoolExecutor(8) as pool:
        tries = [
            pool.submit(reviews.record_decision, study, flag, "cleared", str(n), shown=shown)
            for n in range(8)
        ]
    assert sum(isinstance(one.exception(), ReviewConflict) for one in tries) == 7
    assert len(reviews.read(study)) == 1


def test_a_note_is_given_back_when_its_flag_has_gone(study):
    visitor = Visitor(study)
    form = review_form(visitor.page("/users/mallory"))
    publish_alerts(study, study.table("alerts").filter(pl.col("alert") != form["alert"]))
    assert press(visitor, form, "cleared", 404).xpath("//textarea")[0].text == NOTE


def test_the_command_refuses_a_flag_that_changed_since_it_was_listed(study):
    review = ("review", "--study", study.folder)
    delicious(*review)
    double_the_posts(study)
    said = refusal(*review, "mallory", "--clear", "--note", "A feed")
    assert "its posts went from 40 to 80" in said
    assert "A feed" in said
    assert reviews.read(study) == []

    study.decide("mallory", "confirmed", "Sells pills")
    assert "Sells pills" in refusal(*review, "mallory", "--clear")
    assert delicious(*review, "mallory", "--clear").exit_code == 0
    assert [line.event for line in reviews.read(study)] == ["confirmed", "cleared"]


def test_python_decides_on_none_of_several_flags_if_one_has_changed(study):
    study.review_queue()
    Study(study.folder).decide("trudy", "confirmed", "Sells pills")
    with pytest.raises(ReviewConflict, match="has been confirmed") as raised:
        study.decide(["mallory", "trudy"], "cleared")
    assert raised.value.flags["note"].to_list() == ["Sells pills"]
    assert len(reviews.read(study)) == 1
    study.review_queue()
    assert set(study.decide(["mallory", "trudy"], "cleared")["status"]) == {"cleared"}


def test_overruling_a_decision_that_was_never_shown_gives_its_note(study, monkeypatch):
    warnings = []
    monkeypatch.setattr(reviews.deciding.log, "warning", lambda text, *values: warnings.append(text % values))
    study.decide("trudy", "confirmed", "Sells pills")
    assert Study(study.folder).decide("trudy", "cleared")["status"].item() == "cleared"
    (warning,) = warnings
    assert "Sells pills" in warning


@pytest.mark.slow
def test_a_ring_that_gained_a_member_is_a_conflict_and_keeps_its_old_id(built, grown):
    old, new = ring_of(built), ring_of(grown)
    assert old["alert"] != new["alert"]
    shutil.rmtree(grown.cache)
    visitor = Visitor(grown)
    page = press(visitor, review_form(Visitor(built).page("/rings/1")), "cleared", 409)
    size = len(old["users"])
    assert f"its members went from {size} to {size + 1}" in words(page, "//*[@role='alert']")
    assert (review_form(page)["alert"], review_form(page)["note"]) == (new["alert"], NOTE)

    for folder in ("rings", "flags"):
        page = visitor.page(f"/{folder}/{old['alert']}")
        assert "newcomer" in words(page, "//section[@id='members']")
        assert "members have changed" in words(page)
    assert reviews.review_queue(grown, old["alert"])["alert"].item() == new["alert"]
    assert new["alert"] in refusal("review", "--study", grown.folder, old["alert"], "--clear")
    assert reviews.read(grown) == []


@pytest.mark.slow
def test_the_old_id_of_a_decided_ring_that_lost_a_member_is_found_in_the_reviews(copy_of_built, grown):
    study, larger = copy_of_built, ring_of(grown)
    shutil.rmtree(study.cache)
    study.ring_ids.unlink()
    assert Visitor(study).get(f"/rings/{larger['alert']}").status_code == 404
    reviews.record_decision(study, grown.table("alerts").filter(kind="ring"), "cleared", "", shown={})
    assert review_form(Visitor(study).page(f"/rings/{larger['alert']}"))["alert"] == ring_of(study)["alert"]
