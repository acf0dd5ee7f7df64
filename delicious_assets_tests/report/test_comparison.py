import json
import re
from pathlib import Path

import polars as pl
import pytest
from lxml import html

from delicious_assets.synthetic import community
from delicious_assets_tests.chromium import chromium, needs_chromium
from delicious_assets_tests.studies import copy_study, delicious, new_study, posts_csv, refusal, run


@pytest.fixture(autouse=True)
def _in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def halves(build_once):
    """A synthetic community's users in two halves, and the second again with two tags on every post."""
    posts = community(users=150, months=36).posts.with_columns(pl.col("posted_at").dt.strftime("%FT%TZ"))
    posts = posts.select("user_id", "bookmark", "tags", "posted_at")
    is_even = pl.col("user_id").str.contains("[02468]$")
    marked = posts.filter(~is_even).with_columns(
        pl.col("tags").list.concat(pl.lit(["<b>x</b>", "for:zelda"]))
    )
    parts = {"even": posts.filter(is_even), "odd": posts.filter(~is_even), "marked": marked}
    return {
        name: build_once(
            name, lambda f, rows=rows: new_study(f, {"posts.csv": posts_csv(rows.rows())}), "--only", "posts"
        )
        for name, rows in parts.items()
    }


def compared(a, b):
    result = delicious("compare", a.folder, b.folder)
    assert result.exit_code == 0, result.stderr
    return html.fromstring(Path(result.stdout.strip()).read_text())


def rows(page, name):
    found = page.xpath(f"//figure[@id='{name}']//tbody/tr")
    return {row[0].text_content(): [cell.text_content() for cell in row[1:]] for row in found}


def findings(page):
    return page.get_element_by_id("findings").text_content()


def test_nothing_tells_two_halves_of_one_community_apart(halves):
    page = compared(halves["even"], halves["odd"])
    assert "No tag tells the two apart" in findings(page)
    assert not rows(page, "tag_list")


def test_a_planted_tag_tells_them_apart_and_stays_text(halves):
    page = compared(halves["even"], halves["marked"])
    listed = {tag: row[:3] for tag, row in rows(page, "tag_list").items()}
    assert listed == {"<b>x</b>": ["B", "0", "75"], "for:zelda": ["B", "0", "75"]}
    assert "2 tags are typical of B, led by “<b>x</b>”" in findings(page)
    assert "A does not use 2 of them" in findings(page)


def test_a_tag_that_an_earlier_study_lacks_is_new_vocabulary_and_not_typical(tmp_path):
    def year(name, tags_of):
        posts = [(f"u{n}", f"b{n}", tags_of(n), f"{name}-05-01") for n in range(80)]
        study = new_study(tmp_path / name, {"posts.csv": posts_csv(posts)})
        run(study.folder, "--only", "posts")
        return study

    early = year("2015", lambda n: ["rose" if n < 5 else "fell"])
    late = year("2020", lambda n: ["rose" if n < 50 else "coined"])
    page = compared(early, late)
    assert "1 tag is typical of B, led by “rose”" in findings(page)
    assert "1 tag is new vocabulary in B, which need not mean a new interest, led by “coined”" in findings(
        page
    )
    assert {tag: row[-1] for tag, row in rows(page, "tag_list").items()} == {
        "fell": "only in A",
        "rose": "–",
        "coined": "new in B",
    }


