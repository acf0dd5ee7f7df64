"""A message gives a post for each link, or else stands for itself or for what it reposts."""

import json

import pytest

from delicious_assets import InputError, create_study, load

ISO, EPOCH = "2008-03-14T10:20:30.000Z", 1205490030
A, B = "https://a.org/x", "https://b.org/y"
PHOTO = "https://twitter.com/ann/status/1/photo/1"
# Each file holds these: two links, a message with none, and another user's repost of that.
POSTS = [("7", A, ["maps"]), ("7", B, ["maps"]), ("7", "message:2", ["tides"]), ("8", "message:2", ["tides"])]


def lines(*objects):
    return "".join(json.dumps(one) + "\n" for one in objects)


def entities(key, tag, *urls):
    return {
        "hashtags": [{key: tag}],
        "urls": [{"url": "https://t.co/a", "expanded_url": url} for url in urls],
    }


V2 = [
    {"id": id, "author_id": user, "created_at": ISO, "text": "Hello"} | more
    for id, user, more in [
        ("1", "7", {"entities": entities("tag", "Maps", A, B, PHOTO)}),
        (
            "2",
            "7",
            {"entities": entities("tag", "tides"), "referenced_tweets": [{"type": "replied_to", "id": "1"}]},
        ),
        ("3", "8", {"referenced_tweets": [{"type": "retweeted", "id": "2"}]}),
    ]
]
PAGES = [{"data": V2[:2], "meta": {}}, {"meta": {}}, {"data": V2[2:], "includes": {"tweets": V2[1:2]}}]
V1 = [
    {"id_str": id, "user": {"id_str": user, "name": "Sam"}, "created_at": "Fri Mar 14 10:20:30 +0000 2008"}
    | more
    for id, user, more in [
        ("1", "7", {"entities": {}, "extended_tweet": {"entities": entities("text", "maps", A, B)}}),
        ("2", "7", {"entities": entities("text", "tides")}),
        (
            "3",
            "8",
            {"entities": {}, "retweeted_status": {"id_str": "2", "entities": entities("text", "tides")}},
        ),
    ]
]
FILES = {
    "Twitter API v2 (JSON Lines)": lines(*PAGES),
    "Twitter API v2 (JSON)": json.dumps({"data": V2, "includes": {"tweets": V2[1:2]}}, indent=1),
    "Twitter API v1 (JSON Lines)": lines(*V1),
    "Twitter API v2 (CSV)": "id,referenced_tweets.retweeted.id,author_id,"
    "created_at,entities.hashtags,entities.urls,author.url\n"
    f'1,,7,{ISO},"[""#maps""]","[""{A}"", ""{B}"", ""pic.twitter.com/a""]",{A}\n'
    f'2,,7,{ISO},"[""#tides""]",,{A}\n3,2.0,8,{ISO},"[""#tides""]",,\n',
    "rtweet (CSV)": "user_id,status_id,created_at,hashtags,"
    "urls_expanded_url,retweet_status_id,url,protected\n"
    f"x7,x1,{ISO},maps,{A} {B},NA,{A},FALSE\nx7,x2,{ISO},tides,NA,NA,{A},FALSE\n"
    f"x8,x3,{ISO},tides,{A},x2,NA,FALSE\n"
    f"x9,x4,{ISO},secret,NA,NA,NA,TRUE\n",
    "Table (CSV)": "message_id,user_id,username,repost_id,reply_id,"
    "message,timestamp,urls\n"
    f"1,7,a,,,#maps at {A}#top,{EPOCH},{A} {B}\n2,7,a,,1,#tides is #1,{EPOCH},\n"
    f"3,8,b,2,,RT #tides,{EPOCH},\n",
}


@pytest.mark.parametrize("format", FILES)
def test_the_same_messages_however_collected(read, format):
    result = read(FILES[format], "tweets")
    assert (result.parsed.format, result.parsed.rows_used) == (format, 3)
    assert result.posts == [(*post, "2008-03-14 10:20:30") for post in POSTS]


