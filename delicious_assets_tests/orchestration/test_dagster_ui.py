"""The real web server and daemon on loopback, driven by a real browser."""

import os
import re
import shutil
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

import dagster as dg
import httpx
import pytest

from delicious_assets.build import graph
from delicious_assets.orchestration.instance import open_instance
from delicious_assets.orchestration.other_runs import TIER
from delicious_assets.orchestration.planning import plan
from delicious_assets.settings.assigning import assign_values
from delicious_assets.settings.running import ScheduleSettings
from delicious_assets.store.catalogue import CATALOGUE
from delicious_assets_tests.chromium import chromium, needs_chromium
from delicious_assets_tests.loopback import Feed
from delicious_assets_tests.processes import DELICIOUS, eventually, free_port, started
from delicious_assets_tests.studies import QUICK, new_study, posts_csv, refusal, run

pytestmark = pytest.mark.slow

REPOSITORY = Path(__file__).parents[2]
POSTS = [("ann", "x", ["a"], "2008-01-10"), ("bob", "x", ["a", "b"], "2008-02-10")]
# The daily schedule would add a run to a test that happens to go on at that hour.
UNSCHEDULED = QUICK.replace("[schedule]", '[schedule]\ncron = "0 0 29 2 *"')
UNWATCHED = UNSCHEDULED.replace("[schedule]", "[schedule]\nwatch = false")


class UI:
    def __init__(self, port, instance, log):
        self.address, self.instance, self.log = f"http://127.0.0.1:{port}", instance, log

    def ask(self, query):
        answer = httpx.post(f"{self.address}/graphql", json={"query": query}, trust_env=False, timeout=300)
        return answer.json()["data"]

    def asset(self, name, fields):
        """Empty while the definitions are being loaded again."""
        node = f'assetNodeOrError(assetKey: {{path: ["{name}"]}}) {{ ... on AssetNode {{ {fields} }} }}'
        return (self.ask(f"{{ {node} }}") or {}).get("assetNodeOrError", {})

    def sensor(self, name):
        (place,) = self.ask(
            "{ repositoriesOrError { ... on RepositoryConnection { nodes { location { name } } } } }"
        )["repositoriesOrError"]["nodes"]
        return f"""sensorSelector: {{repositoryLocationName: "{place["location"]["name"]}",
                   repositoryName: "__repository__", sensorName: "{name}"}}"""

    def ticks(self, name):
        state = "... on Sensor { sensorState { ticks { status runIds error { causes { message } } } } }"
        found = self.ask(f"{{ sensorOrError({self.sensor(name)}) {{ {state} }} }}")["sensorOrError"]
        return found["sensorState"]["ticks"]

    def until(self, condition):
        def checked():
            assert not any(run.is_failure for run in self.instance.get_runs()), self.explain()
            return condition()

        return eventually(checked, explain=self.explain)

    def is_idle(self):
        return all(run.is_finished for run in self.instance.get_runs())

    def explain(self):
        runs = [(run.status.name, len(run.asset_selection or ())) for run in self.instance.get_runs()]
        backfills = [(backfill.status, backfill.error) for backfill in self.instance.get_backfills()]
        return f"{runs}\n{backfills}\n{self.log.read_text()[-6000:]}"


@contextmanager
def delicious_ui(study, folder):
    port, log = free_port(), folder / "ui.log"
    with (
        started([DELICIOUS, "ui", "--study", study.folder, "--port", port], log),
        open_instance(study) as instance,
    ):
        ui = UI(port, instance, log)
        eventually(lambda: ui.address in log.read_text(), explain=log.read_text)
        assert httpx.get(f"{ui.address}/server_info", trust_env=False, timeout=300).is_success
        yield ui
        assert "Warning" not in log.read_text()


@contextmanager
def dagster_dev(study, folder):
    """A bare `dagster dev` beside the project's workspace.yaml and dagster.yaml."""
    for name in ("workspace.yaml", "dagster.yaml"):
        shutil.copy(REPOSITORY / name, folder)
    port, log = free_port(), folder / "dagster.log"
    command = [sys.executable, "-m", "dagster", "dev", "-h", "127.0.0.1", "-p", port]
    environment = os.environ | {"DELICIOUS_STUDY": str(study.folder)}
    with open_instance(study) as instance, started(command, log, cwd=folder, env=environment):
        ui = UI(port, instance, log)
        ui.until(lambda: ui.asset("posts", "id"))
        yield ui


