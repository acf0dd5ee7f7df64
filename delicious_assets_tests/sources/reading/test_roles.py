"""Which column takes which role, and when the user is asked."""

import json

import pytest

from delicious_assets.errors import InputError
from delicious_assets.sources import NotData

DAY, AT = "2008-01-02", "2008-01-02 00:00:00"
A, B = "https://a.org/x", "https://b.org/y"


def test_the_account_says_what_was_read(read):
    parsed = read(
        f"poster,href,stars,labels,created\nzoë,{B},1,b,2009-01-01\nann,{A},2,a,{DAY}\n".encode("utf-16")
    ).parsed
    assert parsed.roles == ("user=poster", "bookmark=href", "tags=labels", "time=created")
    assert (parsed.encoding, parsed.ignored_columns) == ("utf-16", ("stars",))
    assert parsed.first_post == f"ann saved {A} at {DAY} 00:00 UTC, tagged a"


DOUBTS = [
    (f"user,url,link,time\na,{A},{B},{DAY}", "url and link", {"bookmark": "link"}),
    (f"user,url,tags,hashtags,time\na,{A},b,c,{DAY}", "tags and hashtags", {"tags": "tags"}),
    (
        f"user,url,created_at,saved_at\na,{A},2007-01-01,{DAY}",
        "saved_at and created_at",
        {"time": "saved_at"},
    ),
    (f"owner,author,url,time\na,b,{A},{DAY}", "author and owner", {"user": "owner"}),
    (f"user_name,author_id,url,time\nAnn Lee,,{A},{DAY}", "user_name and author_id", {"user": "user_name"}),
    (
        f"timestamp,user,text,post_date\n2009-01-01,a,Hi,{DAY}",
        "timestamp and post_date",
        {"time": "post_date"},
    ),
    (f"user,text,updated_at,written\na,Hi,2009-01-01,{DAY}", "updated_at and written", {"time": "written"}),
    (f"user,url,time,Inhalt\na,{A},{DAY},See #maps", "Inhalt looks like the text", {"text": "Inhalt"}),
    (f"author,url,time\nAnn Lee,{A},{DAY}", "who wrote the page", {"user_name": "me"}),
    (f"user,url,myTags,time\na,{A},b,{DAY}", "myTags looks like tags", {"ignore": ["myTags"]}),
    (f"user,url,Worte,time\na,{A},\"['b']\",{DAY}", "Worte looks like tags", {"tags": "Worte"}),
    (f"id,user,url,hashtags,time\n1,ann,https://a.org/@ann,b,{DAY}", "profile", {"ignore": ["url"]}),
    (f"id,user,film,tags,time\n1,ann,Up,b,{DAY}", "no bookmark column", {"bookmark": "film"}),
    (f"id,user,url,followers,time\n1,ann,{A},3,{DAY}", "each user's profile", {"bookmark": "url"}),
    (f"user,url,time,utc_offset\na,{A},{DAY},-300", "may be minutes", {"ignore": ["utc_offset"]}),
]


@pytest.mark.parametrize(("text", "doubt", "answer"), DOUBTS, ids=[doubt[1] for doubt in DOUBTS])
def test_a_doubt_is_asked_with_the_header_and_the_answer_settles_it(read, text, doubt, answer):
    with pytest.raises(InputError, match=doubt) as error:
        read(text + "\n")
    assert text.partition("\n")[0].replace(",", ", ") in str(error.value)
    assert not isinstance(error.value, NotData)
    assert len(read(text + "\n", columns=answer).posts) == 1


def test_an_accounts_id_beats_its_display_name(read):
    assert read(f"user_name,author_id,url,time\nAnn Lee,7,{A},{DAY}\n").posts[0][0] == "7"


def test_unknown_columns_of_servers_or_signs_are_asked_about(read):
    posts = f"username,domain,url,time\nann,x.org,{A},{DAY}\nann,y.org,{A},{DAY}\n"
    follows = "fan,followed,opinion\na,b,1\nb,a,-1\n"
    for text, role, name, count in ((posts, "server", "domain", 2), (follows, "weight", "opinion", 1)):
        with pytest.raises(InputError, match=f"columns.{role}={name}"):
            read(text)
        result = read(text, columns={role: name})
        assert len(result.posts + result.follows) == count
    assert read("1,2,4\n2,1,-4\n", columns={"fan": 1, "followed": 2}).follows == [("1", "2", None)]


