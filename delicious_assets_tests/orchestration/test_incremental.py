"""A run computes only what changed, and its tables equal a fresh build's."""

import os
import shutil
from datetime import UTC, datetime, timedelta
from time import sleep
from unittest.mock import patch

import pytest

from delicious_assets.build import freshness, graph
from delicious_assets.sources import load, merge
from delicious_assets_tests.studies import (
    contents,
    copy_study,
    delicious,
    follows_csv,
    new_study,
    posts_csv,
    run,
)

READING = {*graph.step_of("sources").tables, *graph.step_of("scope_summary").tables}
POPULARITY = ("--only", "user_popularity", "--only", "tag_popularity")
POSTS = [
    ("ann", "x", ["a"], "2008-01-10"),
    ("bob", "x", ["a", "b"], "2008-02-10"),
    ("bob", "y", ["c"], "2008-03-31T23:30:00Z"),
]


@pytest.fixture(scope="module")
def three_months(build_once):
    files = {"posts.csv": posts_csv(POSTS), "follows.csv": follows_csv([("ann", "bob")])}
    return build_once("three_months", lambda folder: new_study(folder, files), *POPULARITY)


@pytest.fixture
def study(three_months, tmp_path):
    return copy_study(three_months, tmp_path / "moved")


def drop(study, rows, name="new.csv", **options):
    (study.inbox / name).write_text(posts_csv(rows))
    return run(study.folder, *POPULARITY, **options)


def test_a_moved_study_with_touched_and_renamed_files_computes_and_parses_nothing(study):
    os.utime(study.inbox / "follows.csv")
    (study.inbox / "old").mkdir()
    (study.inbox / "posts.csv").rename(study.inbox / "old" / "renamed.csv")
    outcome = run(study.folder, *POPULARITY)
    assert (outcome["computed"], outcome["parsed"]) == ({}, [])
    assert study.table("sources")["source"].to_list() == ["follows.csv", "renamed.csv"]


def test_a_whole_study_is_up_to_date_after_its_run(copy_of_built):
    assert run(copy_of_built.folder)["computed"] == {}


@pytest.mark.parametrize("month", ["2008-02", "2001-05", "2009-01"])
def test_a_new_file_recomputes_its_month_alone(study, month):
    outcome = drop(study, [("cy", "z", ["a"], f"{month}-05")], through_dagster=True)
    assert outcome["parsed"] == ["new.csv"]
    assert outcome["computed"]["posts"] == outcome["computed"]["monthly_tags"] == [month]
    assert study.sql("SELECT posts FROM tag_popularity WHERE tag = 'a'").item() == 3


def test_a_later_save_adds_its_tags_to_the_earlier_month(study):
    assert drop(study, [("ann", "x", ["late"], "2008-03-05")])["computed"]["posts"] == ["2008-01"]
    assert study.sql("SELECT tags, month FROM posts WHERE user_id = 'ann'").rows() == [
        (["a", "late"], "2008-01")
    ]


def test_an_earlier_save_moves_the_post_and_empties_its_month(study):
    assert drop(study, [("bob", "x", [], "2008-01-02")])["computed"]["posts"] == ["2008-01", "2008-02"]
    assert study.sql("SELECT DISTINCT month FROM monthly_activity ORDER BY 1")["month"].to_list() == [
        "2008-01",
        "2008-03",
    ]


def test_a_save_that_adds_nothing_stops_at_the_sources(study):
    assert set(drop(study, [("ann", "x", ["a"], "2008-03-05")])["computed"]) == READING


