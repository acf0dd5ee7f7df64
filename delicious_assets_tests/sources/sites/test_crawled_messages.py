import json
import random
import sqlite3
from contextlib import closing
from hashlib import sha256

import polars as pl
import pytest

from delicious_assets import Study
from delicious_assets.settings.reading import PostSettings
from delicious_assets.sources import load, sites
from delicious_assets.sources.fingerprints import fingerprints
from delicious_assets.sources.post import SCHEMA
from delicious_assets.sources.sites import erasing, texts
from delicious_assets.sources.sites.erased import ErasedNames
from delicious_assets.sources.sites.journal import open_journal
from delicious_assets.sources.sites.rows import Message
from delicious_assets_tests.loopback import FakeClock, Mastodon, Pinboard, bookmarks, iso, saved, traces
from delicious_assets_tests.loopback_bluesky import CID, FOR_MEMBERS, POST, PROFILE, Bluesky, did, post_record
from delicious_assets_tests.studies import delicious, new_study

WEEK = 7 * 86_400
LINK = "https://example.org/a"
MARKER = "quokka"
SAID = f"A {MARKER} walked over the old bridge today"
STATUS = "https://social.example/statuses/{}".format


@pytest.fixture
def mastodon():
    with Mastodon() as server:
        yield server


@pytest.fixture
def bluesky():
    with Bluesky() as server:
        yield server


def messages(folder, *columns):
    return load(folder).messages.sort("posted_at", "message_id").select(columns).rows()


def mention(name):
    feature = {"$type": "app.bsky.richtext.facet#mention", "did": did(name)}
    return {"index": {"byteStart": 0, "byteEnd": 1}, "features": [feature]}


def reply_to(uri):
    return {end: {"uri": uri, "cid": CID} for end in ("parent", "root")}


def test_a_status_gives_all_that_it_says_and_still_one_post(mastodon, tmp_path):
    mastodon.post(
        spoiler_text="Tides & <b>",
        content='<p>Hi <a class="mention" href="https://s/@bob">@<span>Bob</span></a> &amp; you</p>'
        f'<p>See<br><a href="{LINK}"><span>https://</span>example.org/a</a></p>',
        mentions=[{"acct": "Bob"}, {"acct": "cy@far.example"}],
        media_attachments=[{"blurhash": "UB:L_:r;,|"}, {"blurhash": None}],
    )
    mastodon.post(by="bob", card=None, in_reply_to_id=mastodon.posts[0]["id"])
    mastodon.post(by="bob", card=None, in_reply_to_id="77")
    mastodon.post(by="bob", reblog=mastodon.posts[0], content="<p>A copy of the original</p>")
    mastodon.crawl(tmp_path, "@ann", "@bob")
    links, people = ["https://example.org/0", LINK], ["bob@social.example", "cy@far.example"]
    text = f"Tides & <b>\n\nHi @Bob & you\n\nSee\n{LINK}"
    assert messages(
        tmp_path, "message_id", "text", "links", "media", "mentions", "repost_of", "reply_to"
    ) == [
        (STATUS(0), text, links, ["UB:L_:r;,|"], people, None, None),
        (STATUS(1), "Text", [], [], [], None, STATUS(0)),
        (STATUS(2), "Text", [], [], [], None, "77"),
        (STATUS(3), None, links, [], [], STATUS(0), None),
    ]
    assert load(tmp_path).posts["bookmark"].to_list() == [
        links[0],
        *(f"message:{STATUS(n)}" for n in range(3)),
    ]


def test_a_reply_that_is_read_before_its_parent_names_it_and_a_recheck_rewrites_no_file(mastodon, tmp_path):
    mastodon.post(50)
    mastodon.post(in_reply_to_id=mastodon.posts[0]["id"])
    mastodon.crawl(tmp_path, "#python")
    assert [row["reply"] for row in saved(tmp_path) if row["reply"]] == [STATUS(0)]
    files = set(tmp_path.glob("*/posts-*"))
    mastodon.crawl(tmp_path, "#python", follows_every_days=0)
    assert set(tmp_path.glob("*/posts-*")) == files


