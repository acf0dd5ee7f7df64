"""Each format, from a small file written for the purpose."""

import io
import json
import zipfile

import pytest

from delicious_assets.errors import InputError

AT, ISO, EPOCH = "2008-03-14 10:20:30", "2008-03-14T10:20:30Z", 1205490030
RFC = "Fri, 14 Mar 2008 11:20:30 +0100"
URL = "https://a.org/p?x=1&region=2"
XML_URL = URL.replace("&", "&amp;")
NETSCAPE = "<!DOCTYPE NETSCAPE-Bookmark-file-1>\n<TITLE>{}</TITLE>\n<DL><p>\n{}\n</DL><p>\n"
DC = 'xmlns:dc="http://purl.org/dc/elements/1.1/"'

# Each holds one post by ann, who is also the file's name, at AT: its format, content, bookmark and tags.
FILES = [
    ("PINTS", f'{AT}\tann\t5\t"a\n{AT}\tann\t5\tb c"\n{AT}\tann\t5\n', "5", ['"a', 'b c"']),
    ("CiteULike", "5|ann|2008-03-14 11:20:30+01|a b\n5|ann|2008-03-15 01:00:00+00|no-tag\n", "5", ["a b"]),
    ("TagRec", f'"ann";"5";"{EPOCH}";"a,b "c""\n"ann";"5";"{EPOCH}";"d";"x";""\n', "5", ["a", 'b "c"', "d"]),
    ("MovieLens", f'userId,movieId,tag,timestamp\nann,5,"sad, slow",{EPOCH}\n', "5", ["sad, slow"]),
    (
        "Delicious feed dump",
        f'{{"author": "ann", "link": "{URL}", "updated": "{RFC}", "title": "cut \\ud83d"}}\n'
        f'{{"author": "ann", "link": "{URL}", "updated": "{RFC}", "tags": [{{"term": "a"}}]}}\n',
        URL,
        ["a"],
    ),
    (
        "Netscape HTML",
        NETSCAPE.format(
            "Bookmarks",
            f'<DT><A HREF="{URL}" ADD_DATE="{EPOCH}000" TAGS="a b,.net">T<DD><a href="x">note</a><textarea>'
            f"<DT><A HREF='{XML_URL}' ADD_DATE={EPOCH}000000 TAGS=c>T</A>"
            f'<DT><A HREF="b" ADD_DATE="{EPOCH}" PRIVATE="1" TAGS="secret">S</A>',
        ),
        URL,
        [".net", "a b", "c"],
    ),
    *(
        (
            "Netscape HTML",
            NETSCAPE.format(title, f'<DT><A HREF="5" ADD_DATE="{EPOCH}" {more}>T</A>'),
            "5",
            tags,
        )
        for title, more, tags in [
            ("Shaarli", 'TAGS="a b"', ["a", "b"]),
            ("Firefox", 'LAST_MODIFIED="1" TAGS="a b"', ["a b"]),
            ("Pinboard Bookmarks", 'TAGS="a,.secret"', ["a"]),
        ]
    ),
    ("Pocket HTML", f'<ul><li><a href="5" time_added="{EPOCH}" tags="a b">T</a></ul>', "5", ["a b"]),
    ("Pocket CSV", f'title,url,time_added,tags,status\nT,5,{EPOCH},"a, b|c",unread\n', "5", ["a, b", "c"]),
    (
        "Diigo CSV",
        f"title,url,tags,description,comments,annotations,created_at\n"
        f'T,5,no_tag,"two\nlines",,,{AT}\nT,5,a b,,,,{AT}\n',
        "5",
        ["a b"],
    ),
    (
        "Raindrop CSV",
        f'id,title,note,excerpt,url,folder,tags,created,cover\n1,T,,,5,F,"a b, c",{AT}.000Z,\n',
        "5",
        ["a b", "c"],
    ),
    (
        "Delicious XML",
        f'<posts user="ann" tag=""><post href="{XML_URL}" time="{ISO}" tag="a,b .net"/>'
        f'<post href="b" time="{ISO}" shared="no"/></posts>',
        URL,
        [".net", "a,b"],
    ),
    ("Pinboard XML", f'<posts><post href="5" time="{ISO}" tag="a .secret"/></posts>', "5", ["a"]),
    (
        "Pinboard JSON",
        f'\ufeff{{"user": "ann", "posts": [{{"href": "5", "description": false, "time": "{ISO}", '
        f'"tags": "a,b .secret"}}, {{"href": "b", "time": "{ISO}", "shared": "no"}}]}}',
        "5",
        ["a,b"],
    ),
    (
        "Delicious JSON",
        f'[{{"href": "5", "time": "{ISO}", "tag": "a .net"}}, {{"href": "b", "private": "yes"}}]',
        "5",
        [".net", "a"],
    ),
    (
        "JSON feed",
        f'[{{"u": "5", "d": "T", "dt": "{ISO}", "a": "ann", "t": ["a", "", ".secret"]}}]',
        "5",
        ["a"],
    ),
    ("Pinboard CSV", f"href,time,shared,toread,tags\n5,{ISO},yes,no,a b .secret\n", "5", ["a", "b"]),
    (
        "RSS",
        f"<rss><channel><item><link>{XML_URL}</link><pubDate>{RFC}</pubDate>"
        "<category>a b</category><category><![CDATA[c]]></category></item></channel></rss>",
        URL,
        ["a b", "c"],
    ),
    (
        "RDF",
        f'<r:RDF xmlns:r="urn:rdf" xmlns="http://purl.org/rss/1.0/" {DC}><channel/><item><link>5</link>'
        f"<dc:creator>ann</dc:creator><dc:date>{ISO}</dc:date><dc:subject>a b</dc:subject></item></r:RDF>",
        "5",
        ["a", "b"],
    ),
    (
        "Atom",
        '<feed xmlns="http://www.w3.org/2005/Atom" xml:base="http://a.org/"><author><name>ann</name></author>'
        f'<entry><link rel="edit" href="e"/><link href="5"/><updated>2020-01-01T00:00:00Z</updated>'
        f'<published>{ISO}</published><category term="a b"/></entry></feed>',
        "https://a.org/5",
        ["a b"],
    ),
]

