"""What the page says, without a browser."""

import html
import re

import lxml.html
import polars as pl
import pytest

from delicious_assets.common.baselines.charts import baseline_bar_chart
from delicious_assets.compute.engine import sql
from delicious_assets.mining.collusion.report import ring_evidence
from delicious_assets.report.page.html import jinja_environment
from delicious_assets.report.page.prose import isolate_names, typeset
from delicious_assets.semantics.by_network import describe_networks
from delicious_assets.sources.ingest.report import left_out
from delicious_assets.store.catalogue import CATALOGUE
from delicious_assets.store.tables import empty_rows
from delicious_assets.views.exhibits import MAX_ROWS, TOTAL, Listing
from delicious_assets.views.notes import strip_setting_keys
from delicious_assets.views.sections import exhibits, figures, sections
from delicious_assets.views.table_view import listing_view


def tables_of(study):
    return {name: study.rows(name) for name in study.store.manifests()}


def test_every_listing_that_is_cut_says_of_how_many(built):
    made = {e.name: e.of(tables_of(built)) for e in exhibits() if isinstance(e, Listing)}
    totals = {
        name: rows[TOTAL][0] for name, rows in made.items() if rows is not None and len(rows) == MAX_ROWS
    }
    assert totals["tags"] == len(built.table("tag_popularity")) > MAX_ROWS
    assert totals["pairs"] == len(built.table("collusion_pairs"))
    assert totals["relations"] == built.table("related_tags")["tag"].n_unique()
    assert f"Show the first 100 of {totals['tags']:,}<" in built.report.read_text()
    assert TOTAL not in built.report.read_text()


def test_every_listed_ring_has_dated_waves_and_says_how_many_it_has():
    evidence = sql(
        """SELECT ring, wave, 'link' AS kind, 'b' || wave AS bookmark, bookmark AS item,
            'u' || member AS user_id,
            to_timestamp(86400 * wave + member) AS posted_at, member AS gap_seconds, 2 AS members,
            if(wave BETWEEN 8 AND 12, 2, 3) AS savers
        FROM range(1, 121) a(ring), range(1, 92) b(wave), range(2) c(member)"""
    )
    rows = ring_evidence.make(evidence, empty_rows(CATALOGUE["titles"]))
    assert rows["Ring"].to_list() == [ring for ring in range(1, 101) for _ in range(5)]
    last = rows.select("Wave", "Began, UTC", "Members, in order", TOTAL).row(-1)
    assert last == ("12 of 91", "1970-01-13 00:00:00", ["u0", "u1"], 120 * 91)


def test_a_long_list_is_folded_and_counts_what_is_cut():
    (column,) = listing_view(pl.DataFrame({"Members": [[str(n) for n in range(600)]]})).columns
    cell = lxml.html.fromstring(
        jinja_environment().get_template("blocks.html").module.td(column, column.cells[0])
    )
    assert cell.xpath("//bdi/text()") == [str(n) for n in range(512)]
    assert cell.xpath("//details/bdi/text()")[0] == "12"
    assert "588 more" in cell.text_content() and "and 88 that are left out" in cell.text_content()


def test_each_focus_tag_has_its_map(built):
    panels = [p for name in ("neighbourhood_map", "other_maps") for p in figures()[name].of(tables_of(built))]
    tags = built.table("focus_tags").sort("rank")["tag"]
    assert len(tags) > 1
    assert [panel["title"] for panel in panels] == [f"Around “{tag}”" for tag in tags]


def test_merged_rows_are_told_apart_from_those_outside_the_scope():
    sources = pl.DataFrame({"format": "csv", "rows_read": 1000, "rows_used": 1000}).with_columns(
        rows_rejected=0, rows_private=0, private_tags=0
    )

    def said(posts, outside):
        scope = sql(f"SELECT {outside} AS posts_left_out, 0 AS follows_left_out")
        return list(
            left_out.make(
                sql("FROM t", t=sources),
                sql(f"FROM range({posts})"),
                sql("FROM range(100)"),
                sql("FROM range(0)"),
                scope,
            )
        )

    assert said(800, 100) == ["The study read 1,000 rows and left out nothing."]
    assert said(800, 40)[1].startswith("The 1,000 rows used make 840 posts and 100 follows: 60 rows repeat")


