"""What the pages show, against the tables themselves."""

import json
import re
from collections import Counter
from types import SimpleNamespace
from urllib.parse import quote

import polars as pl
import pytest

from delicious_assets.explorer.lookup_runner import LookupResult, LookupRunner
from delicious_assets.store.catalogue import CATALOGUE
from delicious_assets.views.addresses import address
from delicious_assets.views.lookups import lookups
from delicious_assets.views.notes import strip_setting_keys
from delicious_assets.views.table_view import compact_view
from delicious_assets.views.words import Terms
from delicious_assets_tests.browsing import Visitor, links, totals, words
from delicious_assets_tests.conftest import HOSTILE
from delicious_assets_tests.studies import delicious, new_study, posts_csv, refusal, run


@pytest.fixture(scope="module")
def visitor(built):
    return Visitor(built)


def walk(visitor, each=1):
    """Follows links from the home page, so many of each shape."""
    shapes, waiting = Counter(), ["/", "/search?q=a"]
    for target in waiting:
        shape = re.sub(r"(?<=s/)[^?]+|(?<=id=)[^&]+|(?<=sort=)[^&]+|\d+|#.*", "", target)
        shapes[shape] += 1
        if shapes[shape] <= each and not re.search("^/report|^/static", target):
            if "format=csv" in target:
                assert visitor.get(target).status_code == 200, target
            else:
                page = visitor.page(target)
                waiting += [href for href in page.xpath("//a/@href") if href.startswith("/")]
                yield target, page


@pytest.mark.slow
def test_every_kind_of_link_leads_to_a_page(visitor):
    seen = {re.split("[/?]", target)[1] for target, _ in walk(visitor)}
    assert seen >= {
        "users",
        "tags",
        "bookmarks",
        "sites",
        "rings",
        "flags",
        "communities",
        "topics",
        "tables",
    }


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["one_user_no_follows", "one_month_no_tags"])
def test_every_page_of_a_degenerate_study_is_whole(degenerate_studies, kind):
    for target, page in walk(Visitor(degenerate_studies[kind])):
        text = " ".join(page.xpath("//main//text()[not(parent::script)]"))
        assert not re.search(r"Not built|\b(None|nan|NaN)\b", text), target


def test_an_analysis_that_could_not_be_made_is_not_said_to_have_found_nothing(degenerate_studies):
    study = degenerate_studies["one_month_no_tags"]
    assert words(Visitor(study).page("/"), "//section[@id='rising']/p") == strip_setting_keys(
        study.notes()["tag_trends"]
    )


def test_the_home_page_says_what_is_new_and_how_recent(built, visitor):
    page = visitor.page("/")
    assert totals(page)["Posts"] == f"{built.table('posts').height:,}"
    assert f"/flags/{built.table('alerts')['alert'][0]}" in links(page, "to_review")
    parts = visitor.csv("/parts")
    assert set(parts["state"]) == {"current"}
    assert parts["data_as_of"].null_count() == 0
    assert "synthetic" in words(page, "//header")
    assert visitor.get("/report").content == built.report.read_bytes()


def test_the_home_page_opens_with_the_headlines_and_each_leads_on(built, visitor):
    page, headlines = visitor.page("/"), built.table("report").filter("is_headline")
    assert page.xpath("//section/@id")[0] == "headlines"
    cards = page.xpath("//section[@id='headlines']//li")
    assert 3 <= len(cards) <= 5
    for card, row in zip(cards, headlines.to_dicts(), strict=True):
        assert words(card, "p[1]").replace("’", "'") == row["sentence"].replace("’", "'")
        assert card.xpath(".//a/@href") == [*filter(None, [row["link"]]), f"/report#{row['section']}"]
        visitor.page(row["link"] or "/")