def test_columns_that_agree_or_rank_lower_raise_no_doubt(read):
    header = "author,user,url,link,category,tag1,Tag 2,tag_count,timestamp,created_at,updated"
    assert read(f"{header}\nA Writer,ann,{A},{A},c,a,b c,2,1199232000,{DAY},2009-01-01\n").posts == [
        ("ann", A, ["a", "b c"], AT)
    ]


def test_an_articles_author_is_not_the_user(read):
    assert read(f"author,url,date_added\nAnn Lee,{A},{DAY}\n", "bob.csv").posts[0][0] == "bob"
    assert read(f"author,url,time\nlee,{A},{DAY}\n", columns={"user_name": "me"}).posts[0][0] == "me"


def test_a_user_is_a_handle_on_its_server_and_never_a_display_name(read):
    users = {
        "ann@a.org": {"name": "Sam", "username": "ann", "acct": "ann", "url": "https://a.org/@ann"},
        "ann@b.org": {"name": "Sam", "username": "ann", "acct": "ann@b.org"},
        "ann@c.org": {"pinned": {"username": "bob"}, "username": "ann", "host": "c.org"},
        "7": {"name": "Sam", "id": 7},
    }
    text = json.dumps([{"user": user, "url": A, "time": DAY} for user in users.values()])
    assert {post[0] for post in read(text).posts} == set(users)
    text = f"username,instance,url,time\nann,a.org,{A},{DAY}\nann,https://B.org/,{A},{DAY}\nann@c.org,a.org,{A},{DAY}\n"
    assert [post[0] for post in read(text).posts] == ["ann@a.org", "ann@b.org", "ann@c.org"]


@pytest.mark.parametrize("above", ["", "# made by hand\n", "one,other\n"])
def test_numbers_never_take_a_row_for_the_header(read, above):
    result = read(above + "3,4\n1,2\n2,1\n", columns={"fan": 2, "followed": 1})
    assert [follow[:2] for follow in result.follows] == [("1", "2"), ("2", "1"), ("4", "3")]


def test_a_row_of_words_like_a_header_loses_no_rows_above_it(read):
    text = f"ann,a,b,{DAY}\nmember,page,tags,{DAY}\n"
    assert len(read(text, columns={"user": 1, "bookmark": 2, "tags": 3, "time": 4}).posts) == 2


EDGES = {
    "SNAP": ("# Directed graph\n# FromNodeId\tToNodeId\tSign\n1\t2\t1\n2\t3\t-1\n", ["12"], None),
    "undirected SNAP": ("# Undirected graph: a\n1\t2\n", ["12", "21"], None),
    "KONECT": ("% sym signed\n% 2 3 3\n1 2  1\t1199232000\n2 3 -1 1199232000\n", ["12", "21"], AT),
    "aligned": (" from  to\n    1   2\n", ["12"], None),
    "Gephi": (
        "Source;Target;Type;Weight\n1;2;Undirected;0,5\n2;3;Directed;1\n3;1;Directed;-0,5\n",
        ["12", "21", "23"],
        None,
    ),
}


@pytest.mark.parametrize("kind", EDGES)
def test_edges_keep_their_direction_and_lose_the_negative_ones(read, kind):
    text, edges, time = EDGES[kind]
    result = read(text, "edges.txt")
    assert result.follows == [(*edge, time) for edge in edges]
    assert [row[2] for row in result.rejected] == ["negative edge"] * text.count("-")


def test_a_negative_weight_may_be_written_as_in_accounts(read):
    rows = "".join(f"a,{at},{weight}\n" for at, weight in enumerate(["(1)", "1.5-", "-", "-0", "+"]))
    assert [follow[1] for follow in read(f"fan,followed,weight\n{rows}").follows] == ["3", "4"]
