"""What Dagster is told of a study is what is stored in it."""

import shutil
from unittest.mock import patch

import dagster as dg
import pytest
from dagster._core.definitions.job_base import InMemoryJob
from dagster._core.execution.api import execute_run

from delicious_assets import Study
from delicious_assets.build import graph, staging
from delicious_assets.definitions import build_definitions
from delicious_assets.orchestration.executing import execute
from delicious_assets.orchestration.instance import open_instance
from delicious_assets.orchestration.names import JOB, asset_keys
from delicious_assets.orchestration.planning import Launch
from delicious_assets.orchestration.provenance import steps_with_missing_events
from delicious_assets.orchestration.summary import RunSummary
from delicious_assets_tests.studies import contents, files_of, new_study, posts_csv, run

pytestmark = pytest.mark.slow

FIRST, LAST = "dagster/asset_partition_range_start", "dagster/asset_partition_range_end"
MONTHS = ["2008-01", "2008-02", "2008-03"]
POSTS = [
    (f"u{u}", f"b{u}-{m}-{n}", ["a"], f"{m}-10")
    for u in range(9)
    for i, m in enumerate(MONTHS)
    for n in range(1 + u * i % 5)
]
CLUSTERS = "[clusters]\nmin_months = 2\nk = 2\n[schedule]\nquiet_seconds = 0\n"


@pytest.fixture
def study(build_once, tmp_path):
    def create(folder):
        new_study(folder, {"posts.csv": posts_csv(POSTS)}, CLUSTERS)

    first = build_once("with history", create, "--only", "clusters", through_dagster=True)
    return Study(shutil.copytree(first.folder, tmp_path / "study"))


def launch(study, *tables, months=MONTHS[-1:], **options):
    """As the UI does."""
    job = build_definitions(study.folder).resolve_job_def(JOB)
    with open_instance(study) as instance:
        return job.execute_in_process(
            instance=instance,
            asset_selection=[dg.AssetKey(name) for name in tables],
            tags={FIRST: months[0], LAST: months[-1]},
            raise_on_error=False,
            **options,
        )


def events_of(study, table):
    with open_instance(study) as instance:
        records = instance.fetch_materializations(dg.AssetKey(table), limit=1000, ascending=True).records
    return [record.asset_materialization for record in records]


def looking_stale(study):
    """By Dagster's own reckoning, with the definitions as they load now."""
    from dagster._core.definitions.data_version import CachingStaleStatusResolver, StaleStatus
    from dagster._core.loader import LoadingContextForTest

    assets = build_definitions(study.folder).resolve_asset_graph()
    with open_instance(study) as instance:
        resolver = CachingStaleStatusResolver(instance, assets, LoadingContextForTest(instance))
        return {
            name if month is None else (name, month)
            for name in study.store.manifests()
            for month in (MONTHS if graph.step_of(name).is_monthly else [None])
            if name != "posts" and resolver.get_status(dg.AssetKey(name), month) == StaleStatus.STALE
        }


def set_k(study, k):
    study.settings_file.write_text(study.settings_file.read_text().replace("k = 2", f"k = {k}"))


def test_a_post_at_each_end_of_thirty_years_makes_two_events_each_with_its_own_version(tmp_path):
    ends = ["1996-01", "2025-12"]
    study = new_study(
        tmp_path, {"1.csv": posts_csv([("ann", m, ["a"], f"{m}-10") for m in [*ends, "2010-06"]])}
    )
    run(tmp_path, "--only", "counts", through_dagster=True)
    (study.inbox / "2.csv").write_text(posts_csv([("bob", m, ["b"], f"{m}-10") for m in ends]))
    run(tmp_path, "--only", "counts", through_dagster=True)
    for table in ("posts", "monthly_tags"):
        events = events_of(study, table)
        assert [event.partition for event in events] == [ends[0], "2010-06", ends[1], *ends]
        assert len({event.tags["dagster/data_version"] for event in events}) == 5
        assert "preview" in events[-1].metadata


def test_a_backfill_of_other_months_still_leaves_posts_whole_and_shows_the_new_month_last(study):
    (study.inbox / "late.csv").write_text(posts_csv([("newcomer", "x", ["a"], "2008-07-01")]))
    made = launch(study, "sources", "posts", months=MONTHS[:2]).asset_materializations_for_node("posts")
    assert [(m.partition, m.metadata["status"].value) for m in made] == [
        (MONTHS[0], "reused"),
        (MONTHS[1], "reused"),
        ("2008-07", "computed"),
    ]
    assert made[-1].metadata["preview"].records[0].data["user_id"] == "newcomer"
    assert study.table("posts").filter(user_id="newcomer").height == 1


