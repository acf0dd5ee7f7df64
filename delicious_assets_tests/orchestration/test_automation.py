"""The schedule and the sensor launch what is out of date, or say why not."""

from unittest.mock import patch

import dagster as dg
import polars as pl
import pytest
from dagster_duckdb import DuckDBResource

from delicious_assets.build import graph
from delicious_assets.definitions import build_definitions
from delicious_assets.errors import InputError
from delicious_assets.orchestration import automation, other_runs
from delicious_assets.orchestration.calendar import calendar_ends
from delicious_assets.orchestration.dagster_assets import all_assets
from delicious_assets.orchestration.instance import open_instance
from delicious_assets.orchestration.names import JOB
from delicious_assets.orchestration.other_runs import TIER
from delicious_assets.orchestration.partitions import LAUNCHER
from delicious_assets.settings.assigning import assign_values
from delicious_assets.sources.ingest import caching
from delicious_assets_tests.studies import files_of, late_post, run

LIVE_TABLES = {table for step in graph.steps(["live"]) for table in step.tables}


@pytest.fixture
def study(copy_of_built):
    return copy_of_built


@pytest.fixture
def all_told(monkeypatch):
    """As if the instance had recorded the runs that built the study."""
    monkeypatch.setattr(automation, "steps_with_missing_events", lambda *_: set())


def tick(definitions, cursor=None, instance=None, sensor="changed_sources"):
    context = dg.build_sensor_context(cursor=cursor, definitions=definitions, instance=instance)
    return definitions.resolve_sensor_def(sensor).evaluate_tick(context)


def schedule_tick(definitions, instance=None):
    context = dg.build_schedule_context(instance, repository_def=definitions.get_repository_def())
    return definitions.resolve_schedule_def("scheduled_update").evaluate_tick(context)


def selected(result):
    (request,) = result.run_requests
    return {key.path[-1] for key in request.asset_selection}


def add_to_settings(study, text):
    study.settings_file.write_text(study.settings_file.read_text() + text)


def rebuild_after_every_change(study):
    assign_values(study.document, {"schedule.rebuild_share": 0})
    study.save()


def test_the_sensor_waits_for_a_copy_to_end_then_launches_once_and_parses_nothing(study):
    definitions, (_, text) = build_definitions(study.folder), late_post(study)
    assert tick(definitions).skip_message == "Everything is up to date."
    with (study.inbox / "late.csv").open("w") as copy:
        copy.write(text[:-3])
        copy.flush()
        assert tick(definitions).skip_message == "late.csv is still being written."
        copy.write(text[-3:])

    before = files_of(study.folder)
    with patch.object(caching, "parse_together", side_effect=AssertionError):
        launched = tick(definitions)
    assert selected(launched) == LIVE_TABLES - {"crawls"}
    assert files_of(study.folder) == before
    assert "was launched" in tick(definitions, launched.cursor).skip_message


def test_a_tick_does_not_hash_a_large_new_file(study, monkeypatch):
    monkeypatch.setattr(automation, "_TICK_BYTES", 10)
    definitions = build_definitions(study.folder)
    (study.inbox / "late.csv").write_text(late_post(study)[1])
    with patch("hashlib.file_digest", side_effect=AssertionError):
        assert "posts" in selected(tick(definitions))


def test_the_sensor_leaves_a_file_that_changed_a_moment_ago(study):
    study.settings_file.write_text(study.settings_file.read_text().replace("seconds = 0", "seconds = 600"))
    (study.inbox / "late.csv").write_text(late_post(study)[1])
    assert tick(build_definitions(study.folder)).skip_message == "late.csv is still being written."


@pytest.mark.parametrize("evaluate", [tick, schedule_tick])
def test_a_changed_setting_launches_what_it_changed_and_nothing_upstream(study, evaluate):
    definitions = build_definitions(study.folder)
    add_to_settings(study, "[tree]\nfolds = 3\n")
    launched = selected(evaluate(definitions))
    assert {"popularity_scores", "report"} <= launched
    assert not {"posts", "link_scores"} & launched


