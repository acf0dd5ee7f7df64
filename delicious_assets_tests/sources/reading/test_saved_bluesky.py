import json
import subprocess
import sys

import polars as pl
import pytest

from delicious_assets.common.coverage import FollowCoverage
from delicious_assets.errors import InputError
from delicious_assets.sources import load
from delicious_assets_tests.loopback_bluesky import (
    CID,
    FOLLOW,
    FOR_MEMBERS,
    POST,
    PROFILE,
    REPOST,
    Bluesky,
    did,
    moment,
    post_record,
    tid,
)

NOW = 1_700_000_000
LINK = "https://example.org/a"
BLOB = {"$type": "blob", "ref": {"$link": CID}, "mimeType": "image/png", "size": 1}
IMAGES = {"$type": "app.bsky.embed.images", "images": [{"alt": "", "image": BLOB}]}


def uri(name, at, collection=POST):
    return f"at://{did(name)}/{collection}/{tid(NOW + at)}"


def record(at, *tags, link=None, **fields):
    return {"$type": POST, "createdAt": moment(NOW + at)} | post_record(tags, link) | fields


def profile(name, *labels):
    given = [{"src": did(name), "uri": f"at://{did(name)}", "val": val, "cts": moment(0)} for val in labels]
    return {"did": did(name), "handle": f"{name}.test", "labels": given}


def view(name, at, *tags, labels=(), **fields):
    stated = {"uri": uri(name, at), "cid": CID, "indexedAt": moment(NOW + at + 1)}
    return stated | {"author": profile(name, *labels), "record": record(at, *tags, **fields)}


def commit(name, at, record=None, operation="create", collection=POST):
    change = {"operation": operation, "collection": collection, "rkey": tid(NOW + at)}
    event = {"did": did(name), "time_us": (NOW + at + 1) * 10**6, "kind": "commit"}
    return event | {"commit": change | ({"record": record} if record else {})}


def lines(values):
    return "".join(json.dumps(value) + "\n" for value in values)


def as_events(views):
    return [
        commit(name, at, one["record"])
        for (name, at), one in zip([("ann", 0), ("bob", 60)], views, strict=True)
    ]


def as_v2_frame(event):
    stated = {"did": event["did"], "seq": 1, "time": moment(event["time_us"] / 1e6)}
    return {"$type": "message", "payload": stated | event["commit"]}


def python_dump(views):
    from atproto import models

    response = models.AppBskyFeedSearchPosts.Response
    return models.get_or_create({"posts": views}, response).model_dump_json()


VIEWS = [view("ann", 0, "maps", link=LINK, text="Look"), view("bob", 60, "tides", text="Waves", embed=IMAGES)]
SHAPES = {
    "search": lambda views: json.dumps({"posts": views, "cursor": "2"}, indent=1),
    "a feed with context": lambda views: json.dumps(
        {"feed": [{"post": one, "reply": {"parent": view("cy", 5), "root": view("cy", 5)}} for one in views]}
    ),
    "a thread": lambda views: json.dumps(
        {"thread": {"post": views[1], "parent": {"post": views[0]}, "replies": [{"notFound": True}]}}
    ),
    "a list": lambda views: json.dumps(views, indent=1),
    "lines": lines,
    "overlapping pages": lambda views: lines([{"posts": views[:1]}, {"posts": views}, {"posts": []}]),
    "appended documents": lambda views: "".join(json.dumps({"posts": [one]}, indent=1) for one in views),
    "a script's own object": lambda views: json.dumps({"query": "x", "found": {"maps": views}}),
    "listRecords": lambda views: json.dumps(
        {"records": [{"uri": v["uri"], "value": v["record"]} for v in views]}
    ),
    "records by URI": lambda views: json.dumps({"records": {v["uri"]: v["record"] for v in views}}),
    "records with their URI": lambda views: lines(v["record"] | {"uri": v["uri"]} for v in views),
    "Jetstream": lambda views: lines(as_events(views)),
    "Jetstream v2": lambda views: lines(map(as_v2_frame, as_events(views))),
    "model_dump": python_dump,
}


@pytest.fixture
def saved(tmp_path):
    def saved(*contents, **settings):
        for number, content in enumerate(contents):
            (tmp_path / f"saved{number}.json").write_text(content)
        return load(tmp_path, settings=settings)

    return saved


@pytest.mark.parametrize("shape", SHAPES)
def test_every_way_of_saving_two_posts_gives_those_two(saved, shape):
    found = saved(SHAPES[shape](VIEWS))
    rows = found.messages.sort("posted_at").with_columns(pl.col("posted_at").dt.epoch("s") - NOW)
    assert rows.select("message_id", "user_id", "posted_at", "text", "links", "tags", "media").rows() == [
        (uri("ann", 0), did("ann"), 0, "Look", [LINK], ["maps"], []),
        (uri("bob", 60), did("bob"), 60, "Waves", [], ["tides"], [CID]),
    ]
    assert sorted(found.posts["bookmark"]) == [LINK, f"message:{uri('bob', 60)}"]


