"""This module tests for accounts that post from one pool of texts, however far apart in time.

Any two such accounts may share only a text or two, so each is tested against all the others together: how
much of what it writes do they write too? People of like taste share links, but seldom whole sentences.
"""

import math

import numpy as np
import polars as pl

from delicious_assets.compute.codes import encode, encode_in_order
from delicious_assets.compute.engine import sql
from delicious_assets.mining.collusion.co_shares import DAY, PostStream, count_co_shares
from delicious_assets.mining.collusion.items import Items
from delicious_assets.mining.collusion.settings import CollusionSettings

# The null model lets at least this fraction of anyone's texts be copies, such as quotations and jokes.
_ORDINARY_RATE = 0.05
# The test has most power for accounts that take these fractions of their texts from the pool.
_POOL_RATES = (0.4, 0.9)
_SUSPECT_P_VALUE = 1e-3
# An account that was first with nearly all of its copied texts is being copied, and is not tested.
_MIN_LATER_FRACTION = 0.25
# Copies that carry links and lie within this time may be one headline, under links that a share button made.
_HEADLINE_LIFE = 7 * DAY


def pool_pairs(items: Items, settings: CollusionSettings) -> tuple[pl.DataFrame, int]:
    """Return user_a, user_b and p_value for suspects who share a pool's text, and the pairs passed over.

    A pair's p-value is the larger of its two accounts'. A text is the pool's only while at least half of its
    other accounts are suspects, so accounts are dropped and the rest tested again until none drops out.
    """
    if not items.has_messages:
        return pl.DataFrame(schema={"user_a": pl.String, "user_b": pl.String, "p_value": float}), 0
    texts = _texts(items, settings.crowd).with_columns(is_pooled="is_copy")
    suspects = _test_accounts(texts, _ORDINARY_RATE)
    others = texts.join(suspects, "user_id", how="anti")
    rate = max(_ORDINARY_RATE, int(others["is_copy"].sum()) / max(len(others), 1))
    while len(suspects):
        texts = texts.join(suspects, "user_id", how="semi", maintain_order="left").with_columns(
            is_pooled=pl.col("is_copy") & (2 * (pl.len().over("item") - 1) >= pl.col("accounts") - 1)
        )
        before, suspects = len(suspects), _test_accounts(texts, rate)
        if len(suspects) == before:
            break
    pooled = texts.filter("is_pooled").join(suspects, "user_id", how="semi")
    pairs, count = _pairs_with_common_texts(pooled, settings.max_pairs)
    tested = pairs.join(suspects, left_on="user_a", right_on="user_id").join(
        suspects, left_on="user_b", right_on="user_id", suffix="_b"
    )
    p_value = pl.max_horizontal("p_value", "p_value_b")
    return tested.select("user_a", "user_b", p_value=p_value), count - len(pairs)


def _texts(items: Items, crowd: int) -> pl.DataFrame:
    """Return user_id, item, accounts, is_copy and is_later for each long text, by account and then time."""
    return sql(
        f"""WITH copies AS (
                SELECT bookmark, count(*) AS accounts, min(posted_at) AS first_at FROM items
                WHERE kind = 'text' GROUP BY bookmark
                HAVING accounts BETWEEN 2 AND {crowd:d} AND (2 * count_if(has_link) <= accounts
                    OR epoch_us(max(posted_at)) - epoch_us(first_at) > {_HEADLINE_LIFE})
            )
            SELECT user_id, hash(bookmark) AS item, coalesce(accounts, 0) AS accounts,
                accounts IS NOT NULL AS is_copy, coalesce(posted_at > first_at, false) AS is_later
            FROM items LEFT JOIN copies USING (bookmark) WHERE has_text
            ORDER BY user_id, posted_at, is_copy""",
        items=items.rows,
    ).pl()


def _test_accounts(texts: pl.DataFrame, ordinary_rate: float) -> pl.DataFrame:
    """Return user_id and p_value for the suspects: accounts with a run of texts too many of which are pooled.

    The statistic is Page's CUSUM, bounded as for co-shares, so an account's earlier life does not hide it.
    """
    is_pooled, runs = pl.col("is_pooled"), [pl.lit(0.0)]
    for rate in (rate for rate in _POOL_RATES if rate > ordinary_rate):
        hit, miss = math.log(rate / ordinary_rate), math.log((1 - rate) / (1 - ordinary_rate))
        evidence = is_pooled.cum_sum() * hit + (~is_pooled).cum_sum() * miss
        runs.append((evidence - evidence.cum_min().clip(upper_bound=0)).max())
    return (
        texts.filter(is_pooled.any().over("user_id"))
        .group_by("user_id")
        .agg(
            p_value=len(_POOL_RATES) * pl.len() * (-pl.max_horizontal(runs)).exp(),
            later=(is_pooled & pl.col("is_later")).sum() / is_pooled.sum(),
        )
        .filter(pl.col("p_value") <= _SUSPECT_P_VALUE, pl.col("later") >= _MIN_LATER_FRACTION)
        .drop("later")
    )


def _pairs_with_common_texts(pooled: pl.DataFrame, limit: int) -> tuple[pl.DataFrame, int]:
    """Return up to `limit` pairs (user_a, user_b) that have a text in common, and the count before the cut.

    Each account's closest partners come first, so that a cut leaves every account some.
    """
    kept, count = pl.DataFrame(schema=dict.fromkeys(["a", "b", "shared"], pl.Int64)), 0
    if pooled.is_empty():
        return pl.DataFrame(schema=dict.fromkeys(["user_a", "user_b"], pl.String)), count
    ids, user = encode_in_order(pooled["user_id"])
    stream = PostStream.from_arrays(encode(pooled["item"]), user, np.zeros(len(user), np.int64))
    for block in count_co_shares(stream, stream.spans(0), min_shared=1):
        kept, count = pl.concat([kept, pl.DataFrame(block, kept.schema, orient="row")]), count + len(block)
        ranked = kept.sort(-pl.col("shared"), "a", "b")
        kept = ranked.sort(pl.int_range(pl.len()).over("a"), maintain_order=True).head(limit)
    return pl.DataFrame({"user_a": ids.gather(kept["a"]), "user_b": ids.gather(kept["b"])}), count
