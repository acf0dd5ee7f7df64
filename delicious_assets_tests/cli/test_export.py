import json
from pathlib import Path

import igraph
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from delicious_assets.report import exporting
from delicious_assets.report.destinations import file_stem
from delicious_assets_tests.studies import contents, delicious, follows_csv, new_study, run


def export(study, *arguments):
    result = delicious("export", "--study", study.folder, *arguments)
    assert result.exit_code == 0, result.stderr
    return [Path(line) for line in result.stdout.splitlines()]


def refusal(study, *arguments):
    result = delicious("export", "--study", study.folder, *arguments)
    assert result.exit_code == 2
    return result.stderr


def test_with_no_name_it_lists_tables_networks_and_drawable_figures(built):
    listed = delicious("export", "--study", built.folder).stdout.split()
    assert {"posts", "walk:small", "tag_cloud"} <= set(listed)
    assert "s5_scale_free" not in listed


def test_the_list_leaves_out_internal_tables_which_can_still_be_exported(built, tmp_path):
    listed = delicious("export", "--study", built.folder).stdout
    assert "search_index" not in listed and "`delicious tables --all` lists them" in listed
    assert export(built, "search_index", "-o", tmp_path) == [tmp_path / "search_index.csv"]


def test_a_table_survives_parquet_and_a_csv_written_in_batches(built, tmp_path, monkeypatch):
    monkeypatch.setattr(exporting, "_CSV_ROWS", 1000)
    posts = built.table("posts").sort("posted_at", "user_id", "bookmark")
    assert export(built, "posts", "-o", tmp_path / "p.parquet") == [tmp_path / "p.parquet"]
    assert pl.read_parquet(tmp_path / "p.parquet", columns=posts.columns).equals(posts)
    assert export(built, "posts", "-o", tmp_path) == [tmp_path / "posts.csv"]
    read = pl.read_csv(tmp_path / "posts.csv")
    assert read["bookmark"].equals(posts["bookmark"])
    assert [json.loads(tags) for tags in read["tags"]] == posts["tags"].to_list()


def test_a_csv_keeps_formulas_as_text_and_an_empty_table_its_header(hostile_study, tmp_path):
    (tags,) = export(hostile_study, "tag_popularity", "-o", tmp_path)
    assert "'=1+1" in pl.read_csv(tags)["tag"]
    (rings,) = export(hostile_study, "collusion_rings", "-o", tmp_path)
    assert rings.read_text().splitlines() == [",".join(hostile_study.table("collusion_rings").columns)]


def test_a_hostile_network_reads_back_from_graphml(hostile_study, tmp_path):
    for network in hostile_study.table("focus_tags")["network"]:
        (path,) = export(hostile_study, network, "-o", tmp_path / "out")
        graph = igraph.Graph.Read_GraphML(str(path))
        nodes = hostile_study.table("network_nodes").filter(network=network)
        assert path.parent == tmp_path / "out"
        assert dict(zip(graph.vs["label"], graph.strength(weights="weight"), strict=True)) == dict(
            nodes.select("node", "strength").rows()
        )


@pytest.mark.parametrize(("form", "start"), [("svg", b"<svg"), ("pdf", b"%PDF"), ("png", b"\x89PNG")])
def test_a_figure_is_written_in_each_format(hostile_study, tmp_path, form, start):
    (path,) = export(hostile_study, "tag_cloud", "--format", form, "-o", tmp_path)
    assert path.name == f"tag_cloud.{form}"
    assert path.read_bytes().startswith(start)


def test_figures_writes_those_that_can_be_drawn(degenerate_studies, tmp_path):
    names = {path.stem for path in export(degenerate_studies["one_month_no_tags"], "figures", "-o", tmp_path)}
    assert "popularity_by_rank" in names
    assert "tag_cloud" not in names


def test_mistakes_are_named(degenerate_studies, tmp_path):
    study = degenerate_studies["one_user_no_follows"]
    assert "Did you mean posts?" in refusal(study, "post")
    assert "networks.tags" in refusal(study, "tag:absent")
    assert "csv or parquet" in refusal(study, "posts", "-o", tmp_path / "posts.xlsx")
    assert "name a folder" in refusal(study, "figures", "-o", tmp_path / "all.svg")
    assert study.notes()["popularity_tree"] in refusal(study, "decision_tree")
    assert "simulation.paper" in refusal(study, "s5_scale_free")
    assert list(tmp_path.iterdir()) == []


