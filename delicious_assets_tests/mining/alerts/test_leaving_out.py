"""A confirmed flag is left out through the study's scope, stays in the history, and can be brought back."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from delicious_assets import Study
from delicious_assets.build import graph
from delicious_assets.store.locks import is_held
from delicious_assets.study import reviews
from delicious_assets.study.reviews.leaving_out import locking_settings
from delicious_assets_tests.browsing import Visitor, review_form, words
from delicious_assets_tests.mining.alerts.test_conflicts import press
from delicious_assets_tests.mining.alerts.test_queue import ids, listed
from delicious_assets_tests.mining.alerts.test_review import ALERTS, review
from delicious_assets_tests.studies import refusal, run


def excluded(study):
    return list(Study(study.folder).settings.scope.exclude_users)


def users(study):
    return set(study.table("posts")["user_id"])


def test_an_account_is_left_out_keeps_its_page_and_returns_on_undo(study):
    visitor, settings = Visitor(study), study.settings_file.read_text()
    form = review_form(visitor.page("/users/mallory"))
    assert "The next run leaves out" in words(press(visitor, form, "left_out", 200, "Pills"))
    run(study.folder, *ALERTS)
    assert users(study) == {"ann", "bob", "cy", "trudy"}
    assert listed(visitor.page("/flags?status=left_out")) == [form["alert"]]
    for target in ("/users/mallory", f"/flags/{form['alert']}"):
        page = visitor.page(target)
        assert "Made 40 posts" in words(page, "//section[@id='alerts']")
        assert "Pills" in words(page, "//section[@id='history']")
    (flag,) = review(study, "mallory")
    assert (flag["status"], flag["decision"], flag["rank"]) == ("left_out", "confirmed", None)

    assert "later undone" in words(press(visitor, review_form(page), "undone", 200))
    assert study.settings_file.read_text().strip() == settings.strip()
    assert review(study, "mallory")[0]["status"] == "gone"
    assert "no longer flagged" in refusal("review", "--study", study.folder, "mallory", "--clear")
    run(study.folder, *ALERTS)
    assert "mallory" in users(study)
    assert study.review_queue("mallory")["status"].item() == "new"


def test_a_member_of_two_rings_returns_with_the_second_and_the_user_s_own_entries_stay(busy):
    own = '\n[scope]\nexclude_users = [\n    "zed", # A test account.\n]\n'
    busy.settings_file.write_text(busy.settings_file.read_text() + own)
    three, pair = ids(busy, 1, 4)
    review(busy, three, pair, "--leave-out")
    assert excluded(busy) == ["zed", "ann", "bob", "cy", "x0"]
    assert busy.decide(pair, "confirmed", "Still")["status"].item() == "left_out"
    busy.decide(three, "cleared")
    assert excluded(busy) == ["zed", "ann", "x0"]
    busy.undo(three)
    assert set(excluded(busy)) == {"zed", "ann", "bob", "cy", "x0"}
    busy.undo([three, pair])
    busy.undo(pair)
    assert busy.settings_file.read_text().endswith(own)


def test_a_flag_is_not_called_left_out_once_the_scope_no_longer_names_it(study):
    settings = study.settings_file.read_text()
    study.decide("mallory", "left_out")
    study.settings_file.write_text(settings)
    assert study.review_queue("mallory")["status"].item() == "confirmed"
    assert study.decide("mallory", "left_out")["status"].item() == "left_out"


def test_erasing_a_person_takes_their_name_out_of_the_scope_too(study):
    study.decide(["mallory", "trudy"], "left_out")
    reviews.forget(study, ["mallory"])
    assert excluded(study) == ["trudy"]


def test_the_scope_is_edited_under_the_lock_that_a_run_takes_to_save_settings(study):
    with locking_settings(study), ThreadPoolExecutor(1) as other:
        assert other.submit(is_held, study.locks / graph.step_of("sources").lock).result()


@pytest.mark.slow
def test_leaving_out_works_before_and_under_pseudonyms_and_shows_no_name(study):
    study.decide("mallory", "left_out", "mallory again")
    study.ring_ids.write_text('{"rings": {"ring-0": {"members": ["0"]}}}')
    run(study.folder, *ALERTS, "--set", "posts.pseudonymize=true")
    assert not study.ring_ids.exists()
    (trudy,) = review(study)
    review(study, trudy["users"][0], "--leave-out")
    assert excluded(study) == ["mallory", *trudy["users"]]
    run(study.folder, *ALERTS)
    assert len(users(study)) == 3

    visitor, flags = Visitor(study), review(study, "--status", "left_out")
    assert len(flags) == 2
    for target in ("/flags", *(f"/users/{flag['users'][0]}" for flag in flags)):
        assert "Left out" in (text := visitor.get(target).text)
        assert "mallory" not in text
    assert "Left out" not in visitor.get("/users/mallory").text
    review(study, *(flag["alert"] for flag in flags), "--undo")
    assert excluded(study) == []
    assert "trudy" not in study.reviews.read_text()


@pytest.mark.slow
def test_a_ring_that_is_left_out_keeps_its_address(copy_of_built):
    study = copy_of_built
    (ring,) = review(study, "--kind", "ring")
    review(study, ring["alert"], "--leave-out", "--note", "One person")
    run(study.folder, *ALERTS)
    assert not users(study) & set(ring["users"])
    for target in (f"/rings/{ring['alert']}", f"/users/{ring['users'][0]}"):
        assert "One person" in words(Visitor(study).page(target), "//section[@id='history']")


@pytest.mark.slow
def test_an_account_that_was_left_out_under_pseudonyms_stays_out_without_them(study):
    run(study.folder, *ALERTS, "--set", "posts.pseudonymize=true")
    alert = review(study)[0]["alert"]
    review(study, alert, "--leave-out")
    run(study.folder, *ALERTS, "--set", "posts.pseudonymize=false")
    assert len(users(study)) == 4
    review(study, alert, "--undo")
    assert excluded(study) == []
