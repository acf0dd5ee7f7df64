"""Messages are shown by their text, and are never counted as bookmarks."""

import json
import re

import lxml.html
import polars as pl
import pytest

from delicious_assets.common.counts import report as data
from delicious_assets.mining.popularity import report as popular
from delicious_assets.report.comparison import measures
from delicious_assets.report.comparison.side import Side
from delicious_assets.views.addresses import address
from delicious_assets_tests.browsing import Visitor, links, totals, words
from delicious_assets_tests.studies import QUICK, copy_study, delicious, new_study, posts_csv, run

HOSTILE = "<script>alert(1)</script> \x1b[2J \u202eevil " + "long " * 2000
ROWS = [
    ("1", "ann", "The tide is high at Björkö #tides", None, None),
    ("2", "bob", None, "1", None),
    ("3", "cy", None, "1", None),
    ("4", "bob", "It is low here", None, "1"),
    ("5", "bob", "Read this https://a.org/1 #tides", None, None),
    ("6", "bob", "Read this https://a.org/1 #tides", None, None),
    ("7", "ann", "So did I https://a.org/1", None, "999"),
    ("8", "cy", "Another https://a.org/2", None, None),
    ("9", "cy", HOSTILE, None, None),
]
COLUMNS = ["message_id", "user", "text", "repost_id", "reply_to"]
FILE = (
    pl.DataFrame(ROWS, COLUMNS, orient="row")
    .with_columns(time=pl.format("2008-01-1{}", "message_id"))
    .write_csv()
)


@pytest.fixture(scope="module")
def study(build_once):
    return build_once("messages", lambda f: new_study(f, {"messages.csv": FILE}), "--only", "explorer")


def test_pages_say_link_and_posted_for_messages_and_bookmark_and_saved_otherwise(study, tmp_path):
    visitor = Visitor(study)
    link = address("bookmark", "https://a.org/1")
    for target in ("/", "/bookmarks", "/users/bob", "/tags/tides", "/periods/2008", "/search?q=qqq", link):
        text = " ".join(visitor.page(target).xpath("//text()[not(parent::script)] | //@title"))
        assert not re.findall(r"(?i)\b(?:bookmarks?|saved|savers?|saves)\b", text), target
    assert totals(visitor.page(link)) == {"Posters": "2"}
    assert "bookmark" in words(visitor.page("/tables/posts"), "//th").split()
    assert "Who posted it" in delicious("bookmark", "a.org/1/?utm_source=x", "--study", study.folder).stdout
    saves = new_study(tmp_path, {"posts.csv": posts_csv([("ann", "x", ["a"], "2008-01-10")])})
    run(saves.folder, "--only", "posts")
    assert words(Visitor(saves).page("/bookmarks"), "//h1") == "Bookmarks"


def test_the_first_count_in_a_list_of_chips_names_its_unit(study):
    counts = Visitor(study).page("/").xpath("//section[@id='users']//small/text()")
    assert counts == ["3 posts", "3", "2"]


def said(finding, study):
    return " ".join(finding.of({name: study.rows(name) for name in finding.tables}))


def test_counts_of_bookmarks_leave_out_messages_which_are_ranked_apart(study):
    expected = [("https://a.org/1", 2), ("https://a.org/2", 1)]
    for table in ("bookmark_popularity", "monthly_bookmarks"):
        assert sorted(study.table(table)["bookmark", "users"].rows()) == expected
    assert study.table("tag_popularity")["tag", "posts", "bookmarks"].rows() == [("tides", 2, 1)]
    assert study.table("user_popularity")["early_adoptions"].sum() == study.table("posts").height == 8
    assert "8 posts, with 1 tag: 3 posts of 2 bookmarks and 5 messages with no link" in said(data.size, study)
    assert "“https://a.org/1”, has 2 savers" in said(popular.leading_bookmark, study)
    assert said(popular.leading_message, study) == (
        "The most shared message, “The tide is high at Björkö #tides”, was posted, reposted or linked to by "
        "3 users."
    )
    assert totals(Visitor(study).page("/"))["Links"] == "2"
    sides = [Side(letter, study) for letter in "AB"]
    compared = dict(pl.concat([measures.sizes.make(*sides), measures.habits.make(*sides)])[:, :2].rows())
    assert (compared["Bookmarks"], compared["Bookmarks with several savers"]) == ("2", "50%")


def test_a_user_s_page_has_their_repeats_and_what_they_repost_or_answer(study):
    visitor = Visitor(study)
    assert visitor.csv("/users/bob?table=messages")["text", "context", "original_by"].rows() == [
        *[("Read this https://a.org/1 #tides", None, None)] * 2,
        ("It is low here", "Replies to “The tide is high at Björkö #tides”", "ann"),
        ("a repost", "Reposts “The tide is high at Björkö #tides”", "ann"),
    ]
    assert address("bookmark", "https://a.org/1") in links(visitor.page("/users/bob"), "messages")
    assert "Replies to a message that is not in the study" in words(visitor.page("/users/ann"))


