"""This module groups flagged pairs into ranked rings, and gathers the facts that a moderator needs."""

import polars as pl

from delicious_assets.common.coverage import FollowCoverage
from delicious_assets.compute.engine import Query, Rows, has_column, spill, sql
from delicious_assets.mining.collusion.census import Census
from delicious_assets.mining.collusion.evidence import ring_evidence
from delicious_assets.mining.collusion.flagging import POOL_SCALE
from delicious_assets.mining.collusion.grouping import group_pairs
from delicious_assets.mining.collusion.items import Items
from delicious_assets.mining.collusion.summaries import with_summaries


def find_rings(items: Items, messages: Rows | None, pairs: pl.DataFrame) -> tuple[pl.DataFrame, Query]:
    """Group the flagged pairs into rings, and return (all pairs with a `ring` column, the evidence).

    Rings are numbered from 1 in falling order of their posts in evidence.
    """
    flagged = pairs.filter("is_flagged").sort("p_value", "user_a", "user_b").select("user_a", "user_b")
    pooled = pairs.filter("is_flagged", time_scale=POOL_SCALE).select("user_a", "user_b")
    flagged = flagged.with_columns(ring=pl.Series(group_pairs(flagged.rows(), pooled.rows()), dtype=pl.Int64))
    evidence = spill(ring_evidence(items, messages, _ring_members(flagged)))
    ranks = sql(
        "SELECT ring, row_number() OVER (ORDER BY count(*) DESC, ring) AS rank FROM evidence GROUP BY ring",
        evidence=evidence,
    ).pl()
    ranked = flagged.join(ranks, "ring").select("user_a", "user_b", ring="rank")
    return (
        pairs.join(ranked, ["user_a", "user_b"], how="left", maintain_order="left"),
        sql("SELECT e.* REPLACE (rank AS ring) FROM e JOIN ranks USING (ring)", e=evidence, ranks=ranks),
    )


def describe_rings(
    pairs: pl.DataFrame,
    evidence: Query,
    posts: Rows,
    messages: Rows | None,
    census: Census,
    follows: Rows | None,
    accounts: Rows | None,
    titles: Rows | None,
) -> pl.DataFrame:
    """Return the rows of collusion_rings: each ring's members, statistics and verdict in words.

    `pairs` must have the `ring` column that `find_rings` adds.
    """
    flagged = pairs.filter("is_flagged")
    members = _ring_members(flagged)
    facts = sql(
        """
        WITH pair_stats AS (
            SELECT ring, count(*) AS flagged_pairs, median(mean_jaccard) AS median_jaccard,
                min(q_value) AS q_value, arg_min(time_scale, (p_value, user_a, user_b)) AS time_scale,
                quantile_disc(median_gap_seconds, 0.5) AS median_gap_seconds, median(taste) AS taste,
                sum(within_hour) > 0 AS is_timed
            FROM pairs GROUP BY ring
        ), saves AS (
            SELECT ring, count(*) AS posts, max(wave) AS waves, count(DISTINCT bookmark) AS bookmarks,
                count(DISTINCT month) AS months, min(month) AS first_month, max(month) AS last_month,
                min(posted_at) AS first_active_at, max(posted_at) AS last_active_at,
                median(savers - members) FILTER (kind <> 'tags') AS other_savers
            FROM evidence GROUP BY ring
        ), member_stats AS (
            SELECT ring, list(user_id ORDER BY user_id) AS users, count(*) AS size,
                any_value(saves.posts) / sum(users.posts) AS share_of_posts,
                12 * any_value(first_month)[:4]::BIGINT + any_value(first_month)[6:]::BIGINT - max(first)
                    AS months_before
            FROM members JOIN users USING (user_id) JOIN saves USING (ring) GROUP BY ring
        ), leaders AS (
            SELECT ring, user_id AS first_mover, count(*) AS waves_led
            FROM (FROM evidence WHERE place = 1 QUALIFY count(*) OVER (PARTITION BY ring, wave) = 1)
            GROUP BY ring, user_id
            QUALIFY row_number() OVER (PARTITION BY ring ORDER BY count(*) DESC, user_id) = 1
        )
        SELECT * REPLACE (coalesce(waves_led, 0) AS waves_led)
        FROM member_stats JOIN pair_stats USING (ring) JOIN saves USING (ring) LEFT JOIN leaders USING (ring)
        JOIN follow_stats USING (ring)
        ORDER BY ring
        """,
        pairs=flagged,
        members=members,
        evidence=evidence,
        users=census.users,
        follow_stats=_follows_within_rings(members, follows, accounts),
    ).pl()
    rings = with_summaries(facts, flagged, evidence, posts, messages, titles)
    return rings.drop("is_timed", "taste", "months_before")


def _ring_members(pairs: pl.DataFrame) -> pl.DataFrame:
    """Return the distinct (ring, user_id) rows of the users in these pairs."""
    return pl.concat(pairs.select("ring", user_id=side) for side in ("user_a", "user_b")).unique()


def _follows_within_rings(members: pl.DataFrame, follows: Rows | None, accounts: Rows | None) -> Query:
    """Count who follows whom in each ring, as ring, following_pairs, mutual_pairs and following_since.

    The counts are null if the study has no follows, or if none was found and some member's follows were not
    fully crawled.
    """
    if follows is None:
        follows = pl.DataFrame(schema={"fan_id": pl.String, "user_id": pl.String})
    since = "followed_at" if has_column(follows, "followed_at") else "NULL"
    return sql(
        f"""
        WITH linked AS (
            SELECT fan.ring, count(*) = 2 AS is_mutual, min({since}::TIMESTAMPTZ) AS since
            FROM follows JOIN members fan ON fan.user_id = fan_id
            JOIN members followed ON followed.user_id = follows.user_id AND followed.ring = fan.ring
            GROUP BY fan.ring, least(fan_id, follows.user_id), greatest(fan_id, follows.user_id)
        ), known AS (
            SELECT ring FROM linked UNION SELECT ring FROM members
            WHERE EXISTS (FROM follows) AND ring NOT IN (SELECT ring FROM (FROM members EXCEPT FROM crawled))
        )
        SELECT ring, if(ring IN (FROM known), count(is_mutual), NULL) AS following_pairs,
            if(ring IN (FROM known), count(*) FILTER (is_mutual), NULL) AS mutual_pairs,
            min(since) AS following_since
        FROM (SELECT DISTINCT ring FROM members) LEFT JOIN linked USING (ring) GROUP BY ring
        """,
        follows=follows,
        members=members,
        crawled=FollowCoverage(follows, accounts).keep_complete_users(members),
    )