def click_materialize_all(address):
    with chromium() as browser:
        page = browser.new_page()
        page.set_default_timeout(300_000)
        page.route(re.compile(f"^(?!{re.escape(address)})"), lambda route: route.abort())
        page.goto(f"{address}/asset-groups")
        page.get_by_role("button", name="Materialize all").click()
        page.get_by_role("button", name="All", exact=True).click()
        with page.expect_response(lambda response: "Launch" in response.url):
            page.get_by_role("button", name=re.compile("^Launch")).click()


@needs_chromium
def test_materialize_all_on_a_new_study_makes_progress_beside_the_sensor_s_own_run(tmp_path):
    study = new_study(tmp_path / "study", {"posts.csv": posts_csv(POSTS)}, UNSCHEDULED)
    # The sensor's slow run stays at this step until the backfill's first run has ended.
    (held := ExitStack()).enter_context(study.locked("step-user_tags"))
    with held, delicious_ui(study, tmp_path) as ui:
        instance = ui.instance
        (by_sensor,) = ui.until(lambda: instance.get_runs(dg.RunsFilter(tags={TIER: "slow"})))
        ui.until(lambda: study.store.manifest("coded_tags"))
        click_materialize_all(ui.address)
        (backfill,) = instance.get_backfills()
        of_backfill = dg.RunsFilter.for_backfill(backfill.backfill_id)
        ui.until(lambda: any(run.is_success for run in instance.get_runs(of_backfill)))
        assert not instance.get_run_by_id(by_sensor.run_id).is_finished
        held.close()
        ui.until(lambda: instance.get_backfill(backfill.backfill_id).status.name.startswith("COMPLETED"))
        assert instance.get_backfill(backfill.backfill_id).status.name == "COMPLETED_SUCCESS"
        ui.until(ui.is_idle)
        assert all(instance.get_latest_materialization_event(dg.AssetKey(name)) for name in CATALOGUE)
        blocking = [(c.table, c.name) for step in graph.steps() for c in step.checks if c.is_blocking]
        for table, check in blocking + [(name, "schema") for name in CATALOGUE]:
            record = instance.get_latest_asset_check_evaluation_record(
                dg.AssetCheckKey(dg.AssetKey(table), check)
            )
            assert record.evaluation.passed, (table, check)
        assert {node["staleStatus"] for node in ui.ask("{ assetNodes { staleStatus } }")["assetNodes"]} == {
            "FRESH"
        }
        assert "is taken" in refusal("ui", "--study", study.folder, "--port", ui.address.rpartition(":")[2])


def test_new_posts_reach_the_live_tables_while_the_slow_analyses_are_held_up(tmp_path):
    study = new_study(tmp_path / "study", {"posts.csv": posts_csv(POSTS)}, UNSCHEDULED)
    (held := ExitStack()).enter_context(study.locked("step-user_tags"))
    with held, delicious_ui(study, tmp_path) as ui:
        ui.until(lambda: study.store.manifest("coded_tags"))
        (study.inbox / "new.csv").write_text(posts_csv([("cy", "y", ["a"], "2008-02-20")]))
        ui.until(lambda: "cy" in study.table("monthly_activity")["user_id"])
        assert study.store.manifest("user_tags") is None
        held.close()
        ui.until(lambda: study.store.manifest("report") and not plan(study, graph.steps()) and ui.is_idle())
        assert study.sql("SELECT posts FROM tag_popularity WHERE tag = 'a'").item() == 3
        assert [run.tags[TIER] for run in ui.instance.get_runs(ascending=True, limit=4)] == [
            "live",
            "slow",
        ] * 2