def test_a_capture_gives_what_a_crawl_of_the_same_events_gives(saved, tmp_path_factory):
    crawls = tmp_path_factory.mktemp("crawls")
    with Bluesky() as server:
        first = server.post("ann", "maps", link=LINK, card="https://example.org/card")
        server.repost("bob", first)
        server.delete(server.post("bob", "maps", text="Regretted"))
        server.post("bob", "maps", reply={"parent": {"uri": first}, "root": {"uri": first}})
        server.follow("ann", "bob")
        server.delete(server.follow("bob", "ann"))
        server.crawl(crawls, "#maps")
    captured, crawled = saved(lines(server.events)), load(crawls)
    assert (len(captured.messages), len(captured.follows)) == (3, 1)
    for table in ("posts", "messages", "follows", "titles"):
        assert getattr(captured, table).equals(getattr(crawled, table))


def test_a_repost_in_a_feed_is_the_reposters_message_with_the_originals_links(saved):
    reason = {"by": profile("cy"), "indexedAt": moment(NOW + 500)}
    found = saved(lines([{"post": VIEWS[0], "reason": reason}] * 2))
    repost = found.messages.filter(user_id=did("cy"))
    assert repost.select("repost_of", "text", "links", pl.col("posted_at").dt.epoch("s")).rows() == [
        (uri("ann", 0), None, [LINK], NOW + 500)
    ]
    assert sorted(found.accounts["handle"]) == ["ann.test", "cy.test"]


def test_handles_do_not_make_a_files_follows_count_as_a_partial_crawl(saved):
    found = saved(lines([*VIEWS, {"subject": profile("ann"), "followers": [profile("bob"), profile("cy")]}]))
    assert sorted(found.follows.rows()) == sorted((did(fan), did("ann"), None) for fan in ("bob", "cy"))
    assert len(found.accounts) == 3
    assert FollowCoverage(found.follows, found.accounts).complete_users() is None


def test_a_deletion_in_a_later_file_withdraws_one_message_and_keeps_a_post_that_another_gives(saved):
    made = [commit("ann", at, record(at, link=link)) for at, link in enumerate([LINK, LINK, f"{LINK}2"])]
    found = saved(lines(made), lines(commit("ann", at, operation="delete") for at in (0, 2)))
    assert found.messages["message_id"].to_list() == [uri("ann", 1)]
    assert found.posts["bookmark"].to_list() == [LINK]


def test_the_last_version_of_a_record_counts(saved):
    events = [
        commit("ann", 0, record(0, "old", text="A long first draft")),
        commit("ann", 0, record(0, "new", text="Updated"), "update"),
        commit("ann", 1, record(1, text="Another long first draft")),
        commit("ann", 1, operation="delete"),
        commit("ann", 1, record(1, text="Made again")),
    ]
    assert saved(lines(events)).messages.select("text", "tags").rows() == [
        ("Updated", ["new"]),
        ("Made again", []),
    ]


@pytest.mark.parametrize(
    "hiding",
    [
        view("shy", 9, labels=["!no-unauthenticated"]),
        commit("shy", 9, {"$type": PROFILE} | FOR_MEMBERS, collection=PROFILE),
        {"did": did("shy"), "kind": "account", "account": {"active": False}},
    ],
)
def test_an_account_that_is_not_public_is_left_out_from_both_sides(saved, hiding):
    made = {"createdAt": moment(NOW + 2)}
    events = [
        commit("shy", 1, record(1)),
        commit("ann", 2, made | {"subject": {"uri": uri("shy", 1)}}, collection=REPOST),
        commit("ann", 2, made | {"subject": did("shy")}, collection=FOLLOW),
    ]
    found = saved(lines([VIEWS[0], *events, hiding]))
    assert found.messages["message_id"].to_list() == [uri("ann", 0)]
    assert (len(found.posts), len(found.follows), found.accounts["handle"].to_list()) == (1, 0, ["ann.test"])


def test_bare_records_belong_to_the_files_owner_and_without_facets_the_text_gives_the_tags(read):
    bare = [{"$type": POST, "createdAt": moment(NOW + at), "text": "On #maps"} for at in (0, 1)]
    assert [(user, tags) for user, _, tags, _ in read(json.dumps(bare), "ann.json").posts] == [
        ("ann", ["maps"])
    ] * 2


def test_bad_lines_are_rejected_by_number_and_a_cut_file_is_refused(read):
    like = commit("ann", 3, {"$type": "app.bsky.feed.like"}, collection="app.bsky.feed.like")
    content = lines([*as_events(VIEWS), like, commit("ann", 4, record(4, text=7))]) + "{oops\n" + lines(VIEWS)
    assert [row[1:] for row in read(content, "a.jsonl").rejected] == [
        (4, "unreadable record"),
        (5, "not a JSON object"),
    ]
    with pytest.raises(InputError, match="ends in the middle of row 7"):
        read(content[:-20], "a.jsonl")
    with pytest.raises(InputError, match="no posts, reposts or follows"):
        read(lines([like]), "a.jsonl")


def test_flat_summaries_are_left_to_the_reader_of_tables(read):
    flat = {"did": did("ann"), "user": "ann", "url": LINK, "time": moment(NOW), "source": uri("ann", 0)}
    assert read(lines([flat] * 2), "a.jsonl").parsed.format == "Table (JSON Lines)"


@pytest.mark.slow
def test_reading_does_not_import_atproto(tmp_path):
    (tmp_path / "a.json").write_text(lines(VIEWS))
    code = (
        "import sys, delicious_assets.sources as s; s.load(sys.argv[1]); sys.exit('atproto' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code, tmp_path]).returncode == 0
