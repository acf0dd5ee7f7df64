"""The months that Dagster shows as partitions."""

import json
from collections.abc import Collection
from datetime import UTC, datetime, timedelta

import dagster as dg

from delicious_assets.store.files import read_json, write_text
from delicious_assets.study import Study

_FORMAT = "%Y-%m"


def widen(study: Study, months: Collection[str]) -> None:
    """Take in some months. The calendar never shrinks, since a queued run may name its ends."""
    months = [*months, *_ends(study)]
    write_text(study.dagster_home / "calendar.json", json.dumps({"first": min(months), "last": max(months)}))


def is_known(study: Study) -> bool:
    return bool(_ends(study))


def calendar(study: Study) -> dg.TimeWindowPartitionsDefinition:
    ends = _ends(study) or [datetime.now(UTC).strftime(_FORMAT)]
    after_last = datetime.strptime(max(ends), _FORMAT) + timedelta(days=32)
    # Two months of offset, since a zone east of UTC starts a month early.
    return dg.MonthlyPartitionsDefinition(
        start_date=min(ends), end_date=after_last.strftime(_FORMAT), fmt=_FORMAT, end_offset=2
    )


def range_tags(partitions: dg.PartitionsDefinition, months: Collection[str]) -> dict[str, str]:
    """Run tags for the shortest range that covers those of `months` which are on the calendar."""
    keys = partitions.get_partition_keys()
    covered = [key for key in keys if key in months] or keys[-1:]
    return {
        "dagster/asset_partition_range_start": covered[0],
        "dagster/asset_partition_range_end": covered[-1],
    }


def _ends(study: Study) -> list[str]:
    return list(read_json(study.dagster_home / "calendar.json").values())
