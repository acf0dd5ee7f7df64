"""Makes Dagster reload the definitions when the study's months or settings have changed."""

from pathlib import Path
from typing import Any

import dagster as dg

from delicious_assets.orchestration.dagster_internals import reload_code_location
from delicious_assets.orchestration.locate import study_to_run
from delicious_assets.orchestration.partitions import monthly_partitions
from delicious_assets.orchestration.provenance import code_versions
from delicious_assets.settings.model import Settings
from delicious_assets.study.folder import StudyFolder


def reloading_sensor(
    folder: Path, settings: Settings, months: dg.TimeWindowPartitionsDefinition
) -> dg.SensorDefinition:
    """Return the sensor that reloads these definitions once the study no longer matches them."""
    loaded = _facts_in_definitions(StudyFolder(folder), settings, months)

    @dg.sensor(minimum_interval_seconds=5, default_status=dg.DefaultSensorStatus.RUNNING)
    def reload_definitions(context: dg.SensorEvaluationContext) -> dg.SkipReason:
        """Show new months and changed settings without a reload by hand. It launches no run."""
        now = study_to_run(folder)
        current = _facts_in_definitions(now, now.settings, monthly_partitions(now))
        changed = [name for name in loaded if current[name] != loaded[name]]
        if not changed:
            return dg.SkipReason("The definitions are current.")
        if not reload_code_location(context):
            return dg.SkipReason(f"The {changed[0]} changed. Reload the definitions to see that.")
        return dg.SkipReason(f"The {changed[0]} changed, so the definitions were reloaded.")

    return reload_definitions


def _facts_in_definitions(
    study: StudyFolder, settings: Settings, months: dg.TimeWindowPartitionsDefinition
) -> dict[str, Any]:
    """Return the months and settings that definitions take in when they load, to compare later."""
    return {
        "months": (months.start, months.end),
        "settings": (code_versions(settings, study.store), settings.schedule, settings.study.is_synthetic),
    }