@pytest.mark.parametrize(
    ("typed", "found"), [("BJORKO tide", ["1"]), ("read this", ["6", "5"]), ("message", [])]
)
def test_the_search_finds_words_of_a_text_in_its_messages_only(study, typed, found):
    visitor = Visitor(study)
    assert visitor.csv(f"/search?q={typed}&table=messages")["message_id"].to_list() == found
    assert visitor.csv(f"/search?q={typed}&table=bookmarks").is_empty()


@pytest.mark.parametrize("has_text", [True, False])
def test_no_page_or_terminal_shows_a_placeholder(study, has_text, tmp_path):
    if not has_text:
        study = new_study(tmp_path, {"messages.csv": FILE}, QUICK + "[posts]\nkeep_text = false\n")
        run(study.folder, "--only", "posts")
    visitor, reads_as = Visitor(study), "The tide is high" if has_text else "a message without a link"
    for subject, name in [("user", "ann"), ("user", "cy"), ("tag", "tides"), ("bookmark", "message:1")]:
        printed = delicious(subject, name, "--study", study.folder).stdout
        for text in (words(visitor.page(address(subject, name))), printed):
            assert "message:" not in text and reads_as[:12] in text, (subject, name)
    assert "message:" not in words(visitor.page("/"))
    rows = json.loads(delicious("user", "ann", "--study", study.folder, "--json").stdout)["posts"]
    assert rows[-1]["bookmark"] == "message:1"


def test_a_report_s_listing_names_a_message_without_text_in_words(study):
    no_titles = study.table("titles").clear()
    rows = popular.shared_messages.make(study.rows("message_popularity"), no_titles)
    assert rows["Message"].struct["text"].to_list() == ["a message without a link"]


def test_an_edited_text_is_shown_and_found_at_once_and_the_old_one_is_not(study, tmp_path):
    study = copy_study(study, tmp_path / "study")
    (study.inbox / "messages.csv").write_text(FILE.replace("The tide is high", "The sea is calm"))
    run(study.folder, "--only", "posts")
    visitor = Visitor(study)
    assert words(visitor.page(address("bookmark", "message:1")), "//h1").startswith("The sea is calm")
    assert "The sea is calm" in words(visitor.page("/search?q=calm"))
    for target in ("/", "/users/bob", "/search?q=high"):
        assert "The tide" not in words(visitor.page(target))


def test_a_story_with_only_a_title_is_shown_and_found_by_it(tmp_path):
    stories = (
        "id,user,url,title,time\n1,ann,,Which tide tables?,2008-01-10\n2,ann,https://a.org/1,,2008-01-11\n"
    )
    study = new_study(tmp_path, {"stories.csv": stories})
    run(study.folder, "--only", "posts")
    visitor = Visitor(study)
    assert visitor.csv("/users/ann?table=messages")["text"].to_list() == [None, "Which tide tables?"]
    assert "Which tide tables?" in words(visitor.page("/search?q=tide"))


def test_a_text_stays_text_and_is_cut_short(study):
    for target in ("/users/cy", "/search?q=alert", address("bookmark", "message:9")):
        page = Visitor(study).page(target)
        text = words(page, "//section[@id='messages']")
        assert "<script>alert(1)</script>" in text and len(text) < 2500
        assert not page.xpath("//script[not(@src or @type='application/json')]")
        assert not {"\x1b", "\u202e"} & set(words(page))
    assert not {"\x1b", "\u202e"} & set(delicious("user", "cy", "--study", study.folder).stdout)


@pytest.mark.slow
def test_a_study_with_no_link_and_no_text_has_a_whole_report_and_comparison(tmp_path):
    rows = [
        f"{n},u{n % 12},t{n % 5},{n % 7 if n > 20 else ''},2008-0{n % 3 + 1}-1{n % 9}" for n in range(1, 120)
    ]
    study = new_study(tmp_path / "study", {"m.csv": "\n".join(["post_id,user,tags,repost_id,time", *rows])})
    run(study.folder)
    sentences = " ".join(study.table("report")["sentence"])
    assert f"{study.table('posts').height} messages with no link" in sentences
    assert "There is no link to rank. No post has a link." in sentences
    assert "savers" not in study.table("distribution_fits")["quantity"]
    assert "message:" not in words(lxml.html.fromstring(study.report.read_bytes()), "//td")
    assert "message:" not in delicious("suggest", "--user", "u1", "--study", study.folder).stdout
    assert "message:" not in words(Visitor(study).page("/users/u1"))
    other = copy_study(study, tmp_path / "other")
    assert delicious("compare", study.folder, other.folder, "-o", tmp_path / "both.html").exit_code == 0