def test_measures_and_curves_come_from_both_studies_however_much_is_built(built, halves):
    before = {
        file: file.stat().st_mtime_ns for file in [halves["odd"].folder, *halves["odd"].folder.rglob("*")]
    }
    page = compared(built, halves["odd"])
    posts = [study.table("posts") for study in (built, halves["odd"])]
    tags = [f"{p['tags'].explode().drop_nulls().n_unique():,}" for p in posts]
    assert rows(page, "sizes")["Posts"] == [f"{len(p):,}" for p in posts]
    assert rows(page, "sizes")["Tags"] == tags
    sampled, whole = rows(page, "habits")[f"Distinct tags in {len(posts[1]):,} posts"]
    drawn = posts[0].sample(len(posts[1]), seed=0)["tags"].explode().n_unique()
    assert (int(sampled.replace(",", "")), whole) == (pytest.approx(drawn, rel=0.05), tags[1])
    assert rows(page, "results")["Surges of tags"] == [str(len(built.table("tag_bursts"))), "not built"]
    panel = json.loads(page.xpath("//figure[@id='activity']//script")[0].text)
    assert panel["encoding"]["color"]["scale"]["domain"] == ["A: built (synthetic)", "B: odd"]
    assert "A: These data are synthetic" in page.text_content()
    assert before == {file: file.stat().st_mtime_ns for file in before}


@pytest.mark.slow
def test_results_of_earlier_posts_are_not_shown(copy_of_built, halves):
    (copy_of_built.inbox / "new.csv").write_text(posts_csv([("zed", "z", ["unheard-of"], "2006-01-05")]))
    tags = len(copy_of_built.table("tag_popularity"))
    run(copy_of_built.folder, "--only", "posts")
    page = compared(copy_of_built, halves["odd"])
    assert {row[0] for row in rows(page, "results").values()} == {"not built"}
    assert rows(page, "sizes")["Tags"][0] == f"{tags + 1:,}"


@pytest.mark.slow
def test_each_scope_is_stated_and_one_that_was_not_built_is_refused(halves, tmp_path):
    late = copy_study(halves["odd"], tmp_path / "late")
    run(late.folder, "--only", "posts", "--set", "scope.since=2007")
    page = compared(halves["odd"], late)
    assert re.search(r"A: odd\s*All posts\.\s*B: late\s*Only posts from 2007 on\.", findings(page))
    assert rows(page, "sizes")["First month"][1] == "January 2007"
    late.settings_file.write_text(halves["odd"].settings_file.read_text())
    assert "scope has changed" in delicious("compare", halves["odd"].folder, late.folder).stderr


def test_degenerate_studies_are_compared_without_nonsense(degenerate_studies):
    page = compared(*degenerate_studies.values())
    assert rows(page, "sizes")["Tags"][1] == "0"
    assert not re.search(r"\b(None|nan|NaN|inf)\b", page.find(".//main").text_content())


def test_a_pseudonymized_study_gives_away_no_name(halves, tmp_path):
    hidden = copy_study(halves["marked"], tmp_path / "zelda")
    run(hidden.folder, "--only", "posts", "--set", "posts.pseudonymize=true")
    for other in ("even", "marked"):
        assert not re.search(
            "zelda|for:u[0-9a-f]{8}|demo-", html.tostring(compared(hidden, halves[other]), encoding=str)
        )


def test_only_an_untouched_comparison_is_replaced(halves, built):
    page, (even, odd, marked) = Path("comparison.html"), halves.values()
    compared(even, odd)
    assert "typical of B" in findings(compared(even, marked))
    Path("link.html").symlink_to("edited.html")
    Path("edited.html").write_text(page.read_text().replace("Findings", "My findings"))
    Path("report.html").write_bytes(built.report.read_bytes())
    for output in ("link.html", "edited.html", "report.html", ".", even.inbox / "new.html", odd.report):
        result = delicious("compare", even.folder, odd.folder, "-o", output)
        assert (result.exit_code, "--output" in result.stderr) == (2, True), output
    assert "My findings" in Path("edited.html").read_text()


def test_what_is_not_two_studies_with_posts_is_refused(halves, tmp_path):
    even = halves["even"].folder
    for other, reason in [
        (even, "both are this study"),
        (tmp_path / "nowhere", "no study here"),
        (new_study(tmp_path / "new").folder, "has not been built"),
    ]:
        result = delicious("compare", even, other)
        assert (result.exit_code, reason in result.stderr) == (2, True)
    assert not Path("comparison.html").exists()


