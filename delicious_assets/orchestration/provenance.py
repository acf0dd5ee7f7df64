"""Computes the versions that make Dagster's "unsynced" marks true, and finds events that it lacks.

Dagster compares an asset with its direct parents only, skips monthly ones, and knows nothing of settings.
So an asset's code version covers the code and settings of all that is upstream, and every whole table has
`sources` as a parent.
"""

from collections.abc import Iterable, Mapping, Sequence

import dagster as dg

from delicious_assets.build import graph
from delicious_assets.build.freshness import step_version
from delicious_assets.build.step import STEP_OF_TABLE, Step, parameters
from delicious_assets.orchestration.dagster_internals import latest_event_id
from delicious_assets.orchestration.names import asset_keys
from delicious_assets.settings.model import Settings, full_model, section_name
from delicious_assets.settings.tracking import flat_values
from delicious_assets.sources.sites.settings import CrawlSettings
from delicious_assets.store.catalogue import CATALOGUE
from delicious_assets.store.files import fingerprint
from delicious_assets.store.manifest import WHOLE, Manifest, Partition
from delicious_assets.store.tables import Store
from delicious_assets.study.folder import StudyFolder

_CODE, _DATA = "dagster/code_version", "dagster/data_version"
_READING = ("posts", "tags", "columns", "scope", "follows")


def code_versions(settings: Settings, store: Store, only: Iterable[str] = ()) -> dict[str, str]:
    """Return the code version that Dagster is told for each step, by the step's name.

    It covers the settings that the step read when it last ran, or else all of its sections. Settings at their
    defaults are left out, so that the version does not change merely because the step has now run.

    only: some tables, to leave out the steps that are not upstream of them.
    """
    defaults = flat_values(full_model()())
    changed = {key: value for key, value in flat_values(settings).items() if value != defaults.get(key)}
    versions: dict[str, str] = {}
    for step in graph.steps(only):
        sections = [section_name(kind) for kind in step.sections.values()]
        sections += ["seed"] if "seed" in parameters(step.compute) else []
        sections += _READING if step.name == "sources" else ()
        own = {key: value for key, value in changed.items() if key.partition(".")[0] in sections}
        if own and step.name != "sources" and (stored := store.manifest(step.tables[0])):
            own = {key: value for key, value in own.items() if key in stored.settings}
        # A crawl counts through the files that it leaves.
        upstream = sorted(versions[STEP_OF_TABLE[t].name] for t in step.parents if t != "crawls")
        versions[step.name] = fingerprint(step_version(step), own, upstream)
    return versions


def version_tags(
    name: str, part: str, version: str, manifests: Mapping[str, Manifest | None]
) -> dict[str, str]:
    """Return the event tags that give the code and data versions of a table or of one of its months."""
    stored = manifests[name]
    assert stored is not None
    if part != WHOLE:
        # Dagster can be asked for the months' data versions only, so those cover the code's too.
        return {_CODE: version, _DATA: fingerprint(version, stored.parts.get(part, Partition()).digest)}
    parents = [table for table in STEP_OF_TABLE[name].parents if not CATALOGUE[table].is_monthly]
    return {_CODE: version, _DATA: stored.digest} | input_tags(parents, manifests)


def input_tags(parents: Iterable[str], manifests: Mapping[str, Manifest | None]) -> dict[str, str]:
    """Return the event tags that give the data version of each parent table."""
    return {
        f"dagster/input_data_version/{name}": stored.digest if (stored := manifests.get(name)) else "INITIAL"
        for name in parents
    }


def pointer_tags(context: dg.AssetExecutionContext, parents: Iterable[str]) -> dict[str, str]:
    """Return the event tags that point at each parent's latest event.

    Dagster marks a month as unsynced if its parent's month has changed since that event.
    """
    return {
        f"dagster/input_event_pointer/{name}": str(latest_event_id(context, name) or "NULL")
        for name in parents
    }


def months_with_missing_events(
    instance: dg.DagsterInstance, name: str, stored: Manifest, version: str
) -> set[str]:
    """Return the months of a table whose latest event is missing, or describes other rows."""
    told = instance.event_log_storage.get_latest_tags_by_partition(
        dg.AssetKey(name), dg.DagsterEventType.ASSET_MATERIALIZATION, [_DATA]
    )
    true = {month: version_tags(name, month, version, {name: stored}) for month in {*stored.parts, *told}}
    return {month for month, tags in true.items() if told.get(month, {}).get(_DATA) != tags[_DATA]}


def steps_with_missing_events(
    instance: dg.DagsterInstance, study: StudyFolder, steps: Sequence[Step]
) -> set[Step]:
    """Return the steps with a table that Dagster shows wrongly, as after a run that was stopped or failed."""
    versions, manifests = code_versions(study.settings, study.store), study.store.manifests()
    entries = [record.asset_entry for record in instance.get_asset_records(asset_keys(steps))]
    failed_runs = set(instance.get_run_ids(dg.RunsFilter(statuses=[dg.DagsterRunStatus.FAILURE])))
    recorded, shown_as_failed = {}, set()
    for entry in entries:
        name, event = entry.asset_key.path[-1], entry.last_materialization
        if event and event.asset_materialization:
            recorded[name] = dict(event.asset_materialization.tags or {})
        if entry.last_run_id in failed_runs and not (event and event.run_id == entry.last_run_id):
            shown_as_failed.add(name)

    def is_missing(step: Step, name: str) -> bool:
        """Return whether Dagster's latest events of one table fail to describe it."""
        if name == "crawls":
            # With sites, running the step would ask them for news, which only the schedule or the user may.
            return name in shown_as_failed and not study.settings.of(CrawlSettings).sites
        if name in shown_as_failed:
            return True
        if step.is_monthly:
            return bool(months_with_missing_events(instance, name, manifests[name], versions[step.name]))
        true = version_tags(name, WHOLE, versions[step.name], manifests)
        return not true.items() <= recorded.get(name, {}).items()

    return {
        step for step in steps if any(is_missing(step, name) for name in step.tables if name in manifests)
    }