def test_what_a_setting_or_a_stopped_run_left_stale_looks_stale_until_it_is_run(study):
    clusters = set(graph.step_of("cluster_summary").tables)
    assert looking_stale(study) == set()
    set_k(study, 3)
    assert looking_stale(study) == clusters
    run(study.folder, "--only", "clusters", through_dagster=True)
    assert looking_stale(study) == set()

    (study.inbox / "late.csv").write_text(posts_csv([("u1", "x", ["a"], "2008-02-01")]))
    run(study.folder, "--only", "posts", through_dagster=True)
    counted = {(table, "2008-02") for table in graph.step_of("monthly_tags").tables}
    assert looking_stale(study) == clusters | counted
    run(study.folder, "--only", "clusters", through_dagster=True)
    assert looking_stale(study) == set()


def test_tables_that_were_built_behind_dagster_s_back_are_reported_by_the_next_run(study):
    steps = graph.steps(["clusters"])
    (study.inbox / "late.csv").write_text(posts_csv([("u1", "x", ["a"], "2008-02-01")]))
    run(study.folder, "--only", "clusters")
    with open_instance(study) as instance:
        assert {step.name for step in steps_with_missing_events(instance, study, steps)} == {
            "sources",
            "posts",
            "monthly_counts",
            "clusters",
        }
        run(study.folder, "--only", "clusters", "--set", "clusters.k=3", through_dagster=True)
        assert steps_with_missing_events(instance, Study(study.folder), steps) == set()


def test_siblings_that_are_rewritten_get_their_events_and_checks(study):
    set_k(study, 3)
    assert launch(study, "cluster_summary").success
    for table in graph.step_of("cluster_summary").tables:
        events = events_of(study, table)
        assert len(events) == 2
        assert events[-1].metadata["dagster/row_count"].value == study.table(table).height
    with open_instance(study) as instance:
        check = dg.AssetCheckKey(dg.AssetKey("activity_centroids"), "schema")
        latest, _ = instance.event_log_storage.get_asset_check_execution_history(check, limit=9)
        (event,) = instance.fetch_materializations(check.asset_key, limit=1).records
        assert latest.evaluation.target_materialization_data.storage_id == event.storage_id


def test_a_setting_makes_only_the_steps_that_read_it_look_stale(copy_of_built):
    def versions():
        specs = build_definitions(copy_of_built.folder).resolve_all_asset_specs()
        return {spec.key.path[-1]: spec.code_version for spec in specs}

    before, text = versions(), copy_of_built.settings_file.read_text()
    copy_of_built.settings_file.write_text(text.replace("[networks]", "[networks]\nstep_tags = 40"))
    assert {name for name, now in versions().items() if now != before[name]} == {"growth_steps", "report"}


def test_the_job_runs_from_the_launchpad_with_no_month_chosen(study):
    config = {"resources": {"delicious_study": {"config": {"settings": {"clusters.k": 3}}}}}
    job = build_definitions(study.folder).resolve_job_def(JOB)
    (study.inbox / "late.csv").write_text(posts_csv([("u1", "x", ["a"], "2008-02-01")]))
    with open_instance(study) as instance:
        chosen = asset_keys(graph.steps(["clusters"]))
        assert job.execute_in_process(config, instance, asset_selection=chosen).success
    assert study.store.manifest("cluster_summary").settings["clusters.k"] == 3
    assert looking_stale(study) == set()


def test_healthy_tables_that_a_failed_run_left_red_are_reported_again(study):
    steps = graph.steps(["clusters"])
    config = {"resources": {"delicious_study": {"config": {"settings": {"clusters.kk": 3}}}}}
    assert not launch(study, *(table for step in steps for table in step.tables), run_config=config).success
    with open_instance(study) as instance:
        assert steps_with_missing_events(instance, study, steps) == set(steps)
        # The sensor launches these steps. A run by hand would find nothing to compute.
        execute(study, Launch([], steps, "by-hand"), summary := RunSummary())
        assert (summary.errors, summary.computed) == ([], {})
        assert steps_with_missing_events(instance, study, steps) == set()


def test_a_month_whose_file_is_removed_becomes_missing_and_the_preview_stays(study):
    (late := study.inbox / "late.csv").write_text(posts_csv([("u1", "x", ["a"], "2008-04-01")]))
    run(study.folder, "--only", "monthly_tags", through_dagster=True)
    late.unlink()
    run(study.folder, "--only", "monthly_tags", through_dagster=True)
    for table in ("posts", "monthly_tags"):
        with open_instance(study) as instance:
            assert instance.get_materialized_partitions(dg.AssetKey(table)) == set(MONTHS)
        shown = events_of(study, table)[-1].metadata
        assert shown["preview"].records
        assert shown["dagster/row_count"].value == study.table(table).height