def test_titles_follow_files_that_come_and_go_as_if_all_were_read_at_once(tmp_path):
    def saves(*rows):
        lines = [f"{row},2008-01-10,a" for row in rows]
        return "\n".join(["user,url,title,private,time,tags", *lines, ""])

    study = new_study(tmp_path, {"0.csv": saves("a,http://x.org/1,One,no", "a,http://www.x.org/2,Two,no")})
    arrivals = {
        "1.csv": saves("b,http://x.org/1,Uno,no", "c,http://x.org/1,Uno,no"),
        "2.csv": saves("b,https://x.org/2,,no", "d,http://x.org/3,Three,no"),
        "3.csv": saves("d,http://x.org/3,,yes", "c,http://x.org/1,,yes", "e,http://x.org/4,Four,no"),
    }
    seen = []
    with patch.object(merge, "merge_titles", side_effect=merge.merge_titles) as merged:
        for name in ["nothing", *arrivals, *arrivals]:
            if (file := study.inbox / name).exists():
                file.unlink()
            elif name in arrivals:
                file.write_text(arrivals[name])
            run(study.folder, "--only", "titles")
            assert ("only" in merged.call_args.kwargs) == (name != "nothing")
            seen.append(study.table("titles").sort("bookmark"))
            assert seen[-1].equals(load(study.inbox).titles)
    assert [rows["title"].to_list() for rows in seen[1:4]] == [
        ["Uno", "Two"],
        ["Uno", "Two", "Three"],
        ["One", "Two", "Four"],
    ]
    assert len(list(study.cache.glob("merged/titles-*"))) == 1


def test_a_time_zone_moves_only_the_posts_at_a_boundary(study):
    run(study.folder, *POPULARITY, "--set", "posts.time_zone=Asia/Tokyo")
    assert study.sql("SELECT month FROM posts WHERE bookmark = 'y'").item() == "2008-04"


def test_a_setting_recomputes_the_assets_that_read_it(study):
    computed = run(study.folder, *POPULARITY, "--set", "popularity.user_tags=1")["computed"]
    assert computed == {"user_popularity": []}


def test_new_code_with_the_same_output_recomputes_nothing_downstream(study, monkeypatch):
    version = freshness.step_version
    monkeypatch.setattr(freshness, "step_version", lambda s: "new" if s.name == "user_tags" else version(s))
    assert run(study.folder, *POPULARITY)["computed"] == {"user_tags": []}


@pytest.mark.parametrize("harm", [os.unlink, lambda file: file.write_bytes(file.read_bytes()[::-1])])
def test_a_lost_or_damaged_file_is_rebuilt_alone(study, harm):
    before = contents(study.folder)
    harm(next(study.store.folder.glob("posts/2008-02*")))
    assert "a file of posts is missing or damaged" in delicious("status", "--study", study.folder).stdout
    assert run(study.folder, *POPULARITY)["computed"] == {"posts": ["2008-02"]}
    assert contents(study.folder) == before


def test_the_cache_can_be_deleted(study):
    shutil.rmtree(study.cache)
    assert run(study.folder, *POPULARITY)["computed"] == {}


def test_a_row_from_the_future_is_used_once_its_time_has_come(study):
    due = datetime.now(UTC) + timedelta(seconds=4)
    (study.inbox / "new.csv").write_text(posts_csv([*POSTS, ("cy", "z", [], due.isoformat())]))
    run(study.folder, "--only", "sources")
    sleep(max(0, (due - datetime.now(UTC)).total_seconds()))
    run(study.folder, "--only", "sources")
    assert study.table("rejected_rows").is_empty()


def test_status_names_the_cause_before_a_run(study):
    (study.inbox / "new.csv").write_text(posts_csv([("cy", "z", ["a"], "2008-01-05")]))
    study.settings_file.write_text(study.settings_file.read_text() + "[popularity]\nearly = 3\n")
    shown = delicious("status", "--study", study.folder).stdout
    assert "file new.csv is new" in shown
    assert "popularity.early changed from 10 to 3" in shown


def test_new_follows_leave_posts_networks_and_simulations_alone(copy_of_built):
    users = copy_of_built.table("user_popularity")["user_id"]
    (copy_of_built.inbox / "more.csv").write_text(follows_csv([(users[0], users[-1])]))
    only = ("--only", "networks", "--only", "simulation", "--only", "tag_fit", *POPULARITY)
    computed = run(copy_of_built.folder, *only)["computed"]
    assert set(computed) == {*READING, "user_popularity"}
