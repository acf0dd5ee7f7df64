import shutil

import numpy as np
import polars as pl
import pytest

from delicious_assets import Study
from delicious_assets.mining.copies import find_text_copies, list_copied_texts
from delicious_assets.mining.copies.report import most_copied
from delicious_assets_tests import chatter
from delicious_assets_tests.browsing import Visitor, words
from delicious_assets_tests.chatter import DAY, as_messages, message
from delicious_assets_tests.studies import contents, new_study, run

CLAIM = "The council has hidden the true cost of the new bridge from every voter in town"
HEADLINE = "Rare orchid found growing behind a supermarket car park"
THREAD = "What are you all reading this week and why"
RING = [f"new-{i}" for i in range(10)]


def listed(rows):
    messages = as_messages(rows)
    return list_copied_texts(messages, find_text_copies(messages)).pl()


def test_copies_are_counted_and_explained():
    rows = [
        message("a", 0, CLAIM),
        message("a", 60, CLAIM),
        message("b", 90 * DAY, f"@mayor {CLAIM.upper()}!!! https://short.example/1"),
        message("c", 30 * DAY, CLAIM.replace("hidden", "concealed")),
        message("d", 60 * DAY, CLAIM.replace("new", "old").replace("town", "Leeds")),
        *(message(user, 5, HEADLINE, links=["https://news.example/orchid"]) for user in "abc"),
        *(message("ab"[week % 2], 7 * week * DAY, f"{THREAD}? No. {week}") for week in range(6)),
        *(message(user, 0, "Good morning to you all") for user in "abcd"),
        *(message("a", day * DAY, "Only one account ever posts this sentence") for day in range(3)),
    ]
    found = listed(rows)
    assert found.select("rank", "text", "users", "messages", "explanation").rows() == [
        (1, CLAIM, 4, 5, None),
        (2, HEADLINE, 3, 3, "headline"),
        (3, f"{THREAD}? No. 0", 2, 6, "recurring"),
    ]
    assert (found["last_at"][0] - found["first_at"][0]).days == 90
    assert most_copied.make(found).row(0)[:4] == (CLAIM, 4, 5, "2021-08-01 to 2021-10-30")


def test_unrelated_sentences_are_seldom_copies():
    random = np.random.default_rng(0)
    rows = [
        message(f"u{n}", 500 * n, chatter.sentence(random, random.integers(6, 20))) for n in range(20_000)
    ]
    assert listed(rows)["messages"].sum() < 200


def test_messages_without_text_have_no_copies():
    assert listed([message("a", 0), message("b", 0)]).is_empty()


@pytest.mark.slow
def test_a_live_study_equals_a_fresh_one_when_new_messages_make_old_ones_copies(tmp_path):
    random = np.random.default_rng(0)
    planted = chatter.campaign(random, RING, "text", items=4, span=3 * DAY, start=89.5 * DAY)
    rows = as_messages(chatter.ordinary_users(random, 50) + planted).select(
        "message_id", "user_id", "posted_at", "text", "repost_of", url=pl.col("links").list.first()
    )
    study, is_old = new_study(tmp_path / "live"), pl.col("posted_at").dt.month() < 11
    for name, part in {"old": is_old, "new": ~is_old}.items():
        rows.filter(part).write_parquet(study.inbox / f"{name}.parquet")
        run(study.folder, "--only", "live")
    assert study.table("collusion_rings")["users"].to_list() == [RING]
    assert "Accounts" in words(Visitor(study).page("/"), "//section[@id='copied_texts']")
    cells = Visitor(study).page("/users/new-0").xpath("//section[@id='copied_texts']//td")
    assert [cell.text_content().strip() for cell in cells].count("9") == 4

    for name, settings in {"fresh": "", "hidden": "[posts]\npseudonymize = true\n"}.items():
        shutil.copytree(study.inbox, tmp_path / name / "inbox")
        (tmp_path / name / "study.toml").write_text(study.settings_file.read_text() + settings)
        run(tmp_path / name, "--only", "live")
    assert contents(study.folder) == contents(tmp_path / "fresh")
    hidden = Study(tmp_path / "hidden")
    assert hidden.table("copied_texts").drop("text").equals(study.table("copied_texts").drop("text"))
    assert hidden.table("copied_texts")["text"].count() == 0
    assert hidden.table("collusion_rings").select("size", "posts", "q_value").rows() == (
        study.table("collusion_rings").select("size", "posts", "q_value").rows()
    )