def compared_periods(study, earlier, later):
    result = delicious("compare", "--periods", earlier, later, "--study", study.folder)
    assert result.exit_code == 0, result.stderr
    return html.fromstring(Path(result.stdout.strip()).read_text())


def test_periods_are_compared_from_posts_alone_in_the_studys_time_zone(tmp_path):
    posts = [
        (f"old{n}", f"b{k}", ["<i>up" if n < 3 else "x"], f"200{k}-06-01T12:00Z")
        for n in range(30)
        for k in (1, 2)
    ]
    posts += [(f"new{n}", "b", ["<i>up", "<b>new"], "2001-12-31T23:30Z") for n in range(30)]
    study = new_study(tmp_path / "s", {"posts.csv": posts_csv(posts)}, '[posts]\ntime_zone = "Europe/Madrid"')
    run(study.folder, "--only", "posts")
    page = compared_periods(study, "2001", "2002")
    for words in (
        "50% came from 30 newcomers",
        "1 tag gained share of the posts: “<i>up” (from 10.0% to 55.0%)",
        "1 tag is new vocabulary, which need not mean a new interest: “<b>new”",
        "Newcomers drove the change.",
        "To compare topics as well",
    ):
        assert words in findings(page)
    assert rows(page, "tag_changes")["<i>up"][:4] == ["gained", "10.0", "55.0", "45.0"]
    found = study.compare_periods("2001", "2002")
    assert (found.topics, found.sites) == (None, None)
    assert found.cohorts.select("period", "cohort", "share").rows() == [
        ("2001", "2001-06", 1),
        ("2002", "2001-06", 0.5),
        ("2002", "2002-01", 0.5),
    ]
    for arguments, reason in [
        (("--periods", "2001", "soon"), "'soon' is not a period"),
        (("--periods", "1999", "2002"), "no posts in 1999"),
        (("2001", "2002"), "--study goes with --periods"),
    ]:
        assert reason in refusal("compare", *arguments, "--study", study.folder)


def test_topics_and_sites_are_compared_once_they_are_built(built):
    found, page = built.compare_periods("2006", "2007"), compared_periods(built, "2006", "2007")
    is_later = pl.col("month").str.starts_with("2007")
    sites = built.table("monthly_sites").filter(is_later).group_by("site").agg(pl.sum("posts"))
    assert dict(found.sites.filter(pl.col("posts_after") > 0).select("site", "posts_after").rows()) == dict(
        sites.rows()
    )
    used = built.sql(
        """SELECT name FROM monthly_tags JOIN tag_topics USING (tag) JOIN topics USING (topic)
           WHERE month BETWEEN '2006-01' AND '2007-12'"""
    )
    assert set(rows(page, "topic_changes")) == set(found.topics["name"]) == set(used["name"])
    assert set(rows(page, "site_changes")) <= set(found.sites["site"])
    assert rows(page, "site_changes")


def test_periods_without_tags_or_with_one_user_are_compared_without_nonsense(degenerate_studies):
    one_user, no_tags = degenerate_studies.values()
    for study, periods, words in [
        (one_user, ("2008-01", "2008-02"), "No tag could be tested"),
        (no_tags, ("2008-01-10", "2008-01-11..2008-01-20"), "No post of either period has a tag"),
    ]:
        text = compared_periods(study, *periods).find(".//main").text_content()
        assert words in text
        assert not re.search(r"\b(None|nan|NaN|inf)\b", text)


@pytest.mark.slow
@needs_chromium
def test_the_page_draws_every_panel_and_loads_nothing(built, halves):
    compared(built, halves["marked"])
    with chromium() as browser:
        tab, requests, errors = browser.new_page(), [], []
        tab.on("request", lambda request: requests.append(request.url))
        tab.on("console", lambda message: errors.append(message.text) if message.type == "error" else None)
        tab.goto(address := Path("comparison.html").resolve().as_uri())
        tab.wait_for_selector("body[data-drawn]", timeout=120_000)
        assert tab.locator(".panel svg").count() == tab.locator(".panel").count() >= 9
    assert (requests, errors) == ([address], [])
