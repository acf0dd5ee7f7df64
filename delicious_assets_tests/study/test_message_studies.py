"""Studies of messages: which months are redone, where text goes, and follows that are made from messages."""

import polars as pl
import pytest

from delicious_assets import load
from delicious_assets_tests.studies import QUICK, delicious, new_study, refusal, run

HEADER = "user,tweet_id,retweet_id,in_reply_to_status_id,time,text\n"
TALK = HEADER + (
    "ann,1,,,2021-01-05,Maps of rivers https://example.org/a\n"
    "Bob,2,1,,2021-02-06,RT @ann: Maps of rivers\n"
    "Bob,3,1,,2021-02-07,RT @ann: Maps of rivers\n"
    "cy,4,,2,2021-02-08,@bob thanks and hello @ann\n"
    "cy,5,99,,2021-03-09,RT @dee: hello @eve\n"
    "ann,6,,1,2021-03-10,@ann replying to myself\n"
)


def holders_of(study, word):
    """The files outside the inbox, Parquet included, in which a word can be read."""
    files = [f for f in study.folder.rglob("*") if f.is_file() and "inbox" not in f.parts]
    return [
        file
        for file in files
        if word.encode() in file.read_bytes()
        or (file.suffix == ".parquet" and word in str(pl.read_parquet(file).rows()))
    ]


def test_a_repeat_redoes_its_own_month_of_messages_and_no_posts(tmp_path):
    study = new_study(tmp_path, {"a.csv": TALK})
    run(tmp_path, "--only", "posts")
    (study.inbox / "b.csv").write_text(HEADER + "ann,7,,,2021-04-01,Again https://example.org/a\n")
    computed = run(tmp_path, "--only", "posts")["computed"]
    assert computed["messages"] == ["2021-04"]
    assert "posts" not in computed


def test_loading_gives_the_messages_of_a_study(tmp_path):
    study = new_study(tmp_path, {"a.csv": TALK})
    run(tmp_path, "--only", "posts")
    assert load(study.inbox).messages.equals(study.table("messages").sort("user_id", "message_id"))


@pytest.mark.parametrize("form", ["csv", "parquet"])
def test_exported_messages_read_back_as_they_were(tmp_path, form):
    images = "account_id,post_id,url_id,domain_id,phash_id,timestamp\ndee,50,7,70,p1,1610000000\n"
    study = new_study(tmp_path / "study", {"a.csv": TALK, "b.csv": images})
    run(study.folder, "--only", "posts")
    delicious("export", "messages", "--study", study.folder, "-o", file := tmp_path / f"out.{form}")
    again, before = (load(source).messages.drop("bookmarks") for source in (file, study.inbox))
    assert again.rows() == before.rows()


def test_the_scope_narrows_messages_by_their_own_time_and_user(tmp_path):
    study = new_study(tmp_path, {"a.csv": TALK}, QUICK + '[scope]\nsince = "2021-02"\nexclude_users = ["cy"]')
    run(tmp_path, "--only", "posts")
    assert sorted(study.table("messages")["message_id"]) == ["2", "3", "6"]
    assert "hello" not in study.table("titles").write_json()


@pytest.mark.parametrize("change", ["posts.keep_text=false", "posts.pseudonymize=true", "deleted"])
def test_text_leaves_every_file_of_the_study(tmp_path, change):
    repeat = "ann,7,,,2021-04-01,quixotic https://example.org/a\n"
    study = new_study(tmp_path, {"a.csv": TALK + repeat})
    run(tmp_path, "--only", "posts", through_dagster=True)
    assert holders_of(study, "quixotic")
    if change == "deleted":
        (study.inbox / "a.csv").write_text(TALK)
    run(
        tmp_path, "--only", "posts", *([] if change == "deleted" else ["--set", change]), through_dagster=True
    )
    assert holders_of(study, "quixotic") == []


@pytest.mark.parametrize(
    ("kind", "ties"),
    [
        ("reposts", [("Bob", "ann", 6), ("cy", "dee", 9)]),
        ("replies", [("cy", "Bob", 8)]),
        ("mentions", [("cy", "Bob", 8), ("cy", "ann", 8)]),
    ],
)
def test_follows_are_made_from_messages_and_say_so(tmp_path, kind, ties):
    study = new_study(tmp_path, {"a.csv": TALK, "follows.csv": "fan,followed\nann,cy\n"})
    run(tmp_path, "--only", "user_popularity", "--set", f"follows.made_from={kind}")
    assert study.table("follows").with_columns(pl.col("followed_at").dt.day()).rows() == ties
    assert study.table("user_popularity")["fans"].sum() == len(ties)
    assert all(f"Follows here are {kind}" in study.notes()[name] for name in ("follows", "user_popularity"))


def test_ties_are_the_same_under_pseudonyms_and_stated_follows_come_back(tmp_path):
    study = new_study(tmp_path, {"a.csv": TALK, "follows.csv": "fan,followed\nann,cy\n"})
    every_kind = "follows.made_from=reposts,replies,mentions"
    run(tmp_path, "--only", "posts", "--set", every_kind, "--set", "posts.pseudonymize=true")
    follows, posters = study.table("follows"), set(study.table("posts")["user_id"])
    assert (len(follows), len(set(follows["user_id"]) - posters)) == (4, 1)
    run(tmp_path, "--only", "posts", "--set", "follows.made_from=[]")
    assert len(study.table("follows")) == 1
    assert "follows" not in study.notes()


def test_follows_cannot_be_made_from_bookmarks(tmp_path):
    new_study(tmp_path, {"a.csv": "user,url,time\nann,https://example.org/a,2021-01-05\n"})
    said = refusal("run", "--study", tmp_path, "--only", "posts", "--set", "follows.made_from=replies")
    assert "needs messages" in said
