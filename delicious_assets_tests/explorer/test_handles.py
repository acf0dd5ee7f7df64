"""A file that has both ids and handles is stored by id, and shown by handle."""

import polars as pl
import pytest

from delicious_assets.views.handles import Handles
from delicious_assets_tests.browsing import Visitor, words
from delicious_assets_tests.studies import delicious, new_study

FILE = """tweet_id,author_id,screen_name,created_at,text
1,70001,ann_old,2021-01-05,#maps https://example.org/70002
2,70001,Ann,2021-02-05,#maps
3,70002,bob,2021-02-06,#maps
"""
FOLLOWS = "fan,followed\n70002,70001\n"


@pytest.fixture(scope="module")
def study(build_once):
    files = {"tweets.csv": FILE, "follows.csv": FOLLOWS}
    return build_once("handles", lambda folder: new_study(folder, files), "--only", "explorer")


def test_the_latest_handle_is_kept_and_is_no_sign_of_a_crawl(study):
    assert study.table("accounts").rows() == [("70001", "Ann", None, None), ("70002", "bob", None, None)]
    assert dict(study.table("user_popularity")["user_id", "fans"].rows()) == {"70001": 1, "70002": 0}


def test_pages_and_commands_show_and_find_handles(study):
    visitor = Visitor(study)
    users = visitor.page("/users")
    assert "Ann" in words(users)
    assert "70001" not in words(users)
    assert "/users/70001" in users.xpath("//main//a/@href")
    assert "Ann" in words(visitor.page("/users/@ann"))
    assert [Handles.of(study).user(name) for name in ("BOB", "an", "zed")] == ["70002", "an", "zed"]
    assert delicious("user", "bob", "--study", study.folder).stdout.startswith("bob in ")


def test_an_id_is_replaced_only_where_it_is_a_user():
    handles = Handles(pl.DataFrame({"user_id": ["2021", "70001"], "handle": ["bob", "ann"]}))
    rows = pl.DataFrame({"User": ["2021"], "Tag": ["2021"], "Members": [["70001", "7"]]})
    assert handles.in_rows(rows).rows() == [("bob", "2021", ["ann", "7"])]
    assert handles.in_text("“70001” used “2021” 70001 times") == "“ann” used “2021” 70001 times"