TAGS = ["a b", "c"]
# The records of one post, in the documents of apps and of libraries.
DOCUMENTS = {
    "Omnivore": [
        {"slug": "s", "author": "W", "url": "5", "labels": TAGS, "savedAt": ISO, "publishedAt": "2001-01-01"}
    ],
    "wallabag": {
        "_embedded": {
            "items": [
                {
                    "is_archived": 0,
                    "is_starred": 0,
                    "url": "5",
                    "created_at": ISO,
                    "tags": [{"label": tag} for tag in TAGS],
                }
            ]
        }
    },
    "linkding": {"results": [{"url": "5", "tag_names": TAGS, "date_added": ISO, "shared": True}]},
    "Karakeep": {"bookmarks": [{"createdAt": EPOCH, "title": "T", "tags": TAGS, "content": {"url": "5"}}]},
    "Linkwarden": {
        "collections": [
            {
                "isPublic": url == "5",
                "links": [
                    {"url": url, "collectionId": 1, "createdAt": ISO, "tags": [{"name": tag} for tag in TAGS]}
                ],
            }
            for url in ("5", "secret")
        ]
        + [{"links": []}],
    },
    "Firefox": {
        "children": [
            {"type": "text/x-moz-place-separator"},
            {"children": [{"uri": "5", "guid": "g", "dateAdded": EPOCH * 10**6, "tags": "a b,c"}]},
        ]
    },
}
RECORD = {"user": "ann", "url": "5", "tags": TAGS, "time": EPOCH * 1000}
FRAMES = [
    {name: {"0": value} for name, value in RECORD.items()},
    {name: [value] for name, value in RECORD.items()},
    {"0": RECORD},
    {"first": RECORD},
    {"columns": list(RECORD), "data": [list(RECORD.values())]},
    [RECORD | {"time": {"$date": {"$numberLong": f"{EPOCH}000"}}, "user": {"$oid": "ann"}}],
]
CHROME = {"name": "T", "type": "url", "url": "5", "date_added": f"{EPOCH + 11_644_473_600}000000"}
FILES += [
    *((f"{app} JSON", json.dumps(document), "5", TAGS) for app, document in DOCUMENTS.items()),
    *(("Table (JSON)", json.dumps(frame), "5", TAGS) for frame in FRAMES),
    (
        "Chrome JSON",
        json.dumps({"roots": {"bar": {"children": [CHROME]}, "other": {"children": []}}}),
        "5",
        [],
    ),
    (
        "Instapaper CSV",
        f'URL,Title,Selection,Folder,Timestamp,Tags\n5,T,,F,{EPOCH},"[""a b""]"\n',
        "5",
        ["a b"],
    ),
    (
        "wallabag CSV",
        'Title;URL;Content;Tags;"MIME Type";Language;"Creation date"\n'
        'T;5;"<p>A secret; #page</p>";"a b, c";text/html;en;"14/03/2008 10:20:30"\n',
        "5",
        TAGS,
    ),
    ("Readwise Reader CSV", f"URL,ID,Document tags,Saved date\n5,1,['a b'],{AT}\n", "5", ["a b"]),
    ("Zotero CSV", f"Item Type,Author,Url,Date,Date Added,Manual Tags\nx,W,5,2001,{AT},a b; c\n", "5", TAGS),
    ("Table (CSV)", f"object_id,id_user,content_id,timestamp_share\n5,ann,9,{EPOCH}\n", "5", []),
    (
        "Table (CSV)",
        "id,conversation_id,date,time,timezone,username,tweet,urls,link\n"
        "1,1,2008-03-14,05:20:30,-0500,ann,Hi,['5'],x\n",
        "5",
        [],
    ),
    ("Table (CSV)", f'"user" "url" "tag" "time"\n"1" "ann" "5" "a b" {AT}\n', "5", ["a b"]),
    ("Table (CSV)", f"user::url::tag::time\nann::5::a, b::{EPOCH}\n", "5", ["a, b"]),
]


