"""This module tests groups in lockstep: nearly all members post the same items, and few others do.

A pair's own test loses power as a ring grows, because the other members look like each item's rush. Here each
member is tested given the others: of the posts of the group's items that they did not make, how many are this
account's? An item of the group is one that two thirds of its members posted within days, and whose posts are
two thirds theirs.
"""

import math

import polars as pl

from delicious_assets.compute.engine import spill, sql
from delicious_assets.compute.months import MonthCache
from delicious_assets.mining.collusion.census import MONTH_NUMBER_SQL
from delicious_assets.mining.collusion.close_posts import BULK_POSTS
from delicious_assets.mining.collusion.co_share_runs import IMPORT_PACE, SITTING
from delicious_assets.mining.collusion.co_shares import DAY, HOUR, SECOND
from delicious_assets.mining.collusion.items import Items
from delicious_assets.mining.collusion.lockstep_candidates import propose_groups
from delicious_assets.mining.collusion.settings import CollusionSettings

_MIN_ITEMS = 4
# A member's post of an item counts within this time of the members' median, and a text within longer.
_WAVE, _TEXT_WAVE = 4 * DAY, 7 * DAY
# The test has most power when a member posts this fraction of the group's items. It is valid for any.
_JOIN_RATE = 0.9
_MIN_HOURS = 3
# People who start an import together do not stay within this time of each other for five times as long.
_SCRIPTED_WAVE = 20 * SECOND