@pytest.mark.parametrize("name", ["built", "one_user_no_follows", "one_month_no_tags"])
def test_findings_captions_and_notes_show_no_internal_names(name, built, degenerate_studies):
    page = degenerate_studies.get(name, built).report.read_text().partition("</main>")[0]
    prose = html.unescape(" ".join(re.findall(r"<(?:p|li)\b[^>]*>(.*?)</(?:p|li)>", page, re.DOTALL)))
    own_words = re.sub("<code>.*?</code>|“.*?”|<[^>]*>", " ", prose)
    assert len(own_words.split()) > 500
    odd = re.findall(r"\w+_\w+|\b(?:tag|walk|null):\w+|\b[A-Z][a-z]+[A-Z][a-z]{2,}|\^|`|\?:", own_words)
    assert odd == ["JavaScript", "BibSonomy"]


def test_each_section_opens_with_its_answer_in_plain_words(built):
    page = lxml.html.fromstring(built.report.read_bytes())
    answers = {
        s.name: page.xpath(f"//*[@id='{s.name}']/h2/following::p[1]")[0].text_content() for s in sections()
    }
    assert not [
        text for text in answers.values() if re.search("F1|silhouette|modularity|paper|exponent", text)
    ]
    assert re.match("As far as this test goes, yes|Only in part|No|The data cannot tell", answers["walks"])


def test_a_term_is_explained_once_where_it_first_appears(built):
    page = lxml.html.fromstring(built.report.read_bytes())
    terms = page.xpath("//dl[@class='terms']//dt/text()")
    assert len(terms) == len(set(terms))
    for term in ("F1", "Modularity", "Silhouette"):
        first = next(s for s in page.xpath("//section") if re.search(rf"(?i)\b{term}\b", s.text_content()))
        assert term in first.xpath(".//dl[@class='terms']//dt/text()")


def test_a_report_of_messages_speaks_of_links_and_one_of_bookmarks_does_not(built, degenerate_studies):
    def own_words(study):
        page = lxml.html.fromstring(study.report.read_bytes())
        parts = page.xpath("//h2 | //h3 | //th | //summary | //*[@class='answer' or @class='how'] | //header")
        return re.sub("“.*?”", "", " ".join(part.text_content() for part in parts))

    assert not re.findall(r"(?i)\b(?:bookmarks?|save[drs]?s?)\b", own_words(built))
    assert "The most posted links" in own_words(built)
    assert "The most saved bookmarks" in own_words(degenerate_studies["one_month_no_tags"])


def test_a_note_keeps_only_the_settings_that_it_asks_to_change():
    note = strip_setting_keys("At most 3 (collusion.min_months) of x (example.org); lower clusters.k.")
    assert typeset(note) == "At most 3 of x (example.org); lower <code>clusters.k</code>."
    assert describe_networks(["tag:a:b", "walk:main"]) == "“a:b”, the scenario main"


def test_typesetting_leaves_quoted_names_as_they_are_and_as_text():
    assert typeset("It's “<i>it's^2 `x`” at rank^-1.5 <b>") == (
        "It’s “<bdi>&lt;i&gt;it&#39;s^2 `x`</bdi>” at rank<sup>−1.5</sup> &lt;b&gt;"
    )
    assert typeset("“<") == "“&lt;"
    assert isolate_names("שלום saved 2, שלום עולם") == "<bdi>שלום</bdi> saved 2, <bdi>שלום עולם</bdi>"


def test_scores_that_are_all_zero_draw_no_bars():
    scores = pl.DataFrame(
        {"model": ["a", "b"], "score": 0.0, "standard_error": 0.0, "is_beaten": [None, False]}
    )
    assert baseline_bar_chart(scores, "score", {}, "Score") == []
    assert baseline_bar_chart(scores.with_columns(score=pl.Series([0.1, 0])), "score", {}, "Score")


def test_a_short_study_s_activity_is_drawn_by_day(degenerate_studies):
    study = degenerate_studies["one_month_no_tags"]
    posts, _ = figures()["activity_by_month"].of(tables_of(study))
    days = study.table("posts").group_by(day=pl.col("posted_at").dt.day() - 10).len()
    assert {(row["x"], row["y"]) for row in posts["layer"][0]["data"]["values"]} == set(days.rows())
