"""Columns are found by the words of their names and by their cells, in tables that no layout describes."""

import csv
import io
import json
import shlex
import zipfile

import polars as pl
import pytest

from delicious_assets import InputError, load
from delicious_assets.sources import NotData

A = "https://a.org/x"
AT, EPOCH = "2008-03-14 10:20:30", 1205490030
# Each table has two messages. Both were posted at AT: one by account 7 with a link, one by 8 without.
CELLS = {
    "id": ["1001", "1002"],
    "account": ["7", "8"],
    "handle": ["ann", "bob"],
    "name": ["Sam Lee", "Sam Lee"],
    "utc": ["2008-03-14T10:20:30Z"] * 2,
    "naive": [AT] * 2,
    "epoch": [EPOCH] * 2,
    "local": ["2008-03-14 15:50:30"] * 2,
    "local epoch": [EPOCH + 8 * 3600] * 2,
    "day": [AT[:10]] * 2,
    "clock": [AT[11:]] * 2,
    "long ago": ["2001-01-01T00:00:00Z"] * 2,
    "text": [f"See {A} #maps", "Low water #tides"],
    "plain": ["See this", "Low water"],
    "html": [
        f'<p>See <a href="{A}">a.org</a> <a href="https://m.org/t" rel="tag">#maps</a></p>',
        "<p>#tides</p>",
    ],
    "tags": ["maps", "tides"],
    "records": [[{"id": 1, "title": "maps"}], [{"id": 2, "title": "tides"}]],
    "moderation": [[{"src": "did:plc:m", "val": "spam"}], []],
    "link": [A, None],
    "short": ["https://t.co/1", None],
    "own": ["https://forum.org/t/low-water/1001", "https://forum.org/t/low-water/1002"],
    "picture": ["https://cdn.org/1.jpg", "https://pics.org/2.jpg"],
    "flag": [False, False],
    "class": [0, 1],
    "same": ["77", "77"],
    "none": [None, None],
}
TABLES = {
    "words": "Post Created=utc, Post Owner ID=account, Post Text=text, Page Created=long ago",
    "dotted paths": "data.author.did=account, data.author.createdAt=long ago, data.createTime=epoch, "
    "data.desc=text, data.music.id=same",
    "wrappers": "core.user_results.result.rest_id=account, legacy.id_str=id, legacy.full_text=text, "
    "legacy.created_at=utc, legacy.quoted_status.full_text=plain",
    "slashes": "authorMeta/id=account, createTime=epoch, text=plain, links=link, hashtags/0/id=same, "
    "hashtags/0/name=tags, hashtags/1/name=none",
    "UTC by its name": "user=account, created=local epoch, created_utc=epoch, body=text",
    "UTC by its cells": "user=account, date=local, date_unixtime=epoch, text=text",
    "a flag is no time": "user=account, saved=flag, published=utc, text=text",
    "a date and a clock": "user=account, post_date=day, post_time=clock, content=text",
    "expanded links": "user=account, time=utc, text=plain, urls=short, urls_expanded=link, hashtags=tags",
    "an id before a name": "user_name=name, author_id=account, time=utc, text=text",
    "a sender before an owner": "owner_id=same, from_id=account, date=epoch, text=text",
    "a class is no tag": "user=account, time=utc, text=text, label=class",
    "a record is no tag": "user=account, time=utc, text=text, labels=moderation",
    "records with tags": "user=account, time=utc, text=plain, link=link, challenges=records",
    "its own address": "id=id, user=account, time=utc, text=text, url=own",
    "its picture": "user=account, time=utc, caption=text, url=picture",
    "a flag is no text": "channelId=account, videoId=id, publishedAt=utc, videoDescription=text, "
    "caption=flag",
    "a title with hashtags": "author_id=account, video_id=id, video_timestamp=utc, video_title=text",
    "a record with two ids": "user.id=handle, user.rest_id=account, user.legacy.name=name, "
    "time=utc, text=text",
    "HTML": "user=account, created_at=naive, cooked=html",
    "comments": "post_id=same, post_author=name, post_text=plain, post_date=long ago, comment_id=id, "
    "comment_author=account, comment_body=text, comment_date=utc",
}


def rows_of(table):
    columns = dict(column.split("=") for column in table.split(", "))
    return [{name: CELLS[kind][row] for name, kind in columns.items()} for row in (0, 1)]


def nested(row):
    record = {}
    for path, value in row.items():
        *parents, key = path.split(".")
        place = record
        for parent in parents:
            place = place.setdefault(parent, {})
        place[key] = value
    return record


def as_csv(rows):
    out = io.StringIO()
    writer = csv.DictWriter(out, list(rows[0]))
    writer.writeheader()
    writer.writerows(rows)
    return out.getvalue()


