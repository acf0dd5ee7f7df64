"""These steps build the collusion tables: two month by month, then pairs and rings over all months."""

from delicious_assets.build import Tables, table_asset, tables_of
from delicious_assets.compute.engine import Query, Rows, sql
from delicious_assets.compute.months import MonthCache
from delicious_assets.mining import collusion
from delicious_assets.mining.collusion.close_posts import find_close_posts
from delicious_assets.mining.collusion.settings import CollusionSettings


@table_asset(group="spam_and_rings/collusion", is_live=True)
def monthly_jaccard(posts: Query, settings: CollusionSettings, cache: MonthCache) -> Rows:
    """Build the table of each month's pairs of users with common bookmarks, and their Jaccard similarity."""
    return collusion.monthly_jaccard(posts, cache=cache, settings=settings)


@table_asset(group="spam_and_rings/collusion", is_live=True)
def close_posts(posts: Query, settings: CollusionSettings) -> Rows:
    """Build the table of posts that may lie within an hour of another account's post of the same item."""
    return find_close_posts(posts, settings=settings)


def pairs_are_in_range(collusion_pairs: Query) -> Rows:
    """Pairs are ordered, adjusting never lowers a p-value, and months apart count as no similarity."""
    return sql(
        """FROM pairs WHERE user_a >= user_b OR p_value NOT BETWEEN 0 AND q_value OR q_value > 1
           OR mean_jaccard NOT BETWEEN 0 AND shared_months / greatest(common_months, 1)
           OR shared_months > common_months OR within_minute > within_hour""",
        pairs=collusion_pairs,
    )


def flagged_pairs_lie_in_their_ring(collusion_pairs: Query, collusion_rings: Query) -> Rows:
    """Both users of a flagged pair are members of its ring, and no other pair has a ring."""
    return sql(
        """SELECT pairs.* FROM pairs LEFT JOIN rings USING (ring)
           WHERE is_flagged <> coalesce(user_a IN users AND user_b IN users, false)""",
        pairs=collusion_pairs,
        rings=collusion_rings,
    )


def every_member_has_evidence(collusion_evidence: Query, collusion_rings: Query) -> Rows:
    """Nobody is in a ring without posts that show why."""
    return sql(
        "FROM (SELECT ring, unnest(users) AS user_id FROM rings) ANTI JOIN evidence USING (ring, user_id)",
        rings=collusion_rings,
        evidence=collusion_evidence,
    )


@table_asset(
    group="spam_and_rings/collusion",
    tables=["collusion_pairs", "collusion_rings", "collusion_evidence", "collusion_summary"],
    checks=[pairs_are_in_range, flagged_pairs_lie_in_their_ring, every_member_has_evidence],
    is_live=True,
)
def collusion_search(
    posts: Query,
    monthly_jaccard: Query,
    close_posts: Query,
    messages: Query,
    text_copies: Query,
    monthly_activity: Query,
    follows: Query,
    accounts: Query,
    titles: Query,
    settings: CollusionSettings,
    cache: MonthCache,
) -> Tables:
    """Build the tables of scored pairs, rings, the rings' evidence and the search's summary."""
    found = collusion.find_collusion(
        posts,
        monthly_jaccard,
        close_posts,
        messages=messages,
        copies=text_copies,
        activity=monthly_activity,
        follows=follows,
        accounts=accounts,
        titles=titles,
        cache=cache,
        settings=settings,
    )
    return tables_of(
        found,
        collusion_pairs="pairs",
        collusion_rings="rings",
        collusion_evidence="evidence",
        collusion_summary="summary",
    )
