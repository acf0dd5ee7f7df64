"""What each rule of a scope left out."""

from dataclasses import replace

import polars as pl

from delicious_assets.compute.engine import Rows, literal, sql
from delicious_assets.sources.scope.narrowing import Scope


def summarise_scope(scope: Scope, posts: Rows, kept: Rows, follows: Rows) -> pl.DataFrame:
    """The rows of the table scope_summary, from all posts and follows, and the posts that were kept."""
    by_rule = sql("SELECT coalesce(rule, 'core'), count(*) FROM ruled GROUP BY ALL", ruled=scope.rule(posts))
    left_out = dict(by_rule.pl().rows())
    left_out["core"] -= _count(kept)
    dated = _count(replace(scope, excluded=scope.excluded.clear()).follows(follows))
    unfollowed = {"until": _count(follows) - dated, "exclude_users": dated - _count(scope.follows(follows))}
    unknown = {
        "exclude_users": len(scope.unknown_users),
        "tags": sum(
            not _count(sql(f"FROM posts WHERE list_contains(tags, {literal(tag)}) LIMIT 1", posts=posts))
            for tag in set(scope.wanted_tags())
        ),
    }
    rows = [
        (position, rule, keeps, left_out.get(rule, 0), unfollowed.get(rule, 0), unknown.get(rule, 0))
        for position, (rule, keeps) in enumerate(scope.settings.rules().items(), start=1)
    ]
    names = ["position", "rule", "keeps", "posts_left_out", "follows_left_out", "unknown_names"]
    return pl.DataFrame(rows, schema=names, orient="row")


def _count(rows: Rows) -> int:
    return int(sql("SELECT count(*) FROM given", given=rows).value())
