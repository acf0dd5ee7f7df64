"""Audiences, withdrawals and addresses that name their poster."""

import gzip
import json
from itertools import permutations

import polars as pl
import pytest

from delicious_assets import InputError, load
from delicious_assets.sources import post, pseudonym
from delicious_assets.sources.ingest import reading
from delicious_assets.sources.ingest.digests import month_digests, slot_digests
from delicious_assets.sources.ingest.merging import MergedSources
from delicious_assets.sources.ingest.source_table import source_rows
from delicious_assets.study.folder import StudyFolder
from delicious_assets_tests.studies import new_study

DAY = "2008-01-02T00:00:00Z"
EVERYONE = "https://www.w3.org/ns/activitystreams#Public"
HIDDEN = {"posts": {"pseudonymize": True}, "pseudonym_key": "k"}


def lines(*rows):
    return "".join(json.dumps({"user": "ann", "url": "a", "time": DAY} | row) + "\n" for row in rows)


def test_only_annotations_that_the_world_may_read_are_public(read):
    readers = {"open": ["group:__world__"], "mine": ["acct:ann@h.org"], "club": ["group:x1"], "none": None}
    rows = [
        {"id": tag, "user": "acct:ann@h.org", "created": DAY, "uri": f"https://a.org/{tag}", "tags": [tag]}
        | {"group": "__world__", "permissions": {"read": who}, "links": {"html": "https://h.org/a/1"}}
        | {"document": {"title": ["Maps"]}}
        for tag, who in readers.items()
    ]
    result = read(json.dumps({"rows": rows}))
    assert [one[1:3] for one in result.posts] == [("https://a.org/open", ["open"])]
    assert (result.parsed.rows_private, result.titles[0][1]) == (3, "Maps")


def test_an_outbox_gives_only_what_is_addressed_to_the_public(read):
    actor = "https://m.org/users/Ann"

    def activity(id, content="", **more):
        tags = [{"type": "Hashtag", "name": f"#tag{id}"}, {"type": "Mention", "name": "@bob@m.org"}]
        note = {"id": f"https://m.org/n/{id}", "content": content, "tag": tags}
        return {"id": f"a{id}", "type": "Create", "actor": actor, "published": DAY, "object": note} | more

    items = [
        activity(1, '<a href="https://a.org">a</a>', to=[EVERYONE]),
        activity(2, to="as:Public"),
        activity(3, to=[EVERYONE], type="Announce", object="https://b.org/n/9"),
        activity(4, to=[f"{actor}/followers"], cc=[EVERYONE]),
        activity(5, to=["https://m.org/users/public"]),
        activity(6, to=[]),
        activity(7),
    ]
    result = read(json.dumps({"type": "OrderedCollection", "orderedItems": items}))
    assert [one[:3] for one in result.posts] == [
        ("ann@m.org", "https://a.org", ["tag1"]),
        ("ann@m.org", "message:https://b.org/n/9", []),
        ("ann@m.org", "message:https://m.org/n/2", ["tag2"]),
    ]
    assert result.parsed.rows_private == 4


@pytest.mark.parametrize("name", ["page.json", "pages.jsonl"])
def test_a_protected_author_in_a_pages_includes_is_private(read, name):
    tweets = [{"id": f"1{n}", "author_id": n, "created_at": DAY, "conversation_id": "1"} for n in "12"]
    users = [{"id": "1", "protected": True}, {"id": "2", "protected": False}]
    result = read(json.dumps({"data": tweets, "includes": {"users": users}}) + "\n", name)
    assert ([one[0] for one in result.posts], result.parsed.rows_private) == (["2"], 1)


@pytest.mark.parametrize(
    "name", ["audience", "permissions", "to", "cc", "visibility", "Sharing", "scope", "ACL"]
)
def test_an_unknown_audience_is_asked_about_and_each_answer_works(read, name):
    text = lines({name: "world"}, {"url": "b", name: ["team", "World"]}, {"url": "c", name: "team"})
    with pytest.raises(InputError, match=f"visibility={name},.*public_values=VALUE.*ignore={name}"):
        read(text)
    answered = read(text, columns={"visibility": name, "public_values": ["world"]})
    assert [one[1] for one in answered.posts] == ["a", "b"]
    assert len(read(text, columns={"ignore": [name]}).posts) == 3


