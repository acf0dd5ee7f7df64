"""The decision on which model is closer, and the noise floor that shows how much a difference means."""

from collections.abc import Callable

import numpy as np
import polars as pl

from delicious_assets.semantics.fit.distance import Signature, distance
from delicious_assets.semantics.measures.bands import QUANTILES
from delicious_assets.semantics.posts import Array, TagPosts

_VERDICT_SENTENCES = {
    "walk": "Random walks come closer to this tag's later posts than independent draws from Zipf's law",
    "zipf": "Independent draws from Zipf's law come closer to this tag's later posts than random walks",
    "undecided": "Neither random walks nor independent draws from Zipf's law come clearly closer to this "
    "tag's later posts",
}
# A split of the users is skipped as too uneven if one side has less than this share of the posts.
_MIN_HALF_SHARE = 1 / 3


def noise_floor(
    posts: TagPosts, signature_of: Callable[[TagPosts], Signature], *, splits: int, rng: np.random.Generator
) -> float | None:
    """Return the median distance between the networks of two random halves of the users.

    Returns None if no split is even enough. Where users are unknown, each post counts as a separate user.
    """
    users = np.arange(len(posts)) if posts.users is None else posts.users
    counts, distances = np.bincount(users), []
    for _ in range(splits):
        order = rng.permutation(len(counts))
        is_first = np.empty(len(counts), bool)
        is_first[order] = np.cumsum(counts[order]) - counts[order] / 2 < len(posts) / 2
        sides = [np.flatnonzero(is_first[users] == side) for side in (True, False)]
        size = min(map(len, sides))
        if size >= _MIN_HALF_SHARE * len(posts):
            distances.append(distance(*(signature_of(posts.take(side).thinned(size)) for side in sides)))
    return float(np.median(distances)) if distances else None


def decide_winner(*, walk: Array, zipf: Array, shuffle: Array, floor: float | None) -> pl.DataFrame:
    """Decide from the distances of each model's runs whether walks or Zipf's law is closer, or neither.

    Every run of walks is compared with every run of Zipf. Returns one row with the winner, the walks'
    advantage and its 90% interval, and the verdict in words. The shuffle is held to the same standard.
    """
    differences = np.subtract.outer(zipf, walk)
    low, advantage, high = np.quantile(differences, [*QUANTILES.values()])
    winner = "walk" if low > 0 else "zipf" if high < 0 else "undecided"
    walk_median, zipf_median, shuffle_median = map(np.median, (walk, zipf, shuffle))
    is_shuffle_closer = all(
        np.quantile(np.subtract.outer(model, shuffle), QUANTILES["low"]) > 0 for model in (walk, zipf)
    )

    text = f"{_VERDICT_SENTENCES[winner]} (distance {walk_median:.2f} for walks, {zipf_median:.2f} for Zipf)."
    if is_shuffle_closer:
        text += f" Those posts with their tags shuffled are closer than both ({shuffle_median:.2f})."
    if floor is not None:
        text += f" For scale, the posts of two halves of its users are {floor:.2f} apart."
    return pl.DataFrame(
        {
            "winner": winner,
            "advantage": advantage,
            "advantage_low": low,
            "advantage_high": high,
            "walk_wins": (differences > 0).mean(),
            "is_shuffle_closer": is_shuffle_closer,
            "noise_floor": pl.Series([floor], dtype=pl.Float64),
            "verdict": text,
        }
    )