def test_a_user_s_page_has_their_posts_cluster_and_suggestions(built, visitor):
    user, cluster = built.table("activity_clusters").filter(pl.col("cluster") > 0).row(0)[:2]
    own, page = built.table("posts").filter(user_id=user), visitor.page(f"/users/{user}")
    assert totals(page)["Posts"] == f"{own.height:,}"
    suggested = built.table("suggested_bookmarks").filter(user_id=user, rank=1)
    assert links(page, "suggested_bookmarks")[0] == address("bookmark", suggested["bookmark"].item())
    assert Terms(has_messages=True)(suggested["reason"].item()) in words(page)

    activity = visitor.csv(f"/users/{user}?table=activity")
    assert {month: int(n) for month, n, _ in activity.rows() if n != "0"} == Counter(own["month"])
    usual = built.table("activity_centroids").filter(cluster=cluster)["mean_posts"].mean()
    assert activity["cluster_mean"].cast(float).mean() == pytest.approx(usual, abs=0.01)


def test_any_tag_has_its_first_users_and_a_map_that_leads_on(built, visitor):
    tag = built.table("tag_popularity")["tag"][149]
    own, page = built.table("posts").filter(pl.col("tags").list.contains(tag)), visitor.page(f"/tags/{tag}")
    assert links(page, "first_users")[0] == f"/users/{own.sort('posted_at', 'user_id')['user_id'][0]}"
    chart = json.loads(page.xpath("//section[@id='neighbours']//script")[0].text)
    mapped = {dot["href"] for marks in chart["layer"] for dot in marks["data"]["values"] if "href" in dot}
    beside = {address("tag", other) for other in own["tags"].explode()}
    assert mapped <= beside
    assert len(mapped) == min(41, len(beside))


@pytest.mark.parametrize(("table", "column"), [("bookmarks", "bookmark"), ("first_users", "user_id")])
def test_a_long_table_s_total_is_its_number_of_rows(built, visitor, monkeypatch, table, column):
    monkeypatch.setattr("delicious_assets.explorer.lookup_runner._READ_AHEAD", 1)
    tag = built.table("tag_popularity")["tag"][0]
    count = built.table("posts").filter(pl.col("tags").list.contains(tag))[column].n_unique()
    assert f"1 to 50 of {count:,} " in words(visitor.page(f"/tags/{tag}?table={table}"))


def test_a_ring_has_all_its_evidence_and_zooms_to_a_second(built, visitor):
    evidence = built.table("collusion_evidence").filter(ring=1)
    assert visitor.csv("/rings/1?table=evidence").height == evidence.height > 50
    second = evidence["posted_at"].dt.epoch("s")
    page = visitor.page(f"/rings/1?since={second[0]}&until={second[0]}")
    assert len(page.xpath("//section[@id='evidence']//tbody/tr")) == (second == second[0]).sum()
    assert f"{evidence['posted_at'][0]:%Y-%m-%d %H:%M:%S}" in words(page, "//section[@id='evidence']//tbody")
    assert len(links(page, "members")) == evidence["user_id"].n_unique()


def test_pages_of_a_sorted_table_hold_every_row_once_as_its_csv_does(built, visitor):
    shown, following = [], ["/users?sort=fans"]
    while following:
        page = visitor.page(following[0])
        shown += [words(row, "td[1]") for row in page.xpath("//tbody/tr")]
        following = page.xpath("//a[@rel='next']/@href")
    users = built.table("user_popularity").sort("fans", -pl.col("posts"), "user_id")["user_id"].to_list()
    assert shown == users == visitor.csv("/users?sort=fans")["user_id"].to_list()
    assert len(users) > 100
    assert "end before this page" in words(visitor.page("/users?page=999"))


@pytest.mark.parametrize("subject", ["user", "tag", "bookmark"])
def test_the_command_line_gives_the_rows_of_the_page(built, visitor, subject):
    name = built.table(f"{subject}_popularity")[0, 0]
    found = json.loads(delicious(subject, name, "--study", built.folder, "--json").stdout)
    page = visitor.page(address(subject, name))
    shown = set(page.xpath("//section/@id"))
    assert len(shown) >= 4
    assert {key for key, rows in found.items() if rows} == shown | {"popularity"}
    key = {"user": "posts", "tag": "bookmarks", "bookmark": "savers"}[subject]
    first = visitor.csv(address(subject, name, table=key))[:, 1 if subject != "bookmark" else 0]
    assert [row[first.name] for row in found[key]] == first.to_list()


