"""The report: the last asset."""

import json
from importlib.metadata import version
from typing import Any

import polars as pl

from delicious_assets.assets.tables import table_asset
from delicious_assets.engine import Query
from delicious_assets.report.findings import findings
from delicious_assets.report.page import About, render
from delicious_assets.settings import Settings
from delicious_assets.store.catalogue import CATALOGUE
from delicious_assets.store.code_version import library_versions
from delicious_assets.store.files import fingerprint, write_text
from delicious_assets.study import Study

# When a crawl ran is no result, and would make every report stale.
_TABLES = [name for name in CATALOGUE if name not in ("crawls", "report")]
# These shape no result, and hold paths and addresses.
_UNLISTED = {"seed", "sources", "crawl", "resources", "schedule"}
_MAY_NAME_USERS = {"columns", "tags"}


def _notes(study: Study) -> dict[str, str]:
    return {name: note for name, note in study.notes().items() if name in _TABLES}


def _versions() -> dict[str, str]:
    return {
        name: version(name) for name in ("delicious-assets", "dagster", "vl-convert-python")
    } | library_versions()


def _notes_and_versions(study: Study) -> dict[str, str]:
    return {"a table's note": fingerprint(_notes(study)), "a version": fingerprint(_versions())}


@table_asset(group="report", inputs=_TABLES, watch=_notes_and_versions, side_files=["report.html"])
def report(study: Study, settings: Settings, **tables: Query) -> pl.DataFrame:
    about = About(
        # A study is named after its first file, and a personal export after its user.
        name="A pseudonymized community" if settings.posts.pseudonymize else study.folder.name,
        is_synthetic=settings.study.is_synthetic,
        settings=_listed(settings),
        seed=settings.seed,
        versions=_versions(),
    )
    notes = _notes(study)
    found = findings(tables, notes, is_synthetic=about.is_synthetic)
    write_text(study.report, render(tables, notes, found, about))
    return found


def _listed(settings: Settings) -> dict[str, dict[str, str]]:
    """Each section's values as text, without paths and, in a pseudonymized study, without users' names."""
    hidden = _UNLISTED | (_MAY_NAME_USERS if settings.posts.pseudonymize else set())
    paths: Any = {"scenarios": {"__all__": {"edge_list"}}}
    return {
        section: {
            key: json.dumps(value, ensure_ascii=False)
            for key, value in getattr(settings, section)
            .model_dump(mode="json", exclude=paths, exclude_none=True)
            .items()
        }
        for section in Settings.model_fields
        if section not in hidden
    }