@pytest.mark.parametrize("targets", [["#python"], ["@ann.test", "@bob.test"]])
def test_a_bluesky_post_gives_all_that_it_says_and_still_one_post(bluesky, tmp_path, targets):
    images = {
        "$type": "app.bsky.embed.images",
        "images": [{"alt": "", "image": {"cid": CID, "mimeType": "a/b"}}],
    }
    quote = {"$type": "app.bsky.embed.recordWithMedia", "media": images, "record": {}}
    first = bluesky.post("ann", "python", link=LINK, card="https://example.org/0", text="Look")
    facets = [*post_record(["python"])["facets"], mention("cy")]
    second = bluesky.post("bob", facets=facets, embed=quote, reply=reply_to(first))
    repost = bluesky.repost("bob", first)
    bluesky.crawl(tmp_path, *targets)
    links = ["https://example.org/0", LINK]
    assert messages(
        tmp_path, "message_id", "text", "links", "media", "mentions", "repost_of", "reply_to"
    ) == [
        (first, "Look", links, [], [], None, None),
        (second, "Text", [], [CID], [did("cy")], None, first),
        (repost, None, links, [], [], first, None),
    ]
    assert sorted(load(tmp_path).posts["bookmark"]) == sorted(
        [links[0], f"message:{first}", f"message:{second}"]
    )


def test_reposts_and_replies_tie_users_to_authors_whom_the_crawl_did_not_read(mastodon, tmp_path):
    mastodon.post(by="bob@far.example", uri="https://m.far.example/ap/users/7/statuses/1")
    mastodon.post(reblog=mastodon.posts[0])
    answered = {"in_reply_to_id": "9", "in_reply_to_account_id": "8"}
    mastodon.post(content="@cy Yes", mentions=[{"id": "8", "acct": "cy@far.example"}], **answered)
    study = new_study(tmp_path / "study")
    mastodon.crawl(study.crawls, "@ann")
    words = "--set", "follows.made_from=reposts,replies", "--only", "follows"
    assert delicious("run", "--study", study.folder, *words).exit_code == 0
    assert Study(study.folder).table("follows")["user_id"].to_list() == ["bob@far.example", "cy@far.example"]


def test_a_bookmark_site_gives_no_messages(tmp_path):
    with Pinboard() as server:
        server.post(2)
        server.crawl(tmp_path, "recent")
    found = load(tmp_path)
    assert (len(found.posts), len(found.messages)) == (2, 0)


def test_one_of_two_statuses_with_the_same_link_and_time_is_deleted_alone(mastodon, tmp_path):
    for content in (SAID, "Kept"):
        mastodon.post(card={"url": LINK}, created_at=iso(1_600_000_000), content=content)
    mastodon.crawl(tmp_path, "#python")
    assert messages(tmp_path, "text") == [(SAID,), ("Kept",)]
    mastodon.posts[0] = None
    mastodon.crawl(tmp_path, "#python", follows_every_days=0)
    assert (messages(tmp_path, "text"), bookmarks(tmp_path)) == ([("Kept",)], [LINK])
    assert traces(MARKER, tmp_path) == []