@pytest.mark.slow
def test_a_terminal_shows_titles_and_says_what_it_cuts(tmp_path):
    rows = [("ann", f"b{n}", f"Title {n}", "x" if n else "", f"2008-01-1{n}") for n in range(3)]
    rows += [
        (
            "ann",
            "http://www.example.org/?utm_source=x",
            "Many",
            ",".join(f"t{n}" for n in range(35)),
            "2008-01-01",
        )
    ]
    posts = pl.DataFrame(rows, ["user", "bookmark", "title", "tags", "time"], orient="row").write_csv()
    study = new_study(tmp_path, {"posts.csv": posts})
    run(study.folder, "--only", "explorer")
    shown = delicious("user", "ann", "--top", 3, "--study", study.folder).stdout
    assert "Posts, 3 of 4" in shown
    assert "Title 0" in shown
    assert "Tags, 3 of 36" in shown
    assert "t34" in delicious("bookmark", "https://example.org/", "--study", study.folder, "--json").stdout
    assert "Did you mean b1?" in refusal("bookmark", "b1x", "--study", study.folder)
    assert "Not built yet: flags;" in words(Visitor(study).page("/users/ann"))


def test_off_the_page_a_list_of_bookmarks_reads_as_titles_or_else_addresses_or_ids():
    index = pl.DataFrame(
        {"bookmark": ["1", "3"], "title": [None, "Third"], "url": ["https://example.org/1", None]}
    )
    facts = LookupRunner(SimpleNamespace(if_built=lambda _: index, is_current=lambda _: True), "user")
    found = LookupResult(
        lookups("user")["suggested_ties"], pl.DataFrame({"shared_bookmarks": [["3", "2", "1"], []]})
    )
    assert facts.with_titles(found)["shared_bookmarks"].to_list() == [
        ["Third", "2", "https://example.org/1"],
        [],
    ]


def test_gaps_read_in_their_two_largest_units():
    gaps = pl.DataFrame({"gap_seconds": [0.0, 59.6, 3725.0, 90_061.0]})
    (field,) = compact_view(gaps, "UTC").columns
    assert [value.text for (value,) in field.cells] == ["0 s", "1 min 0 s", "1 h 2 min", "1 d 1 h"]


def test_the_list_of_tables_has_data_and_results_by_question_and_the_others_behind_a_link(visitor):
    def names(page, section="//section"):
        return page.xpath(f"{section}//td[@class='name']/a/bdi/text()")

    main = visitor.page("/tables")
    assert sorted(names(main)) == sorted(name for name, table in CATALOGUE.items() if table.is_main)
    assert "posts" in names(main, "//section[header/h2='Who posted what']")
    assert "collusion_rings" in names(main, "//section[header/h2='Spam and rings']")
    assert visitor.csv("/tables")["name"].to_list() == names(main)
    (link,) = main.xpath("//a[.='Show all tables']/@href")
    assert sorted(names(visitor.page(link))) == sorted(CATALOGUE)
    assert "search_index" not in names(main) and visitor.page("/tables/search_index").xpath("//td")
    assert names(visitor.page("/tables?sort=name")) == sorted(names(main))[:50]


def test_a_search_puts_the_name_itself_first_and_says_when_there_is_none(built, visitor):
    tags = built.table("tag_popularity")["tag"].to_list()
    rare = next(tag for n, tag in enumerate(tags) if any(tag in other for other in tags[:n]))
    assert links(visitor.page(f"/search?q={rare.upper()}"), "tags")[0] == f"/tags/{rare}"
    assert set(visitor.csv(f"/search?q={rare}&table=tags")["tag"]) == {tag for tag in tags if rare in tag}
    assert "No user, tag, site, link or message has" in words(visitor.page("/search?q=zzzzzz"))


def test_names_stay_text(hostile_study):
    visitor = Visitor(hostile_study)
    user, bookmark, tags = (
        hostile_study.table("posts")
        .sort("user_id", "bookmark")
        .filter(pl.col("user_id").str.starts_with("<script"))
        .row(0)[:3]
    )
    for subject, name in [("user", user), ("bookmark", bookmark), *(("tag", tag) for tag in tags)]:
        page = visitor.page(address(subject, name))
        assert words(page, "//h1") == name
        assert not page.xpath("//script[not(@src or @type='application/json')]")
        assert all(json.loads(spec.text) for spec in page.xpath("//script[not(@src)]"))
        assert all(href[0] in "/#" for href in page.xpath("//a/@href"))
    for text in HOSTILE:
        assert address("tag", text) in links(visitor.page(address("search", text)), "tags")
    assert visitor.get(f"/tags/{quote('</script>', safe='')}").status_code == 200
    assert "'=1+1" in visitor.csv("/tags")["tag"]


