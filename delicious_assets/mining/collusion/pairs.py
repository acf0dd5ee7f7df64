"""This module gathers the candidate pairs of every time scale, and scores each on all the scales."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from delicious_assets.compute.engine import Rows
from delicious_assets.compute.false_discovery import q_values
from delicious_assets.compute.months import MonthCache
from delicious_assets.errors import TooLittleData
from delicious_assets.mining.collusion.census import Census
from delicious_assets.mining.collusion.circles import measure_circles
from delicious_assets.mining.collusion.co_share_runs import MIN_CO_SHARES
from delicious_assets.mining.collusion.flagging import PairTester
from delicious_assets.mining.collusion.items import Items, cache_by_content
from delicious_assets.mining.collusion.jaccard import monthly_jaccard
from delicious_assets.mining.collusion.lockstep import lockstep_pairs
from delicious_assets.mining.collusion.month_ends import search_month_ends
from delicious_assets.mining.collusion.overlaps import count_monthly_overlaps, monthly_candidates
from delicious_assets.mining.collusion.pools import pool_pairs
from delicious_assets.mining.collusion.settings import CollusionSettings
from delicious_assets.mining.collusion.significance import total_p_values
from delicious_assets.mining.collusion.synchrony import build_co_share_index
from delicious_assets.mining.collusion.taste_and_gaps import median_gaps, shared_taste

NO_PAIRS = (
    "No two users saved the same bookmark in the same month, within the limits of collusion.crowd and "
    "collusion.min_shared."
)
_PAPER_MIN_MONTHS = 25
# Gaps are measured for every flagged pair. They are measured for other pairs, strongest first, until the
# quieter users' posts add up to this number.
_MAX_POSTS_FOR_GAPS = 1_000_000


@dataclass(frozen=True)
class ScoredPairs:
    """This holds the collusion_pairs rows, still without `ring`, and counts that describe the search."""

    rows: pl.DataFrame
    unscored: int
    """This many candidates were dropped because their time scale had more than `max_pairs`."""
    crowded_bookmarks: int
    min_history: int
    long_histories: int


def score_pairs(
    posts: Rows, monthly: Rows, census: Census, items: Items, settings: CollusionSettings, cache: MonthCache
) -> ScoredPairs:
    """Choose the candidate pairs, test them at every time scale, and flag those beyond chance.

    Each pair also gets its median gap, and the mean monthly Jaccard similarity of Chen et al. 2008, section
    3.3. That and the other totals are counted over `posts`, and the tests run over `items`.
    """
    slow_items, slow_cache = posts, cache
    if items.has_messages:
        slow_items = items.without_reposts()
        slow_cache = cache_by_content(slow_items, cache)
    co_shares = build_co_share_index(items.close, items.census, crowd=settings.crowd)
    month_ends = search_month_ends(slow_items, items.census, settings, slow_cache)
    group_tests = [
        (_with_user_codes(tested, census), len(tested) + passed_over)
        for tested, passed_over in (lockstep_pairs(items, settings, cache), pool_pairs(items, settings))
    ]
    candidates = [
        monthly_candidates(monthly, census, settings),
        co_shares.candidates(settings.max_pairs),
        month_ends.candidates(settings.max_pairs),
        *((tested.drop("p_value"), count) for tested, count in group_tests),
    ]
    if items.has_messages:
        listed = monthly_jaccard(slow_items, cache=slow_cache, settings=settings)
        candidates.append(monthly_candidates(listed, census, settings))
    pairs = pl.concat(chosen for chosen, _ in candidates).unique().sort("a", "b")
    if pairs.is_empty():
        raise TooLittleData(NO_PAIRS)
    users, a, b = census.users, pairs["a"].to_numpy(), pairs["b"].to_numpy()
    overlaps, with_ids = (
        count_monthly_overlaps(posts, census, a, b, cache, crowd=settings.crowd),
        _with_user_ids(pairs, users),
    )
    months = overlaps.periods
    if items.has_messages:
        months = count_monthly_overlaps(
            slow_items, items.census, a, b, slow_cache, crowd=settings.crowd
        ).periods
    group_p = np.column_stack(
        [
            pairs.join(tested, ["a", "b"], how="left", maintain_order="left")["p_value"].fill_null(1)
            for tested, _ in group_tests
        ]
    )
    can_be_flagged = items.census.users["posts"].to_numpy() >= min(MIN_CO_SHARES, settings.min_months)
    tester = PairTester(
        pairs, co_shares, (months, month_ends.periods(pairs)), group_p, can_be_flagged, settings
    )
    flags = tester.flag_pairs(
        partial(measure_circles, items, with_ids, crowd=settings.crowd),
        lambda is_suspect: shared_taste(items, with_ids.filter(is_suspect)),
    )

    first, last = users["first"].to_numpy(), users["last"].to_numpy()
    min_history = settings.min_history or min(
        _PAPER_MIN_MONTHS, math.ceil((last.max() - first.min() + 1) / 2)
    )
    has_long_history = last - first + 1 >= min_history
    total_p = total_p_values(*(overlaps.totals[name].to_numpy() for name in ("shared_uncrowded", "expected")))
    adjusted = q_values(total_p, tests=math.comb(len(users), 2), are_dependent=True)
    is_beyond_chance = adjusted <= settings.false_discovery_rate
    rows = pl.concat([with_ids, overlaps.totals, flags], how="horizontal").with_columns(
        is_burst=~pl.col("is_flagged") & pl.Series(is_beyond_chance),
        has_long_histories=has_long_history[a] & has_long_history[b],
        common_months=(np.minimum(last[a], last[b]) - np.maximum(first[a], first[b]) + 1).clip(min=0),
        total_p_value=total_p,
    )
    needs_gap = rows.sort("p_value", "total_p_value", "pair").filter(
        pl.col("is_flagged") | (pl.col("posts").cum_sum() <= _MAX_POSTS_FOR_GAPS)
    )
    gaps = median_gaps(items.rows, items.close, needs_gap.select("pair", "quieter", "busier"))
    rows = rows.join(gaps, "pair", how="left", maintain_order="left").select(
        pl.exclude("pair", "quieter", "busier", "posts", "jaccard"),
        mean_jaccard=pl.col("jaccard") / pl.col("common_months").clip(1),
    )
    unscored = sum(count - len(chosen) for chosen, count in candidates)
    return ScoredPairs(rows, unscored, overlaps.crowded_bookmarks, min_history, int(has_long_history.sum()))


def _with_user_codes(pairs: pl.DataFrame, census: Census) -> pl.DataFrame:
    """Turn user_a, user_b and p_value into a, b and p_value."""
    codes = {end: census.user_codes(pairs[f"user_{end}"]) for end in "ab"}
    return pl.DataFrame(codes | {"p_value": pairs["p_value"]})


def _with_user_ids(pairs: pl.DataFrame, users: pl.DataFrame) -> pl.DataFrame:
    """Turn pairs of codes into pair (the row number), user_a, user_b, quieter, busier and posts.

    `quieter` and `busier` are the same two user ids ordered by activity, and `posts` is the quieter user's.
    """
    a, b = users[pairs["a"]], users[pairs["b"]]
    is_quieter = a["posts"] <= b["posts"]
    return pl.DataFrame(
        {
            "user_a": a["user_id"],
            "user_b": b["user_id"],
            "quieter": a["user_id"].zip_with(is_quieter, b["user_id"]),
            "busier": b["user_id"].zip_with(is_quieter, a["user_id"]),
            "posts": a["posts"].zip_with(is_quieter, b["posts"]),
        }
    ).with_row_index("pair")
