"""`--only papers` builds what the two papers describe, and none of our own costly steps."""

import shutil

import dagster as dg
import pytest

from delicious_assets.build import graph
from delicious_assets.orchestration.dagster_assets import all_assets
from delicious_assets.orchestration.names import asset_keys
from delicious_assets.store.catalogue import CATALOGUE
from delicious_assets_tests.studies import contents, new_study, run

TABLES = {table for step in graph.steps(["papers"]) for table in step.tables}


def test_the_selection_has_each_section_of_the_papers_and_no_analysis_of_ours():
    chen = "user_popularity distribution_fits activity_clusters surprising_users collusion_pairs"
    chen += " popularity_tree paper_link_scores"
    cattuto = "vocabulary_growth network_curves simulation_theory similarity_comparison network_claims"
    assert {*chen.split(), *cattuto.split()} <= TABLES
    ours = "link_scores tag_fits tag_pairs tag_bursts spam_accounts alerts user_expertise communities report"
    assert {*ours.split()} <= CATALOGUE.keys() - TABLES
    assert not {step.group for step in graph.steps(["papers"])} & {"suggestions", "explorer", "topics"}


@pytest.mark.parametrize("name", ["live", "papers"])
def test_a_tag_in_dagster_selects_the_same_assets_as_only(name):
    tagged = dg.AssetSelection.from_string(f"tag:{name}").resolve(all_assets())
    assert tagged == set(asset_keys(graph.steps([name])))


@pytest.mark.slow
def test_the_tables_of_the_papers_equal_those_of_a_whole_run(built, tmp_path):
    study = new_study(tmp_path / "study", settings=built.settings_file.read_text())
    shutil.copytree(built.inbox, study.inbox, dirs_exist_ok=True)
    assert run(study.folder, "--only", "papers")["computed"].keys() == TABLES
    own, whole = contents(study.folder), contents(built.folder)
    assert [name for name in TABLES - {"sources"} if own[name] != whole[name]] == []