def test_a_check_says_how_many_rows_are_at_fault(study):
    for number in range(23):
        (study.inbox / f"{number}.csv").write_text(f"wer,was,wann\nann,{number},2008-01-01\n")
    (warning,) = [c for c in launch(study, "sources").get_asset_check_evaluations() if not c.passed]
    assert (warning.metadata["count"].value, len(warning.metadata["offenders"].records)) == (23, 20)


def test_a_run_of_a_check_alone_changes_no_table_and_fails_on_a_damaged_one(study):
    def check():
        job = build_definitions(study.folder).resolve_job_def(JOB)
        key = dg.AssetCheckKey(dg.AssetKey("cluster_summary"), "schema")
        selection = {"asset_selection": set(), "asset_check_selection": {key}}
        job, instance = job.get_subset(**selection), dg.DagsterInstance.ephemeral()
        # The UI records the selection with the run, which `execute_in_process` would leave out.
        recorded = instance.add_run(dg.DagsterRun(job_name=JOB, **selection))
        result = execute_run(InMemoryJob(job), recorded, instance)
        assert not result.get_asset_materialization_events()
        return [evaluation.passed for evaluation in result.get_asset_check_evaluations()]

    set_k(study, 3)
    before = files_of(study.store.folder)
    assert check() == [True]
    assert files_of(study.store.folder) == before
    next((study.store.folder / "cluster_summary").glob("*.parquet")).write_text("")
    assert check() == [False]


def test_a_setting_from_the_launchpad_is_validated_and_saved(study):
    def with_settings(settings):
        config = {"resources": {"delicious_study": {"config": {"settings": settings}}}}
        return launch(study, "cluster_summary", run_config=config)

    before = study.settings_file.read_text()
    for wrong, why in [({"clusters.kk": 3}, "Did you mean clusters.k"), ({"columns.time": "never"}, "never")]:
        result = with_settings(wrong)
        assert why in "".join(
            str(event.event_specific_data) for event in result.all_events if event.is_failure
        )
        assert study.settings_file.read_text() == before
    assert with_settings({"clusters": {"k": 3}}).success
    assert "k = 3" in study.settings_file.read_text()
    assert study.store.manifest("cluster_summary").settings["clusters.k"] == 3
    assert looking_stale(study) == set()


def test_a_broken_file_and_one_with_unknown_headers_are_warned_of_by_name(study):
    (study.inbox / "broken.csv.gz").write_bytes(b"\x1f\x8b\x08 cut short")
    (study.inbox / "strange.csv").write_text("wer,was,wann\nann,x,2008-01-01\nbob,y,2008-01-02\n")
    result = launch(study, "sources")
    (warning,) = [check for check in result.get_asset_check_evaluations() if not check.passed]
    assert (result.success, warning.severity) == (True, dg.AssetCheckSeverity.WARN)
    assert {row.data["source"] for row in warning.metadata["offenders"].records} == {
        "broken.csv.gz",
        "strange.csv",
    }


def test_a_run_is_cancelled_although_the_signal_is_lost_inside_a_step(study):
    before, compute = contents(study.folder), staging._compute
    (study.inbox / "late.csv").write_text(posts_csv([("u1", "x", ["a"], "2008-02-01")]))

    def terminate(step, *arguments):
        if step.name == "monthly_counts":
            with open_instance(study) as instance:
                instance.report_run_canceling(instance.get_runs(limit=1)[0])
        return compute(step, *arguments)

    with patch.object(staging, "_compute", terminate):
        launch(study, "sources", "posts", "monthly_tags")
    with open_instance(study) as instance:
        assert instance.get_runs(limit=1)[0].status == dg.DagsterRunStatus.CANCELED
    assert contents(study.folder)["monthly_tags"] == before["monthly_tags"]
    assert not study.snapshots.exists()


def test_a_run_goes_to_the_instance_that_dagster_home_names(tmp_path, monkeypatch):
    (home := tmp_path / "home").mkdir()
    (home / "dagster.yaml").write_text("telemetry: {enabled: false}")
    monkeypatch.setenv("DAGSTER_HOME", str(home))
    study = new_study(tmp_path / "study", {"posts.csv": posts_csv(POSTS)})
    run(study.folder, "--only", "sources", through_dagster=True)
    with dg.DagsterInstance.from_config(str(home)) as instance:
        assert [run.is_success for run in instance.get_runs()] == [True]
    assert not (study.dagster_home / "history").exists()
