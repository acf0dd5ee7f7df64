"""The pages of periods, tags on one axis, and tables by period, against counts worked out on paper."""

import json
import shutil
from datetime import datetime

import polars as pl
import pytest

from delicious_assets.compute.engine import sql
from delicious_assets.compute.periods import parse_period
from delicious_assets.explorer.period_filter import rows_in_period
from delicious_assets.explorer.periods.series import join_tags, split_tags
from delicious_assets.explorer.periods.span import DataSpan
from delicious_assets_tests.browsing import Visitor, links, totals, words
from delicious_assets_tests.studies import QUICK, copy_study, delicious, new_study, posts_csv, refusal, run

# Times are in Madrid, where a month begins while it is still the month before in UTC.
POSTS = [
    ("founder", "https://old.org/0", ["maps", "tides"], "2008-01-20 12:00"),
    *((f"u{n}", f"https://old.org/{n}", ["maps"], f"2008-11-{n + 1:02} 12:00") for n in range(20)),
    *((f"u{n}", f"https://old.org/t{n}", ["tides"], f"2008-11-{n + 1:02} 13:00") for n in range(20)),
    *((f"u{n}", f"https://new.org/{n}", ["tides"], f"2008-12-{n + 2:02} 12:00") for n in range(20)),
    *((f"u{n}", f"https://new.org/w{n}", ["tides", "waves"], f"2008-12-{n + 2:02} 13:00") for n in range(8)),
    ("founder", "https://new.org/0", ["tides"], "2008-12-01 00:30"),
    ("late", "https://new.org/0", ["tides"], "2008-12-31 23:30"),
    ("late", "https://new.org/1", ["maps"], "2009-01-07 09:00"),
]
MADRID = QUICK + '[posts]\ntime_zone = "Europe/Madrid"\n'


def create(folder):
    new_study(folder, {"posts.csv": posts_csv(POSTS)}, MADRID)


@pytest.fixture(scope="module")
def study(build_once):
    return build_once("periods", create, "--only", "live")


@pytest.fixture(scope="module")
def visitor(study):
    return Visitor(study)


def marks(page, section):
    chart = json.loads(page.xpath(f"//section[@id='{section}']//script")[0].text)
    return [mark for layer in chart["layer"] for mark in layer["data"]["values"] if "href" in mark]


def test_the_home_page_opens_with_bars_that_lead_to_their_months(visitor):
    page = visitor.page("/")
    assert page.xpath("//section/@id")[0] == "periods"
    assert {bar["href"]: bar["posts"] for bar in marks(page, "periods")} == {
        "/periods/2008-01": 1,
        "/periods/2008-11": 40,
        "/periods/2008-12": 30,
        "/periods/2009-01": 1,
    }


@pytest.mark.parametrize("only", ["live", "posts"])
def test_a_month_is_counted_in_local_time_and_compared_with_the_one_before(build_once, study, only):
    visitor = Visitor(study if only == "live" else build_once("periods_posts", create, "--only", only))
    page = visitor.page("/periods/2008-12")
    assert words(page, "//h1") == "December 2008" and not page.xpath("//*[@id='coverage']")
    # The founder came back, and is no newcomer.
    assert totals(page) == {"Posts": "30", "Users": "22", "Newcomer": "1"}
    assert links(page, "newcomers") == ["/users/late"]
    assert visitor.csv("/periods/2008-12?table=against").rows() == [
        ("Posts", "40", "30", "-25.0"),
        ("Users", "20", "22", "10.0"),
        ("Newcomers", "20", "1", "-95.0"),
    ]
    assert visitor.csv("/periods/2008-12?table=changed_tags")[:, :4].rows() == [
        ("maps", "lost", "50.0", "0.0"),
        ("tides", "gained", "50.0", "100.0"),
        ("waves", "new", "0.0", "26.67"),
    ]
    sites = visitor.csv("/periods/2008-12?table=changed_sites")
    assert sites[:, :2].rows() == [("new.org", "new"), ("old.org", "lost")]
    assert links(page, "tags") == ["/tags/tides", "/tags/waves"]
    assert visitor.csv("/periods/2008-12?table=bookmarks").row(0)[1:3] == ("https://new.org/0", "3")
    assert sum(bar["posts"] for bar in marks(page, "activity")) == 30


