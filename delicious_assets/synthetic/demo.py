"""The demo community, with planted truth for the analyses to find."""

import gzip
from pathlib import Path

import numpy as np
import polars as pl

from delicious_assets.compute.analysis import Result
from delicious_assets.synthetic.people import (
    LONG_HISTORY,
    Floats,
    Ints,
    People,
    make_follows,
    make_people,
)
from delicious_assets.synthetic.words import TOPICS, tag_name

# Where a bookmark comes from: the month's front page, a niche's library, one user alone, or the ring.
_NEWS, _LIBRARY, _PAGES, _OFFERS = "news", "library", "pages", "offers"
_STORIES_A_MONTH = 80
_OFFERS_A_MONTH = 3
_TAGS_OF_A_BOOKMARK = 6
_TAGS_OF_A_NICHE = 8
_RAREST_TAG_OF_A_NICHE = 150
_RAREST_TAG = 5000


class SyntheticCommunity(Result):
    """A synthetic community and what was planted in it."""

    posts: pl.DataFrame
    """user_id, bookmark, title, tags, posted_at, month."""
    follows: pl.DataFrame
    """fan_id, user_id, followed_at."""
    shapes: pl.DataFrame
    """user_id, shape: the users whose activity follows one of the six shapes."""
    early_adopters: tuple[str, ...]
    """Users who save stories first and whom nobody follows."""
    ring: tuple[str, ...]
    """Users who save the same three bookmarks every month."""

    def write(self, folder: Path) -> None:
        """Write posts.csv.gz and follows.csv.gz as generic tables, the same bytes each time."""
        tables = {
            "posts": self.posts.select(
                pl.col("user_id").alias("user"),
                "bookmark",
                "title",
                pl.col("tags").list.join(" "),
                time="posted_at",
            ),
            "follows": self.follows.select(fan="fan_id", followed="user_id", time="followed_at"),
        }
        folder.mkdir(parents=True, exist_ok=True)
        for name, table in tables.items():
            text = table.write_csv(datetime_format="%Y-%m-%dT%H:%M:%SZ")
            (folder / f"{name}.csv.gz").write_bytes(gzip.compress(text.encode(), compresslevel=3, mtime=0))


def community(users: int = 2000, months: int = 48, seed: int = 0) -> SyntheticCommunity:
    """Generate a community that starts in January 2005, with about 70 posts a user."""
    if users < 100 or months < LONG_HISTORY:
        raise ValueError(f"The planted truth needs at least 100 users and {LONG_HISTORY} months.")
    rng = np.random.default_rng(seed)
    people = make_people(users, months, rng)
    names = pl.Series([f"demo-{user:04d}" for user in range(users)])

    saves = _saves(people, rng)
    user = saves["user"].to_numpy()
    when = saves["month"].to_numpy() + rng.random(len(user)) ** people.promptness[user]
    posts = _describe(saves, people, rng).with_columns(user_id=names[user], posted_at=_instants(when))

    fan, followed = make_follows(people, rng)
    since = np.maximum(people.joined[fan], people.joined[followed])
    when = since + (months - since) * rng.random(len(fan)) ** 2
    follows = pl.DataFrame({"fan_id": names[fan], "user_id": names[followed], "followed_at": _instants(when)})

    return SyntheticCommunity(
        posts=posts.select(
            "user_id",
            "bookmark",
            "title",
            "tags",
            "posted_at",
            month=pl.col("posted_at").dt.strftime("%Y-%m"),
        ).sort("posted_at", "user_id", "bookmark"),
        follows=follows.filter(pl.col("fan_id") != pl.col("user_id"))
        .group_by("fan_id", "user_id")
        .min()
        .sort("fan_id", "user_id"),
        shapes=pl.DataFrame({"user_id": names, "shape": people.shape}).drop_nulls(),
        early_adopters=tuple(names[people.scouts]),
        ring=tuple(names[people.ring]),
    )


