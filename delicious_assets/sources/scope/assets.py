"""Declares the step that summarises what a study's scope leaves out, and its checks."""

from delicious_assets.build import TableResult, Tables, table_asset
from delicious_assets.compute.engine import Query, Rows, sql
from delicious_assets.sources.ingest.scoping import scope_fingerprints, stored_sources
from delicious_assets.sources.scope.summary import summarise_scope
from delicious_assets.study.folder import StudyFolder


def rules_and_posts_add_up(scope_summary: Query) -> Rows:
    """No rule adds a post or a follow."""
    return sql("FROM summary WHERE least(posts_left_out, follows_left_out) < 0", summary=scope_summary)


def every_name_in_the_scope_is_known(scope_summary: Query) -> Rows:
    """A name in scope.exclude_users or scope.tags is in no source, so it may be misspelt."""
    return sql("SELECT rule, unknown_names FROM summary WHERE unknown_names > 0", summary=scope_summary)


@table_asset(
    group="who_saved_what/posts",
    tables=["scope_summary", "earlier_saves"],
    checks=[rules_and_posts_add_up],
    warnings=[every_name_in_the_scope_is_known],
    watch=scope_fingerprints,
)
def scope(sources: Query, posts: Query, study: StudyFolder) -> Tables:
    """Count what each rule of the scope leaves out, and each bookmark's savers before the window.

    Both tables are empty if the study has no scope.
    """
    scoped = stored_sources(study)
    if not scoped.is_narrowed:
        return dict.fromkeys(["scope_summary", "earlier_saves"], TableResult(None))
    every_post = scoped.all_posts()
    # Follows that are made from messages come from those in scope, so no rule has any to leave out.
    follows = scoped.follows() if study.settings.follows.made_from else scoped.merged.follows()
    return {
        "scope_summary": summarise_scope(scoped.scope, every_post, posts, follows),
        "earlier_saves": scoped.scope.earlier_saves(every_post, posts),
    }