def test_a_period_leads_to_its_neighbours_its_parts_and_what_holds_it(visitor):
    def around(name, path):
        hrefs = visitor.page(f"/periods/{name}").xpath(f"//nav[@class='periods']//{path}/@href")
        return [href.removeprefix("/periods/") for href in hrefs]

    assert around("2009-W01", "a[@rel]") == ["2008-W52", "2008-12", "2009-01", "2008", "2009", "2009-W02"]
    assert around("2009-W02", "a[not(@rel)]") == ["2009-01-05", "2009-01-06", "2009-01-07"]
    assert around("2008", "a") == ["2009", *(f"2008-{month:02}" for month in range(1, 13))]
    assert totals(visitor.page("/periods/2008-12-01")) == {"Post": "1", "User": "1"}
    assert words(visitor.page("/periods/last-week"), "//h1") == "Week 1 of 2009"


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("2009-01", "only part of January 2009: they end on 7 January 2009 at 09:00."),
        ("2008-02", "only part of January 2008: they begin on 20 January 2008 at 12:00."),
        ("2008", "first year of the data"),
        ("1999", "do not cover 1999"),
    ],
)
def test_a_period_that_is_not_covered_whole_says_so_and_its_counts_are_not_compared(visitor, name, said):
    page = visitor.page(f"/periods/{name}")
    assert said in words(page, "//*[@id='coverage']")
    assert not page.xpath("//section[@id='against']")


@pytest.mark.parametrize(
    ("last", "week"),
    [("26 23:10", "2021-W51"), ("26 00:00", "2021-W51"), ("26 15:00", "2021-W50"), ("27 08:00", "2021-W51")],
)
def test_the_last_week_is_the_latest_that_the_data_cover_to_its_end(last, week):
    first, last = (datetime.fromisoformat(f"2021-12-{at}Z") for at in ("01 10:00", last))
    assert DataSpan(first, last, "UTC").last_week().name == week


def test_a_period_s_page_opens_no_other_month_s_posts(study, tmp_path):
    copy = copy_study(study, tmp_path / "study")
    parts = copy.store.manifest("posts").parts
    for file in copy.store.files("posts", {"2008-11": parts["2008-11"]}):
        file.write_bytes(b"damaged")
    assert totals(Visitor(copy).page("/periods/2009-01")) == {"Post": "1", "User": "1"}


def test_a_period_has_the_surges_and_flags_that_fall_in_it(built):
    visitor, evidence = Visitor(built), built.table("collusion_evidence").filter(ring=1)
    alert, month = built.table("alerts").filter(ring=1)["alert"].item(), evidence["month"].min()
    flags = visitor.csv(f"/periods/{month}?table=flags").filter(alert=alert)
    assert flags["posts"].to_list() == [str(evidence.filter(month=month).height)]
    assert alert not in visitor.csv(f"/periods/{parse_period(month).before.name}?table=flags")["alert"]
    for tag, kind, first in built.table("tag_bursts").select("tag", "kind", "first_period").head(1).rows():
        assert (tag, kind) in visitor.csv(f"/periods/{first[:7]}?table=bursts").select("tag", "kind").rows()
    assert visitor.csv("/periods/1990?table=bursts").is_empty()


def test_tags_are_drawn_on_one_axis_as_counts_or_shares(visitor):
    assert "/compare?tags=maps" in visitor.page("/tags/maps").xpath("//a/@href")
    for measure, expected in (("counts", {"maps": 20, "tides": 20}), ("shares", {"maps": 0.5, "tides": 0.5})):
        page = visitor.page(f"/compare?tags=Maps, tides,<b>&measure={measure}")
        assert page.xpath("//section/@id") == [measure]
        november = [point for point in marks(page, measure) if point["href"] == "/periods/2008-11"]
        assert {point["series"]: point["y"] for point in november} == expected
        assert "no tag “<b>”" in words(page, "//*[@id='unknown']")
    assert dict(page.xpath("//form[@action='/compare']")[0].form_values()) == {
        "tags": "maps,tides",
        "measure": "shares",
    }
    rows = visitor.csv("/compare?tags=maps,tides&table=shares").filter(tag="tides").rows()
    assert rows[1] == ("2008-02", "tides", "0", None) and rows[-2] == ("2008-12", "tides", "30", "1.0")
    assert visitor.page("/compare").xpath("//form[@action='/compare']")
    assert split_tags(join_tags(["a,b", '"c"', "d e"])) == ["a,b", '"c"', "d e"]


def test_a_long_table_is_filtered_by_period_and_so_is_its_csv(visitor):
    page = visitor.page("/tables/posts?period=2008-12&sort=posted_at")
    assert "1 to 30 of 30" in words(page)
    assert words(page, "//tbody/tr[1]//a[@href='/periods/2008-12-01']") == "2008-12-01 00:30:00"
    (download,) = page.xpath("//a[.='Download all as CSV']/@href")
    times = pl.read_csv(visitor.get(download).content, infer_schema=False)["posted_at"]
    assert times.str.head(7).to_list() == ["2008-12"] * 30
    assert "1 to 20 of 20" in words(visitor.page("/tags/tides?table=bookmarks&period=2008-11"))
    assert visitor.csv("/tables/monthly_tags?period=2008-W51")["tag"].sort().to_list() == ["tides", "waves"]
    assert "none in this period" in words(visitor.page("/users/late?table=posts&period=2007"))
    assert visitor.csv("/tables/posts?period=").height == len(POSTS)