@pytest.mark.parametrize("more", ["", ",repost_id"])
def test_a_messages_own_bookmark_is_no_link_and_no_other_users(read, more):
    rows = "".join(f"{row},{EPOCH}{more and ','}\n" for row in ("ann,5,", "bob,5,", "cy,6,5"))
    assert [post[1] for post in read(f"user,post_id,url_id,time{more}\n{rows}").posts] == [
        "message:ann/5",
        "message:bob/5",
        "5",
    ]


def test_a_cell_gives_each_of_its_links_but_a_link_may_hold_another(read):
    whole = [f"{A}?u=1,{B}", f"{A}/{B}"]
    rows = "".join(f'{at},"{cell}",{EPOCH}\n' for at, cell in enumerate([f"{A},{B}", *whole]))
    assert [post[1] for post in read(f"user,link,time\n{rows}").posts] == [A, B, *whole]


def test_mastodon_statuses_in_pages(read):
    def status(id, server, content="", **more):
        account = {"acct": "Ann" if server == "a.org" else f"ann@{server}", "url": f"https://{server}/@ann"}
        own = {"id": id, "uri": f"https://{server}/{id}", "created_at": ISO, "visibility": "public"}
        return (
            own | {"account": account, "content": content, "tags": [{"name": "maps"}], "reblog": None} | more
        )

    tag = '<a href="https://a.org/tags/maps" class="mention hashtag" rel="tag">#maps</a>'
    linked, bare = status("1", "a.org", f'{tag} <a href="{A}?a=1&amp;b=2">x</a>'), status("2", "b.org", tag)
    boost = status("3", "c.org", reblog=bare, tags=[])
    result = read(lines([linked, bare], [boost, status("4", "a.org", visibility="direct")]))
    assert [post[:3] for post in result.posts] == [
        ("ann@a.org", f"{A}?a=1&b=2", ["maps"]),
        ("ann@b.org", "message:https://b.org/2", ["maps"]),
        ("ann@c.org", "message:https://b.org/2", ["maps"]),
    ]
    assert "ann" not in str(read(json.dumps([bare, boost]), posts={"pseudonymize": True}, pseudonym_key="k"))


def test_a_stack_exchange_dump_gives_its_questions_in_utc(read):
    rows = [
        'Id="1" PostTypeId="1" OwnerUserId="7" Title="Why?" Tags="|c#|null|"',
        *['Id="2" PostTypeId="2" OwnerUserId="8"'] * 3,
        'Id="5" PostTypeId="1" Tags="&lt;maps&gt;"',
    ]
    text = "".join(f'<row {row} CreationDate="{ISO[:-1]}" />\n' for row in rows)
    result = read(f"\ufeff<posts>\n{text}</posts>", "Posts.xml", posts={"time_zone": "Asia/Tokyo"})
    assert result.posts == [("7", "message:7/1", ["c#", "null"], "2008-03-14 10:20:30")]
    assert (result.titles, result.rejected) == ([("message:7/1", "Why?", None)], [(None, 5, "no user")])
    assert result.parsed.skipped == ("posts: answers and other posts that are not questions (3)",)


@pytest.mark.parametrize("padding", [0, *range(65_400, 65_409)])
def test_characters_that_xml_forbids_become_spaces_wherever_a_block_ends(read, padding):
    row = (
        f'<row PostTypeId="1" OwnerUserId="7" CreationDate="{ISO}" Id="1" Body="{"x" * padding}" Tags="|a|" '
    )
    text = f'<posts>{row}Title="a&#x0E;b&#14;c\x01d&#xFFFF;e&#xD83D;f&#xE9;&amp;#x0E;" /></posts>'
    assert read(text, "Posts.xml").titles == [("message:7/1", "a b c d e fé&#x0E;", None)]


