"""This module summarizes accounts by month, so that most can be cleared without rereading their posts."""

from functools import partial

from delicious_assets.compute.engine import Query, Rows, sql
from delicious_assets.compute.months import MonthCache, summarize_by_month
from delicious_assets.mining.spam.settings import SpamSettings


def monthly_accounts(posts: Rows, months: list[str], settings: SpamSettings, cache: MonthCache) -> Query:
    """Return one row per account and month that summarizes its posts and tags, using the cache.

    The columns are month, user_id, posts, tags, first_at, last_at, long_posts and top_tag_uses. `long_posts`
    lists the number of tags of each post that may count as stuffed. `top_tag_uses` is an upper bound on the
    total uses of the account's `copied_tags` most used tags.
    """
    facts = settings.copied_tags, settings.stuffed_tags
    return summarize_by_month(
        cache, "accounts", posts, partial(_summarize_accounts, *facts), dict.fromkeys(months, facts)
    )


def _summarize_accounts(top_tags: int, min_stuffed_tags: int, posts: Query) -> Query:
    """Compute the rows of `monthly_accounts` from some months' posts."""
    # Tags that share a hash count as one, which can only raise the upper bound.
    return sql(
        f"""WITH counts AS (
                SELECT month, user_id, count(*) AS posts, sum(len(tags))::BIGINT AS tags,
                    min(posted_at) AS first_at, max(posted_at) AS last_at,
                    list(len(tags)) FILTER (len(tags) >= {min_stuffed_tags:d}) AS long_posts
                FROM posts GROUP BY ALL
            ), repeated AS (
                SELECT key, count(*) - 1 AS repeats
                FROM (SELECT hash(month || user_id) AS key, unnest(tags::VARCHAR[]) AS tag FROM posts)
                GROUP BY key, hash(tag) HAVING repeats > 0
            ), leaders AS (
                SELECT key, list_sum(max(repeats, {top_tags:d}))::BIGINT AS repeats FROM repeated GROUP BY key
            )
            SELECT counts.*, least(tags, {top_tags:d} + coalesce(repeats, 0)) AS top_tag_uses
            FROM counts LEFT JOIN leaders ON key = hash(month || user_id)""",
        posts=posts,
    )