def test_an_audience_is_asked_about_only_if_some_row_may_not_be_public(read):
    text = f"user,url,time,audience\nann,a,{DAY},\n" + f"ann,a,{DAY},Public\n" * 300
    assert len(read(text).posts) == 1
    with pytest.raises(InputError, match="audience may say who"):
        read(text + f"ann,b,{DAY},family\n")


def test_a_private_tag_is_private_in_every_row_of_its_post(read):
    text = lines(
        {"tags": ["open", "Same"], "private_tags": ["same"]},
        {"tags": ["#other", "undated"]},
        {"private_tags": [" OTHER"]},
        {"private_tags": ["undated"], "time": None},
        {"user": "bob", "tags": ["same"]},
    )
    result = read(text)
    assert [one[2] for one in result.posts] == [["open"], ["same"]]
    assert result.parsed.first_post.endswith("tagged open")


@pytest.mark.parametrize("key", [None, "k"])
def test_a_private_tag_is_private_in_every_source(tmp_path, key):
    (tmp_path / "a.jsonl").write_text(lines({"url": "http://a.org/", "tags": ["open", "diary", "for:bob"]}))
    (tmp_path / "b.jsonl").write_text(lines({"url": "https://a.org", "private_tags": ["diary", "for:bob"]}))
    found = load(tmp_path, settings={"posts.pseudonymize": bool(key)}, pseudonym_key=key)
    assert found.posts["tags"].to_list() == [["open"]]
    assert found.sources[tmp_path / "a.jsonl"].first_post.endswith("tagged open")


@pytest.fixture
def study(tmp_path):
    folder = new_study(tmp_path / "study").folder
    (folder / "inbox").mkdir(exist_ok=True)
    (folder / "inbox/old.csv").write_text(f"user,url,tag,time\nann,secret,a,{DAY}\nbob,b,a,{DAY}\n")
    return StudyFolder(folder)


def merged(study):
    return MergedSources(study, source_rows(study, reading.read_new_sources(study, quiet_seconds=0)))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("new.csv", "user,url,private\nann,secret,1\n"),
        ("ann.csv", "url,shared\nsecret,no\n"),
        ("new.csv", f"user,url,time,title,note,private\nann,secret,{DAY},Maps, old,,1\n"),
    ],
)
def test_a_withdrawal_takes_effect_with_no_time_or_a_cell_too_many(study, name, text):
    (study.inbox / name).write_text(text)
    assert merged(study).posts(["2008-01"]).pl()["bookmark"].to_list() == ["b"]


WITHDRAWAL = lines({"url": "secret", "private": True})
UNREADABLE = {
    "ambiguous.csv": "user,url,time,private\nann,secret,,1\ncy,c,03/04/2008,0\n",
    "undated.csv": "user,url,private\nann,secret,1\ncy,c,0\n",
    "tags.csv": "user,url,private_tags\nann,secret,a\n",
    "unknown.csv": "who,what,private\nann,secret,1\n",
    "audience.csv": f"user,url,time,audience\nann,secret,{DAY},me\n",
    "cut.json": f"[{WITHDRAWAL},",
    "line.jsonl": WITHDRAWAL.replace('"user"', "user") + lines({}, {}),
    "cut.xml": f'<posts user="ann"><post href="secret" time="{DAY}" shared="no"/><po',
    "cut.zip": b"PK\3\4" + bytes(range(99)),
    "cut.jsonl.gz": gzip.compress(WITHDRAWAL.encode())[:-9],
}


@pytest.mark.parametrize("name", UNREADABLE)
def test_an_unreadable_withdrawal_in_the_inbox_stops_every_run(study, name):
    content = UNREADABLE[name]
    (study.inbox / name).write_bytes(content.encode() if isinstance(content, str) else content)
    for _ in range(2):
        with pytest.raises(InputError, match=f"{name}: .*may mark posts as private"):
            merged(study)


@pytest.mark.parametrize("name", ["new.csv", "cut.csv.gz"])
def test_an_unreadable_file_that_withdraws_nothing_is_still_left_out(study, name):
    content = b"user,url,tag,time\ncy,c,private,03/04/2008\n"
    (study.inbox / name).write_bytes(gzip.compress(content)[:-9] if name.endswith("gz") else content)
    assert sorted(merged(study).sources["format"]) == ["Table (CSV)", "unreadable"]


