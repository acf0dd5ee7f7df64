"""The live tier: what it holds, what a new day costs it, and how the slower tables show their age."""

import json
import logging
import shutil
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import patch

import duckdb
import polars as pl
import pytest

from delicious_assets import Study
from delicious_assets.build import StepCache, graph
from delicious_assets.mining.collusion import index_cache
from delicious_assets_tests.browsing import Visitor, links, totals, words
from delicious_assets_tests.mining.spam.planted import SPAM, account
from delicious_assets_tests.planting import plant_campaign, plant_ring
from delicious_assets_tests.semantics.trends.changes import with_uses
from delicious_assets_tests.semantics.trends.test_trends import USERS, day, steady_site
from delicious_assets_tests.studies import contents, copy_study, delicious, new_study, run

LIVE = ("--only", "live")
DAYS = 1100
PUSHED = "https://shop.example/"


def planted():
    """Three synthetic years, with a burst, a ring and spam both early on and in the last days."""
    posts = steady_site(DAYS, 9000).with_columns(bookmark=pl.format("b{}", pl.int_range(pl.len()) // 2))
    posts = with_uses(
        posts.unique(["user_id", "bookmark"], keep="first", maintain_order=True),
        "t39",
        USERS[:15],
        day(300),
        4,
    )
    posts = with_uses(posts, "t38", USERS[:20], day(DAYS - 2), 1.9)
    posts = plant_ring(posts, ["r1", "r2", "r3"], [f"2020-{month:02}" for month in range(3, 11)])
    posts = plant_campaign(posts, ["c1", "c2", "c3", "c4"], day(DAYS - 2), links=12, days=1.9, jitter=5)
    slow, flood = (SPAM[kind][0] for kind in ("copied tags, slowly", "flood"))
    spam = account("slow", slow, day(DAYS - 60), 1), account("flood", flood, day(DAYS - 1), 2)
    # Its thirtieth post, which shows the habit, comes on the last day.
    seller = pl.concat(
        with_uses(posts.clear(), f"t{n}", ["seller"], day(DAYS - 30 + n), 0.9) for n in range(30)
    )
    seller = seller.with_columns(bookmark=PUSHED + pl.int_range(30).cast(str))
    return pl.concat(
        rows.select("user_id", "bookmark", "tags", "posted_at") for rows in (posts, seller, *spam)
    )


@pytest.fixture(scope="module")
def yesterday(build_once):
    def create(folder):
        planted().filter(pl.col("posted_at") < day(DAYS - 1)).write_parquet(
            new_study(folder).inbox / "past.parquet"
        )

    return build_once("yesterday", create, *LIVE)


@pytest.fixture
def study(yesterday, tmp_path):
    study = copy_study(yesterday, tmp_path / "today")
    planted().filter(pl.col("posted_at") >= day(DAYS - 1)).write_parquet(study.inbox / "today.parquet")
    return study


def fresh(study, folder):
    shutil.copytree(study.inbox, folder / "inbox")
    shutil.copy(study.settings_file, folder)
    run(folder, *LIVE)
    return contents(folder)


def test_live_is_what_a_moderator_needs_and_needs_nothing_slow():
    steps = graph.steps(["live"])
    tables = {table for step in steps for table in step.tables}
    assert tables >= {
        "posts",
        "monthly_tags",
        "tag_bursts",
        "collusion_rings",
        "spam_accounts",
        "alert_deliveries",
    }
    assert [step.name for step in steps if not step.is_live] == []


def test_a_new_day_redoes_only_the_last_pieces_and_equals_a_fresh_build(study, tmp_path):
    remember, asked, redone = StepCache.__call__, [], []

    def watched(cache, kind, needs, work):
        asked.extend(needs)
        return remember(
            cache, kind, needs, lambda keys: redone.extend(needs[key] for key in keys) or work(keys)
        )

    with patch.object(StepCache, "__call__", watched):
        assert run(study.folder, *LIVE)["computed"]["posts"] == ["2023-01"]
    assert len(redone) < len(asked) / 10
    assert min(need.first_month for need in redone) >= "2022-04"
    assert set(study.table("tag_bursts")["tag"]) == {"t38", "t39"}
    found = {tuple(users) for users in study.table("alerts")["users"]}
    assert found == {("r1", "r2", "r3"), ("c1", "c2", "c3", "c4"), ("slow",), ("flood",), ("seller",)}
    assert contents(study.folder) == fresh(study, tmp_path / "fresh")


def test_each_month_s_collusion_index_is_built_once(study):
    shutil.rmtree(study.cache)
    shutil.rmtree(study.store.folder)
    with patch.object(index_cache, "fit_null_model", side_effect=index_cache.fit_null_model) as fit:
        run(study.folder, "--only", "collusion")
    assert sorted(call.args[0].name for call in fit.call_args_list) == sorted(
        study.store.manifest("posts").parts
    )


def add_old_posts(study):
    with_uses(steady_site().clear(), "t39", USERS[20:40], day(200), 3).drop("month").write_parquet(
        study.inbox / "old.parquet"
    )


def start_earlier(study):
    with_uses(steady_site().clear(), "t0", USERS[:3], day(-45), 3).drop("month").write_parquet(
        study.inbox / "old.parquet"
    )


def vouch_for_a_site(study):
    """Others saved the pushed site long ago."""
    readers = with_uses(steady_site().clear(), "t0", USERS[:5], day(100), 3).drop("month")
    readers.with_columns(bookmark=pl.lit(PUSHED)).write_parquet(study.inbox / "old.parquet")


def tear_the_pieces(study):
    for file in study.cache.glob("steps/*/columns.arrow"):
        file.write_bytes(file.read_bytes()[:-9])


def change_settings(study):
    text = "[trends]\nmin_users = 3\n[collusion]\ncrowd = 2\n[spam]\ncopied_tags = 2\nstuffed_tags = 2\n"
    study.settings_file.write_text(f"{study.settings_file.read_text()}{text}")


def move_the_zone(study):
    study.settings_file.write_text(
        f'{study.settings_file.read_text()}[posts]\ntime_zone = "Asia/Kathmandu"\n'
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    "change",
    [add_old_posts, start_earlier, vouch_for_a_site, tear_the_pieces, change_settings, move_the_zone],
)
def test_what_is_remembered_never_outlives_a_change(study, tmp_path, change):
    change(study)
    run(study.folder, *LIVE)
    assert contents(study.folder) == fresh(study, tmp_path / "fresh")


def test_a_live_run_by_hand_does_not_wait_for_a_slow_one(study):
    with ThreadPoolExecutor(1) as pool, study.locked("by-hand"), study.locked(shared=True):
        assert "posts" in pool.submit(run, study.folder, *LIVE).result(600)["computed"]


@pytest.fixture(scope="module")
def ahead(built, build_once):
    """A whole study, and then a live run that finds a new account."""

    def create(folder):
        start = built.table("posts")["posted_at"].max()
        account("flood", SPAM["flood"][0], start, 7).drop("month").write_parquet(
            copy_study(built, folder).inbox / "new.parquet"
        )

    return build_once("ahead", create, *LIVE)


def test_commands_say_which_tables_are_behind(built, ahead, caplog):
    status = json.loads(delicious("status", "--study", ahead.folder, "--json").stdout)["as_of"]
    assert (
        status["tag_popularity"] == built.store.manifest("posts").as_of.isoformat() < status["spam_accounts"]
    )
    for table, is_behind in {"tag_popularity": True, "spam_accounts": False}.items():
        for read in (Study.table, lambda study, name: study.sql(f"FROM {name}")):
            caplog.clear()
            with patch.object(logging.getLogger("delicious_assets"), "handlers", [caplog.handler]):
                read(Study(ahead.folder), table)
            assert ("Newer data wait" in caplog.text) == is_behind
        with duckdb.connect(ahead.database, read_only=True) as connection:
            (comment,) = connection.execute(
                "SELECT comment FROM duckdb_views() WHERE view_name = ?", [table]
            ).fetchone()
        assert ("Data read at" in comment, "Newer data wait" in comment) == (True, is_behind)
    shown = delicious("user", "flood", "--study", ahead.folder).stdout
    assert "Data read at" in shown and "Posted 1,000 messages" in shown


def test_pages_mark_their_older_parts_and_a_new_account_has_one(built, ahead):
    visitor, tag = Visitor(ahead), built.table("tag_popularity")["tag"][0]
    assert "Data read at" in words(page := Visitor(built).page(f"/tags/{tag}"), "//footer")
    assert "Newer data wait" not in words(page)
    page = visitor.page(f"/tags/{tag}")
    assert "Newer data wait" in words(page, "//section[@id='neighbours']")
    assert "Newer data wait" not in words(page, "//section[@id='first_users']")
    assert totals(visitor.page("/users/flood"))["Posts"] == "1,000"
    assert "Newer data wait" in words(visitor.page("/tables/tag_popularity"))
    assert "Newer data wait" not in words(visitor.page("/tables/spam_accounts"))
    alert = ahead.table("alerts").filter(pl.col("users").list.contains("flood"))["alert"].item()
    assert visitor.page(f"/flags/{alert}").xpath("//form[@method='post']")
    for nothing in ("/users/nobody", "/tags/nothing", "/bookmarks?id=nothing", "/rings/99", "/topics/999"):
        assert visitor.get(nothing).status_code == 404


def test_a_study_with_only_live_tables_can_be_browsed_and_reviewed(yesterday):
    visitor = Visitor(yesterday)
    assert "t39" in words(visitor.page("/"))
    assert "2020-10-30" in words(visitor.page("/tags/t39"), "//section[@id='bursts']")
    assert {visitor.get(user).status_code for user in links(visitor.page("/tags/t39"), "bursts")} == {200}
    for alert in yesterday.table("alerts")["alert"]:
        assert visitor.page(f"/flags/{alert}").xpath("//form[@method='post']")


def test_a_burst_s_kind_is_settled_by_later_posts_as_in_a_fresh_build(tmp_path):
    posts = with_uses(steady_site(), "t39", USERS[:15], day(400), 4).drop("month")
    study, is_early = new_study(tmp_path / "study"), pl.col("posted_at") < day(599)
    for name, rows, kind in (("early", is_early, "too_early"), ("late", ~is_early, "passing")):
        posts.filter(rows).write_parquet(study.inbox / f"{name}.parquet")
        run(study.folder, "--only", "tag_bursts")
        assert study.table("tag_bursts")["kind"].to_list() == [kind]
    shutil.copytree(study.inbox, tmp_path / "fresh" / "inbox")
    shutil.copy(study.settings_file, tmp_path / "fresh")
    run(tmp_path / "fresh", "--only", "tag_bursts")
    assert contents(study.folder) == contents(tmp_path / "fresh")
