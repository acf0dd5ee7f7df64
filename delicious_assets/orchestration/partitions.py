"""Turns the study's calendar into Dagster's partitions, and makes the tags that name a run's months."""

from datetime import UTC, datetime, timedelta
from functools import partial

import dagster as dg

from delicious_assets.orchestration.calendar import calendar_ends
from delicious_assets.study.folder import StudyFolder

LAUNCHER = "delicious/launcher"
BY_HAND = "command line"
"""The launcher of a run from the command line or Python."""

_RANGE_START = "dagster/asset_partition_range_start"
_FORMAT = "%Y-%m"
# Two months of offset, since a zone east of UTC starts a month early.
_monthly = partial(dg.MonthlyPartitionsDefinition, fmt=_FORMAT, end_offset=2)

ALL_MONTHS = _monthly(start_date="1994-12")
"""Every month that a post may have. A study's definitions narrow this to its own calendar."""


def monthly_partitions(study: StudyFolder) -> dg.TimeWindowPartitionsDefinition:
    """Return the study's calendar as Dagster partitions. A new study has the present month alone."""
    ends = calendar_ends(study) or [datetime.now(UTC).strftime(_FORMAT)]
    after_last = datetime.strptime(max(ends), _FORMAT) + timedelta(days=32)
    return _monthly(start_date=min(ends), end_date=after_last.strftime(_FORMAT))


def own_run_tags(launcher: str, month: str) -> dict[str, str]:
    """Return the tags of a run that computes whichever months are stale. Dagster needs it to name one."""
    return {
        LAUNCHER: launcher,
        _RANGE_START: month,
        "dagster/asset_partition_range_end": month,
    }


def names_a_month(run: dg.DagsterRun) -> bool:
    """Return whether a run was launched for a partition or a range of partitions."""
    return _RANGE_START in run.tags or "dagster/partition" in run.tags