def as_lines(rows):
    return "".join(json.dumps(nested(row)) + "\n" for row in rows)


@pytest.fixture
def community(tmp_path):
    def read(content, name="posts.json", **columns):
        (tmp_path / name).write_text(content)
        return load(tmp_path / name, settings={"columns": columns})

    return read


def assert_both_messages(posts):
    assert [(user, bookmark.partition(":")[0], tags, time) for user, bookmark, tags, time in posts] == [
        ("7", "https", ["maps"], AT),
        ("8", "message", ["tides"], AT),
    ]
    assert posts[0][1] == A


@pytest.mark.parametrize("table", TABLES)
def test_a_header_of_someones_own_gives_the_same_messages(read, table):
    rows = rows_of(TABLES[table])
    is_nested = "." in TABLES[table] or "record" in table
    assert_both_messages(read(as_lines(rows) if is_nested else as_csv(rows)).posts)


def test_nested_fields_are_found_in_parquet_and_in_flattened_text(read):
    rows, out = rows_of(TABLES["dotted paths"]), io.BytesIO()
    pl.DataFrame([nested(row) for row in rows]).write_parquet(out)
    assert_both_messages(read(out.getvalue()).posts)
    assert_both_messages(read(as_csv(rows)).posts)


def test_the_columns_of_a_message_are_found_with_no_settings(community):
    row = {"id": 5, "author.id": 7, "author.handle": "ann", "author.displayName": "Ann", "createdAt": AT}
    row |= {"body": "<p>a &amp; b</p>", "in_reply_to_id": 4, "mentions": ["bob"], "domain_id": 9}
    found = community(as_lines([row | {"phash_id": 3, "image_url": "https://cdn.org/1.jpg"}] * 2))
    columns = ["message_id", "user_id", "text", "reply_to", "mentions", "sites", "media"]
    assert found.messages.select(columns).rows() == [("5", "7", "a & b", "4", ["bob"], ["9"], ["3"])]
    assert found.accounts["handle"].to_list() == ["ann"]


@pytest.mark.parametrize("note", ["description", "notes", "comment"])
def test_a_bookmarks_note_is_no_message(community, note):
    found = community(f"user,url,time,{note},domain_id\nann,{A},{AT},Read #later,9\n", "posts.csv")
    assert (found.posts["tags"].to_list(), len(found.messages)) == ([[]], 0)


def test_a_title_may_be_the_text_as_well(community):
    found = community(f"id,user,url,title,tags,time\n1,ann,{A},Old maps,a,{AT}\n", "posts.csv", text="title")
    assert (found.messages["text"].to_list(), found.titles["title"].to_list()) == (["Old maps"],) * 2


def test_one_column_of_references_is_told_apart_by_another(community):
    rows = [(1, "", ""), (2, "retweeted", 1), (3, "quoted", 1), (4, "replied_to", 1)]
    text = "".join(f"{id},{id},{AT},Hi,{kind},{other}\n" for id, kind, other in rows)
    found = community(f"tweet_id,user,time,text,sourcetweet_type,sourcetweet_id\n{text}", "posts.csv")
    assert found.messages.select("repost_of", "reply_to").rows() == [
        (None, None),
        ("1", None),
        (None, None),
        (None, "1"),
    ]


def test_nested_fields_that_first_appear_late_are_honoured(community):
    rows = [{"id": id, "author.id": 7, "time": AT, "text": "Hi"} for id in range(1, 251)]
    rows[-1] |= {"author.protected": True, "text": "secret"}
    rows[-2] |= {"retweeted_status.id": 1, "retweeted_status.entities.urls": [{"expanded_url": A}]}
    messages = community(as_lines(rows), "posts.jsonl").messages
    assert len(messages) == 249
    assert messages.drop_nulls("repost_of").select("message_id", "links").rows() == [("249", [A])]


def test_numbered_columns_give_every_link_and_mention(community):
    header = "user,time,text,urls/0/expanded_url,urls/1/expanded_url,mentions/0,mentions/1"
    messages = community(f"{header}\nann,{AT},Hi,{A},{A}y,bob,cy\n", "posts.csv").messages
    assert messages.select("links", "mentions").rows() == [([A, f"{A}y"], ["bob", "cy"])]


def test_names_with_dots_as_r_writes_them_keep_their_meaning(read):
    assert read(f"user.id,item.id,tag.value,time\n7,5,a b,{AT}\n").posts == [("7", "5", ["a b"], AT)]


def test_comments_on_one_post_stay_apart(community):
    text = "post_id,user,time,text\n" + "".join(f"77,ann,{AT},{word}\n" for word in ("Yes", "No"))
    assert sorted(community(text, "posts.csv").messages["text"]) == ["No", "Yes"]


