"""Defines the job, the schedule and the sensor. A tick reads no source; the run that it launches does."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import dagster as dg
from cronsim import CronSim

from delicious_assets.build import graph
from delicious_assets.build.step import LIVE, STEP_OF_TABLE, Step
from delicious_assets.mining.alerts import webhook
from delicious_assets.orchestration import locate, rebuilding
from delicious_assets.orchestration.names import JOB, SCHEDULE, SENSOR, asset_keys
from delicious_assets.orchestration.other_runs import SLOW, TIER, OtherRuns
from delicious_assets.orchestration.partitions import LAUNCHER, own_run_tags
from delicious_assets.orchestration.planning import MANUAL_QUEUES, plan
from delicious_assets.orchestration.provenance import steps_with_missing_events
from delicious_assets.settings.model import Settings
from delicious_assets.sources.ingest.file_stability import still_changing
from delicious_assets.sources.ingest.listing import source_files
from delicious_assets.sources.ingest.reading import ingest_status
from delicious_assets.sources.sites.settings import CrawlSettings
from delicious_assets.store.files import fingerprint
from delicious_assets.store.locks import is_held
from delicious_assets.store.recency import Recency
from delicious_assets.study import reviews, source_list
from delicious_assets.study.folder import StudyFolder
from delicious_assets.study.pseudonyms import hiding_names_in_errors, is_enforced

_BUSY, _UP_TO_DATE = "A run is in progress.", "Everything is up to date."

# Hashing more than this might outlast a tick, so such files are taken to be new.
_TICK_BYTES = 100_000_000


def definitions(folder: Path, settings: Settings, months: dg.PartitionsDefinition) -> dg.Definitions:
    """Return the study's job, with the schedule and the sensor that launch it."""
    job = dg.define_asset_job(
        JOB,
        selection=asset_keys(graph.steps()),
        description="Bring the study up to date, computing only what changed. Its settings are in "
        "`study.toml`; the launchpad changes them under `resources: delicious_study: config: settings`.",
    )

    def request(steps: Sequence[Step], launcher: str, tier: str | None = None) -> dg.RunRequest:
        """Ask for a run of these steps, tagged with who launched it and for which tier."""
        tags = own_run_tags(launcher, months.get_partition_keys()[-1]) | ({TIER: tier} if tier else {})
        return dg.RunRequest(asset_selection=asset_keys(steps), tags=tags)

    @dg.schedule(
        job=job,
        cron_schedule=settings.schedule.cron,
        execution_timezone=settings.posts.time_zone or "UTC",
        default_status=dg.DefaultScheduleStatus.RUNNING,
    )
    def scheduled_update(context: dg.ScheduleEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        """Crawl the study's sites, query its databases, and recompute what is out of date and due."""
        now = StudyFolder(folder)
        others = OtherRuns(now, _instance_or_none(context))
        # When both tick at once, the schedule waits for the sensor, and the sensor gives way to it.
        others.wait_for_tick(SENSOR)
        with hiding_names_in_errors(now):
            # Only a run can tell whether a site or a database has changed.
            is_polled = bool(now.settings.of(CrawlSettings).sites or source_list.database_entries(now))
            own = [run for run in others.going if run.tags.get(LAUNCHER) == "schedule"]
            if any(map(others.is_at_live_steps, own)):
                return dg.SkipReason("The last scheduled run has not ended.")
            if not is_polled and any(map(others.is_at_live_steps, others.going)):
                return dg.SkipReason(_BUSY)
            # The sensor may be switched off, so a rebuild that falls due before the next tick is made now.
            wait = _postponement(
                others,
                expects_data=is_polled or bool(_due_steps(now, None, graph.steps(["posts", "messages"]))),
                until=_next_tick(now.settings),
            )
            # Slow analyses that are still going hold up no crawl.
            is_slow_going = others.going and others.has_slow_steps()
            steps = graph.steps([LIVE] if is_slow_going else [LIVE, *_never_postponed(now)] if wait else [])
            steps = steps if is_polled else _due_steps(now, others.instance, steps)
        return request(steps, "schedule") if steps else dg.SkipReason(str(wait or _UP_TO_DATE))

    status = dg.DefaultSensorStatus.RUNNING if settings.schedule.watch else dg.DefaultSensorStatus.STOPPED

    @dg.sensor(job=job, minimum_interval_seconds=15, default_status=status)
    def changed_sources(context: dg.SensorEvaluationContext) -> list[dg.RunRequest] | dg.SkipReason:
        """Recompute what is out of date: the live tables first, and the slow ones once they are due."""
        now = StudyFolder(folder)
        others = OtherRuns(now, _instance_or_none(context))
        is_by_hand = any(is_held(now.locks / queue) for queue in MANUAL_QUEUES.values())
        if (
            is_by_hand
            or others.is_deciding(SCHEDULE)
            or is_held(now.lock_file, alone=True)
            or any(map(others.is_at_live_steps, others.going))
        ):
            return dg.SkipReason(_BUSY)
        tried = dict(entry.split("=") for entry in (context.cursor or "").split() if "=" in entry)
        with hiding_names_in_errors(now):
            arriving = _arriving_file(now)
            webhook_wait = _webhook_wait(now)
            # A failed delivery leaves its step out of date, which would launch a run at every tick.
            paused = {STEP_OF_TABLE["alert_deliveries"]} if webhook_wait else set()
            live = [step for step in graph.steps([LIVE]) if step not in paused]
            due = {LIVE: [] if arriving else _due_steps(now, others.instance, live)}
            states = {LIVE: _tier_state(now, due[LIVE], [LIVE])}

            def needs_launch(tier: str) -> bool:
                """Return whether a tier has stale steps that no earlier run was given in this state."""
                return bool(due[tier]) and (states[tier] != tried.get(tier) or others.was_stopped(tier))

            # The slow analyses follow the live ones, and get their turn even if new data never stop.
            is_slow_going = others.has_slow_steps()
            may_be_slow = not is_slow_going and (not needs_launch(LIVE) or others.was_live_last())
            wait = _postponement(others) if may_be_slow else None
            wanted = [step for step in graph.steps() if step not in paused]
            if wait:
                wanted = [step for step in wanted if step.is_live or step.name in _never_postponed(now)]
            due[SLOW] = _due_slow_steps(now, others.instance, wanted) if may_be_slow else []
            states[SLOW] = _tier_state(now, due[SLOW], [])
        launched = list(filter(needs_launch, due))
        settled = {tier for tier in due if not due[tier] and (tier == LIVE or may_be_slow)}
        tried |= {tier: states[tier] for tier in launched}
        context.update_cursor(
            " ".join(f"{tier}={state}" for tier, state in tried.items() if tier not in settled)
        )
        if launched:
            return [request(due[tier], "sensor", tier) for tier in launched]
        if arriving:
            return dg.SkipReason(f"{arriving} is still being written.")
        if any(due.values()):
            return dg.SkipReason(
                "A run was launched for this change. If it failed, the schedule tries again."
            )
        return dg.SkipReason(
            _BUSY if is_slow_going else " ".join(map(str, filter(None, [webhook_wait, wait]))) or _UP_TO_DATE
        )

    return dg.Definitions(jobs=[job], schedules=[scheduled_update], sensors=[changed_sources])


def _instance_or_none(
    context: dg.SensorEvaluationContext | dg.ScheduleEvaluationContext,
) -> dg.DagsterInstance | None:
    """Return a tick's Dagster instance. A tick that is evaluated by hand may have none."""
    with suppress(dg.DagsterInvariantViolationError):
        return context.instance
    return None


def _postponement(
    others: OtherRuns, *, expects_data: bool = False, until: datetime | None = None
) -> rebuilding.Postponement | None:
    """Return why the slow analyses wait. They do not after a run that died before it could redact them."""
    if not others.going and any(others.study.store.superseded.glob("*.json")):
        return None
    return rebuilding.postponement(others.study, expects_data=expects_data, until=until)


def _next_tick(settings: Settings) -> datetime | None:
    """Return when the schedule will tick next."""
    local_time = rebuilding.current_time().astimezone(ZoneInfo(settings.posts.time_zone or "UTC"))
    return next(CronSim(settings.schedule.cron, local_time), None)


def _never_postponed(study: StudyFolder) -> list[str]:
    """Name the digest, if it is switched on or has left a page that must now be deleted."""
    stored = study.store.manifest(rebuilding.DIGEST)
    return [rebuilding.DIGEST] if study.settings.schedule.digest or (stored and stored.rows) else []


def _webhook_wait(study: StudyFolder) -> str | None:
    """Say why the sensor does not post to the webhook yet. Return None if it may."""
    backoff = webhook.next_retry(reviews.read(study)) if webhook.configured_url() else None
    if backoff is None or backoff[0] <= datetime.now(UTC):
        return None
    retry_at, problem = backoff
    return (
        f"{problem} Check {webhook.URL_VARIABLE}. The undelivered flags are kept, and will be sent again at "
        f"{retry_at.astimezone(UTC):%H:%M:%S} UTC, or at once by `delicious run`."
    )


def _due_steps(study: StudyFolder, instance: dg.DagsterInstance | None, steps: Sequence[Step]) -> list[Step]:
    """Return those of the steps that are out of date, or whose events Dagster lacks.

    A mistake in the settings, or a source that has gone, raises and so fails the tick.
    """
    has_sites = bool(study.settings.of(CrawlSettings).sites)
    steps = [step for step in steps if not (has_sites and step.name == "crawls")]
    if locate.is_new_demo(study) or not is_enforced(study) or _unhashed_bytes(study) > _TICK_BYTES:
        return steps
    due = plan(study, steps).keys() | (
        steps_with_missing_events(instance, study, steps) if instance else set()
    )
    return [step for step in steps if step in due]


def _due_slow_steps(
    study: StudyFolder, instance: dg.DagsterInstance | None, wanted: Sequence[Step]
) -> list[Step]:
    """Return the `wanted` steps for a run of the slow analyses, judging by the sources as last read.

    After new data their upstream steps come too, since a live run may be half done when this one begins.
    """
    manifests, reading = study.store.manifests(), graph.steps(["sources"])
    if "sources" not in manifests or not is_enforced(study):
        return []
    steps = [step for step in wanted if step not in reading]
    if not (slow := [step for step in steps if not step.is_live]):
        return []
    due = plan(study, steps).keys() | (
        steps_with_missing_events(instance, study, slow) if instance else set()
    )
    slow = [step for step in slow if step in due]
    tables, recency = [step.tables[0] for step in slow], Recency(manifests.get)
    has_new_data = any(table not in manifests or recency.is_behind(table) for table in tables)
    return [step for step in graph.steps(tables) if step in steps] if has_new_data else slow


def _tier_state(study: StudyFolder, steps: Sequence[Step], only: Sequence[str]) -> str:
    """Hash everything that could make a run of these steps end differently from the last one."""
    if not steps:
        return ""
    files = [(str(file), file.stat().st_ctime_ns) for file in source_files(study)]
    stored = (study.store.manifest(name) for step in graph.steps(only) for name in step.tables)
    times = [str(manifest and manifest.built_at) for manifest in stored]
    return fingerprint(files, times, study.settings.model_dump(mode="json"), [step.name for step in steps])


def _unhashed_bytes(study: StudyFolder) -> int:
    """Return the total size of the source files whose hashes are not yet known."""
    return sum(file.stat().st_size for file in source_files(study) if not study.store.hashes.knows(file))


def _arriving_file(study: StudyFolder) -> str | None:
    """Name a file that is still being copied to the inbox, unless another is ready to be read."""
    files = source_files(study)
    if is_enforced(study) and _unhashed_bytes(study) <= _TICK_BYTES:
        new = {file for found in ingest_status(study).unread for file in found.source.files}
    else:
        new = {file for file in files if not study.store.hashes.knows(file)}
    inbox = {file for file in new if files.get(file) == "inbox"}
    if not new or still_changing(inbox, study.settings.schedule.quiet_seconds, wait=False) != new:
        return None
    return "A file" if study.settings.posts.pseudonymize else min(new).name
