"""Declares the step that writes the operator's digest, which is the last week's page as one file."""

import polars as pl

from delicious_assets import discovery
from delicious_assets.build import table_asset
from delicious_assets.compute.engine import Query
from delicious_assets.errors import InputError
from delicious_assets.settings.running import ScheduleSettings
from delicious_assets.store.files import write_text
from delicious_assets.study.folder import StudyFolder
from delicious_assets.study.ownership import delete_digest, is_our_digest, signed

_TABLES_OF_THE_PAGE = (
    *("posts", "messages", "titles", "accounts", "bookmark_sites"),
    *("monthly_activity", "monthly_tags", "monthly_sites"),
    *("tag_bursts", "alerts", "collusion_rings", "collusion_evidence"),
)


@table_asset(
    group="what_was_found/digest",
    inputs=_TABLES_OF_THE_PAGE,
    side_files=["digest.html"],
    code=[*discovery.module_names("lookups"), *discovery.module_names("methods")],
)
def digest(study: StudyFolder, settings: ScheduleSettings, **_tables: Query) -> pl.DataFrame:
    """Write the last week's page to `digest.html` if `schedule.digest` is on, and return that week."""
    week = _write_digest(study) if settings.digest else None
    if week is None:
        # No table would record an old digest, so no later withdrawal would reach it.
        delete_digest(study)
    return pl.DataFrame({"period": [week] if week else []}, {"period": pl.String})


def _write_digest(study: StudyFolder) -> str | None:
    """Write the digest from the run's own tables, and return its week, or None if there are no posts."""
    # Most studies have no digest, and their runs need not load the explorer.
    from delicious_assets.explorer.lookup_runner import LookupRunner
    from delicious_assets.explorer.offline import render_offline
    from delicious_assets.explorer.periods.span import data_span
    from delicious_assets.views.snapshot import Snapshot

    snapshot, file = Snapshot(study), study.digest_page
    if (span := data_span(snapshot)) is None:
        return None
    week = span.last_week().name
    page = signed(render_offline(LookupRunner(snapshot, "period", week)))
    if (file.exists() or file.is_symlink()) and not is_our_digest(study):
        raise InputError(
            f"{file}: the digest would replace this, and no run wrote it as it is. "
            "Move it away, or set schedule.digest = false."
        )
    write_text(file, page)
    return week
