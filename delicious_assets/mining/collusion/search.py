"""This module runs the whole search for collusion, from posts to rings."""

import math

import polars as pl

from delicious_assets.common.counts import monthly_activity
from delicious_assets.common.coverage import ACCOUNT_COLUMNS
from delicious_assets.compute.analysis import Result, analysis, collect_notes
from delicious_assets.compute.engine import Query, Rows, row_count, spill, sql
from delicious_assets.compute.months import MonthCache, no_cache
from delicious_assets.errors import TooLittleData
from delicious_assets.mining.collusion.census import Census, take_census
from delicious_assets.mining.collusion.close_posts import find_close_posts
from delicious_assets.mining.collusion.co_share_runs import MIN_CO_SHARES
from delicious_assets.mining.collusion.items import Items
from delicious_assets.mining.collusion.jaccard import monthly_jaccard
from delicious_assets.mining.collusion.pairs import NO_PAIRS, ScoredPairs, score_pairs
from delicious_assets.mining.collusion.rings import describe_rings, find_rings
from delicious_assets.mining.collusion.settings import DEFAULTS, CollusionSettings
from delicious_assets.mining.copies import MESSAGE_COLUMNS, find_text_copies


class Collusion(Result):
    """This result holds the four collusion_* tables. A flag is evidence to review, not guilt."""

    pairs: pl.DataFrame
    rings: pl.DataFrame
    evidence: Query
    summary: pl.DataFrame


@analysis(
    posts="user_id bookmark posted_at month",
    messages=MESSAGE_COLUMNS,
    follows="fan_id user_id",
    titles="bookmark url",
    accounts=ACCOUNT_COLUMNS,
)
def find_collusion(
    posts: Rows,
    monthly: Rows | None = None,
    close: Rows | None = None,
    *,
    messages: Rows | None = None,
    copies: Rows | None = None,
    activity: Rows | None = None,
    follows: Rows | None = None,
    accounts: Rows | None = None,
    titles: Rows | None = None,
    cache: MonthCache = no_cache,
    settings: CollusionSettings = DEFAULTS,
) -> Collusion:
    """Find the accounts that keep posting the same things together, seconds or weeks apart.

    `posts` has user_id, bookmark, posted_at and month; with tags, rare sets of them count too. With
    `messages`, as `load` gives them, so do reposts, images and near-identical texts. `follows` and `titles`
    only describe the rings. `monthly`, `close`, `copies` and `activity` are the tables monthly_jaccard,
    close_posts, text_copies and monthly_activity under the same options, and are computed if not given. The
    options are those of the `collusion` settings.
    """
    if monthly is None:
        monthly = monthly_jaccard(posts, settings=settings)
    census = take_census(spill(monthly_activity(posts)) if activity is None else activity)
    if messages is not None and len(census.users) > 1 and row_count(messages):
        copies = find_text_copies(messages) if copies is None else copies
        items = Items.from_messages(posts, messages, copies, settings, cache)
    else:
        if not (_may_be_paired_by_time(census, settings) or row_count(monthly)):
            raise TooLittleData(NO_PAIRS)
        close = find_close_posts(posts, settings=settings) if close is None else close
        items, messages = Items.from_posts(posts, close, census), None
    scored = score_pairs(posts, monthly, census, items, settings, cache)
    pairs, evidence = find_rings(items, messages, scored.rows)
    rings = describe_rings(pairs, evidence, posts, messages, items.census, follows, accounts, titles)
    limits = _describe_limits(scored, monthly, settings)
    summary = _summary_row(scored, len(census.users), rings, settings.min_months, limits)
    no_rings = summary["verdict"].item() if rings.is_empty() else None
    notes = collect_notes(pairs=limits, rings=no_rings, evidence=no_rings, summary=limits)
    return Collusion(pairs, rings, evidence, summary, notes=notes)


def _may_be_paired_by_time(census: Census, settings: CollusionSettings) -> bool:
    """Tell whether two users have enough posts to be paired by co-shares or by the ends of months."""
    first, second, *_ = *census.users["posts"].top_k(2).sort(descending=True), 0, 0
    return bool(first * second >= MIN_CO_SHARES or second >= settings.min_months)


def _describe_limits(scored: ScoredPairs, monthly: Rows, settings: CollusionSettings) -> str | None:
    """Say in sentences which settings kept the search from being exhaustive, or return None if none did."""
    crowd, min_shared, pairs_per_month = settings.crowd, settings.min_shared, settings.pairs_per_month
    listed = sql("SELECT count(*) AS pairs FROM monthly GROUP BY month", monthly=monthly).pl()
    full_months = (listed["pairs"] >= pairs_per_month).sum()
    limits = []
    if scored.crowded_bookmarks:
        limits.append(
            f"Bookmarks with over {crowd:,} savers in a month ({scored.crowded_bookmarks:,} here) count "
            "in Jaccard similarities, but are evidence only where fewer saved them within an hour or less "
            "(collusion.crowd)."
        )
    if min_shared > 1:
        limits.append(f"A pair needs {min_shared} common bookmarks in one month (collusion.min_shared).")
    if full_months:
        limits.append(
            f"A month lists only its most surprising pairs, at most {pairs_per_month:,} "
            f"(collusion.pairs_per_month); {full_months:,} of the months reached that."
        )
    if scored.unscored:
        limits.append(
            f"The search scored the strongest {len(scored.rows):,} listed pairs, and passed over "
            f"{scored.unscored:,} listings (collusion.max_pairs)."
        )
    return " ".join(limits) or None


def _summary_row(
    scored: ScoredPairs, users: int, rings: pl.DataFrame, min_months: int, limits: str | None
) -> pl.DataFrame:
    """Return the one row of collusion_summary: counts of pairs and rings, Jaccard figures and a verdict."""
    pairs = scored.rows
    long_jaccards = pairs.filter("has_long_histories")["mean_jaccard"]
    long_pairs = math.comb(scored.long_histories, 2)
    row = {
        "users": users,
        "listed_pairs": len(pairs),
        "flagged_pairs": pairs["is_flagged"].sum(),
        "burst_pairs": pairs["is_burst"].sum(),
        "rings": len(rings),
        "min_history": scored.min_history,
        "long_histories": scored.long_histories,
        "mean_jaccard": math.fsum(long_jaccards) / long_pairs if long_pairs else None,
        "max_jaccard": max(long_jaccards, default=0.0) if long_pairs else None,
        "is_complete": limits is None,
        "verdict": _describe_result(pairs, rings, min_months),
    }
    return pl.DataFrame([row], schema_overrides={"mean_jaccard": pl.Float64, "max_jaccard": pl.Float64})


def _describe_result(pairs: pl.DataFrame, rings: pl.DataFrame, min_months: int) -> str:
    """Say in sentences how many rings were found, if any, and how many pairs are unflagged bursts."""
    if len(rings):
        groups = "One group" if len(rings) == 1 else f"{len(rings):,} groups"
        verdict = (
            f"{groups} of accounts ({rings['users'].explode().n_unique():,} in all) kept posting the same "
            "things together, beyond what chance explains. That is evidence to review, not proof of "
            "collusion."
        )
    else:
        verdict = (
            "No pair is flagged: none kept posting the same things beyond what chance explains, whether "
            f"within an hour of each other, as a group, or in {min_months} or more months "
            "(collusion.min_months)."
        )
    if bursts := pairs["is_burst"].sum():
        others = "One pair shares" if bursts == 1 else f"{bursts:,} pairs share"
        verdict += (
            f" {others} more bookmarks than chance explains, but neither closely nor steadily enough to flag."
        )
    return verdict
