"""The demo community, with planted truth for the analyses to find."""

import gzip
from pathlib import Path

import numpy as np
import polars as pl

from delicious_assets.compute.analysis import Result
from delicious_assets.synthetic.messages import make_messages
from delicious_assets.synthetic.people import (
    LONG_HISTORY_MONTHS,
    Floats,
    Ints,
    People,
    make_follows,
    make_people,
)
from delicious_assets.synthetic.words import TOPICS, tag_name

# A bookmark comes from the month's front page, a niche's library, one user's own pages, or the ring's offers.
_NEWS, _LIBRARY, _PAGES, _OFFERS = "news", "library", "pages", "offers"
_STORIES_PER_MONTH = 80
_OFFERS_PER_MONTH = 3
_TAGS_PER_BOOKMARK = 6
_TAGS_PER_NICHE = 8
_NICHE_TAG_RANKS = 150
_TAG_RANKS = 5000


class SyntheticCommunity(Result):
    """A synthetic community's posts, messages and follows, and the patterns that were planted in it."""

    posts: pl.DataFrame
    """The posts, with the columns user_id, bookmark, title, tags, posted_at and month."""
    follows: pl.DataFrame
    """The follows, with the columns fan_id, user_id and followed_at."""
    messages: pl.DataFrame
    """The messages, with the columns message_id, user_id, text, repost_of, reply_to and posted_at.

    One without a link gives a study a post that is not in `posts`.
    """
    shapes: pl.DataFrame
    """The user_id and shape of each user whose activity follows one of the six shapes."""
    early_adopters: tuple[str, ...]
    """Users who save stories first and whom nobody follows."""
    ring: tuple[str, ...]
    """Users who save the same three bookmarks every month, and post them with the same text."""

    def write(self, folder: Path) -> None:
        """Write the posts, messages and follows as generic tables (.csv.gz), the same bytes each time."""
        tables = {
            "posts": self.posts.select(
                pl.col("user_id").alias("user"),
                "bookmark",
                "title",
                pl.col("tags").list.join(" "),
                time="posted_at",
            ),
            "messages": self.messages.select(
                "message_id",
                user="user_id",
                text="text",
                repost_id="repost_of",
                reply_to="reply_to",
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
    if users < 100 or months < LONG_HISTORY_MONTHS:
        raise ValueError(f"The planted truth needs at least 100 users and {LONG_HISTORY_MONTHS} months.")
    rng = np.random.default_rng(seed)
    people = make_people(users, months, rng)
    names = pl.Series([f"demo-{user:04d}" for user in range(users)])

    saves = _draw_saves(people, rng)
    user = saves["user"].to_numpy()
    when = saves["month"].to_numpy() + rng.random(len(user)) ** people.promptness[user]
    posts = _draw_post_contents(saves, people, rng).with_columns(
        user_id=names[user], posted_at=_months_to_timestamps(when)
    )

    fan, followed = make_follows(people, rng)
    since = np.maximum(people.first_month[fan], people.first_month[followed])
    when = since + (months - since) * rng.random(len(fan)) ** 2
    follows = pl.DataFrame(
        {"fan_id": names[fan], "user_id": names[followed], "followed_at": _months_to_timestamps(when)}
    )

    posts = posts.select(
        "user_id", "bookmark", "title", "tags", "posted_at", month=pl.col("posted_at").dt.strftime("%Y-%m")
    ).sort("posted_at", "user_id", "bookmark")
    ring = tuple(names[people.ring])
    return SyntheticCommunity(
        posts=posts,
        messages=make_messages(posts, ring, rng),
        follows=follows.filter(pl.col("fan_id") != pl.col("user_id"))
        .group_by("fan_id", "user_id")
        .min()
        .sort("fan_id", "user_id"),
        shapes=pl.DataFrame({"user_id": names, "shape": people.shape}).drop_nulls(),
        early_adopters=tuple(names[people.early_adopters]),
        ring=ring,
    )


def _draw_saves(people: People, rng: np.random.Generator) -> pl.DataFrame:
    """Draw who saves which bookmark in which month, as rows of user, month, site, section and item.

    The last three columns identify the bookmark. The front page ignores interests and libraries ignore time,
    so only the ring's members act in step.
    """
    months = people.activity.shape[1]
    user, month = np.divmod(np.repeat(np.arange(people.activity.size), people.activity.ravel()), months)
    site = rng.choice([_NEWS, _LIBRARY, _PAGES], len(user), p=[0.35, 0.4, 0.25])
    section = np.where(site == _NEWS, month, people.niche[user])
    item = (120 * rng.pareto(1.5, len(user))).astype(np.int64)
    for current_month in range(months):
        popularity = rng.lognormal(0, 1.3, _STORIES_PER_MONTH)
        is_reading = (site == _NEWS) & (month == current_month)
        item[is_reading] = rng.choice(_STORIES_PER_MONTH, is_reading.sum(), p=popularity / popularity.sum())

    # A repeated choice becomes a page of the user's own, which keeps the planted monthly counts.
    is_own = (pl.col("site") == _PAGES) | ~pl.struct("user", "site", "section", "item").is_first_distinct()
    chosen = pl.DataFrame({"user": user, "month": month, "site": site, "section": section, "item": item})
    chosen = chosen.with_columns(
        site=pl.when(is_own).then(pl.lit(_PAGES)).otherwise("site"),
        section=pl.when(is_own).then(people.niche[user]).otherwise("section"),
        item=pl.when(is_own).then(pl.int_range(pl.len())).otherwise("item"),
    )
    ring_saves = [
        (member, current_month, _OFFERS, current_month, offer)
        for member in people.ring
        for current_month in range(months - LONG_HISTORY_MONTHS, months)
        for offer in range(_OFFERS_PER_MONTH)
    ]
    return pl.concat([chosen, pl.DataFrame(ring_saves, schema=chosen.schema, orient="row")])


def _draw_post_contents(saves: pl.DataFrame, people: People, rng: np.random.Generator) -> pl.DataFrame:
    """Return a bookmark URL, a title and random tags for each save.

    Each tag comes from the bookmark's own tags, from those of the user's niche, or from the general ones.
    """
    bookmark = saves.select(pl.struct("site", "section", "item").rank("dense") - 1).to_series().to_numpy()
    is_news = (saves["site"] == _NEWS).to_numpy()
    topic = (saves["section"].to_numpy() + is_news * saves["item"].to_numpy()) % len(TOPICS)
    bookmark_tags = _draw_tag_ranks(rng, (bookmark.max() + 1, _TAGS_PER_BOOKMARK))
    niche_tags = rng.integers(_NICHE_TAG_RANKS, size=(people.niche.max() + 1, _TAGS_PER_NICHE))

    post = np.repeat(np.arange(len(saves)), rng.poisson(rng.lognormal(1.2, 0.45, len(saves))))
    niche = people.niche[saves["user"].to_numpy()[post]]
    tag_source = rng.choice(3, len(post), p=[0.65, 0.15, 0.2])
    tag_topic = np.choose(tag_source, [topic[post], niche % len(TOPICS), np.full(len(post), len(TOPICS))])
    tag_rank = np.choose(
        tag_source,
        [
            bookmark_tags[bookmark[post], rng.integers(_TAGS_PER_BOOKMARK, size=len(post))],
            niche_tags[niche, rng.integers(_TAGS_PER_NICHE, size=len(post))],
            _draw_tag_ranks(rng, (len(post),)),
        ],
    )
    tags = (
        pl.DataFrame({"post": post, "tags": _tag_names(tag_topic, tag_rank)})
        .group_by("post")
        .agg(pl.col("tags").unique().sort())
    )
    subject = _tag_names(topic, bookmark_tags[bookmark, 0])
    return (
        saves.with_columns(post=pl.int_range(pl.len()), subject=subject)
        .join(tags, on="post", how="left", maintain_order="left")
        .select(
            bookmark=pl.format("https://{}.example/{}/{}", "site", "section", "item"),
            title=pl.format("On {} ({} {}.{})", "subject", "site", "section", "item"),
            tags=pl.col("tags").fill_null([]),
        )
    )


def _draw_tag_ranks(rng: np.random.Generator, size: tuple[int, ...]) -> Ints:
    """Draw an array of tag ranks from a heavy-tailed Pareto distribution."""
    return (2 * rng.pareto(0.7, size) % _TAG_RANKS).astype(np.int64)


def _tag_names(topic: Ints, rank: Ints) -> pl.Series:
    """Return the name of the tag at each pair of topic and rank."""
    codes, inverse = np.unique(topic * _TAG_RANKS + rank, return_inverse=True)
    return pl.Series([tag_name(*divmod(code, _TAG_RANKS)) for code in codes.tolist()])[inverse]


def _months_to_timestamps(months: Floats) -> pl.Series:
    """Convert fractional months since January 2005 to UTC timestamps in whole seconds."""
    edges = np.arange(int(months.max()) + 2)
    seconds = (np.datetime64("2005-01") + edges).astype("datetime64[s]").astype(np.int64)
    micros = np.interp(months, edges, seconds).astype(np.int64) * 1_000_000
    return pl.Series(micros).cast(pl.Datetime("us", "UTC"))
