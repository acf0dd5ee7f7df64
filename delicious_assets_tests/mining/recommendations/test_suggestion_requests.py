"""Bookmarks and people on request, for users with and without stored rows."""

from datetime import UTC, datetime

import polars as pl
import pytest

from delicious_assets import similar_users, suggest_bookmarks
from delicious_assets.mining.interests.requests import PeopleSuggester
from delicious_assets.mining.recommendations.requests import BookmarkSuggester
from delicious_assets.views.snapshot import Snapshot
from delicious_assets_tests.studies import copy_study, new_study, run
from delicious_assets_tests.tastes import group, posts_with_tastes

POSTS = posts_with_tastes(users=60, each=12)
LATEST_FIRST = POSTS.sort("posted_at", descending=True)["user_id"].unique(maintain_order=True)


@pytest.fixture(scope="module")
def study(build_once):
    def create(folder):
        inbox = new_study(folder).inbox
        POSTS.write_parquet(inbox / "posts.parquet")
        follows = pl.DataFrame({"fan_id": LATEST_FIRST, "user_id": LATEST_FIRST.shuffle(0)})
        follows.write_csv(inbox / "follows.csv")

    only = "--only", "suggested_bookmarks", "--only", "similar_users", "--only", "posts_by_user"
    return build_once("few_stored_users", create, *only, "--set", "suggestions.stored_users=20")


def suggesters(study):
    return list(map(Snapshot(study.folder).suggester, (BookmarkSuggester, PeopleSuggester)))


def test_rows_are_stored_for_the_latest_users_and_anyone_gets_those_that_would_have_been(study):
    for name in ("suggested_bookmarks", "similar_users"):
        assert set(study.table(name)["user_id"]) == set(LATEST_FIRST[:20])
        assert "20 most recently active of 60" in study.notes()[name]
    posts, follows = study.table("posts"), study.table("follows")
    everyone = suggest_bookmarks(posts, follows=follows).bookmarks, similar_users(posts).pairs
    for suggester, rows in zip(suggesters(study), everyone, strict=True):
        asked = pl.concat(map(suggester.suggest, LATEST_FIRST.sort()))
        assert asked.equals(rows.pl().sort("user_id", "rank"))


def test_an_unknown_user_gets_what_is_popular_now_and_active_people(study):
    bookmarks, people = (suggester.suggest("it's new", 3) for suggester in suggesters(study))
    popular = study.table("bookmark_model").sort("recent_savers", descending=True)["bookmark"]
    assert bookmarks["bookmark"].to_list() == popular[:3].to_list()
    assert bookmarks["reason"].str.contains("most saved of late").all()
    assert people["reason"].str.starts_with("Active lately").to_list() == [True] * 3


def test_posts_since_the_run_are_not_suggested_back_and_describe_a_newcomer(study, tmp_path):
    copy, user = copy_study(study, tmp_path / "copy"), LATEST_FIRST[0]
    offered = study.table("suggested_bookmarks").filter(user_id=user, rank=1)["bookmark"].item()
    rows = [(user, offered, []), *(("newcomer", f"3-b{n}", ["3-t1"]) for n in range(6))]
    new = pl.DataFrame(rows, {"user_id": str, "bookmark": str, "tags": list[str]}, orient="row")
    new.with_columns(posted_at=datetime(2021, 6, 1, tzinfo=UTC)).write_parquet(copy.inbox / "new.parquet")
    run(copy.folder, "--only", "posts")
    bookmarks, people = suggesters(copy)
    again = bookmarks.suggest(user)["bookmark"]
    assert len(again) == 10 and offered not in again
    first = bookmarks.suggest("newcomer")
    assert first.select(group("bookmark"))["bookmark"].to_list() == ["3"] * 10
    assert first.join(new.filter(user_id="newcomer"), "bookmark").is_empty()
    assert people.suggest("newcomer", 5).select(group("other_id"))["other_id"].to_list() == ["3"] * 5


def test_a_withdrawn_bookmark_or_user_is_in_no_answer(study, tmp_path):
    copy, user = copy_study(study, tmp_path / "copy"), LATEST_FIRST[-1]
    bookmarks, people = (suggester.suggest(user) for suggester in suggesters(study))
    bookmark, other = bookmarks["bookmark"][0], people["other_id"][0]
    kept = POSTS.filter(pl.col("bookmark") != bookmark, pl.col("user_id") != other)
    kept.write_parquet(copy.inbox / "posts.parquet")
    (copy.inbox / "follows.csv").unlink()
    run(copy.folder, "--only", "follows", "--only", "monthly_activity")
    for suggester in suggesters(copy):
        rows = pl.concat(map(suggester.suggest, kept["user_id"].unique()))
        assert rows["user_id"].n_unique() == 59 and "" not in rows["reason"]
        assert not {bookmark, other} & set(rows[:, 1])
        assert not rows["reason"].str.contains(f"“{bookmark}”").any()
    assert suggesters(copy)[0].suggest(user).select((group("bookmark") == user[0]).all()).item()
