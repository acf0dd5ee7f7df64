"""Computes SPEAR expertise (Noll et al. 2009): experts save early what other experts come to save."""

from itertools import pairwise

import numpy as np
import polars as pl

from delicious_assets.compute import engine
from delicious_assets.compute.analysis import Result, analysis, collect_notes
from delicious_assets.compute.engine import Rows, row_count, spill, sql
from delicious_assets.compute.kernels import Array, kernel
from delicious_assets.compute.spilling import SpillBuffer
from delicious_assets.errors import TooLittleData
from delicious_assets.mining.surprise.settings import DEFAULTS, SurpriseSettings

_TOLERANCE = 1e-10
# HITS has collapsed if a hundredth of the users, but at most this many, hold over half of all expertise.
_MAX_COLLAPSED_USERS = 10
_BYTES_PER_SAVE = 48


class Expertise(Result):
    """Holds each user's SPEAR expertise, and whether the iteration converged."""

    users: pl.DataFrame
    """The columns are user_id, expertise (which sums to 1), rank, posts and is_collapsed."""
    is_converged: bool


@analysis(posts="user_id bookmark posted_at")
def spear(posts: Rows, bookmarks: Rows | None = None, *, settings: SurpriseSettings = DEFAULTS) -> Expertise:
    """Score each user's expertise by SPEAR: HITS on users and bookmarks, with more weight for early saves.

    A save's weight is the square root of the number of saves of that bookmark made with or after it, so saves
    from before these posts would change nothing. Pass `bookmarks` (bookmark, users) to avoid counting the
    savers again. Only saves of shared bookmarks are visited, a block at a time, because a bookmark with one
    saver just hands that user's expertise back.
    """
    if bookmarks is None:
        bookmarks = sql("SELECT bookmark, count(*) AS users FROM posts GROUP BY ALL", posts=posts)
    users = sql(
        "SELECT user_id, count(*) AS posts FROM posts GROUP BY ALL ORDER BY user_id", posts=posts
    ).pl()
    shared = spill(
        sql(
            """SELECT bookmark, users, row_number() OVER (ORDER BY bookmark)::INT AS item
               FROM bookmarks WHERE users > 1""",
            bookmarks=bookmarks,
        )
    )
    if not row_count(shared):
        raise TooLittleData("No bookmark has two savers, so nobody was ahead of anybody.")
    saves = spill(
        sql(
            """SELECT item, code, epoch_us(posted_at) AS instant
               FROM posts JOIN shared USING (bookmark) JOIN codes USING (user_id)""",
            posts=posts,
            shared=shared,
            codes=users.select("user_id", code=pl.int_range(pl.len(), dtype=pl.Int32)),
        )
    )
    savers = sql("SELECT users FROM shared ORDER BY item", shared=shared).pl()["users"].to_numpy()
    if row_count(saves) != savers.sum():
        raise ValueError("`bookmarks` must count the savers of exactly these posts.")
    credits, unshared_saves = SpillBuffer(), users["posts"].to_numpy().copy()
    ordered = spill(sql("FROM saves ORDER BY item, instant, code", saves=saves))
    block_starts = np.flatnonzero(
        np.diff(savers.cumsum() * _BYTES_PER_SAVE // engine.block_bytes(), prepend=-1)
    )
    for first, end in pairwise([*block_starts, len(savers)]):
        part = sql(f"FROM t WHERE item > {first} AND item <= {end}", t=ordered).pl()
        later = _count_later_saves(part["instant"].to_numpy(), np.append(0, savers[first:end].cumsum()))
        credits.add(part.select("item", "code", later=later).rechunk())
        unshared_saves -= np.bincount(part["code"], minlength=len(users))

    expertise, change = np.full(len(users), 1 / len(users)), np.inf
    for _ in range(settings.spear_iterations):
        next_expertise = unshared_saves * expertise
        for part in credits:
            _propagate_expertise(expertise, next_expertise, *(column.to_numpy() for column in part))
        next_expertise /= next_expertise.sum()
        expertise, change = next_expertise, np.abs(next_expertise - expertise).sum()
        if change < _TOLERANCE:
            break
    # Differences below the tolerance are remnants of the starting values, so they must not decide ranks.
    scored = users.with_columns(expertise=expertise).with_columns(
        rank=pl.col("expertise").round(12).rank("min", descending=True).cast(pl.Int64)
    )
    remarks = []
    holders = int(np.searchsorted(np.sort(expertise)[::-1].cumsum(), 0.5, side="right")) + 1
    if is_collapsed := holders <= min(max(1, len(users) // 100), _MAX_COLLAPSED_USERS):
        remarks.append(
            f"Over half of all expertise goes to {holders} of {len(users):,} users. That happens where few "
            "bookmarks are shared, and SPEAR's ranking then says nothing about who is an expert."
        )
    if not (is_converged := bool(change < _TOLERANCE)):
        remarks.append(
            f"The scores were still moving after round {settings.spear_iterations:,}; "
            "raise surprise.spear_iterations."
        )
    scored = scored.with_columns(is_collapsed=is_collapsed).sort("rank", "user_id")
    return Expertise(scored, is_converged, notes=collect_notes(users=" ".join(remarks)))


@kernel()
def _count_later_saves(instants: Array, bounds: Array) -> Array:
    """Count, for each save, the saves of the same bookmark at the same time or later, itself included.

    `instants` is sorted by bookmark and time, and `bounds` holds the offset at which each bookmark starts.
    """
    later = np.empty(len(instants), np.int32)
    for bookmark in range(len(bounds) - 1):
        first, end = bounds[bookmark], bounds[bookmark + 1]
        for save in range(first, end):
            is_tied = save > first and instants[save] == instants[save - 1]
            later[save] = later[save - 1] if is_tied else end - save
    return later


@kernel()
def _propagate_expertise(
    expertise: Array, next_expertise: Array, items: Array, savers: Array, later: Array
) -> None:
    """Do one HITS round for a block of saves, adding the result to `next_expertise`.

    A bookmark's quality is the weighted sum of its savers' expertise, and each saver gains that quality times
    their weight. The order of the sums does not depend on where the blocks end.
    """
    first = 0
    while first < len(items):
        end, quality = first, 0.0
        while end < len(items) and items[end] == items[first]:
            quality += np.sqrt(later[end]) * expertise[savers[end]]
            end += 1
        for save in range(first, end):
            next_expertise[savers[save]] += np.sqrt(later[save]) * quality
        first = end
