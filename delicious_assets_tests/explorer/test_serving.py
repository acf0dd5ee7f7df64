"""Decisions, guards, pseudonyms, and a study that changes while it is served."""

import socket

import polars as pl
import pytest

from delicious_assets.compute.engine import sql
from delicious_assets.store.catalogue import CATALOGUE
from delicious_assets.store.manifest import WHOLE
from delicious_assets.views.snapshot import SnapshotReader
from delicious_assets_tests.browsing import Visitor, links, review_form, totals, words
from delicious_assets_tests.studies import files_of, new_study, posts_csv, refusal, run

POSTS = [("annika", "x", ["a", "b"], "2008-01-10"), ("bob", "x", ["a"], "2008-02-10")]
ONLY = ("--only", "search_index")


@pytest.fixture
def small(tmp_path):
    study = new_study(tmp_path / "annika-export", {"posts.csv": posts_csv(POSTS)})
    run(study.folder, *ONLY)
    return study


@pytest.fixture
def clearing(built):
    return review_form(Visitor(built).page("/rings/1")) | {"decision": "cleared"}


def test_a_decision_is_shown_at_once_and_is_all_that_is_written(copy_of_built, clearing):
    study, note = copy_of_built, "<b>a reading group</b> & more"
    before, visitor = files_of(study.folder), Visitor(study)
    assert f"/flags/{clearing['alert']}" in visitor.get("/to_review").text
    own = {"Origin": "http://127.0.0.1:8000", "Sec-Fetch-Site": "same-origin"}
    answer = visitor.post("/reviews", data=clearing | {"note": note}, headers=own)
    assert answer.url.path == f"/rings/{clearing['alert']}"
    assert note in words(visitor.page("/rings/1"), "//section[@id='alerts']")
    assert f"/flags/{clearing['alert']}" not in visitor.get("/to_review").text
    assert study.review_queue().filter(ring=1).select("status", "note").row(0) == ("cleared", note)
    changed = {file.name for file, _ in files_of(study.folder).items() - before.items()}
    assert changed - {".reviews.jsonl.lock"} == {"reviews.jsonl"}


def test_only_its_own_pages_can_decide(copy_of_built, clearing):
    visitor = Visitor(copy_of_built)
    for headers in (
        {"Origin": "https://elsewhere.example"},
        {"Origin": "http://127.0.0.1:8001"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ):
        assert visitor.post("/reviews", data=clearing, headers=headers).status_code == 403, headers
    for status, change in [
        (400, {"decision": "banned"}),
        (404, {"alert": "'"}),
        (413, {"note": "x" * 10**6}),
    ]:
        assert visitor.post("/reviews", data=clearing | change).status_code == status
    assert visitor.get("/reviews", params=clearing).status_code == 404

    reading = Visitor(copy_of_built, is_read_only=True)
    assert reading.post("/reviews", data=clearing).status_code == 403
    assert not reading.page("/rings/1").xpath("//form[@method='post']")
    assert not copy_of_built.reviews.exists()


def test_it_answers_only_to_this_machine_s_names_and_the_user_s_proxy(built):
    visitor = Visitor(built, hosts=["Study.example"])
    served = ["localhost:1", "[::1]:8000", "[::1]", "study.example:443"]
    for host in [*served, "elsewhere.example", "localhost.elsewhere.example", "127.0.0.1@x", ""]:
        assert visitor.get("/topics", headers={"Host": host}).status_code == (200 if host in served else 400)


def test_a_ring_s_buttons_stay_with_its_members_while_a_run_renumbers_the_rings(copy_of_built, clearing):
    store, rings = copy_of_built.store, copy_of_built.table("collusion_rings")
    renumbered = pl.concat(
        [rings.head(1).with_columns(users=["x", "y"]), rings.with_columns(pl.col("ring") + 1)]
    )
    parts, _ = store.stage(CATALOGUE["collusion_rings"], renumbered, [WHOLE])
    store.publish("collusion_rings", store.manifest("collusion_rings").model_copy(update={"parts": parts}))
    visitor = Visitor(copy_of_built)
    assert not visitor.page("/rings/1").xpath("//form[@method='post']")
    assert words(visitor.page(f"/rings/{clearing['alert']}"), "//h1") == "Ring 2"


@pytest.mark.slow
def test_it_serves_while_the_study_is_locked_and_then_shows_the_new_tables(small):
    visitor = Visitor(small)
    with small.locked():
        assert totals(visitor.page("/tags/a"))["Posts"] == "2"
    (small.inbox / "more.csv").write_text(posts_csv([("cy", "y", ["a"], "2008-03-10")]))
    run(small.folder, *ONLY)
    assert totals(visitor.page("/tags/a"))["Posts"] == "3"
    assert links(visitor.page("/search?q=CY"), "users") == ["/users/cy"]


def test_the_parts_that_a_partial_run_leaves_behind_are_said_to_wait(copy_of_built):
    visitor, store = Visitor(copy_of_built), copy_of_built.store
    manifest = store.manifest("posts")
    manifest.parts[max(manifest.parts)].digest = "of other posts"
    store.publish("posts", manifest)
    assert visitor.csv("/parts").filter(section="trends")["state"].item() == "waits for a run"


@pytest.mark.slow
def test_a_read_whose_files_a_run_deletes_is_done_again(small):
    (small.inbox / "more.csv").write_text(posts_csv([("cy", "y", ["a"], "2008-03-10")]))
    attempts = []

    def count_users(snapshot):
        users = snapshot.table("user_popularity")
        attempts.append(snapshot)
        if len(attempts) == 1:
            run(small.folder, *ONLY)
        return sql("SELECT count(user_id) FROM t", t=users).value()

    assert (SnapshotReader(small.folder).read(count_users), len(attempts)) == (3, 2)


def test_a_lost_file_is_explained(copy_of_built):
    next(copy_of_built.store.folder.glob("user_popularity/*.parquet")).unlink()
    assert "delicious run rebuilds it" in words(Visitor(copy_of_built).page("/users", 503))


@pytest.mark.slow
def test_no_name_is_served_once_pseudonyms_are_on(small):
    visitor = Visitor(small)
    assert "annika" in visitor.get("/users").text
    small.settings_file.write_text(small.settings_file.read_text() + "[posts]\npseudonymize = true\n")
    assert [visitor.get(target).status_code for target in ("/users", "/report")] == [503, 503]
    assert "annika" not in visitor.get("/users").text
    run(small.folder, *ONLY)
    user = small.table("user_popularity")["user_id"][0]
    for target in ("/", "/users", f"/users/{user}", "/search?q=nik", "/tables/sources", "/flags", "/report"):
        assert "annika" not in visitor.get(target).text
    assert visitor.get(f"/users/{user}").status_code == 200


def test_a_taken_port_and_a_missing_study_are_refused_plainly(built, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--port" in refusal("explore", "--study", built.folder, "--port", taken.getsockname()[1])
    assert "no study here" in refusal("explore", "--study", tmp_path)