def test_reddit_gives_nested_comments_and_no_link_to_a_post_itself(community):
    def listing(*things):
        return {"kind": "Listing", "data": {"children": [*things]}}

    def thing(kind, id, **more):
        return {"kind": kind, "data": {"id": id, "author": id, "created_utc": EPOCH} | more}

    posts = [
        thing("t3", "abc", title="Why?", selftext="Tell me", url="https://reddit.com/r/a/comments/abc/why/"),
        thing("t3", "abd", title="Maps", selftext="", url=A),
    ]
    answer = thing("t1", "c2", body="No", parent_id="t1_c1", replies="")
    comment = thing("t1", "c1", body="Yes", parent_id="t3_abc", replies=listing(answer))
    more = {"kind": "more", "data": {"children": ["c3"]}}
    messages = community(json.dumps([listing(*posts), listing(comment, more)])).messages
    assert messages.select("message_id", "text", "links", "reply_to").rows() == [
        ("abc", "Tell me", [], None),
        ("abd", None, [A], None),
        ("c1", "Yes", [], "abc"),
        ("c2", "No", [], "c1"),
    ]


def chat(id, kind, text):
    message = {"id": 1, "type": "message", "date": "2008-03-14T13:20:30", "date_unixtime": str(EPOCH)}
    return {"id": id, "type": kind, "messages": [message | {"from": "Sam", "from_id": "user7", "text": text}]}


def test_a_telegram_export_gives_only_its_public_chats(community):
    pieces = [
        "See ",
        {"type": "text_link", "text": "this", "href": A},
        " ",
        {"type": "hashtag", "text": "#maps"},
    ]
    closed = ["personal_chat", "private_group", "private_supergroup", "private_channel", "saved_messages"]
    chats = [chat(1, "public_channel", pieces), chat(2, "public_supergroup", "[1] Hi")]
    chats[0]["messages"] += [{"id": 2, "type": "service", "date": AT, "actor_id": "user7"}] * 3
    chats += [chat(id, kind, "secret") for id, kind in enumerate(closed, 3)]
    messages = community(json.dumps({"chats": {"list": chats}})).messages
    assert messages.select("text", "links", "tags").rows() == [
        (f"See this {A} #maps", [A], ["maps"]),
        ("[1] Hi", [], []),
    ]


SENT = {"sender_id": 7, "date": AT, "text": "secret"}
PRIVATE = {
    "Telegram": chat(1, "personal_chat", "secret"),
    "Telethon": [SENT | {"peer_id": {"_": "PeerUser", "user_id": 8}}],
    "Messenger": {"participants": [{"name": "Sam"}], "messages": [SENT]},
    "Discord": {"channel": {"type": "DirectTextChat"}, "messages": [SENT]},
    "Discourse": {"archetype": "private_message", "post_stream": {"posts": [SENT]}},
    "TikTok": {"Direct Messages": {"With bob": [SENT]}},
    "X API": {"data": [SENT | {"dm_conversation_id": "7-8"}]},
    "a script": [SENT | {"chat_type": "private"}],
    "Mastodon, flattened": [SENT | {"status": {"visibility": "direct"}}],
}


@pytest.mark.parametrize("kind", PRIVATE)
def test_private_messages_never_enter(community, kind):
    found = community(json.dumps(PRIVATE[kind]))
    (parsed,) = found.sources.values()
    assert (len(found.posts), len(found.messages), parsed.rows_private) == (0, 0, 1)


@pytest.mark.parametrize("name", ["to", "recipient_id", "to_user_id"])
def test_messages_with_recipients_are_asked_about(read, name):
    with pytest.raises(InputError, match=f"{name} may say who can see"):
        read(f"from,{name},date,text\nann,bob,{AT},secret\n")


def test_an_x_archive_gives_its_owners_tweets_and_nothing_else(read):
    def part(name, text):
        tweet = {"id_str": "5", "created_at": "Fri Mar 14 10:20:30 +0000 2008", "full_text": text}
        return f"window.YTD.{name}.part0 = {json.dumps([{'tweet': tweet}])}"

    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        archive.writestr("data/tweets.js", part("tweets", "See #maps"))
        for name in ("direct_messages", "deleted_tweets", "twitter_circle_tweet"):
            archive.writestr(f"data/{name}.js", part(name, "#secret"))
    result = read(out.getvalue(), "ann.zip")
    assert (result.posts, len(result.parsed.skipped)) == ([("ann", "message:5", ["maps"], AT)], 3)