@pytest.mark.parametrize(("format", "content", "bookmark", "tags"), FILES, ids=[file[0] for file in FILES])
def test_a_format_is_known_by_its_content(read, format, content, bookmark, tags):
    result = read(content, "ann.dat")
    assert result.parsed.format == format
    assert (result.posts, result.rejected) == ([("ann", bookmark, tags, AT)], [])
    assert "secret" not in str(result)
    assert "false" not in str(result.titles)


def test_spaces_with_no_comma_are_asked_about_and_apps_markers_are_no_tags(read):
    links = (
        f'<DT><A HREF="{at}" ADD_DATE="{EPOCH}" TAGS="{tags}">T</A>'
        for at, tags in enumerate(["a b", "linkding:bookmarks.archived"])
    )
    text = NETSCAPE.format("Bookmarks", "".join(links))
    with pytest.raises(InputError, match=r"columns\.tag_separator"):
        read(text)
    assert [post[2] for post in read(text, columns={"tag_separator": "comma"}).posts] == [["a b"], []]


def test_a_saved_shaarli_feed_with_the_default_title_is_named_after_its_server(read):
    author = "<author><name>Shared Bookmarks</name><uri>https://a.org/ann/</uri></author>"
    feed = f'<feed xmlns="urn:a">{author}<entry><link href="5"/><published>{ISO}</published></entry></feed>'
    assert read(feed).posts[0][0] == "a.org/ann"


def test_a_dump_survives_short_lines_and_stray_bytes(read):
    result = read(f"{AT}\t1\n\n{AT}\t1\t2\tnaïve café über 日本\n{AT}\t1\t2\t".encode() + b"\xff\n")
    assert result.posts[0][2] == ["naïve café über 日本", "\ufffd"]
    assert result.rejected == [(None, 1, "no bookmark")]


def test_feed_entries_name_their_author_and_keep_pinboards_dotted_tags_apart(read):
    data = (
        f'<?xml version="1.0" encoding="iso-8859-2"?><rss {DC}><channel><link>https://pinboard.in/u:x</link>'
        f"<item><title>[from bob] Łódź</title><link>5</link><pubDate>{RFC}</pubDate>"
        "<dc:creator>bob</dc:creator><dc:subject>a .b</dc:subject></item><item/></channel></rss>"
    ).encode("iso-8859-2")
    result = read(data)
    assert (result.posts, result.titles) == ([("bob", "5", ["a"], AT)], [("5", "Łódź", None)])
    assert (result.parsed.private_tags, result.rejected) == (1, [(None, 2, "no bookmark")])


@pytest.mark.parametrize(
    ("about", "is_private"),
    [
        ("<title>Pinboard (private ann)</title>", True),
        ("<link>https://pinboard.in/u:ann/private/</link>", True),
        ('<a:link rel="self" href="https://feeds.pinboard.in/rss/secret:0a1b/u:ann/"/>', True),
        ('<a:link rel="self" href="http://feeds.delicious.com/v2/rss/ann?private=0a1b2c3d4e"/>', True),
        (f"<link>https://links.example/feeds/{'0a' * 20}/all</link>", True),
        (f"<link>https://links.example/feeds/{'0a' * 20}/shared</link>", True),
        ("<link>https://links.example/feeds/shared</link>", False),
        ("<title>Pinboard (private)</title><link>https://pinboard.in/u:private/t:private/</link>", False),
    ],
)
def test_every_entry_of_a_private_feed_is_private(read, about, is_private):
    item = f"<item><link>5</link><pubDate>{RFC}</pubDate></item>"
    result = read(f'<rss xmlns:a="http://www.w3.org/2005/Atom"><channel>{about}{item}</channel></rss>')
    assert (result.parsed.rows_private, len(result.posts)) == ((1, 0) if is_private else (0, 1))