def test_a_later_source_changes_a_studys_posts_titles_and_digests(study):
    study.settings_file.write_text("[posts]\npseudonymize = true\n")
    study, page = StudyFolder(study.folder), "https://code.org/zelda/maps"
    (study.inbox / "a.jsonl").write_text(lines({"user": "bob", "url": page, "title": "Zelda's maps"}))
    assert len(merged(study).titles().pl()) == 1
    later = lines({"user": "zelda", "url": page}, {"url": "secret", "private_tags": ["a"]})
    (study.inbox / "b.jsonl").write_text(later)
    found = merged(study)
    posts = found.posts(["2008-01"]).pl()
    assert (len(posts), posts["bookmark"].n_unique(), posts["tags"].list.len().sum()) == (4, 3, 1)
    assert "zelda" not in str([posts.rows(), found.titles().pl().rows(), found.sources.rows()]).lower()
    assert found.month_digests() == month_digests([slot_digests(posts)], [], "UTC")


def test_pseudonyms_hide_an_address_that_names_its_poster_and_no_other(read):
    revealing = {
        "Zelda": "https://zeldasblog.org/post",
        "ann@m.org": "https://code.org/ANN/maps",
        "jo_king": "https://a.org/?by=jo.king",
        "zoë": "https://a.org/~zo%C3%AB",
        "kim": "twitter.com/kim/status/1",
        "7": "https://a.org/users/7/list",
        "ed@m.org": "https://social.m.org/entry/x1",
    }
    plain = {
        "ann": "https://a.org/planning",
        "2019": "https://a.org/2019/maps",
        "ed@m.org": "https://m.org/about",
    }
    rows = [
        {"user": user, "url": url, "title": "T"} for one in (revealing, plain) for user, url in one.items()
    ]
    result = read(lines(*rows), **HIDDEN)
    assert {one[1] for one in result.posts if not one[1].startswith("hidden:u")} == set(plain.values())
    assert ({one[0] for one in result.titles}, len(result.posts)) == (set(plain.values()), 10)


@pytest.mark.parametrize(
    "row",
    [
        {"url": "https://a.org/?utm_source=zelda"},
        {"title": "https://zelda.org"},
        {"tags": ["https://zelda.org"]},
        {"user": "71", "screen_name": "zelda", "url": "https://a.org/zelda/maps"},
    ],
)
def test_pseudonyms_hide_a_name_in_any_other_address_of_a_row(read, row):
    result = read(lines({"user": "zelda"} | row), **HIDDEN)
    assert len(result.posts) == 1
    assert "zelda" not in str(result)


def test_pseudonyms_hide_the_listed_address_of_an_id_if_it_names_a_poster(read):
    rows = [("zelda", 1, "https://a.org/zelda/maps"), ("zelda", 2, "https://a.org/maps")]
    text = "".join(f"{user},{id},,{DAY},2008-01,{url}\n" for user, id, url in rows)
    result = read(f"user_id,bookmark,tags,posted_at,month,url\n{text}", **HIDDEN)
    assert result.titles == [("2", None, "https://a.org/maps")]


def test_a_hidden_bookmark_stays_one_across_crawl_batches_and_can_be_withdrawn(tmp_path):
    addresses = [
        "https://m.org/p/zelda/1",
        "https://m.org/notes/9k2mfpqrs1",
        "https://m.org/convert/ap/at://did:plc:zelda/app.bsky.feed.post/3k",
        "https://m.org/@zelda/AbCd",
        "https://m.org/unknown/1",
        "https://code.org/zelda",
    ]
    batches = {
        "author": [{"user": "zelda@m.org", "bookmark": one} for one in addresses],
        "booster": [{"user": f"{who}@b.org", "bookmark": one} for who in ("bob", "cy") for one in addresses],
        "withdrawal": [{"user": "cy@b.org", "bookmark": one, "private": True} for one in addresses],
    }
    for name, rows in batches.items():
        rows = [{"time": DAY, "title": "By Zelda"} | row for row in rows]
        pl.DataFrame(rows, schema=post.SCHEMA).write_parquet(tmp_path / name)
    users = sorted(pseudonym(name, "k") for name in ("zelda@m.org", "bob@b.org"))
    for order in list(permutations(batches))[::5]:
        found = load([tmp_path / n for n in order], settings={"posts.pseudonymize": True}, pseudonym_key="k")
        assert (
            found.posts.group_by("bookmark").agg(pl.col("user_id").sort())["user_id"].to_list() == [users] * 6
        )
        shown = str([found.posts.rows(), found.titles.rows(), list(found.sources.values())]).lower()
        assert "zelda" not in shown
        assert "m.org" not in shown