@pytest.mark.parametrize("evaluate", [tick, schedule_tick])
def test_a_mistyped_key_or_a_source_that_has_gone_fails_the_tick(study, tmp_path, evaluate):
    (source := tmp_path / "more.csv").write_text(late_post(study)[1])
    add_to_settings(study, f'[[sources]]\npath = "{source}"\n')
    definitions = build_definitions(study.folder)

    def failure():
        with pytest.raises((InputError, dg.DagsterError)) as raised:
            evaluate(definitions)
        return str(raised.value.__cause__ or raised.value)

    source.unlink()
    assert "more.csv: this source is missing" in failure()
    add_to_settings(study, "[clusters]\nkk = 3\n")
    assert "Did you mean clusters.k" in failure()


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ("[tree]\nfoldz = 3", "Did you mean tree.folds"),
        ("[tree]\nfolds = 'many'", "tree.folds"),
        ("[tree", "not valid TOML"),
    ],
)
def test_definitions_load_despite_a_mistake_and_ask_for_a_reload_once_it_is_mended(study, mistake, message):
    mended = study.settings_file.read_text()
    add_to_settings(study, mistake)
    definitions = build_definitions(study.folder)
    dg.Definitions.validate_loadable(definitions)
    with pytest.raises(InputError, match=message):
        tick(definitions, sensor="reload_definitions")
    with pytest.raises(dg.DagsterResourceFunctionError) as failure:
        definitions.resolve_job_def(JOB).execute_in_process(partition_key=calendar_ends(study)[0])
    assert isinstance(failure.value.user_exception, InputError)
    assert message in str(failure.value.user_exception)
    assert definitions.resolve_sensor_def("changed_sources").default_status == dg.DefaultSensorStatus.STOPPED

    study.settings_file.write_text(mended)
    assert "settings changed" in tick(definitions, sensor="reload_definitions").skip_message
    assert "current" in tick(build_definitions(study.folder), sensor="reload_definitions").skip_message


def test_definitions_load_with_a_cluster_whose_packages_are_missing(study, monkeypatch):
    monkeypatch.setattr("delicious_assets.orchestration.cluster.find_spec", lambda _: None)
    assign_values(study.document, {"resources.executor": "cluster"})
    study.save()
    executor = build_definitions(study.folder).executor
    with pytest.raises(InputError, match="further packages"):
        executor.executor_creation_fn(None)


@pytest.mark.usefixtures("all_told")
def test_ticks_launch_nothing_behind_a_run_that_is_going_but_do_behind_one_that_was_killed(
    study, monkeypatch
):
    definitions = build_definitions(study.folder)
    add_to_settings(study, "[tree]\nfolds = 3\n")
    with study.locked(shared=True):
        assert tick(definitions).skip_message == "A run is in progress."
    with open_instance(study) as instance:
        going = dg.DagsterRun("any", tags={LAUNCHER: "schedule"}, status=dg.DagsterRunStatus.STARTED)
        instance.report_engine_event("Still here.", instance.add_run(going))
        assert tick(definitions, instance=instance).skip_message == "A run is in progress."
        assert "has not ended" in schedule_tick(definitions, instance).skip_message
        monkeypatch.setattr(other_runs, "_SILENT_SECONDS", 0)
        assert "popularity_scores" in selected(tick(definitions, instance=instance))


@pytest.mark.usefixtures("all_told")
@pytest.mark.parametrize(("status", "is_tried_again"), [("CANCELED", True), ("FAILURE", False)])
def test_the_sensor_takes_up_a_run_that_was_stopped_and_leaves_one_that_failed(study, status, is_tried_again):
    definitions = build_definitions(study.folder)
    add_to_settings(study, "[tree]\nfolds = 3\n")
    with dg.DagsterInstance.ephemeral() as instance:
        cursor = tick(definitions, instance=instance).cursor
        instance.add_run(
            dg.DagsterRun("any", tags={LAUNCHER: "sensor", TIER: "slow"}, status=dg.DagsterRunStatus[status])
        )
        assert bool(tick(definitions, cursor, instance).run_requests) == is_tried_again


def started(instance, request, status="STARTED", **tags):
    """A run of what was requested, as far as the instance can tell."""
    going = dg.DagsterRun(
        "any",
        tags=request.tags | tags,
        status=dg.DagsterRunStatus[status],
        asset_selection=frozenset(request.asset_selection),
    )
    instance.report_engine_event("Still here.", instance.add_run(going))
    return going


