"""The names by which Dagster knows a study's job, automation and assets."""

from collections.abc import Iterable

import dagster as dg

from delicious_assets.build.step import Step

JOB = "update_study"
SCHEDULE, SENSOR, RELOADING_SENSOR = "scheduled_update", "changed_sources", "reload_definitions"


def asset_keys(steps: Iterable[Step]) -> list[dg.AssetKey]:
    """Return the asset key of each table that these steps make."""
    return [dg.AssetKey(table) for step in steps for table in step.tables]
