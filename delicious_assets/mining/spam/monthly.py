"""What each month shows of each account, from which most accounts are cleared without reading their posts."""

from functools import partial

from delicious_assets.compute.engine import Query, Rows, sql
from delicious_assets.compute.months import MonthCache, summarize_by_month
from delicious_assets.mining.spam.settings import SpamSettings


def monthly_accounts(posts: Rows, months: list[str], settings: SpamSettings, cache: MonthCache) -> Query:
    """month, user_id, posts, tags, first_at, last_at, and two more.

    long_posts: the number of tags of each post that may count as stuffed.
    leading_uses: the uses of its `copied_tags` most used tags, or more. No other tags have as many.
    """
    facts = settings.copied_tags, settings.stuffed_tags
    return summarize_by_month(
        cache, "accounts", posts, partial(_summary, *facts), dict.fromkeys(months, facts)
    )


def _summary(leading: int, long: int, posts: Query) -> Query:
    # Tags that share a hash count as one, which can only raise the sum.
    return sql(
        f"""WITH counts AS (
                SELECT month, user_id, count(*) AS posts, sum(len(tags))::BIGINT AS tags,
                    min(posted_at) AS first_at, max(posted_at) AS last_at,
                    list(len(tags)) FILTER (len(tags) >= {long:d}) AS long_posts
                FROM posts GROUP BY ALL
            ), repeated AS (
                SELECT key, count(*) - 1 AS repeats
                FROM (SELECT hash(month || user_id) AS key, unnest(tags::VARCHAR[]) AS tag FROM posts)
                GROUP BY key, hash(tag) HAVING repeats > 0
            ), leaders AS (
                SELECT key, list_sum(max(repeats, {leading:d}))::BIGINT AS repeats FROM repeated GROUP BY key
            )
            SELECT counts.*, least(tags, {leading:d} + coalesce(repeats, 0)) AS leading_uses
            FROM counts LEFT JOIN leaders ON key = hash(month || user_id)""",
        posts=posts,
    )