def _saves(people: People, rng: np.random.Generator) -> pl.DataFrame:
    """Who saves what in which month. A bookmark is a site, a shelf there and an item on the shelf.

    The front page ignores interests and libraries ignore time, so only the ring acts in step.
    """
    months = people.activity.shape[1]
    user, month = np.divmod(np.repeat(np.arange(people.activity.size), people.activity.ravel()), months)
    site = rng.choice([_NEWS, _LIBRARY, _PAGES], len(user), p=[0.35, 0.4, 0.25])
    shelf = np.where(site == _NEWS, month, people.niche[user])
    item = (120 * rng.pareto(1.5, len(user))).astype(np.int64)
    for now in range(months):
        draw = rng.lognormal(0, 1.3, _STORIES_A_MONTH)
        reading = (site == _NEWS) & (month == now)
        item[reading] = rng.choice(_STORIES_A_MONTH, reading.sum(), p=draw / draw.sum())

    # A repeated choice becomes a page of the user's own, which keeps the planted monthly counts.
    is_own = (pl.col("site") == _PAGES) | ~pl.struct("user", "site", "shelf", "item").is_first_distinct()
    chosen = pl.DataFrame({"user": user, "month": month, "site": site, "shelf": shelf, "item": item})
    chosen = chosen.with_columns(
        site=pl.when(is_own).then(pl.lit(_PAGES)).otherwise("site"),
        shelf=pl.when(is_own).then(people.niche[user]).otherwise("shelf"),
        item=pl.when(is_own).then(pl.int_range(pl.len())).otherwise("item"),
    )
    agreed = [
        (member, now, _OFFERS, now, offer)
        for member in people.ring
        for now in range(months - LONG_HISTORY, months)
        for offer in range(_OFFERS_A_MONTH)
    ]
    return pl.concat([chosen, pl.DataFrame(agreed, schema=chosen.schema, orient="row")])


def _describe(saves: pl.DataFrame, people: People, rng: np.random.Generator) -> pl.DataFrame:
    """Each save's bookmark, title and tags. A tag is the bookmark's, the user's, or a general one."""
    bookmark = saves.select(pl.struct("site", "shelf", "item").rank("dense") - 1).to_series().to_numpy()
    needs_launch = (saves["site"] == _NEWS).to_numpy()
    topic = (saves["shelf"].to_numpy() + needs_launch * saves["item"].to_numpy()) % len(TOPICS)
    of_bookmark = _tag_ranks(rng, (bookmark.max() + 1, _TAGS_OF_A_BOOKMARK))
    of_niche = rng.integers(_RAREST_TAG_OF_A_NICHE, size=(people.niche.max() + 1, _TAGS_OF_A_NICHE))

    post = np.repeat(np.arange(len(saves)), rng.poisson(rng.lognormal(1.2, 0.45, len(saves))))
    niche = people.niche[saves["user"].to_numpy()[post]]
    origin = rng.choice(3, len(post), p=[0.65, 0.15, 0.2])
    tag_topic = np.choose(origin, [topic[post], niche % len(TOPICS), np.full(len(post), len(TOPICS))])
    tag_rank = np.choose(
        origin,
        [
            of_bookmark[bookmark[post], rng.integers(_TAGS_OF_A_BOOKMARK, size=len(post))],
            of_niche[niche, rng.integers(_TAGS_OF_A_NICHE, size=len(post))],
            _tag_ranks(rng, (len(post),)),
        ],
    )
    tags = (
        pl.DataFrame({"post": post, "tags": _tag_names(tag_topic, tag_rank)})
        .group_by("post")
        .agg(pl.col("tags").unique().sort())
    )
    subject = _tag_names(topic, of_bookmark[bookmark, 0])
    return (
        saves.with_columns(post=pl.int_range(pl.len()), subject=subject)
        .join(tags, on="post", how="left", maintain_order="left")
        .select(
            bookmark=pl.format("https://{}.example.org/{}/{}", "site", "shelf", "item"),
            title=pl.format("On {} ({} {}.{})", "subject", "site", "shelf", "item"),
            tags=pl.col("tags").fill_null([]),
        )
    )


def _tag_ranks(rng: np.random.Generator, size: tuple[int, ...]) -> Ints:
    return (2 * rng.pareto(0.7, size) % _RAREST_TAG).astype(np.int64)


def _tag_names(topic: Ints, rank: Ints) -> pl.Series:
    codes, inverse = np.unique(topic * _RAREST_TAG + rank, return_inverse=True)
    return pl.Series([tag_name(*divmod(code, _RAREST_TAG)) for code in codes.tolist()])[inverse]


def _instants(months: Floats) -> pl.Series:
    """Fractional months since January 2005, as whole seconds."""
    edges = np.arange(int(months.max()) + 2)
    seconds = (np.datetime64("2005-01") + edges).astype("datetime64[s]").astype(np.int64)
    micros = np.interp(months, edges, seconds).astype(np.int64) * 1_000_000
    return pl.Series(micros).cast(pl.Datetime("us", "UTC"))