@pytest.mark.parametrize("name", [".", "..", "a/../b", "two\nlines"])
def test_a_name_that_a_browser_would_tidy_stays_out_of_the_path(name):
    assert address("tag", name).startswith("/tags?id=")


@pytest.mark.parametrize(
    ("target", "status"),
    [
        *(
            (target, 404)
            for target in ("/users/nobody", "/tags/%00", "/rings/x", "/rings/ring-0", "/nowhere")
        ),
        *((target, 404) for target in ("/tables/duckdb_settings()", "/rings/1?table=x", "/static/app.py")),
        *((target, 404) for target in ("/topics/abc", "/communities/1.5", "/rings/%00", "/flags/%00")),
        *((target, 400) for target in ("/users?sort=1;--", "/users?page=0", "/rings/1?since=x&until=1")),
    ],
)
def test_a_bad_address_gets_a_plain_page(visitor, target, status):
    assert "Nothing to show" in words(visitor.page(target, status))


def test_every_link_to_a_ring_uses_its_id(built, visitor):
    alert = built.table("alerts").filter(ring=1)["alert"].item()
    user, bookmark = built.table("collusion_evidence").filter(ring=1).select("user_id", "bookmark").row(0)
    targets = ["/rings/1", "/rings/1?table=waves", address("user", user), address("bookmark", bookmark)]
    for target in [*targets, "/tables/alerts", "/tables/collusion_rings", "/tables/collusion_pairs"]:
        # The charts' links are in their JSON, so the whole text is searched.
        assert set(re.findall(r"/rings/([\w-]+)", visitor.get(target).text)) == {alert}, target


@pytest.mark.parametrize("folder", ["topics", "communities", "rings"])
def test_a_name_that_is_no_number_is_not_found_while_the_tables_are_behind(copy_of_built, folder):
    manifest = copy_of_built.store.manifest("posts")
    manifest.parts[max(manifest.parts)].digest = "of other posts"
    copy_of_built.store.publish("posts", manifest)
    visitor = Visitor(copy_of_built)
    for name in ("abc", "9" * 40, "%00", "1.0", "-1", "1e3", "%D9%A1", "%201"):
        assert "Nothing to show" in words(visitor.page(f"/{folder}/{name}", 404)), name


@pytest.mark.slow
def test_one_account_s_flood_leads_no_list_of_tags(tmp_path):
    posts = [
        (f"u{user}", f"b{n}", ["python", "pytest", "code"][: 3 - n // 3], f"2008-01-1{n}")
        for user in range(6)
        for n in range(4)
    ]
    posts += [("flood", f"s{n}", ["pills", "poker", "prizes", "python"], "2008-02-01") for n in range(1000)]
    study = new_study(tmp_path, {"posts.csv": posts_csv(posts)})
    run(study.folder, "--only", "explorer", "--only", "topics")
    visitor = Visitor(study)
    assert links(visitor.page("/"), "tags")[:3] == ["/tags/python", "/tags/pytest", "/tags/code"]
    assert visitor.csv("/tags")["counted_posts"].to_list() == ["24", "20", "15", "0", "0", "0"]
    assert links(visitor.page("/search?q=p"), "tags")[:2] == ["/tags/python", "/tags/pytest"]
    assert visitor.csv("/tags/python?table=neighbours")["neighbour"].to_list()[:2] == ["pytest", "code"]

    topic = study.table("tag_topics").filter(tag="pills")["topic"].item()
    assert links(visitor.page(f"/topics/{topic}"), "tags")[0] == "/tags/python"
    assert links(visitor.page("/tags/pills"), "topic")[1] == "/tags/python"
    assert visitor.page("/topics").xpath("//tbody//a[@class='chip']/@href")[0] in (
        "/tags/python",
        "/tags/pytest",
    )