def lockstep_pairs(items: Items, settings: CollusionSettings, cache: MonthCache) -> tuple[pl.DataFrame, int]:
    """Return user_a, user_b and p_value for the pairs of each group in lockstep, and the pairs passed over.

    A pair's p-value is the larger of its two members'. Groups are tested, largest first, until they hold
    `max_pairs` pairs.
    """
    size = pl.col("users").list.len().cast(pl.Int64)
    proposed = propose_groups(items, settings, cache).with_columns(size=size, pairs=size * (size - 1) // 2)
    groups = proposed.filter(pl.col("pairs").cum_sum() <= settings.max_pairs).with_row_index("group_id")
    passed_over = int(proposed["pairs"].sum()) - int(groups["pairs"].sum())
    if groups.is_empty():
        return pl.DataFrame(schema={"user_a": pl.String, "user_b": pl.String, "p_value": float}), passed_over
    members = sql(
        f"SELECT group_id, size, {MONTH_NUMBER_SQL} AS middle, unnest(users) AS user_id FROM t", t=groups
    ).pl()
    posts = _posts_in_lockstep(items, members)
    tested = _member_p_values(posts, _with_activity(members, items))
    # There is one test for each account and group, not one for each pair of accounts, which is what the false
    # discovery rate counts. Each false member would add a pair with every other member.
    tests = int((tested.unique("group_id")["size"] - 1).sum())
    weight = min(1, 2 * tests / max(1, int((items.census.users["posts"] >= _MIN_ITEMS).sum())))
    tested = tested.with_columns(p_value=(pl.col("p_value") * weight * pl.len().over("user_id")).clip(0, 1))
    pairs = (
        tested.join(tested, "group_id", suffix="_b")
        .filter(pl.col("user_id") < pl.col("user_id_b"))
        .group_by(user_a="user_id", user_b="user_id_b")
        .agg(p_value=pl.max_horizontal("p_value", "p_value_b").min())
    )
    return pairs, passed_over


def _posts_in_lockstep(items: Items, members: pl.DataFrame) -> pl.DataFrame:
    """Return the members' posts of their group's items, for the groups that agree on nearly everything.

    People of like taste also share items that few others do, but each item finds only some of them. So when
    two members post such an item, any third must join them more than two times in three, by two standard
    errors. The columns are group_id, user_id, bookmark, kind, time and outsiders (the item's other posts).
    """
    rows = sql(f"SELECT *, epoch_us(posted_at) AS time, {MONTH_NUMBER_SQL} AS number FROM t", t=items.rows)
    shared = spill(
        sql(
            f"""SELECT * FROM (
                    SELECT group_id, size, middle, user_id, bookmark, kind, time
                    FROM rows JOIN members USING (user_id) WHERE abs(number - middle) <= 1
                    QUALIFY abs(time - quantile_disc(time, 0.5) OVER (PARTITION BY group_id, bookmark))
                        <= if(kind = 'text', {_TEXT_WAVE}, {_WAVE}))
                QUALIFY count(*) OVER (PARTITION BY group_id, bookmark) > 1""",
            rows=rows,
            members=members,
        )
    )
    return sql(
        f"""
        WITH waves AS (
            SELECT group_id, size, middle, bookmark, count(*) AS joined, min(time) AS began
            FROM shared GROUP BY ALL
        ), monthly AS (
            SELECT bookmark, number, count(*) AS savers FROM rows SEMI JOIN waves USING (bookmark)
            GROUP BY ALL
        ), exclusive AS (
            SELECT group_id, size, bookmark, joined, began, sum(savers)::BIGINT - joined AS outsiders,
                3 * joined >= 2 * size AS is_common
            FROM waves JOIN monthly USING (bookmark) WHERE abs(number - middle) <= 1
            GROUP BY group_id, size, bookmark, joined, began HAVING 2 * outsiders <= joined
        ), spans AS (
            SELECT group_id, min(began) - {DAY} AS since, max(began) + {DAY} AS until
            FROM exclusive WHERE is_common GROUP BY group_id HAVING count(*) >= {_MIN_ITEMS}
        ), agreeing AS (
            SELECT group_id FROM exclusive JOIN spans USING (group_id) WHERE began BETWEEN since AND until
            GROUP BY group_id
            HAVING sum(joined * (joined - 1)) / sum(joined * (size - 1)) >= 2 / 3 + 1 / sqrt(sum(joined))
        )
        SELECT group_id, user_id, bookmark, kind, time, outsiders
        FROM shared JOIN exclusive USING (group_id, bookmark) SEMI JOIN agreeing USING (group_id)
        WHERE is_common ORDER BY group_id, user_id, time, bookmark
        """,
        shared=shared,
        rows=rows,
    ).pl()


def _with_activity(members: pl.DataFrame, items: Items) -> pl.DataFrame:
    """Add each member's posts in the group's month and up to its end, and that month's posts and accounts.

    A month that has just begun has not seen most of its accounts, so the busiest month of the three counts.
    """
    return sql(
        """SELECT * FROM members
           JOIN (SELECT group_id, user_id, sum(posts)::BIGINT AS posts_so_far,
                     coalesce(sum(posts) FILTER (month_number >= middle - 1), 0)::BIGINT AS own_posts
                 FROM members JOIN activity USING (user_id) WHERE month_number <= middle + 1 GROUP BY ALL)
           USING (group_id, user_id)
           JOIN (SELECT middle, sum(posts)::BIGINT AS all_posts, max(accounts) AS accounts
                 FROM (SELECT DISTINCT middle FROM members) JOIN months ON abs(month_number - middle) <= 1
                 GROUP BY ALL)
           USING (middle)""",
        members=members,
        activity=items.census.activity,
        months=items.census.months,
    ).pl()


def _member_p_values(posts: pl.DataFrame, members: pl.DataFrame) -> pl.DataFrame:
    """Return group_id, size, user_id and p_value for the members who posted most of their group's items.

    The chance that a member posts an item is the number of its posts that the other members did not make,
    times the member's share of what they leave. That share is never below an equal one, and is an equal one
    for a text, since being busy makes nobody write another's words. The p-value is one over the likelihood
    ratio.
    """
    time = pl.col("time")
    counted = (
        posts.join(members, ["group_id", "user_id"], maintain_order="left")
        .join(members.group_by("group_id").agg(group_posts=pl.sum("own_posts")), "group_id")
        .sort("group_id", "user_id", "time", "bookmark")
        .with_columns(
            items=pl.col("bookmark").n_unique().over("group_id"),
            unrelated=pl.col("own_posts") - pl.len().over("group_id", "user_id"),
            group_span=(time.max() - time.min()).over("group_id"),
            wave=(time.max() - time.min()).over("group_id", "bookmark"),
        )
    )
    equal = 1 / (pl.col("accounts") - pl.col("size") + 1).clip(1)
    own = pl.col("unrelated") / (pl.col("all_posts") - pl.col("group_posts") + pl.col("unrelated")).clip(1)
    share = pl.when(kind="text").then(equal).otherwise(pl.max_horizontal(equal, own))
    chance = ((pl.col("outsiders") + 1) * share).clip(upper_bound=1)
    # The gains are summed as integers, so that the order of the sum cannot change the total.
    gain = (1e6 * (1 - _JOIN_RATE + _JOIN_RATE / chance).log()).cast(pl.Int64)
    by_member = counted.group_by("group_id", "user_id").agg(
        pl.first("size", "items", "group_span", "posts_so_far"),
        evidence=gain.sum() / 1e6,
        joined=pl.len(),
        texts=(pl.col("kind") == "text").sum(),
        span=time.max() - time.min(),
        wave=pl.median("wave"),
        pace=time.diff().median(),
        hours=((time - time.min()) // HOUR).n_unique(),
    )
    misses = (pl.col("items") - pl.col("joined")) * math.log(1 - _JOIN_RATE)
    return (
        by_member.filter(_is_campaign().over("group_id"))
        .filter(2 * pl.col("joined") > pl.col("items"))
        .select("group_id", "size", "user_id", p_value=(-pl.col("evidence") - misses).exp())
    )


def _is_campaign() -> pl.Expr:
    """Tell, from its typical member, whether a group is neither an event's audience nor a list's importers.

    Over days, members must come back in several different hours, unless they post texts, which nobody
    imports. One sitting counts only if the accounts have done little else, post throughout it and at less
    than an import's pace, and do not outnumber their items as an audience does. At an import's pace, a
    short list still counts if all the members post each item within seconds.
    """
    group_span = pl.first("group_span")
    is_sustained = (pl.median("hours") >= _MIN_HOURS) | (2 * pl.sum("texts") >= pl.sum("joined"))
    is_dedicated = (
        ((pl.col("joined") / pl.col("posts_so_far")).median() >= 1 / 2)
        & (pl.median("span") >= group_span / 2)
        & (pl.median("pace") > IMPORT_PACE)
        & (pl.first("size") <= pl.first("items"))
    )
    is_scripted = (
        pl.median("pace").is_between(0, IMPORT_PACE, closed="right")
        & (pl.median("wave") <= _SCRIPTED_WAVE)
        & (pl.median("span") >= 5 * _SCRIPTED_WAVE)
        & (pl.first("items") <= BULK_POSTS)
    )
    return pl.when(group_span >= SITTING).then(is_sustained).otherwise(is_dedicated | is_scripted)
