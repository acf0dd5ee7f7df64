import re

import polars as pl
import pytest

from delicious_assets.compute.engine import sql
from delicious_assets.report import findings
from delicious_assets.views import pictures
from delicious_assets.views.axes import Axis, log_axis
from delicious_assets.views.charts import plot
from delicious_assets.views.exhibits import ReportSection, figure, finding


def section_of(study, name):
    return re.search(f'<section id="{name}">(.*?)</section>', study.report.read_text(), re.DOTALL)[1]


@pytest.mark.parametrize(("points", "panels"), [(0, 0), (3, 0), (4, 1)])
def test_a_chart_or_a_picture_needs_four_points(points, panels):
    rows = pl.DataFrame({"x": range(points), "y": range(points)})
    assert len(plot(Axis("x"), Axis("y"), dots=rows, line=rows)) == panels
    cloud = figure("", "")(lambda tags: [pictures.cloud(tags.pl())])
    tags = sql("SELECT x::VARCHAR AS tag, y AS posts FROM t", t=rows)
    assert len(cloud.of({"tags": tags}) or []) == panels


def test_equal_counts_are_not_drawn_on_a_logarithmic_axis():
    assert not plot(log_axis("x"), log_axis("y"), dots=pl.DataFrame({"x": range(1, 20), "y": 1}))


@pytest.mark.parametrize("name", ["behaviour", "standing_out", "tree"])
def test_an_empty_section_says_why_once(degenerate_studies, name):
    section = section_of(degenerate_studies["one_user_no_follows"], name)
    assert section.count("<p") == 1
    assert re.search(r"<p>These data cannot show [^.]+\. \w", section)
    assert "<details" not in section
    assert "<figure" not in section


def test_a_chart_that_is_left_out_is_named_with_the_reason(degenerate_studies, built):
    section = section_of(degenerate_studies["one_month_no_tags"], "popular")
    assert re.search(r"by maximum likelihood</b>\s*Nothing to show\. The data hold too little", section)
    assert "Nothing to show" not in section_of(built, "popular")


def test_a_dozen_users_give_no_verdict_on_a_power_law(degenerate_studies):
    study = degenerate_studies["one_month_no_tags"]
    assert study.table("distribution_fits").filter(method="mle").height
    assert "too few or too alike" in " ".join(study.table("report")["sentence"])
    assert not re.search(r"exponent \d|>Exponent<", section_of(study, "popular"))


def test_findings_that_are_missing_for_one_reason_give_it_once(monkeypatch):
    missing = tuple(finding(title)(lambda posts: []) for title in ("No this", "No that"))
    monkeypatch.setattr(findings, "sections", lambda: [ReportSection("s", position=1, findings=missing)])
    said = findings.findings({"posts": sql("SELECT 1 WHERE false")}, {"posts": "Too few."})
    assert [one.text for one in said] == ["No this. Too few.", "No that."]


def test_a_few_posts_are_not_said_to_have_topics(degenerate_studies):
    study = degenerate_studies["one_user_no_follows"]
    sentences = " ".join(study.table("report")["sentence"])
    assert "too seldom to tell topics" in sentences
    assert "Grouped by" not in sentences
    assert study.table("topics").is_empty() and study.table("tag_topics").is_empty()
