"""Describes each reading as a row of the table `sources`."""

import polars as pl

from delicious_assets.errors import InputError
from delicious_assets.sources import merge
from delicious_assets.sources.ingest.caching import HIDDEN_PROBLEM
from delicious_assets.sources.ingest.listing import Reading
from delicious_assets.sources.ingest.packs import ReadingCache
from delicious_assets.sources.ingest.reading import IngestStatus
from delicious_assets.study.folder import StudyFolder

_EMPTY_STATISTICS: dict[str, object] = {
    **dict.fromkeys(["rows_read", "rows_used", "rows_rejected", "rows_private", "private_tags"], 0),
    **{"encoding": None, "roles": [], "ignored_columns": [], "first_post": None},
}
_COLUMN_TYPES = {
    **dict.fromkeys(["problem", "encoding", "first_post"], pl.String()),
    **dict.fromkeys(["roles", "ignored_columns"], pl.List(pl.String)),
}


def source_rows(study: StudyFolder, status: IngestStatus) -> pl.DataFrame:
    """Return the rows of the `sources` table: each distinct source's format, row counts and problem."""
    readings = {reading.id: reading for reading in status.readings.values()}.values()
    if not readings:
        raise InputError(f"{study.folder}: the study has no source. Name one, or put it in {study.inbox}.")
    settings = study.settings.posts
    summaries = {reading.key: reading.parsed for reading in readings if reading.parsed}
    places = ReadingCache(study).locate(summaries)
    reconciled = merge.reconcile_summaries({places[key]: parsed for key, parsed in summaries.items()})
    zone = merge.choose_time_zone(settings.time_zone, reconciled.values())
    statistics = {
        key: reconciled[place].model_dump(mode="json", include=set(_EMPTY_STATISTICS))
        for key, place in places.items()
    }
    rows = [
        {"source": reading.id, "sha256": reading.sha256, "reading": reading.key, "time_zone": zone}
        | {
            "format": reading.parsed.format
            if reading.parsed
            else "unreadable"
            if reading.is_data
            else "skipped"
        }
        | {"problem": _problem_text(reading, has_names=not settings.pseudonymize)}
        | statistics.get(reading.key, _EMPTY_STATISTICS)
        for reading in readings
    ]
    return pl.DataFrame(rows, schema_overrides=_COLUMN_TYPES)


def _problem_text(reading: Reading, *, has_names: bool) -> str | None:
    """Return why a source or part of it was not used, or None. A placeholder stands in unless `has_names`."""
    problem = reading.problem
    if reading.parsed and reading.parsed.skipped:
        problem = "Skipped " + ", ".join(reading.parsed.skipped)
    return problem if has_names or not problem else HIDDEN_PROBLEM
