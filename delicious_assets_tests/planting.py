"""Changes to real posts whose right outcome is known, for trying the search on one's own community."""

from collections.abc import Sequence
from datetime import datetime, timedelta

import numpy as np
import polars as pl

from delicious_assets.compute.engine import sql


def plant_ring(
    posts: pl.DataFrame,
    users: Sequence[str],
    months: Sequence[str],
    *,
    bookmarks: int = 3,
    name: str = "ring",
) -> pl.DataFrame:
    """Give the users some new bookmarks in common in each of the months, saved at random times."""
    rows = [
        (user, f"{name}/{month}/{i}", month) for user in users for month in months for i in range(bookmarks)
    ]
    return _add(posts, _dated(pl.DataFrame(rows, ["user_id", "bookmark", "month"], orient="row")))


def plant_campaign(
    posts: pl.DataFrame,
    users: Sequence[str],
    start: datetime,
    *,
    links: int,
    days: float,
    jitter: float,
    name: str = "campaign",
    seed: int = 0,
) -> pl.DataFrame:
    """Have the users save new links at even intervals over `days`, all within `jitter` seconds."""
    random = np.random.default_rng(seed)
    rows = [
        (user, f"https://{name}.example/{link}", start + timedelta(days * link / links, round(delay)))
        for link in range(links)
        for user, delay in zip(users, random.uniform(0, jitter, len(users)), strict=True)
    ]
    return _add(posts, pl.DataFrame(rows, ["user_id", "bookmark", "posted_at"], orient="row"))


def add_prolific_account(posts: pl.DataFrame, *, copied: float = 0, own: int = 0) -> pl.DataFrame:
    """Add an account that copies a share of each month's bookmarks and saves `own` new ones a month."""
    others = posts.select("month", "bookmark").unique().sort("*").sample(fraction=copied, seed=0)
    new = posts.select(pl.col("month").unique()).join(pl.select(i=pl.int_range(own)), how="cross")
    new = new.select("month", bookmark=pl.format("prolific/{}/{}", "month", "i"))
    return _add(posts, _dated(pl.concat([others, new]).sort("*").with_columns(user_id=pl.lit("prolific"))))


def add_viral_link(posts: pl.DataFrame, months: Sequence[str], *, savers: int) -> pl.DataFrame:
    """In each of the months, have up to `savers` of its users, drawn at random, save one new link at once."""
    active = posts.filter(pl.col("month").is_in(months)).select("month", "user_id").unique().sort("*")
    drawn = active.sample(fraction=1, shuffle=True, seed=0).group_by("month").head(savers)
    return _add(posts, drawn.with_columns(bookmark="viral/" + pl.col("month"), posted_at=_day(15)))


def shuffle_posts(posts: pl.DataFrame, *, seed: int = 0, sweeps: int = 20) -> pl.DataFrame:
    """Swap bookmarks between a month's posts, keeping every user's activity and bookmark's popularity.

    Each sweep pairs the posts at random and proposes a swap within every pair. A swap that would give
    someone one bookmark twice in the month is refused.
    """
    random = np.random.default_rng(seed)
    months = []
    for month in posts.sort("month", "user_id", "bookmark").partition_by("month"):
        size = len(month)
        names = month["bookmark"].unique().sort()
        bookmarks = names.search_sorted(month["bookmark"]).to_numpy().astype(np.int64)
        users = month["user_id"].rle_id().to_numpy().astype(np.int64) * size
        for _ in range(sweeps):
            ends = random.permutation(size)[: size - size % 2].reshape(2, -1)
            proposed = users[ends] + bookmarks[ends[::-1]]
            _, save, uses = np.unique(
                np.append(proposed, users + bookmarks), return_inverse=True, return_counts=True
            )
            ends = ends[:, (uses[save[: ends.size]] == 1).reshape(2, -1).all(axis=0)]
            bookmarks[ends] = bookmarks[ends[::-1]]
        months.append(month.with_columns(bookmark=names.gather(bookmarks)))
    return pl.concat(months)


def shuffle_accounts(posts: pl.DataFrame, *, seed: int = 0) -> pl.DataFrame:
    """Deal each day's posts out again among its accounts, keeping their activity and each link's rush."""
    ordered = posts.sort("posted_at", "user_id", "bookmark").with_columns(day=pl.col("posted_at").dt.date())
    lots = pl.Series(np.random.default_rng(seed).random(len(posts)))
    dealt = ordered.with_columns(ordered.with_columns(lot=lots).sort("day", "lot")["user_id"])
    return dealt.drop("day").unique(["user_id", "bookmark"], keep="first", maintain_order=True)


def co_sharing_pairs(posts: pl.DataFrame, *, links: int = 5, seconds: int = 60) -> pl.DataFrame:
    """The usual rule, by a plain range join: the pairs with so many links in common within a fixed window."""
    return sql(
        f"""SELECT a.user_id AS user_a, b.user_id AS user_b, count(*) AS links
        FROM posts a JOIN posts b ON a.bookmark = b.bookmark AND a.user_id < b.user_id
            AND b.time BETWEEN a.time - {seconds}000000 AND a.time + {seconds}000000
        GROUP BY ALL HAVING links >= {links}""",
        posts=posts.select("user_id", "bookmark", time=pl.col("posted_at").dt.epoch("us")),
    ).pl()


def _day(day: int) -> pl.Expr:
    return (pl.col("month") + "-01").str.to_datetime("%F", time_zone="UTC") + pl.duration(days=day - 1)


def _dated(added: pl.DataFrame) -> pl.DataFrame:
    """At random times in their months, which leaves the short time scales nothing to go by."""
    seconds = pl.Series(np.random.default_rng(0).integers(27 * 86_400, size=len(added)))
    return added.with_columns(posted_at=_day(1) + pl.duration(seconds=seconds))


def _add(posts: pl.DataFrame, added: pl.DataFrame) -> pl.DataFrame:
    added = added.with_columns(month=pl.col("posted_at").dt.strftime("%Y-%m"))
    if "tags" in posts.columns:
        added = added.with_columns(tags=pl.lit([], pl.List(pl.String)))
    both = pl.concat([posts.select(added.columns), added], how="vertical_relaxed")
    return both.unique(["user_id", "bookmark"], keep="first", maintain_order=True)