@pytest.mark.parametrize("end", ["", '<row Id="2" Body="&#x0', "</pos"])
def test_a_truncated_stack_exchange_dump_is_refused(read, end):
    row = f'<row Id="1" PostTypeId="1" OwnerUserId="7" CreationDate="{ISO}" Body="&#x0E;" Tags="|a|" />'
    with pytest.raises(InputError, match="truncated"):
        read(f"<posts>{row}\n{end}", "Posts.xml")


def test_a_truncated_tweet_its_retweet_and_its_quote_are_one_bookmark(read):
    def tweet(id, *links, **more):
        user = {"id_str": f"{id}0"}
        return {
            "id_str": id,
            "user": user,
            "created_at": ISO,
            "entities": entities("text", "a", *links),
        } | more

    text = lines(
        tweet("1", "https://twitter.com/i/web/status/1"),
        tweet("2", retweeted_status={"id_str": "1"}),
        tweet("3", "https://x.com/Ann/status/1?s=20", "http://mobile.twitter.com/ann/statuses/1/"),
        tweet("4", A, "https://twitter.com/i/web/status/4"),
    )
    assert [post[:2] for post in read(text).posts] == [*((f"{n}0", "message:1") for n in "123"), ("40", A)]


def test_a_link_names_a_tweet_in_a_table_with_no_reposts(read):
    text = f"user,tweet_id,urls,time\nann,1,,{ISO}\nbob,2,https://twitter.com/ann/status/1,{ISO}\n"
    assert [post[1] for post in read(text).posts] == ["message:1", "message:1"]


def test_only_the_address_of_a_message_is_read_as_one(read):
    same = [
        "https://m.org/users/ann/statuses/1",
        "https://m.org/p/ann/1",
        "https://m.org/notes/9k2mfpqrs1",
        "https://m.org/notes/ab3defghijklmnop",
    ]
    post = "at://did:plc:a/app.bsky.feed.post/3k"
    pages = [
        "https://m.org/notes/algorithms",
        "https://m.org/status/404",
        "https://m.org/@ann/a-long-read-1",
        "https://m.org/p/a-long-read",
        "https://nottwitter.com/ann/status/1",
    ]
    expected = {address: f"message:{address}" for address in same} | {page: page for page in pages}
    expected["http://WWW.M.org/@ann/1/?utm_source=a"] = "message:https://m.org/@ann/1"
    expected["https://bsky.app/profile/did:plc:a/post/3k"] = f"message:{post}"
    expected[f"https://bridge.org/convert/ap/{post}"] = f"message:{post}"
    rows = "".join(f"{address},{address},{ISO}\n" for address in expected)
    assert dict(post[:2] for post in read(f"user,url,time\n{rows}").posts) == expected


def test_a_table_of_stack_exchange_posts_may_be_mostly_answers(read):
    rows = "".join(f"{id},{kind},7,{ISO},<a>\n" for id, kind in enumerate("122"))
    result = read(f"Id,PostTypeId,OwnerUserId,CreationDate,Tags\n{rows}")
    assert (len(result.posts), [row[2] for row in result.rejected]) == (1, ["not a question"] * 2)


@pytest.mark.parametrize("into_a_study", [False, True])
def test_two_dumps_of_one_site_merge_and_those_of_two_sites_are_refused(tmp_path, into_a_study):
    for name, years in {"old": [2010], "new": [2010, 2011], "other": [2012]}.items():
        row = '<row Id="{}" PostTypeId="1" OwnerUserId="7" Tags="|a|" CreationDate="{}-03-14T10:20:30" />'
        rows = "".join(row.format(*question) for question in enumerate(years, 1))
        (tmp_path / f"{name}.xml").write_text(f"<posts>{rows}</posts>")
    old, new, other = (tmp_path / f"{name}.xml" for name in ("old", "new", "other"))
    assert len(load(old, new).posts) == 2
    with pytest.raises(InputError, match="different Stack Exchange sites"):
        create_study(tmp_path / "study", posts=[new, other]) if into_a_study else load(new, other)
