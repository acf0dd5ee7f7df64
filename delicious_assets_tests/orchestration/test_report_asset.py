import base64
import html
import re
from importlib.metadata import version
from xml.etree import ElementTree

import duckdb
import tomlkit

from delicious_assets import Study
from delicious_assets.build import graph
from delicious_assets.orchestration import previews
from delicious_assets.orchestration.planning import plan
from delicious_assets.report.page.prose import typeset
from delicious_assets.views.notes import strip_setting_keys
from delicious_assets.views.sections import figures
from delicious_assets.views.words import Terms

report = graph.step_of("report")


def rewritten(study, **settings):
    """The page that the study's tables give under other settings."""
    for section, values in settings.items():
        study.document[section] = tomlkit.item(values)
    with duckdb.connect() as connection, study.session(connection):
        report.compute(study, **{n: study.store.view(n, study.store.require(n)) for n in report.inputs})
    return study.report.read_text()


def test_the_report_comes_after_every_step_but_the_indexes_the_webhook_and_the_digest():
    others = {step.name for step in graph.steps()} - {step.name for step in graph.steps(["report"])}
    assert others == {
        "sorted_posts",
        "posts_by_tag",
        "tag_indexes",
        "tag_pairs",
        "name_indexes",
        "links_by_site",
        "alert_deliveries",
        "digest",
    }


def test_every_note_is_on_the_page(built, degenerate_studies, hostile_study):
    for study in (built, *degenerate_studies.values(), hostile_study):
        page = study.report.read_text()
        notes = {note for table, note in study.notes().items() if table != "crawls"}
        assert notes
        terms = Terms(len(study.table("messages")) > 0)
        assert [note for note in notes if typeset(terms(strip_setting_keys(note))) not in page] == []


def test_the_page_says_once_how_to_get_the_paper_s_simulations(built):
    assert built.report.read_text().count("<code>simulation.paper</code> = true") == 1


def test_the_page_closes_with_what_made_it_and_names_no_path(built):
    page = built.report.read_text()
    closing = html.unescape(page.partition('<section id="about">')[2])
    assert all(digest in closing for digest in built.table("sources")["sha256"])
    assert "ranks = [1, 5]" in closing
    assert f"duckdb\xa0{duckdb.__version__}" in closing
    assert str(built.folder.parent) not in page


def test_the_same_tables_give_the_same_bytes(built, copy_of_built):
    twin = Study(copy_of_built.folder.rename(copy_of_built.folder.with_name(built.folder.name)))
    assert rewritten(twin) == built.report.read_text()


def test_a_pseudonymized_report_names_no_user_from_the_settings(copy_of_built):
    study = Study(copy_of_built.folder.rename(copy_of_built.folder.with_name("alice")))
    page = rewritten(
        study,
        posts={"pseudonymize": True},
        columns={"user_name": "alice"},
        tags={"stop": ["for:alice"]},
        crawl={"sites": [{"site": "pinboard", "targets": ["u:alice"]}]},
        simulation={"scenarios": {"own": {"substrate": "edge_list", "edge_list": "/home/alice/edges.tsv"}}},
    )
    assert "pseudonymize = true" in page
    assert not re.search(r"\balice\b", page)


def test_only_what_the_page_shows_makes_it_stale(copy_of_built):
    copy_of_built.document["resources"] = {"memory": "2GB"}
    copy_of_built.document["schedule"]["cron"] = "0 4 * * *"
    assert report not in plan(copy_of_built, [report])
    copy_of_built.document["study"]["is_synthetic"] = False
    assert "study.is_synthetic" in plan(copy_of_built, [report])[report].reasons[0]


def test_a_deleted_page_is_written_again(copy_of_built):
    copy_of_built.report.unlink()
    assert plan(copy_of_built, [report])[report].reasons == ["report.html is missing or altered"]


def test_the_ui_shows_each_plot_as_a_labelled_image(built):
    plots = {figure.asset: name for name, figure in figures().items() if figure.asset}
    assert len(plots) >= 12
    for table, figure in plots.items():
        assert set(graph.steps(figures()[figure].tables[:1])) <= set(graph.steps([table]))
        markdown = previews.summary(built, table, built.store.manifest(table))["plot"].value
        svg = base64.b64decode(re.search(r"\(data:image/svg\+xml;base64,(.*?)\)", markdown)[1])
        assert "Synthetic data" in "".join(ElementTree.fromstring(svg).itertext())


def test_the_ui_shows_the_tree_as_rules(built):
    shown = previews.summary(built, "popularity_tree", built.store.manifest("popularity_tree"))
    leaves = built.table("popularity_tree").filter("is_leaf")
    assert [record.data["If"] for record in shown["rules"].records] == leaves["rule"].to_list()


def test_the_page_ends_with_how_to_cite_the_methods_that_ran(built, degenerate_studies):
    whole, bare = (
        study.report.read_text().partition('id="cite"')[2]
        for study in (built, degenerate_studies["one_user_no_follows"])
    )
    assert all(
        words in whole
        for words in (version("delicious-assets"), "Chen, Scripps", "Petitjean", "link prediction")
    )
    assert ("Chen, Scripps" in bare, "Petitjean" in bare, "link prediction:" in bare) == (True, False, False)


def test_the_report_waits_for_no_index_of_the_explorer():
    upstream = {table for step in graph.steps(["report"]) for table in step.tables}
    assert upstream >= {"link_scores", "tag_fits", "alerts"}
    assert not upstream & {"search_index", "posts_by_tag", "posts_by_user", "tag_neighbours"}
