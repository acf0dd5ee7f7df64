"""The pairs that any time scale puts forward, counted and judged on all of them."""

import math
from dataclasses import dataclass

import numpy as np
import polars as pl

from delicious_assets.compute.engine import Rows
from delicious_assets.compute.false_discovery import q_values
from delicious_assets.compute.months import MonthCache
from delicious_assets.errors import TooLittleData
from delicious_assets.mining.collusion.census import Census
from delicious_assets.mining.collusion.common import median_gaps, shared_taste
from delicious_assets.mining.collusion.judging import Judge
from delicious_assets.mining.collusion.overlaps import (
    monthly_candidates,
    recount,
)
from delicious_assets.mining.collusion.runs import MIN_CO_SHARES
from delicious_assets.mining.collusion.seams import search_seams
from delicious_assets.mining.collusion.settings import CollusionSettings
from delicious_assets.mining.collusion.significance import total_p_values
from delicious_assets.mining.collusion.synchrony import timeline

_PAPER_HISTORY = 25
# Gaps are measured for every flagged pair, and for others, the strongest first, up to so many posts in all.
_GAP_POSTS = 1_000_000


@dataclass(frozen=True)
class ScoredPairs:
    """`rows` has the columns of the collusion_pairs table but for `ring`; the rest says what was searched."""

    rows: pl.DataFrame
    unscored: int
    """Pairs that a time scale put forward beyond `max_pairs`."""
    crowded_bookmarks: int
    min_history: int
    long_histories: int


def score_pairs(
    posts: Rows, monthly: Rows, close: Rows, census: Census, settings: CollusionSettings, cache: MonthCache
) -> ScoredPairs:
    """Significance, and the mean monthly Jaccard similarity of Chen et al. 2008, section 3.3."""
    stream, seams = (
        timeline(close, census, crowd=settings.crowd),
        search_seams(posts, census, settings, cache),
    )
    offers = [
        monthly_candidates(monthly, census, settings),
        stream.candidates(settings.max_pairs),
        seams.candidates(settings.max_pairs),
    ]
    pairs = pl.concat(chosen for chosen, _ in offers).unique().sort("a", "b")
    if pairs.is_empty():
        raise TooLittleData(
            "No two users saved the same bookmark in the same month, within the limits of "
            "collusion.crowd and collusion.min_shared."
        )
    users, a, b = census.users, pairs["a"].to_numpy(), pairs["b"].to_numpy()
    overlaps, named = recount(posts, census, a, b, cache, crowd=settings.crowd), _named(pairs, users)
    can_be_flagged = users["posts"].to_numpy() >= min(MIN_CO_SHARES, settings.min_months)
    judge = Judge(pairs, stream, (overlaps.periods, seams.periods(pairs)), can_be_flagged, settings)
    verdicts = judge.verdicts(lambda is_suspect: shared_taste(posts, census, named.filter(is_suspect)))

    first, last = users["first"].to_numpy(), users["last"].to_numpy()
    min_history = settings.min_history or min(_PAPER_HISTORY, math.ceil((last.max() - first.min() + 1) / 2))
    is_long = last - first + 1 >= min_history
    total = total_p_values(*(overlaps.totals[name].to_numpy() for name in ("shared_uncrowded", "expected")))
    adjusted = q_values(total, tests=math.comb(len(users), 2), are_dependent=True)
    is_beyond_chance = adjusted <= settings.false_discovery_rate
    rows = pl.concat([named, overlaps.totals, verdicts], how="horizontal").with_columns(
        is_burst=~pl.col("is_flagged") & pl.Series(is_beyond_chance),
        has_long_histories=is_long[a] & is_long[b],
        common_months=(np.minimum(last[a], last[b]) - np.maximum(first[a], first[b]) + 1).clip(min=0),
        total_p_value=total,
    )
    timed = rows.sort("p_value", "total_p_value", "pair").filter(
        pl.col("is_flagged") | (pl.col("posts").cum_sum() <= _GAP_POSTS)
    )
    gaps = median_gaps(posts, close, timed.select("pair", "quieter", "busier"))
    rows = rows.join(gaps, "pair", how="left", maintain_order="left").select(
        pl.exclude("pair", "quieter", "busier", "posts", "jaccard"),
        mean_jaccard=pl.col("jaccard") / pl.col("common_months").clip(1),
    )
    unscored = sum(count - len(chosen) for chosen, count in offers)
    return ScoredPairs(rows, unscored, overlaps.crowded_bookmarks, min_history, int(is_long.sum()))


def _named(pairs: pl.DataFrame, users: pl.DataFrame) -> pl.DataFrame:
    """Pair (the row number), its users by id and by activity, and the posts of the quieter."""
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