def test_a_forums_topic_belongs_to_its_first_poster(community):
    topic = {"id": 5, "title": "Maps", "created_at": AT, "last_poster_username": "bob"}
    topics = [topic | {"posters": [{"user_id": 7}, {"user_id": 8}]}]
    users = [{"id": 7, "username": "ann"}, {"id": 8, "username": "bob"}]
    found = community(json.dumps({"users": users, "topic_list": {"topics": topics}}))
    assert found.accounts.select("user_id", "handle").rows() == [("7", "ann")]


def test_a_mastodon_list_of_follows_needs_its_owners_address(read):
    text = "Account address,Show boosts\nBob@m.org,true\n"
    with pytest.raises(InputError, match=r"columns\.user_name=NAME@SERVER"):
        read(text, "ann.csv")
    assert read(text, "ann@m.org.csv").follows == [("ann@m.org", "bob@m.org", None)]


def test_only_the_follows_among_nodexls_edges_are_follows(read):
    rows = "".join(f"ann,{other},{kind},{AT}\n" for other, kind in (("bob", "Follows"), ("cy", "Mentions")))
    result = read(f"Vertex 1,Vertex 2,Relationship,Relationship Date (UTC)\n{rows}")
    assert result.follows == [("ann", "bob", AT)]


def test_types_after_names_are_no_words(read):
    text = f"user_id:token\titem_id:token\ttag:token_seq\ttimestamp:float\n1\t5\ta b\t{EPOCH}\n"
    assert read(text, "set.inter").posts == [("1", "5", ["a", "b"], AT)]


def test_wallabag_writes_the_day_first(read):
    text = f"Title;URL;Content;Tags;MIME Type;Language;Creation date\nT;{A};;;;;04/03/2008 10:20:30\n"
    assert read(text, "ann.csv").posts == [("ann", A, [], "2008-03-04 10:20:30")]


def advice(read, text):
    with pytest.raises(InputError) as error:
        read(text)
    assert not isinstance(error.value, NotData)
    command = shlex.split(str(error.value).partition("run: ")[2])
    assert (command[:2], command[2].rpartition("/")[2]) == (["delicious", "run"], "posts.csv")
    return str(error.value), dict(word.removeprefix("columns.").split("=") for word in command[4::2])


def test_one_refusal_lists_all_that_is_missing_and_its_command_works(read):
    rows = rows_of("The writer=account, lang=same, Written=utc, Fetched=long ago, What's said=text")
    message, settings = advice(read, as_csv(rows))
    assert "no user column, no bookmark column, no time column" in message
    assert settings == {"user": "The writer", "text": "What's said", "time": "Written"}
    assert_both_messages(read(as_csv(rows), columns=settings).posts)


def test_ids_alone_are_messages_only_if_the_user_says_so(read):
    text = f"post_id,user_id,created_at\n5,7,{AT}\n6,7,{AT}\n"
    assert "columns.message" in advice(read, text)[0]
    assert [post[1] for post in read(text, columns={"message": "post_id"}).posts] == [
        "message:7/5",
        "message:7/6",
    ]


def test_a_header_of_messages_with_no_rows_is_said_to_be_empty(read):
    with pytest.raises(InputError, match="holds no posts"):
        read("author_id,created_at,text\n")


def test_a_refusal_also_asks_what_its_advice_would_raise(read):
    message, settings = advice(read, f"user,url,link,audience,Wann\nann,{A},{A}y,team,03/04/2008\n")
    assert settings == {
        "time": "Wann",
        "bookmark": "COLUMN",
        "visibility": "audience",
        "date_format": "FORMAT",
    }
    assert "url and link" in message


@pytest.mark.parametrize(
    ("table", "role"),
    [
        ("user=account, text=text, user_created_at=long ago, scraped_at=utc", "time"),
        ("id=id, time=utc, text=text, airline=handle, lang=same", "user"),
    ],
)
def test_a_refusal_never_offers_a_column_that_may_be_something_else(read, table, role):
    assert advice(read, as_csv(rows_of(table)))[1] == {role: "COLUMN"}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("text.csv", f"Wann,Inhalt\n{AT},Low water\n"),
        ("ids.csv", f"a_id,b_id,Wann\n1,2,{AT}\n"),
        ("once.csv", f"user,Wann,Inhalt\nann,{AT},Hi\nbob,{AT},Ho\n"),
        ("nested.jsonl", as_lines([{"a.b": AT, "a.c": "Low water"}] * 2)),
        ("follows.graphml", '<graphml><graph><edge source="a" target="b"/></graph></graphml>'),
    ],
)
def test_no_table_with_a_time_beside_text_or_ids_is_skipped(read, name, text):
    with pytest.raises(InputError) as error:
        read(text, name)
    assert not isinstance(error.value, NotData)