def test_the_forms_of_a_long_table_keep_its_other_parameters(visitor):
    page = visitor.page("/tables/posts?period=2008&sort=-posted_at")
    by_period, jump = (dict(form.fields) for form in page.xpath("//main//form"))
    assert by_period == {"sort": "-posted_at", "period": "2008"}
    last = visitor.page(str(visitor.get("/tables/posts", params=jump | {"page": 2}).url))
    assert "51 to 71 of 71" in words(last) and "founder" in words(last, "//tbody/tr[last()]")
    assert words(visitor.page(page.xpath("//a[.='Last']/@href")[0])) == words(last)


def test_a_row_that_is_dated_by_a_period_s_name_is_kept_if_the_two_overlap():
    inside = ["2020", "2020-02", "2020-W05", "2020-W09", "2020-02-29", "2020-02-01 00:00"]
    outside = ["2019", "2020-03", "2020-W04", "2020-W10", "2020-01-31", "2020-03-01 00:00"]
    rows = sql("FROM t", t=pl.DataFrame({"period": inside + outside}))
    assert rows_in_period(rows, parse_period("2020-02")).pl()["period"].to_list() == inside


def test_a_page_its_csv_and_the_command_line_give_the_same_date(study, visitor):
    assert "2008-12-01 00:30:00" in words(visitor.page("/users/founder"), "//section[@id='posts']")
    assert visitor.csv("/users/founder?table=posts")["posted_at"][0] == "2008-12-01T00:30:00.000000+0100"
    found = json.loads(delicious("user", "founder", "--study", study.folder, "--json").stdout)
    assert found["posts"][0]["posted_at"] == "2008-12-01T00:30:00+01:00"


@pytest.mark.parametrize(
    ("target", "status", "said"),
    [
        ("/periods/2008-13", 404, "no month 2008-13"),
        ("/periods/july?format=offline", 404, "is not a period"),
        ("/periods/2008..2009", 404, "is a range"),
        ("/tables/posts?period=');--", 400, "is not a period"),
        ("/users?period=2008", 400, "has no dates"),
        ("/compare?tags=a,b,c,d,e,f,g,h", 400, "Name fewer"),
    ],
)
def test_a_bad_period_or_list_of_tags_gets_a_plain_page(visitor, target, status, said):
    assert said in words(visitor.page(target, status))


def test_a_week_is_exported_as_one_file(study, tmp_path):
    delicious("export", "period:2008-W51", "--format", "html", "--study", study.folder, "-o", tmp_path)
    page = (tmp_path / "period-2008-W51.html").read_text()
    assert "Week 51 of 2008" in page and "<svg" in page and 'href="/' not in page
    assert "no week 2008-W54" in refusal("export", "period:2008-W54", "--study", study.folder)


def with_digest(study, folder):
    copy = copy_study(study, folder)
    copy.settings_file.write_text(MADRID.replace("[schedule]", "[schedule]\ndigest = true"))
    return copy


def test_the_digest_is_the_last_week_s_page_and_loses_what_is_withdrawn(study, tmp_path):
    copy = with_digest(study, tmp_path / "study")
    run(copy.folder, "--only", "digest")
    assert "Week 1 of 2009" in (page := copy.digest_page.read_text()) and ">late<" in page
    copy.settings_file.write_text(copy.settings_file.read_text() + '[scope]\nexclude_users = ["late"]\n')
    run(copy.folder, "--only", "posts")
    assert not copy.digest_page.exists()


@pytest.mark.parametrize("change", [("[posts]", "[posts]\npseudonymize = true"), ("digest = true", "")])
def test_the_digest_goes_when_pseudonyms_come_or_it_is_switched_off(study, tmp_path, change):
    copy = with_digest(study, tmp_path / "study")
    run(copy.folder, "--only", "digest")
    assert copy.digest_page.exists()
    copy.settings_file.write_text(copy.settings_file.read_text().replace(*change))
    run(copy.folder, "--only", "posts" if change[1] else "digest")
    assert not copy.digest_page.exists()


def test_someone_s_own_digest_is_neither_replaced_nor_deleted(study, tmp_path):
    copy = with_digest(study, tmp_path / "study")
    copy.digest_page.write_text("mine")
    assert "no run wrote it" in refusal("run", "--only", "digest", "--study", copy.folder)
    shutil.rmtree(copy.snapshots)  # Dagster's stand-in leaves a failed run's settings behind.
    copy.settings_file.write_text(MADRID)
    run(copy.folder, "--only", "digest")
    copy.settings_file.write_text(MADRID + '[scope]\nexclude_users = ["late"]\n')
    run(copy.folder, "--only", "posts")
    copy.settings_file.write_text(MADRID + "pseudonymize = true\n")
    run(copy.folder, "--only", "posts")
    assert copy.digest_page.read_text() == "mine"
