"""Counts what each rule of a scope left out."""

from dataclasses import replace

import polars as pl

from delicious_assets.compute.engine import Rows, literal, row_count, sql
from delicious_assets.sources.scope.narrowing import Scope


def summarise_scope(scope: Scope, posts: Rows, kept: Rows, follows: Rows) -> pl.DataFrame:
    """Return the scope_summary table: the posts and follows that each rule left out, and its unknown names.

    `posts` and `follows` are those of all sources, and `kept` are the posts in scope.
    """
    by_rule = sql(
        "SELECT coalesce(rule, 'core'), count(*) FROM posts GROUP BY ALL",
        posts=scope.with_excluding_rule(posts),
    )
    posts_left_out = dict(by_rule.pl().rows())
    posts_left_out["core"] -= row_count(kept)
    follows_before_end = row_count(replace(scope, excluded=scope.excluded.clear()).follows(follows))
    follows_left_out = {
        "until": row_count(follows) - follows_before_end,
        "exclude_users": follows_before_end - row_count(scope.follows(follows)),
    }
    unknown = {
        "exclude_users": len(scope.unknown_users),
        "tags": sum(
            not row_count(sql(f"FROM posts WHERE list_contains(tags, {literal(tag)}) LIMIT 1", posts=posts))
            for tag in set(scope.wanted_tags())
        ),
    }
    rows = [
        (
            position,
            rule,
            keeps,
            posts_left_out.get(rule, 0),
            follows_left_out.get(rule, 0),
            unknown.get(rule, 0),
        )
        for position, (rule, keeps) in enumerate(scope.settings.rules().items(), start=1)
    ]
    names = ["position", "rule", "keeps", "posts_left_out", "follows_left_out", "unknown_names"]
    return pl.DataFrame(rows, schema=names, orient="row")