@pytest.mark.parametrize("how", ["deleted", "edited", "made private", "opted out", "purged"])
def test_the_text_of_withdrawn_statuses_leaves_every_byte_of_the_crawl(mastodon, tmp_path, how):
    for n in range(400):
        by, said = ("shy@far.example", SAID) if n % 3 else ("ann", "Kept")
        mastodon.post(by=by, content=said * (1 + n * 7 % 11))
        if n % 3 and how != "purged":
            mastodon.posts[n]["created_at"] = iso(mastodon.clock.now() - n)
    mastodon.post(by="ann", reblog=dict(mastodon.posts[1]), content=SAID)
    mastodon.crawl(tmp_path, "#python")
    assert {path.suffix for path in traces(MARKER, tmp_path)} == {".sqlite", ".parquet"}
    change = {"edited": {"content": "Edited"}, "made private": {"visibility": "private"}, "opted out": {}}
    for n in (n for n in range(400) if n % 3):
        mastodon.posts[n] = mastodon.posts[n] | change[how] if how in change else None
    mastodon.accounts["shy@far.example"]["indexable"] = how != "opted out"
    mastodon.crawl(tmp_path, "#python", follows_every_days=0, requests=1000)
    assert traces(MARKER, tmp_path) == []
    assert len(saved(tmp_path)) == {"edited": 401, "purged": 401, "opted out": 134}.get(how, 135)


@pytest.mark.parametrize("seed", range(3))
def test_no_copy_of_a_deleted_text_stays_in_the_journals_pages(tmp_path, seed):
    """Edits that change rows' lengths make SQLite move rows, which leaves copies that it does not clear."""
    rng, post = random.Random(seed), {"user": "a", "bookmark": "b", "title": None, "tags": [], "time": "t"}

    def message(n):
        text = (f"{MARKER} " if n % 2 else "kept ") * rng.randint(1, 150)
        return Message(**post, message=str(n), key=str(n), text=text)

    with open_journal(tmp_path) as journal:
        for _ in range(3):
            journal.save([message(n) for n in rng.sample(range(600), 600)], {})
    with open_journal(tmp_path) as journal:
        for n in rng.sample(range(1, 600, 2), 300):
            journal.delete(str(n))
        journal.save([], {})
    assert traces(MARKER, tmp_path) == []


def test_a_server_with_no_batch_lookup_is_asked_for_each_status(mastodon, tmp_path):
    for name in ("ann", "ann", "bob@far.example"):
        mastodon.post(by=name, content=SAID)
    mastodon.post(by="bob@far.example")
    mastodon.crawl(tmp_path, "#python")
    mastodon.posts[:3] = None, mastodon.posts[1] | {"content": "Edited"}, None
    mastodon.intercept = lambda request: request.path == "/api/v1/statuses" and (404, {"error": "Not Found"})
    mastodon.crawl(tmp_path, "#python", follows_every_days=0)
    assert [
        (row["message"], row["text"]) for row in sorted(saved(tmp_path), key=lambda row: row["time"])
    ] == [
        (STATUS(1), "Edited"),
        (STATUS(2), None),
        (STATUS(3), "Text"),
    ]
    assert traces(MARKER, tmp_path) == []


def test_statuses_that_are_not_public_never_enter(mastodon, tmp_path):
    mastodon.post()
    for visibility in ("unlisted", "private", "direct"):
        mastodon.post(visibility=visibility, content=SAID, spoiler_text=SAID)
        mastodon.post(reblog=mastodon.posts[-1], content=SAID)
    mastodon.crawl(tmp_path, "#python", "@ann")
    assert (len(saved(tmp_path)), traces(MARKER, tmp_path)) == (1, [])


@pytest.mark.parametrize("targets", [["#python"], ["@shy.test", "@ann.test"]])
@pytest.mark.parametrize("how", ["deleted", "edited", "deactivated", "asks for a login"])
def test_the_text_of_a_withdrawn_bluesky_post_leaves_every_byte_of_the_crawl(bluesky, tmp_path, how, targets):
    made = bluesky.post("shy", "python", text=SAID)
    bluesky.repost("ann", made)
    bluesky.post("ann", "python")
    bluesky.crawl(tmp_path, *targets)
    assert traces(MARKER, tmp_path)
    {
        "deleted": lambda: bluesky.delete(made),
        "edited": lambda: bluesky.put("shy", POST, post_record(["python"]), key=made.rpartition("/")[2]),
        "deactivated": lambda: bluesky.set_active("shy", False),
        "asks for a login": lambda: bluesky.put("shy", PROFILE, FOR_MEMBERS, key="self"),
    }[how]()
    bluesky.crawl(tmp_path, *targets)
    assert traces(MARKER, tmp_path) == []
    assert len(saved(tmp_path)) == {"deleted": 2, "edited": 3}.get(how, 1)