def zipped(files):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        for name, content in files.items():
            archive.writestr(f"set/{name}", content)
    return out.getvalue()


HETREC = {
    "tags.dat": 'id\tvalue\r\n1\tCafé\r\n2\t"q\r\n'.encode("cp1252"),
    "bookmarks.dat": f'id\tmd5\ttitle\turl\n5\tm\t"T\t{URL}\n6\tm\tU\tu\n',
    "user_contacts-timestamps.dat": f"userID\tcontactID\ttimestamp\n8\t9\t{EPOCH}000\n",
    "readme.txt": "userID\tbookmarkID\ttagID\ttimestamp\n",
}


@pytest.mark.parametrize(
    ("name", "header", "time"),
    [
        ("user_taggedbookmarks-timestamps.dat", "timestamp", f"{EPOCH}000"),
        ("user_taggedbookmarks.dat", "day\tmonth\tyear\thour\tminute\tsecond", "14\t3\t2008\t11\t20\t30"),
    ],
)
def test_hetrec(read, name, header, time):
    rows = f"userID\tbookmarkID\ttagID\t{header}\n" + "".join(f"8\t5\t{tag}\t{time}\n" for tag in (1, 3, 2))
    result = read(zipped(HETREC | {name: rows}), "set.zip")
    assert result.posts == [("8", "5", ['"q', "café"], AT)]
    assert (result.follows, result.titles) == ([("8", "9", AT)], [("5", '"T', URL)])
    assert result.rejected == [(f"set/{name}", 3, "tag not in tags.dat")]
    assert (result.parsed.time_zone, result.parsed.skipped) == ("Europe/Madrid", ("set/readme.txt",))


def test_hetrecs_movielens_set_leaves_its_ratings_and_credits_alone(read):
    files = {
        "tags.dat": "id\tvalue\n1\t#1\n",
        "movies.dat": "id\ttitle\timdbID\n5\tUp\t1\n",
        "user_taggedmovies-timestamps.dat": f"userID\tmovieID\ttagID\ttimestamp\n8\t5\t1\t{EPOCH}000\n",
        "user_ratedmovies.dat": "userID\tmovieID\trating\tdate_day\n8\t6\t1\t29\n",
        "movie_tags.dat": "movieID\ttagID\ttagWeight\n5\t1\t1\n",
    }
    result = read(zipped(files), "set.zip")
    assert (result.posts, result.titles) == ([("8", "5", ["#1"], AT)], [("5", "Up", None)])


def test_bibsonomy_joins_posts_by_their_url_and_passes_over_publications(read):
    tas = "".join(f"{row}\t{AT}\n" for row in ["1\ta\\\\\t10\t1", "2\tb\t11\t1", "2\tc\t12\t2"])
    bookmark = f"10\thash\t{URL}\tA\\\tB\tone\\\ntwo\t{AT}\n11\thash\t{URL}\t\\N\t\\N\t{AT}\n"
    result = read(zipped({"tas": tas, "bookmark": bookmark}), "dump.zip")
    assert result.posts == [("1", "hash", ["a\\"], AT), ("2", "hash", ["b"], AT)]
    assert result.titles == [("hash", "A B", URL)]
    assert result.parsed.skipped == ("set/tas: tag assignments of publications (1)",)
    with pytest.raises(InputError, match="needs its bookmark file"):
        read(tas, "tas")
    with pytest.raises(InputError, match="not in BibSonomy's layout"):
        read(zipped({"tas": tas.replace("\t", ","), "bookmark": bookmark}), "dump.zip")


def test_a_zip_of_exports_is_a_community_whose_names_can_be_hidden(read):
    export = f"url,tags,time\na,b,{AT}\na,b,soon\n"
    data = zipped({"ann.csv": export, "bob.csv": export, "me.png": b"\x89PNG\0", "__MACOSX/._ann.csv": b"\0"})
    result = read(data, "club.zip")
    assert [post[0] for post in result.posts] == ["ann", "bob"]
    assert [row[:2] for row in result.rejected] == [("set/ann.csv", 3), ("set/bob.csv", 3)]
    assert result.parsed.skipped == ("set/me.png",)
    assert "ann" not in str(read(data, "club.zip", posts={"pseudonymize": True}, pseudonym_key="k"))
