"""Rings, ranked, with the facts that a moderator needs about each."""

import polars as pl

from delicious_assets.common.coverage import Coverage
from delicious_assets.compute.engine import Query, Rows, has_column, spill, sql
from delicious_assets.mining.collusion.census import Census
from delicious_assets.mining.collusion.evidence import ring_evidence
from delicious_assets.mining.collusion.grouping import group_pairs
from delicious_assets.mining.collusion.wording import in_its_favour, verdict

_PUSHED = 3
_HOST = r"^https?://(?:[^/?#@]*@)?(?:www\.)?([^/?#:]+)"


def find_rings(posts: Rows, close: Rows, pairs: pl.DataFrame) -> tuple[pl.DataFrame, Query]:
    """The pairs with their `ring`, and the rings' evidence. Ring 1 has the most posts in evidence."""
    flagged = pairs.filter("is_flagged").sort("p_value", "user_a", "user_b").select("user_a", "user_b")
    flagged = flagged.with_columns(ring=pl.Series(group_pairs(flagged.rows()), dtype=pl.Int64))
    evidence = spill(ring_evidence(posts, close, _members(flagged)))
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
    census: Census,
    follows: Rows | None,
    accounts: Rows | None,
    titles: Rows | None,
) -> pl.DataFrame:
    """One row a ring, from pairs that carry their `ring`."""
    flagged = pairs.filter("is_flagged")
    members = _members(flagged)
    facts = sql(
        """
        WITH links AS (
            SELECT ring, count(*) AS flagged_pairs, median(mean_jaccard) AS median_jaccard,
                min(q_value) AS q_value, arg_min(time_scale, (p_value, user_a, user_b)) AS time_scale,
                quantile_disc(median_gap_seconds, 0.5) AS median_gap_seconds, median(taste) AS taste,
                sum(within_hour) > 0 AS is_timed
            FROM pairs GROUP BY ring
        ), saves AS (
            SELECT ring, count(*) AS posts, max(wave) AS waves, count(DISTINCT bookmark) AS bookmarks,
                count(DISTINCT wave) FILTER (shared = 'tags') AS tag_waves,
                count(DISTINCT month) AS months, min(month) AS first_month, max(month) AS last_month,
                min(posted_at) AS first_active_at, max(posted_at) AS last_active_at,
                median(savers - members) FILTER (shared = 'bookmark') AS other_savers
            FROM evidence GROUP BY ring
        ), people AS (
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
        FROM people JOIN links USING (ring) JOIN saves USING (ring) LEFT JOIN leaders USING (ring)
        JOIN pushed USING (ring) JOIN friends USING (ring)
        ORDER BY ring
        """,
        pairs=flagged,
        members=members,
        evidence=evidence,
        users=census.users,
        pushed=_pushed(evidence, posts, titles),
        friends=_friends(members, follows, accounts),
    ).pl()
    rows = facts.to_dicts()
    return facts.drop("is_timed", "tag_waves", "taste", "months_before").with_columns(
        in_its_favour=pl.Series(map(in_its_favour, rows), dtype=pl.String),
        verdict=pl.Series(map(verdict, rows), dtype=pl.String),
    )


def _members(pairs: pl.DataFrame) -> pl.DataFrame:
    return pl.concat(pairs.select("ring", user_id=side) for side in ("user_a", "user_b")).unique()


def _pushed(evidence: Query, posts: Rows, titles: Rows | None) -> Query:
    """Each ring's top_domains and top_tags, by posts in evidence."""

    def commonest(value: str) -> str:
        return f"""
            SELECT ring, list(value ORDER BY posts DESC, value)[:{_PUSHED}] AS top FROM (
                SELECT ring, value, count(*) AS posts FROM (SELECT ring, {value} AS value FROM shown)
                WHERE value <> '' GROUP BY ALL)
            GROUP BY ring"""

    return sql(
        f"""
        WITH shown AS MATERIALIZED (
            SELECT ring, lower(coalesce(url, bookmark)) AS address,
                {"tags" if has_column(posts, "tags") else "[]"}::VARCHAR[] AS tags
            FROM evidence JOIN posts USING (user_id, bookmark) LEFT JOIN titles USING (bookmark)
        )
        SELECT ring, coalesce(domains.top, []) AS top_domains, coalesce(tags.top, []) AS top_tags
        FROM (SELECT DISTINCT ring FROM shown)
        LEFT JOIN ({commonest(f"regexp_extract(address, '{_HOST}', 1)")}) domains USING (ring)
        LEFT JOIN ({commonest("unnest(tags)")}) tags USING (ring)
        """,
        evidence=evidence,
        posts=posts,
        titles=pl.DataFrame(schema={"bookmark": pl.String, "url": pl.String}) if titles is None else titles,
    )


def _friends(members: pl.DataFrame, follows: Rows | None, accounts: Rows | None) -> Query:
    """Each ring's pairs in which one follows the other, or both do, and since when.

    Null without follows, or if none was found and a member's were not all crawled.
    """
    if follows is None:
        follows = pl.DataFrame(schema={"fan_id": pl.String, "user_id": pl.String})
    since = "followed_at" if has_column(follows, "followed_at") else "NULL"
    return sql(
        f"""
        WITH ties AS (
            SELECT fan.ring, count(*) = 2 AS is_mutual, min({since}::TIMESTAMPTZ) AS since
            FROM follows JOIN members fan ON fan.user_id = fan_id
            JOIN members followed ON followed.user_id = follows.user_id AND followed.ring = fan.ring
            GROUP BY fan.ring, least(fan_id, follows.user_id), greatest(fan_id, follows.user_id)
        ), known AS (
            SELECT ring FROM ties UNION SELECT ring FROM members
            WHERE EXISTS (FROM follows) AND ring NOT IN (SELECT ring FROM (FROM members EXCEPT FROM crawled))
        )
        SELECT ring, if(ring IN (FROM known), count(is_mutual), NULL) AS following_pairs,
            if(ring IN (FROM known), count(*) FILTER (is_mutual), NULL) AS mutual_pairs,
            min(since) AS following_since
        FROM (SELECT DISTINCT ring FROM members) LEFT JOIN ties USING (ring) GROUP BY ring
        """,
        follows=follows,
        members=members,
        crawled=Coverage(follows, accounts).only(members),
    )