def test_a_journal_that_is_rebuilt_from_its_batches_still_sees_deletions(mastodon, tmp_path):
    mastodon.post(content=SAID)
    mastodon.post()
    mastodon.crawl(tmp_path, "#python")
    next(tmp_path.glob("*/.journal.sqlite")).unlink()
    mastodon.posts[0] = None
    mastodon.crawl(tmp_path, "#python")
    assert (len(saved(tmp_path)), traces(MARKER, tmp_path)) == (1, [])


def test_an_erased_person_leaves_the_mentions_and_replies_of_others(mastodon, bluesky, tmp_path):
    def answer():
        mastodon.post(
            content="@Zed, @zed2",
            mentions=[{"acct": "zed", "id": "u0"}],
            in_reply_to_account_id="u0",
            in_reply_to_id=mastodon.posts[0]["id"],
        )
        bluesky.post("ann", "python", text="Hi @zed.test.", reply=reply_to(theirs))
        bluesky.post("ann", facets=[*post_record(["python"])["facets"], mention("zed"), mention("bob")])
        mastodon.crawl(tmp_path, "#python")
        bluesky.crawl(tmp_path, "#python")

    mastodon.post(by="zed", content=SAID, uri="https://social.example/users/zed/statuses/1")
    theirs = bluesky.post("zed", "python", text=SAID)
    answer()
    names = {"zed@social.example", "zed.test", did("zed")}
    ErasedNames(tmp_path).add(names)
    erasing.erase(names, tmp_path, [])
    for _ in range(2):
        assert [name for name in (*names, "users/zed", MARKER) if traces(name, tmp_path)] == []
        assert {(row["text"], *row["mentions"]) for row in saved(tmp_path)} == {
            ("@…, @zed2",),
            ("Hi @….",),
            ("Text", did("bob")),
        }
        answer()


def test_a_text_that_is_not_kept_has_the_same_fingerprint_whenever_it_was_dropped(mastodon, tmp_path):
    mastodon.post(content=SAID)
    mastodon.crawl(tmp_path, "#python")
    assert not texts.remove_forbidden_text(tmp_path, PostSettings())
    assert texts.remove_forbidden_text(tmp_path, PostSettings(keep_text=False))
    mastodon.post(content=SAID)
    settings = sites.CrawlSettings(sites=(mastodon.entry("#python"),))
    sites.crawl_all(settings, tmp_path, keep_text=False, clock=mastodon.clock)
    assert traces(MARKER, tmp_path) == []
    assert (
        messages(tmp_path, "text", "fingerprint")
        == [(None, fingerprints(pl.Series([SAID])).to_list()[0])] * 2
    )
    mastodon.crawl(tmp_path, "#python", follows_every_days=0)
    assert traces(MARKER, tmp_path)
    assert texts.remove_forbidden_text(tmp_path, PostSettings(pseudonymize=True))
    assert traces(MARKER, tmp_path) == []


def store_as_version_0_2(crawls):
    """Rewrite the one crawl as that version stored it: each message as a bare post."""
    (folder,) = crawls.iterdir()
    with closing(sqlite3.connect(folder / ".journal.sqlite")) as database, database:
        for id, line in database.execute("SELECT id, line FROM rows WHERE kind = 'posts'").fetchall():
            post = {name: json.loads(line)[name] for name in SCHEMA}
            post["bookmark"] = post["bookmark"].replace("message:http", "http")
            same = {
                name: sorted(v) if isinstance(v, list) else v for name, v in post.items() if name != "title"
            }
            row = sha256(json.dumps(same).encode()).digest()[:16], json.dumps(post).encode(), id
            database.execute("UPDATE rows SET digest = ?, line = ? WHERE id = ?", row)
        database.execute("DELETE FROM cursors WHERE key = 'has_messages'")
    with open_journal(folder):
        assert [list(row) for row in saved(crawls)] == [list(SCHEMA)] * len(saved(crawls))


