"""This module measures what a ring's summary says, and adds the summary to the ring's row."""

import polars as pl

from delicious_assets.compute.engine import Query, Rows, sql
from delicious_assets.mining.collusion import wording
from delicious_assets.mining.collusion.content import ring_sites, ring_tags

_TOP_COUNT = 3
_NO_TITLES = pl.DataFrame(schema={"bookmark": pl.String, "url": pl.String})
_NO_MESSAGES = pl.DataFrame(
    schema={"user_id": pl.String, "message_id": pl.String}
    | dict.fromkeys(["tags", "bookmarks"], pl.List(pl.String))
)


def with_summaries(
    rings: pl.DataFrame,
    flagged: pl.DataFrame,
    evidence: Query,
    posts: Rows,
    messages: Rows | None,
    titles: Rows | None,
) -> pl.DataFrame:
    """Add median_members, top_domains, top_tags, pushes, in_its_favour and verdict to each ring's facts."""
    messages = _NO_MESSAGES if messages is None else messages
    facts = sql(
        f"""
        WITH wave_sizes AS (
            SELECT ring, min(members) AS fewest_members, quantile_disc(members, 0.5) AS median_members,
                max(members) AS most_members
            FROM (SELECT DISTINCT ring, wave, members FROM evidence) GROUP BY ring
        ), items AS (
            SELECT ring, list({{kind: kind, count: items}} ORDER BY items DESC, kind) AS items FROM (
                -- Copies of a text may differ, but they all lie in one wave.
                SELECT ring, kind, count(DISTINCT if(kind = 'text', wave::VARCHAR, item)) AS items
                FROM evidence GROUP BY ALL)
            GROUP BY ring
        ), members AS (SELECT DISTINCT ring, user_id FROM evidence), inner_pairs AS (
            -- A pair has one ring number, although both of its accounts may be in several rings.
            SELECT a.ring, count(*) AS inner_pairs FROM flagged JOIN members a ON a.user_id = user_a
            JOIN members b ON b.user_id = user_b AND b.ring = a.ring GROUP BY a.ring
        ), top_sites AS (
            SELECT ring, list(sites ORDER BY in_evidence DESC, site)[:{_TOP_COUNT}] AS sites
            FROM sites GROUP BY ring
        ), top_tags AS (
            SELECT ring, list(tags ORDER BY in_evidence DESC, tag)[:{_TOP_COUNT}] AS tags
            FROM tags GROUP BY ring
        ), formats AS (
            SELECT ring, count(message_id) = count(*) AS has_messages FROM evidence GROUP BY ring
        )
        FROM wave_sizes JOIN items USING (ring) JOIN inner_pairs USING (ring) JOIN formats USING (ring)
        LEFT JOIN top_sites USING (ring) LEFT JOIN top_tags USING (ring)
        """,
        evidence=evidence,
        flagged=flagged.select("user_a", "user_b"),
        sites=ring_sites(evidence, posts, messages, _NO_TITLES if titles is None else titles),
        tags=ring_tags(evidence, posts, messages),
    ).pl()
    facts = rings.join(facts, "ring", maintain_order="left").with_columns(
        pl.col("sites", "tags").fill_null([])
    )
    rows = facts.to_dicts()
    return facts.select(
        *rings.columns,
        "median_members",
        top_domains=pl.col("sites").list.eval(pl.element().struct["site"]),
        top_tags=pl.col("tags").list.eval(pl.element().struct["tag"]),
        pushes=pl.Series(map(wording.list_pushed, rows), dtype=pl.String),
        in_its_favour=pl.Series(map(wording.describe_mitigating_facts, rows), dtype=pl.String),
        verdict=pl.Series(map(wording.describe_ring, rows), dtype=pl.String),
    )
