"""Keeps the study's calendar, which is the range of months that Dagster shows as partitions."""

import json
from collections.abc import Collection

from delicious_assets.store.files import read_json, write_text
from delicious_assets.study.folder import StudyFolder


def calendar_ends(study: StudyFolder) -> list[str]:
    """Return the calendar's first and last month, or [] until the study's sources have been read."""
    return list(read_json(study.dagster_home / "calendar.json").values())


def widen_calendar(study: StudyFolder, months: Collection[str]) -> None:
    """Extend the calendar to cover some months. It never shrinks, since a queued run may name its ends."""
    months = [*months, *calendar_ends(study)]
    write_text(study.dagster_home / "calendar.json", json.dumps({"first": min(months), "last": max(months)}))