@pytest.mark.usefixtures("all_told")
def test_slow_analyses_follow_the_live_run_and_do_not_delay_the_next(study):
    rebuild_after_every_change(study)
    definitions = build_definitions(study.folder)
    (study.inbox / "late.csv").write_text(late_post(study)[1])
    with open_instance(study) as instance:
        first = tick(definitions, instance=instance)
        live = started(instance, *first.run_requests)
        assert tick(definitions, first.cursor, instance).skip_message == "A run is in progress."
        run(study.folder, "--only", "live")
        instance.report_run_canceled(live)

        second = tick(definitions, first.cursor, instance)
        assert {"tag_popularity", "link_scores", "report"} <= selected(second)
        assert "sources" not in selected(second)
        started(instance, *second.run_requests)
        assert tick(definitions, second.cursor, instance).skip_message == "A run is in progress."

        (study.inbox / "later.csv").write_text(late_post(study)[1].replace("newcomer", "another"))
        with study.locked(shared=True):
            assert selected(tick(definitions, second.cursor, instance)) == selected(first)
            assert selected(schedule_tick(definitions, instance)) == selected(first)


@pytest.mark.usefixtures("all_told")
def test_slow_analyses_get_their_turn_when_new_data_never_stop(study):
    rebuild_after_every_change(study)
    definitions = build_definitions(study.folder)
    (study.inbox / "late.csv").write_text(late_post(study)[1])
    with open_instance(study) as instance:
        first = tick(definitions, instance=instance)
        started(instance, *first.run_requests, status="SUCCESS")
        run(study.folder, "--only", "live")
        (study.inbox / "later.csv").write_text(late_post(study)[1].replace("newcomer", "another"))
        both = tick(definitions, first.cursor, instance).run_requests
    assert [request.tags[TIER] for request in both] == ["live", "slow"]


def test_steps_that_read_the_posts_are_tagged_as_taking_much_memory():
    tags = {asset.op.name: asset.op.tags["delicious/memory"] for asset in all_assets()}
    assert [tags[name] for name in ("sources", "link_prediction", "tree")] == ["high", "high", "low"]


def test_the_lineage_names_its_questions_and_its_papers(study):
    specs = build_definitions(study.folder).resolve_all_asset_specs()
    by_name = {spec.key.path[-1]: spec for spec in specs}
    assert by_name["popularity_tree"].group_name == "what_wins_fans/tree"
    assert "Chen et al. (2008)" in by_name["popularity_tree"].description
    assert [spec.key for spec in specs if "/" not in spec.group_name or "paper" in spec.description] == []
    assert graph.steps(["tree"]) == graph.steps(["what_wins_fans"])


def test_another_project_can_merge_the_definitions_and_load_a_table(study):
    @dg.asset
    def top_tag(tag_popularity: pl.DataFrame) -> str:
        return tag_popularity["tag"][0]

    merged = dg.Definitions.merge(dg.Definitions([top_tag]), build_definitions(study.folder))
    dg.Definitions.validate_loadable(merged)
    result = merged.resolve_implicit_global_asset_job_def().execute_in_process(asset_selection=[top_tag.key])
    assert result.output_for_node("top_tag") == study.table("tag_popularity")["tag"][0]


def test_another_project_can_query_the_study_through_dagster_duckdb(study):
    @dg.asset(deps=["tag_popularity"])
    def tag_count(delicious_duckdb: DuckDBResource) -> int:
        with delicious_duckdb.get_connection() as connection:
            return connection.sql("SELECT count(*) FROM tag_popularity").fetchall()[0][0]

    merged = dg.Definitions.merge(dg.Definitions([tag_count]), build_definitions(study.folder))
    job = merged.resolve_implicit_global_asset_job_def()
    result = job.execute_in_process(asset_selection=[tag_count.key])
    assert result.output_for_node("tag_count") == study.table("tag_popularity").height > 0


@pytest.mark.usefixtures("all_told")
def test_the_schedule_and_the_sensor_do_not_launch_the_same_work(study, monkeypatch):
    definitions = build_definitions(study.folder)
    (study.inbox / "late.csv").write_text(late_post(study)[1])
    with open_instance(study) as instance:
        with monkeypatch.context() as patched:
            patched.setattr(other_runs.OtherRuns, "is_deciding", lambda _, name: name == "scheduled_update")
            assert not tick(definitions, instance=instance).run_requests
        started(instance, *tick(definitions, instance=instance).run_requests)
        assert schedule_tick(definitions, instance).skip_message == "A run is in progress."
