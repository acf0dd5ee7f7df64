"""Two periods made from the posts of one, with no change or a planted one. The benchmark uses them too."""

from datetime import UTC, datetime

import numpy as np
import polars as pl

from delicious_assets.compute.periods import parse_period
from delicious_assets.mining.periods.changes import PeriodPair

KINDS = ("within", "between", "entry", "exit", "new vocabulary")
LATER = pl.col("is_later")


def as_pair(posts):
    """Compare posts (user_id, tags, is_later) as those of 2001 and 2002."""
    at = pl.when(LATER).then(datetime(2002, 6, 1, tzinfo=UTC)).otherwise(datetime(2001, 6, 1, tzinfo=UTC))
    dated = posts.with_columns(posted_at=at, month=at.dt.strftime("%Y-%m")).drop("is_later")
    return PeriodPair(dated.with_row_index("bookmark"), parse_period("2001"), parse_period("2002"))


def tastes(rng, users=600, tags=40):
    """Users who differ widely in how much they post, and in what about."""
    sizes = np.ceil(rng.lognormal(1.5, 1, users)).astype(int)
    rows = [
        (f"u{user}", [f"t{tag}"])
        for user, size in enumerate(sizes)
        for tag in rng.choice(tags, size, p=rng.dirichlet(np.full(tags, 0.15)))
    ]
    return pl.DataFrame(rows, schema=["user_id", "tags"], orient="row")


def draw_by_user(posts, rng):
    """A uniform random number for each post, which a user's posts share."""
    places = posts["user_id"].rank("dense").to_numpy() - 1
    return rng.random(places.max() + 1)[places]


def split_users(posts, rng, share=0.5):
    return posts.select("user_id", "tags", is_later=pl.Series(draw_by_user(posts, rng) < share))


def false_alarms(changes):
    """For each tag of twenty users, whether the jackknife and the binomial interval leave out zero."""
    sizes = [
        (changes[f"posts_{when}"] / changes[f"share_{when}"]).drop_nans()[0] for when in ("before", "after")
    ]
    before, after = pl.col("share_before"), pl.col("share_after")
    error = (before * (1 - before) / sizes[0] + after * (1 - after) / sizes[1]).sqrt()
    return changes.filter(pl.col("users_before") + pl.col("users_after") >= 20).select(
        jackknife=(pl.col("low") > 0) | (pl.col("high") < 0), binomial=pl.col("change").abs() > 1.96 * error
    )


def plant(posts, kind, tag, rng, size=0.05):
    """Spread posts over two periods, and move the tag's share by about `size` in one way.

    A fifth of the users post only in the first period and a fifth only in the second. The others' posts are
    dealt at random.
    """
    lot = draw_by_user(posts, rng)
    is_later = np.where(lot < 0.2, False, np.where(lot > 0.8, True, rng.random(len(posts)) < 0.5))
    posts = posts.select("user_id", "tags", is_later=pl.Series(is_later))
    has_earlier, has_later = (~LATER).any().over("user_id"), LATER.any().over("user_id")
    count, has_tag = round(size * len(posts) / 2), pl.col("tags").list.contains(tag)
    if kind == "between":
        # Forty users post about nothing else in both periods, and three times as much in the second.
        continuing = posts.filter(has_earlier & has_later)
        fans = continuing["user_id"].unique().sort().sample(40, seed=int(rng.integers(2**31)))
        each = count // (2 * len(fans))
        own = pl.DataFrame(
            [(fan, [tag], later) for fan in fans for later in [False] * each + [True] * 3 * each],
            schema=posts.schema,
            orient="row",
        )
        is_fan = pl.col("user_id").is_in(fans.implode())
        return pl.concat([posts.filter(~is_fan), own])
    eligible = {
        "within": LATER & has_earlier,
        "entry": ~has_earlier,
        "exit": ~has_later,
        "new vocabulary": LATER,
    }[kind]
    if kind == "new vocabulary":
        posts = posts.with_columns(pl.col("tags").list.set_difference([tag]))
    places = np.flatnonzero(posts.select(eligible & ~has_tag).to_series())
    is_chosen = pl.int_range(pl.len()).is_in(rng.choice(places, count, replace=False).tolist())
    return posts.with_columns(
        tags=pl.when(is_chosen).then(pl.col("tags").list.concat(pl.lit([tag]))).otherwise("tags")
    )


def attributed_cause(change):
    """The cause that one row of the tags' changes gives, or None if it shows no change."""
    if change["is_new"]:
        return "new vocabulary"
    if change["q_value"] <= 0.05:
        return max(KINDS[:4], key=lambda part: change[part] / change["change"])
    return None
