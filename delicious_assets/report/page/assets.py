"""Declares the step that writes the report, which is the last of a run."""

from functools import cache

import polars as pl

from delicious_assets import discovery
from delicious_assets.build import graph, table_asset
from delicious_assets.compute.engine import Query
from delicious_assets.report.findings import findings, findings_table
from delicious_assets.report.provenance import package_versions, public_settings
from delicious_assets.semantics.simulation.settings import SimulationSettings
from delicious_assets.store.catalogue import CATALOGUE
from delicious_assets.store.files import fingerprint, write_text
from delicious_assets.study.folder import StudyFolder
from delicious_assets.study.ownership import refuse_foreign_files, signed
from delicious_assets.views.exhibits import HAS_ROWS
from delicious_assets.views.handles import Handles
from delicious_assets.views.sections import exhibits, sections

_MIN_POSTS_DRAWN = 10
_BASE_TABLES = ("sources", "posts", "follows", "accounts", "user_popularity", "bookmark_popularity")
_EXHIBITS = [*exhibits(), *(finding for section in sections() for finding in section.findings)]
_TABLES = sorted({*_BASE_TABLES, *(table for exhibit in _EXHIBITS for table in exhibit.tables)})
"""The tables that the report reads. It does not wait for any other, nor fail with it."""


@cache
def _upstream_tables() -> frozenset[str]:
    """Return the tables that the report reads or that lie behind those, whose notes qualify its results.

    The crawls' status is left out, because it is no result and would make the report stale after every crawl.
    """
    return frozenset(table for step in graph.steps(_TABLES) for table in step.tables) - {"crawls"}


def _notes(study: StudyFolder) -> dict[str, str]:
    """Return the notes of the upstream tables, by table."""
    return {name: note for name, note in study.notes().items() if name in _upstream_tables()}


def _references(study: StudyFolder) -> list[str]:
    """Return the sorted citations of the upstream tables that have rows."""
    filled = {name for name, manifest in study.store.manifests().items() if manifest.rows}
    return sorted({CATALOGUE[name].cites for name in filled & _upstream_tables()} - {""})


def _metadata_fingerprints(study: StudyFolder) -> dict[str, str]:
    """Fingerprint the notes, versions, references and settings, so that a change rebuilds the report."""
    settings = study.settings
    listed = {
        f"{name}.{key}": value
        for name, keys in public_settings(settings).items()
        for key, value in keys.items()
    }
    facts = {
        "a table's note": _notes(study),
        "a version": package_versions(),
        "a reference": _references(study),
        "seed": settings.seed,
    } | listed
    return {label: fingerprint(fact) for label, fact in facts.items()}


@table_asset(
    group="what_was_found/report",
    inputs=_TABLES,
    watch=_metadata_fingerprints,
    side_files=["report.html"],
    code=discovery.module_names("report"),
)
def report(study: StudyFolder, **tables: Query) -> pl.DataFrame:
    """Write `report.html` in the study's folder, and return its findings, the headlines first."""
    from delicious_assets.report.page.html import StudyInfo, render_report

    settings = study.settings
    about = StudyInfo(
        # A study is named after its first file, and a personal export after its user.
        name="A pseudonymized community" if settings.posts.pseudonymize else study.folder.name,
        is_synthetic=settings.study.is_synthetic,
        settings=public_settings(settings),
        seed=settings.seed,
        versions=package_versions(),
        references=_references(study),
    )
    notes = _notes(study)
    manifests = study.store.manifests()
    HAS_ROWS.update({rows: manifests[name].rows > 0 for name, rows in tables.items()})
    handles = Handles(tables["accounts"])
    has_figures = manifests["posts"].rows >= _MIN_POSTS_DRAWN or settings.of(SimulationSettings).paper
    found = findings(tables, notes)
    page = signed(handles.in_text(render_report(tables, notes, found, about, has_figures=has_figures)))
    sentences = findings_table(found, is_synthetic=about.is_synthetic)
    refuse_foreign_files(study)
    write_text(study.report, page)
    return sentences.with_columns(
        sentence=pl.Series(map(handles.in_text, sentences["sentence"]), dtype=pl.String)
    )