def test_the_daemon_follows_a_setting_a_new_month_a_site_and_a_mistake_with_no_reload_by_hand(tmp_path):
    study = new_study(tmp_path / "study", {"posts.csv": posts_csv(POSTS)}, UNWATCHED)
    run(study.folder, through_dagster=True)

    def add_to_settings(text):
        draft = tmp_path / "draft.toml"
        draft.write_text(study.settings_file.read_text().replace("[schedule]", f"{text}\n[schedule]"))
        draft.replace(study.settings_file)

    with dagster_dev(study, tmp_path) as ui, Feed() as site:

        def looking_stale():
            nodes = (ui.ask("{ assetNodes { assetKey { path } staleStatus } }") or {}).get("assetNodes", [])
            return {node["assetKey"]["path"][0] for node in nodes if node["staleStatus"] != "FRESH"}

        def crons():
            nodes = "... on RepositoryConnection { nodes { schedules { cronSchedule } } }"
            found = (ui.ask(f"{{ repositoriesOrError {{ {nodes} }} }}") or {}).get("repositoriesOrError", {})
            return [one["cronSchedule"] for node in found.get("nodes", []) for one in node["schedules"]]

        assert looking_stale() == set()
        add_to_settings("[clusters]\nk = 4")
        assert ui.until(looking_stale) == {*graph.step_of("cluster_summary").tables, "report"}
        ui.ask(f"mutation {{ startSensor({ui.sensor('changed_sources')}) {{ __typename }} }}")
        ui.until(lambda: ui.instance.get_runs_count() == 2 and ui.is_idle())
        assert looking_stale() == set()

        (study.inbox / "new.csv").write_text(posts_csv([("cy", "y", ["a"], "2008-03-20")]))
        ui.until(lambda: ui.asset("posts", "partitionKeys").get("partitionKeys", [""])[-1] == "2008-03")
        ui.until(
            lambda: study.sql("SELECT posts FROM tag_popularity WHERE tag = 'a'").item() == 3 and ui.is_idle()
        )
        shown = ui.asset("posts", "assetMaterializations { partition metadataEntries { label } }")
        latest, *earlier = shown["assetMaterializations"]
        assert (latest["partition"], len(earlier)) == ("2008-03", 2)
        assert {"label": "preview"} in latest["metadataEntries"]
        assert looking_stale() == set()

        site.count = 3
        crawl = site.entry().model_dump(exclude_defaults=True)
        study.reload()
        assign_values(study.document, {"crawl.sites": [crawl], "schedule.cron": "* * * * *"})
        study.save()
        ui.until(lambda: study.store.manifest("posts").rows == 6)
        assert ui.instance.get_runs(dg.RunsFilter(tags={"dagster/schedule_name": "scheduled_update"}))

        add_to_settings("[tree]\nfoldz = 3")
        (failed, *_) = eventually(
            lambda: [t for t in ui.ticks("reload_definitions") if t["status"] == "FAILURE"]
        )
        assert "Did you mean tree.folds" in str(failed)

        # As if it had been saved during a reload.
        place = ui.ask("{ workspaceOrError { ... on Workspace { locationEntries { name } } } }")
        name = place["workspaceOrError"]["locationEntries"][0]["name"]
        ui.ask(f'mutation {{ reloadRepositoryLocation(repositoryLocationName: "{name}") {{ __typename }} }}')
        ui.until(lambda: crons() == [ScheduleSettings().cron])
        study.settings_file.write_text(study.settings_file.read_text().replace("foldz", "folds"))
        ui.until(lambda: crons() == ["* * * * *"])


def test_a_ui_that_a_script_started_in_the_background_stops_when_it_is_terminated(tmp_path):
    study, log = new_study(tmp_path / "s", {"posts.csv": posts_csv(POSTS)}, UNWATCHED), tmp_path / "ui.log"
    ignoring_interrupts = ["sh", "-c", 'trap "" INT; exec "$@"', "sh"]
    command = [*ignoring_interrupts, DELICIOUS, "ui", "--study", study.folder, "--port", port := free_port()]
    with started(command, log) as process:
        eventually(lambda: f":{port}" in log.read_text(), explain=log.read_text)
        process.terminate()
        assert process.wait(timeout=120) == 0
