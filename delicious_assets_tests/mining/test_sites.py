"""Sites, against counts that were worked out on paper."""

import pytest

from delicious_assets.mining.sites import report
from delicious_assets_tests.browsing import Visitor, links, totals, words
from delicious_assets_tests.studies import copy_study, new_study, posts_csv, run

MESSAGES = """message_id,user,time,text,repost_id
1,ann,2008-01-10,Two pages https://news.bbc.co.uk/a and https://maps.org/b #maps,
2,ann,2008-01-11,Again https://news.bbc.co.uk/a,
3,ann,2008-02-11,And again https://news.bbc.co.uk/a,
4,bob,2008-02-12,,1
5,bob,2008-02-13,Both https://bbc.co.uk/c https://bbc.co.uk/d,
6,bob,2008-02-14,No link at all,
"""
SAVES = [
    # A message gives this post too, in the same month, and the next one a month later.
    ("ann", "https://maps.org/b", ["atlas"], "2008-01-09"),
    ("bob", "https://bbc.co.uk/c", [], "2008-01-09"),
    ("cy", "https://ann.github.io/x", ["code"], "2008-01-09"),
    ("cy", "https://twitter.com/a/status/1234567890123", [], "2008-01-09"),
    ("cy", "an-id", [], "2008-01-09"),
]
# Each site's posts, uses, users and posts without its heaviest user.
EXPECTED = [
    ("bbc.co.uk", 4, 6, 2, 1),
    ("maps.org", 2, 2, 2, 1),
    ("ann.github.io", 1, 1, 1, 0),
    ("twitter.com", 1, 1, 1, 0),
]
WHOLE = ("--only", "links_by_site")


@pytest.fixture(scope="module")
def counted(build_once):
    files = {"messages.csv": MESSAGES, "saves.csv": posts_csv(SAVES)}
    return build_once("sites", lambda folder: new_study(folder, files), *WHOLE)


@pytest.fixture
def study(counted, tmp_path):
    return copy_study(counted, tmp_path / "study")


def test_a_post_counts_once_for_its_own_site_and_a_repeat_only_as_a_use(counted):
    assert counted.table("site_popularity").rows() == EXPECTED
    assert sorted(counted.table("monthly_sites").filter(site="bbc.co.uk").drop("site").rows()) == [
        ("2008-01", "ann", 1, 2),
        ("2008-01", "bob", 1, 1),
        ("2008-02", "ann", 0, 1),
        ("2008-02", "bob", 2, 2),
    ]
    assert list(report.leading_sites.make(counted.rows("site_popularity"))) == [
        "The links lead to 4 sites. Those with the most users are “bbc.co.uk” (2 users), "
        "“maps.org” (2 users) and “ann.github.io” (1 user)."
    ]


def test_ids_have_the_site_of_their_address_or_of_their_column(tmp_path):
    files = {
        "user_taggedbookmarks-timestamps.dat": "userID\tbookmarkID\ttagID\ttimestamp\n"
        "8\t1\t1\t1289255362000\n8\t2\t1\t1289255362000\n9\t1\t1\t1289255362000\n",
        "tags.dat": "id\tvalue\n1\tmaps\n",
        "bookmarks.dat": "id\tmd5\ttitle\turl\tmd5Principal\turlPrincipal\n"
        "1\ta\tMaps\thttp://www.maps.org/a\tb\twww.maps.org\n",
        "shares.csv": "post_id,account_id,url_id,domain_id,timestamp\n"
        "1,ann,70,5,1289255362\n2,bob,,5,1289255362\n",
    }
    study = new_study(tmp_path, files)
    run(study.folder, "--only", "site_popularity")
    assert study.table("site_popularity")["site", "posts", "users"].rows() == [
        ("5", 2, 2),
        ("maps.org", 2, 2),
    ]


def test_a_site_s_page_is_reached_from_users_bookmarks_and_the_search(counted):
    visitor = Visitor(counted)
    page = visitor.page("/sites/bbc.co.uk")
    assert totals(page) == {"Posts": "4", "Users": "2", "Uses with repeats": "6"}
    assert visitor.csv("/sites/bbc.co.uk?table=users")["user_id", "posts", "uses"].rows() == [
        ("bob", "3", "3"),
        ("ann", "1", "3"),
    ]
    assert sorted(visitor.csv("/sites/bbc.co.uk?table=bookmarks")["bookmark"]) == [
        *("https://bbc.co.uk/c", "https://bbc.co.uk/d", "https://news.bbc.co.uk/a")
    ]
    assert links(page, "tags") == ["/tags/maps"] and "And again" in words(page)
    assert links(visitor.page("/users/ann"), "sites") == ["/sites/bbc.co.uk", "/sites/maps.org"]
    assert links(visitor.page("/bookmarks?id=https://maps.org/b"), "sites") == ["/sites/maps.org"]
    for typed in ("BBC", "https://sport.bbc.co.uk/new"):
        assert links(visitor.page(f"/search?q={typed}"), "sites") == ["/sites/bbc.co.uk"]
    assert words(visitor.page("/sites/www.BBC.co.uk"), "//h1") == "bbc.co.uk"
    assert visitor.csv("/sites")["site"].to_list() == [row[0] for row in EXPECTED]
    visitor.page("/sites/co.uk", 404)


def test_a_new_link_redoes_one_month_and_is_on_its_site_s_page_at_once(study):
    (study.inbox / "new.csv").write_text(
        "user,bookmark,title,time\ndi,https://maps.org/e,A new title,2008-02-20\ndi,https://new.org/,,2008-02-20\n"
    )
    assert run(study.folder, "--only", "monthly_sites")["computed"]["monthly_sites"] == ["2008-02"]
    visitor = Visitor(study)
    assert totals(visitor.page("/sites/maps.org")) == {"Posts": "3", "Users": "3"}
    assert links(visitor.page("/search?q=.org"), "sites") == ["/sites/maps.org", "/sites/new.org"]


@pytest.mark.parametrize("only", ["monthly_sites", "posts"])
def test_a_withdrawn_post_takes_its_site_along_unless_others_link_there(study, only):
    (study.inbox / "private.csv").write_text(
        "user,bookmark,time,private\n"
        "cy,https://ann.github.io/x,2008-01-09,true\nbob,https://bbc.co.uk/d,2008-02-13,true\n"
    )
    run(study.folder, "--only", only)
    for table in ("site_popularity", "monthly_sites", "links_by_site"):
        left = set(study.table(table)["site"])
        assert left == ({"bbc.co.uk", "maps.org", "twitter.com"} if only == "monthly_sites" else set())
    visitor = Visitor(study)
    visitor.page("/sites/ann.github.io", 404)
    assert totals(visitor.page("/sites/bbc.co.uk"))["Posts"] == "3"


def test_a_site_s_page_lists_the_ring_that_pushes_it(built):
    ring = built.table("alerts").filter(ring=1)
    flags = Visitor(built).csv("/sites/offers.example?table=flags")
    assert flags["alert", "uses"].row(0) == (ring["alert"].item(), str(5 * 30 * 3))