def test_a_mastodon_crawl_of_bare_posts_gains_its_messages_and_sees_deletions(mastodon, tmp_path):
    mastodon.post(2)
    mastodon.post(card=None)
    mastodon.crawl(tmp_path, "#python")
    store_as_version_0_2(tmp_path)
    assert len(load(tmp_path).posts) == 3
    mastodon.posts[0] = None
    mastodon.post()
    outcome = mastodon.crawl(tmp_path, "#python", "@ann")
    assert (outcome["posts"], outcome["deleted"], len(saved(tmp_path))) == (1, 1, 3)
    assert messages(tmp_path, "message_id", "text") == [(STATUS(n), "Text") for n in (1, 2, 3)]


@pytest.mark.parametrize(("targets", "text"), [(["#python"], None), (["@ann.test", "@bob.test"], "Text")])
def test_a_bluesky_crawl_of_bare_posts_gains_its_messages_and_sees_deletions(
    bluesky, tmp_path, targets, text
):
    made = [bluesky.post("ann", "python", link=LINK) for _ in range(2)]
    own = bluesky.post("bob", "python")
    repost = bluesky.repost("bob", made[1])
    bluesky.crawl(tmp_path, *targets)
    store_as_version_0_2(tmp_path)
    bluesky.delete(made[0])
    outcome = bluesky.crawl(tmp_path, *targets)
    assert (outcome["posts"], outcome["deleted"], len(saved(tmp_path))) == (0, 1, 3)
    assert messages(tmp_path, "message_id", "text", "links", "repost_of") == [
        (made[1], text, [LINK], None),
        (own, text, [], None),
        (repost, None, [LINK], made[1]),
    ]


@pytest.mark.slow
@pytest.mark.parametrize("how", ["deleted", "edited", "erased", "keep_text=false", "pseudonymize=true"])
def test_a_withdrawn_text_leaves_every_byte_of_the_study(tmp_path, monkeypatch, how):
    """One study is built whole. The later run asks for a table that does not depend on the messages."""
    first = () if how == "deleted" else ("--only", "messages", "--only", "monthly_activity")
    only = "--only", "monthly_activity"
    clock, folder = FakeClock(), new_study(tmp_path / "study").folder
    monkeypatch.setattr(sites, "Clock", lambda: clock)

    def command(*words):
        result = delicious(*words, "--study", folder, through_dagster=True)
        assert result.exit_code == 0, result.output

    with Mastodon(clock) as server:
        server.post(by="zed", card=None, content=SAID)
        server.post(by="zed", card={"url": LINK}, content=SAID)
        server.post(by="zed", card={"url": LINK})
        server.post(reblog=dict(server.posts[0]), content=SAID)
        server.post(3)
        command("crawl", "mastodon", f"{server.address}/tags/python", *first)
        places = {file.relative_to(folder).parts[0] for file in traces(MARKER, folder)}
        assert places >= {"crawls", "tables", ".delicious_cache"}
        if how == "erased":
            command("erase", "zed@social.example", *only)
        elif "=" in how:
            command("run", "--set", f"posts.{how}", *only)
        else:
            server.posts[:2] = [
                one | {"content": "New"} if how == "edited" else None for one in server.posts[:2]
            ]
            clock.sleep(WEEK)
            command("crawl", *only)
    assert traces(MARKER, folder) == []
    assert (LINK in Study(folder).table("posts")["bookmark"]) == (how != "erased")