def test_sources_are_neither_replaced_nor_added_to(copy_of_built, tmp_path):
    study, outside = copy_of_built, tmp_path / "sources"
    outside.mkdir()
    linked, listed = tmp_path / "linked.csv", tmp_path / "listed.csv"
    for source in (linked, listed):
        source.write_text("kept")
    (outside / "link.csv").symlink_to(linked)
    study.document["sources"] = [{"path": str(outside)}, {"path": str(listed)}]
    study.save()
    for target in (listed, linked, outside, outside / "link.csv", study.inbox, study.settings_file):
        assert "sources or own files" in refusal(study, "follows", "--format", "csv", "-o", target)
    assert linked.read_text() == listed.read_text() == "kept"
    assert export(study, "follows") == [study.folder / "exports" / "follows.csv"]


@given(st.text(), st.text())
def test_file_names_are_safe_and_distinct(one, other):
    stem = file_stem(f"tag:{one}")
    assert len(stem.encode()) < 240
    assert not set(stem) & set('/\\:*?"<>|. \x00\n')
    assert (stem == file_stem(f"tag:{other}")) == (one == other)


def test_report_restores_the_page_and_opens_it(copy_of_built, monkeypatch):
    opened = []
    monkeypatch.setattr("webbrowser.open", opened.append)
    copy_of_built.report.unlink()
    result = delicious("report", "--study", copy_of_built.folder, "--open")
    assert result.stdout.splitlines()[-1] == str(copy_of_built.report)
    assert copy_of_built.report.read_text().startswith("<!doctype html>")
    assert opened == [copy_of_built.report.as_uri()]


def test_the_follow_graph_is_directed_and_carries_its_communities(built, tmp_path):
    (path,) = export(built, "follows", "-o", tmp_path / "follows.graphml")
    graph = igraph.Graph.Read_GraphML(str(path))
    names = graph.vs["label"]
    assert graph.is_directed()
    assert (
        sorted((names[a], names[b]) for a, b in graph.get_edgelist())
        == built.table("follows").select("fan_id", "user_id").rows()
    )
    assert graph.indegree() == graph.vs["fans"]
    assert (
        dict(built.table("user_communities").rows()).items()
        <= dict(zip(names, graph.vs["community"], strict=True)).items()
    )


def test_a_ring_is_a_graph_of_its_flagged_pairs(built, tmp_path):
    users, pairs = built.table("collusion_rings").select("users", "flagged_pairs").row(0)
    for name in ("ring:1", "collusion_rings"):
        (path,) = export(built, name, "--format", "graphml", "-o", tmp_path)
        graph = igraph.Graph.Read_GraphML(str(path))
        assert (graph.vs["label"], graph.ecount(), max(graph.es["q_value"]) < 0.01) == (users, pairs, True)
    assert "no graph" in refusal(built, "posts", "--format", "graphml", "-o", tmp_path)


@pytest.mark.parametrize("form", ["csv", "parquet"])
def test_exported_posts_and_follows_read_back_with_their_months_and_titles(tmp_path, form):
    posts = 'user,bookmark,title,tags,time\n-1,=x,@Page,"=a,b c",2008-01-31T23:30Z\nNA!,007,,,2008-03-01\n'
    files = {"posts.csv": posts, "follows.csv": follows_csv([("-1", "NA!")])}
    first, second = new_study(tmp_path / "first", files), new_study(tmp_path / "second")
    run(first.folder, "--only", "posts", "--set", "posts.time_zone=Europe/Madrid")
    for table in ("posts", "follows"):
        export(first, table, "--format", form, "-o", tmp_path / "out")
    run(second.folder, tmp_path / "out", "--only", "posts")
    assert "2008-02" in first.table("posts")["month"]
    for table in ("posts", "follows", "titles"):
        assert contents(second.folder)[table] == contents(first.folder)[table]
