"""Changes to real posts whose right outcome is known, for trying the search on one's own community."""

from collections.abc import Sequence

import numpy as np
import polars as pl


def add_posts(posts: pl.DataFrame, added: pl.DataFrame) -> pl.DataFrame:
    """The posts with more rows of user_id, bookmark and month. A new row replaces an old save."""
    dated = added.with_columns(
        posted_at=(pl.col("month") + "-15").str.to_datetime("%Y-%m-%d", time_zone="UTC")
    )
    both = pl.concat([dated, posts.select(dated.columns)])
    return both.unique(["user_id", "bookmark"], keep="first", maintain_order=True)


def plant_ring(
    posts: pl.DataFrame, users: Sequence[str], months: Sequence[str], *, bookmarks: int = 3
) -> pl.DataFrame:
    """Give the users some new bookmarks in common in each of the months."""
    rows = [
        (user, f"planted/{month}/{i}", month) for user in users for month in months for i in range(bookmarks)
    ]
    return add_posts(posts, pl.DataFrame(rows, ["user_id", "bookmark", "month"], orient="row"))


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
