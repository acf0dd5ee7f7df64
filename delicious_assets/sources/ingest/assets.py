"""Declares the steps that turn source files into posts, messages and follows, and their checks."""

from delicious_assets.build import TableResult, Tables, table_asset
from delicious_assets.compute.engine import Query, Rows, sql
from delicious_assets.sources.ingest import reading
from delicious_assets.sources.ingest.merging import MergedSources
from delicious_assets.sources.ingest.scoping import ScopedSources, scope_fingerprints, stored_sources
from delicious_assets.sources.ingest.source_table import source_rows
from delicious_assets.study.folder import StudyFolder


def _read_new_files(study: StudyFolder) -> None:
    """Parse the sources that are new or changed, and record each source's content and name."""
    reading.record_sources(
        study, reading.read_new_sources(study, quiet_seconds=study.settings.schedule.quiet_seconds)
    )


def _watched_sources(study: StudyFolder) -> dict[str, str]:
    """Return the state of the readings and of the scope. A change in it makes the `sources` step stale."""
    return reading.ingest_status(study).facts(
        has_names=not study.settings.posts.pseudonymize
    ) | scope_fingerprints(study)


def rows_add_up(sources: Query, rejected_rows: Query) -> Rows:
    """Rows read = rows used + rejected + private, and every rejected row is listed."""
    return sql(
        """FROM sources
           LEFT JOIN (SELECT source, count(*) AS listed FROM rejected GROUP BY ALL) USING (source)
           WHERE rows_read <> rows_used + rows_rejected + rows_private
              OR rows_rejected <> coalesce(listed, 0)""",
        sources=sources,
        rejected=rejected_rows,
    )


def every_file_was_readable(sources: Query) -> Rows:
    """A file in the inbox looks like data, but could not be read."""
    return sql("SELECT source, problem FROM sources WHERE format = 'unreadable'", sources=sources)


def nobody_follows_themselves(follows: Query) -> Rows:
    """Self-follows are dropped."""
    return sql("FROM follows WHERE fan_id = user_id", follows=follows)


@table_asset(
    group="who_saved_what/sources",
    tables=["sources", "rejected_rows", "follows", "accounts", "titles"],
    checks=[rows_add_up, nobody_follows_themselves],
    warnings=[every_file_was_readable],
    deps=["crawls"],
    prepare=_read_new_files,
    watch=_watched_sources,
    is_live=True,
)
def sources(study: StudyFolder) -> Tables:
    """Merge the readings within the scope into sources, rejected_rows, follows, accounts and titles."""
    merged = MergedSources(study, source_rows(study, reading.ingest_status(study)))
    scoped = ScopedSources(merged)
    return {
        "sources": scoped.sources(),
        "rejected_rows": merged.rejected(),
        "follows": scoped.follows(),
        "accounts": scoped.accounts(),
        "titles": scoped.titles(),
    }


def _watched_months(study: StudyFolder) -> dict[str, str]:
    """Return a digest of each month's posts, so that only the months that changed are rebuilt."""
    return stored_sources(study).month_digests()


@table_asset(group="who_saved_what/posts", deps=["sources"], watch=_watched_months, is_live=True)
def posts(study: StudyFolder, months: list[str]) -> Rows:
    """Return the merged posts of the given months, within the study's scope."""
    return stored_sources(study).posts(months)


def _watched_message_months(study: StudyFolder) -> dict[str, str]:
    """Return a digest of each month's messages. A month with only bookmarks is stored as empty."""
    stored = stored_sources(study)
    return dict.fromkeys(stored.month_digests(), "") | stored.message_digests()


@table_asset(group="who_saved_what/posts", deps=["sources"], watch=_watched_message_months, is_live=True)
def messages(study: StudyFolder, months: list[str]) -> TableResult:
    """Return the merged messages of the given months, within the study's scope."""
    rows = stored_sources(study).messages(months)
    return TableResult(
        rows and sql("SELECT * EXCLUDE (key, digest, names, reposted, replied) FROM given", given=rows)
    )
