"""Whatever `posts` holds can be found and read, before any whole run has indexed it."""

import json

import pytest

from delicious_assets.views import snapshot
from delicious_assets_tests.browsing import Visitor, links, totals, words
from delicious_assets_tests.studies import copy_study, delicious, new_study, posts_csv, refusal, run

OLD = [
    ("ann", "https://a.org/1", ["maps"], "2008-01-10"),
    ("bob", "https://a.org/1", ["maps"], "2008-02-10"),
    ("bob", "https://a.org/2", ["tides"], "2008-03-10"),
]
NEW = """user,bookmark,title,tags,time
spammer,https://pills.example/1,Cheap pills,"maps,pills",2008-03-20
spammer,https://a.org/1,,maps,2009-04-02
"""


@pytest.fixture(scope="module")
def indexed(build_once):
    return build_once("indexed", lambda f: new_study(f, {"old.csv": posts_csv(OLD)}), "--only", "explorer")


@pytest.fixture(scope="module", params=["ahead_of_its_indexes", "never_indexed"])
def study(request, indexed, build_once):
    def create(folder):
        is_new = request.param == "never_indexed"
        made = new_study(folder, {"old.csv": posts_csv(OLD)}) if is_new else copy_study(indexed, folder)
        (made.inbox / "new.csv").write_text(NEW)

    return build_once(request.param, create, "--only", "posts")


def test_new_users_tags_and_bookmarks_have_pages_and_old_ones_are_up_to_date(study):
    visitor = Visitor(study)
    page = visitor.page("/users/spammer")
    assert totals(page)["Posts"] == "2" and "Cheap pills" in words(page, "//section[@id='posts']")
    assert links(page, "sites") == ["/sites/a.org", "/sites/pills.example"]
    assert totals(visitor.page("/users/bob"))["Posts"] == "2"
    assert totals(visitor.page("/tags/maps")) == {"Posts": "4", "Bookmarks": "2", "Users": "3"}
    assert visitor.csv("/tags/maps?table=use").row(-1) == ("2009-04", "1")
    assert links(visitor.page("/tags/pills"), "first_users") == ["/users/spammer"]
    assert totals(visitor.page("/bookmarks?id=https://a.org/1")) == {"Savers": "3"}
    assert words(visitor.page("/bookmarks?id=https://pills.example/1"), "//h1") == "Cheap pills"
    assert totals(visitor.page("/sites/a.org")) == {"Posts": "4", "Users": "3"}
    for nothing in ("/users/nobody", "/tags/nothing", "/bookmarks?id=nothing", "/sites/nothing.org"):
        visitor.page(nothing, 404)
    for listing in ("/users", "/tags", "/bookmarks", "/sites"):
        assert visitor.page(listing).xpath("//td")


def test_the_search_finds_new_names_and_old_ones_once(study):
    visitor = Visitor(study)
    assert links(visitor.page("/search?q=SPAM"), "users") == ["/users/spammer"]
    assert links(visitor.page("/search?q=bob"), "users") == ["/users/bob"]
    assert links(visitor.page("/search?q=pill"), "tags") == ["/tags/pills"]
    assert visitor.csv("/search?q=cheap&table=bookmarks")["bookmark"].to_list() == ["https://pills.example/1"]
    assert visitor.csv("/search?q=a.org&table=bookmarks").height == 2


def test_the_command_line_reads_them_too(study):
    for subject, name, key, count in [
        ("user", "spammer", "posts", 2),
        ("tag", "pills", "bookmarks", 1),
        ("bookmark", "https://a.org/1", "savers", 3),
    ]:
        assert (
            len(json.loads(delicious(subject, name, "--study", study.folder, "--json").stdout)[key]) == count
        )
    assert "Did you mean bob?" in refusal("user", "bobb", "--study", study.folder)


def test_only_the_changed_months_are_read_from_the_posts(indexed, tmp_path):
    study = copy_study(indexed, tmp_path / "study")
    assert snapshot.Snapshot(study.folder).coverage("posts_by_user").is_complete
    # February goes, March changes and a new month comes.
    (study.inbox / "old.csv").write_text(posts_csv([OLD[0], OLD[2]]))
    (study.inbox / "new.csv").write_text(NEW)
    run(study.folder, "--only", "posts")
    latest = snapshot.Snapshot(study.folder)
    assert set(latest.coverage("posts_by_user").uncovered("posts").pl()["month"]) == {"2008-03", "2009-04"}
    for copy in ("posts_by_user", "posts_by_bookmark"):
        assert sorted(latest.table(copy).pl().rows()) == sorted(study.table("posts").rows())


def test_a_study_too_large_to_rank_on_request_still_has_its_pages(tmp_path, monkeypatch):
    monkeypatch.setattr(snapshot, "MAX_POSTS_COUNTED", 2)
    study = new_study(tmp_path, {"old.csv": posts_csv(OLD)})
    run(study.folder, "--only", "posts")
    visitor = Visitor(study)
    assert "user_popularity has not been built" in words(visitor.page("/users", 503))
    assert totals(visitor.page("/users/bob"))["Posts"] == "2"
