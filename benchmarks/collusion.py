"""The accuracy of the search for collusion, on the real sets in FOLDER. Name PARTS to run only those."""

from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import product
from math import comb
from pathlib import Path
from unittest.mock import patch

import click
import numpy as np
import polars as pl

from benchmarks.accuracy import SETS, Row, data_folder, show
from delicious_assets.mining.collusion import Collusion, find_collusion
from delicious_assets.sources import load
from delicious_assets.sources.loading import Community
from delicious_assets.synthetic import site
from delicious_assets_tests import chatter, planting

FILES = SETS | {"Lobsters": "lobsters.csv.gz", "German election": "german-election.csv.gz"}
RINGS, SHUFFLES, TRIALS = 10, 20, 3
JITTERS = {"10 s": 10, "10 min": 600, "3 h": 3 * 3600, "1 day": 86_400}

Read = Callable[[str], Community]
BOTS = "Lobsters with the spambots"


def real_sets(read: Read) -> Iterator[Row]:
    for name in FILES:
        yield {"set": name, **_search(read(name)).summary.drop("verdict").row(0, named=True)}


def known_pairs(read: Read) -> Iterator[Row]:
    """The German election's pairs with five links, or five images, in common within a minute."""
    data = read("German election")
    found = _search(data)
    row: Row = {}
    for name, posts in {"link": data.posts, "image": chatter.first_uses_of_images(data.messages)}.items():
        known = planting.co_sharing_pairs(posts)
        flagged = found.pairs.filter("is_flagged").join(known, ["user_a", "user_b"])
        row[f"{name} pairs flagged"] = f"{len(flagged)} of {len(known)}"
    shuffles = (chatter.shuffle_authors(data.messages, seed=seed) for seed in range(SHUFFLES))
    yield row | {
        "all flagged": _flags(found),
        "rings": len(found.rings),
        "largest": found.rings["size"].max(),
        f"flags in {SHUFFLES} shuffles": sum(_flags(chatter.search(shuffled)) for shuffled in shuffles),
    }


def spambots(read: Read) -> Iterator[Row]:
    """Known bots that post from one pool of texts, among Lobsters' users with their titles as text."""
    messages = read(BOTS).messages
    is_bot = pl.col("user_id").str.starts_with("bot")
    in_2014 = messages.filter(pl.col("month").str.starts_with("2014"))
    versions = {
        "all 100 bots, in Lobsters": messages,
        "all 100, in its year 2014": in_2014,
        "all 100, alone": messages.filter(is_bot),
        **{
            f"the first {n}, in 2014": in_2014.filter(~is_bot | (pl.col("user_id") <= f"bot{n:03d}"))
            for n in (50, 25)
        },
        "none": messages.filter(~is_bot),
    }
    for name, version in versions.items():
        found = chatter.search(version)
        bots = sum(user.startswith("bot") for user in _members(found))
        yield {
            "bots": name,
            "flagged": bots,
            "others flagged": len(_members(found)) - bots,
            "rings": len(found.rings),
        }


def message_campaigns(read: Read) -> Iterator[Row]:
    """Small campaigns in Lobsters' 2020, with titles as text. A cell has the trials that found one whole."""
    stories = read(BOTS).messages.filter(pl.col("month").str.starts_with("2020"))
    for name, (size, kind, shape) in chatter.CAMPAIGNS.items():
        row: Row = {"campaign": name}
        for who in ("new accounts", "accounts at random", "the busiest accounts"):
            whole = 0
            for trial in range(TRIALS):
                random = np.random.default_rng([size, trial])
                start = datetime(2020, 2, 1, tzinfo=UTC) + timedelta(random.uniform(0, 300))
                counts = stories.filter(month=f"{start:%Y-%m}")["user_id"].value_counts()
                active = counts.sort("count", "user_id", descending=True)["user_id"].to_list()
                ring = {
                    "new accounts": [f"new-{i}" for i in range(size)],
                    "accounts at random": random.choice(active, size, replace=False).tolist(),
                    "the busiest accounts": active[:size],
                }[who]
                rows = chatter.campaign(random, ring, kind, start=start.timestamp() - chatter.START, **shape)
                planted = pl.concat([stories, chatter.as_messages(rows)], how="diagonal")
                whole += _is_whole(chatter.search(planted), sorted(ring))
            row[who] = whole
        yield row


def ordinary_messages(_: Read) -> Iterator[Row]:
    """Synthetic users, alone and with each innocent habit. A cell has the accounts flagged."""
    for name, habit in ({"none": lambda *_: []} | chatter.HABITS).items():
        row: Row = {"habit": name}
        for size in (50, 400, 2000):
            random = np.random.default_rng([size, len(name)])
            rows = chatter.ordinary_users(random, size) + habit(random, [f"u{i}" for i in range(size)])
            row[f"{size:,} users"] = len(_members(chatter.search(chatter.as_messages(rows))))
        yield row


def campaigns(read: Read) -> Iterator[Row]:
    """New accounts, in the month in which a set reaches three quarters of its posts."""
    kinds = {
        "20 bots, 70 links in a week, within 10 s": (20, {"links": 70, "days": 7, "jitter": 10}),
        "5 accounts, 8 links in two days, within 5 min": (5, {"links": 8, "days": 2, "jitter": 300}),
    }
    for name in FILES:
        posts = read(name).posts
        start, row = posts["posted_at"].sort()[len(posts) * 3 // 4] + timedelta(seconds=4321), {"set": name}
        for kind, (size, shape) in kinds.items():
            ring = [f"new-{i:02d}" for i in range(size)]
            found = find_collusion(planting.plant_campaign(posts, ring, start, **shape))
            row[kind] = (
                "whole"
                if _is_whole(found, ring)
                else f"{_hits(found.pairs.filter('is_flagged'), ring)} pairs"
            )
        yield row


def power(read: Read) -> Iterator[Row]:
    """Accounts of Lobsters in 2020 share new links for a week.

    A cell has the trials that found the ring whole, the share of its members that were flagged and, in
    brackets, the share that the usual rule of five links within a minute finds.
    """
    posts = read("Lobsters").posts.filter(pl.col("month").str.starts_with("2020"))
    for size, links in product((2, 3, 5, 20), (3, 5, 8, 20)):
        row: Row = {"accounts": size, "links": links}
        for name, jitter in JITTERS.items():
            whole = members = by_rule = 0
            for trial in range(TRIALS):
                random = np.random.default_rng([size, links, trial])
                start = datetime(2020, 2, 1, tzinfo=UTC) + timedelta(random.uniform(0, 300))
                active = posts.filter(month=f"{start:%Y-%m}")["user_id"].unique().sort()
                ring = sorted(random.choice(active, size, replace=False).tolist())
                planted = planting.plant_campaign(
                    posts, ring, start, links=links, days=7, jitter=jitter, seed=trial
                )
                found = find_collusion(planted)
                whole += _is_whole(found, ring)
                members += len(set(ring).intersection(found.rings["users"].explode()))
                usual = planting.co_sharing_pairs(planted)
                by_rule += len(set(ring) & {*usual["user_a"], *usual["user_b"]})
            row[name] = f"{whole}, {members / size / TRIALS:.0%} ({by_rule / size / TRIALS:.0%})"
        yield row


def monthly_rings(read: Read) -> Iterator[Row]:
    """Five users in Ciao get three common bookmarks a month on random days, in spans across its history."""
    posts, random = read("Ciao").posts, np.random.default_rng(0)
    months = posts["month"].unique().sort().to_list()
    everyone = posts["user_id"].unique().sort().to_numpy()

    def busiest(span: list[str]) -> list[str]:
        counts = posts.filter(pl.col("month").is_in(span))["user_id"].value_counts()
        return counts.top_k(5, by=["count", "user_id"])["user_id"].to_list()

    choices = {
        "five users at random": lambda _: random.choice(everyone, 5, replace=False).tolist(),
        "five new accounts": lambda _: [f"new-{i}" for i in range(5)],
        "the five busiest users then": busiest,
    }
    # Ciao's clock gives only the day.
    by_day = pl.col("posted_at").dt.truncate("1d") + pl.duration(hours=7)
    for length, (name, choose) in product((12, 3), choices.items()):
        whole = planted = others = by_jaccard = 0
        for start in np.linspace(0, len(months) - length, RINGS).astype(int):
            span = months[start : start + length]
            ring = sorted(choose(span))
            found = find_collusion(planting.plant_ring(posts, ring, span).with_columns(by_day))
            hits = _hits(found.pairs.filter("is_flagged"), ring)
            whole += _is_whole(found, ring)
            planted += hits
            others += _flags(found) - hits
            established = found.pairs.filter("has_long_histories")
            by_jaccard += _hits(established.top_k(10, by=["mean_jaccard", "user_a", "user_b"]), ring)
        yield {
            "months": length,
            "ring": name,
            f"found whole, of {RINGS}": whole,
            f"pairs flagged, of {comb(5, 2) * RINGS}": planted,
            "other pairs flagged": others,
            "pairs in the paper's top ten": by_jaccard,
        }


def innocent_changes(read: Read) -> Iterator[Row]:
    """Changes to Ciao that should flag nobody."""
    posts = read("Ciao").posts
    months = posts["month"].unique().sort().to_list()
    changes = {
        "shuffles that keep both monthly margins": (
            planting.shuffle_posts(posts, seed=s) for s in range(SHUFFLES)
        ),
        "an account that copies 25%, 50% or all of every month": (
            planting.add_prolific_account(posts, copied=share) for share in (0.25, 0.5, 1)
        ),
        "an account with 100 or 4,000 links of its own every month": (
            planting.add_prolific_account(posts, own=own) for own in (100, 4000)
        ),
        "a link saved at once by 50, 300 or all of a month's users": (
            planting.add_viral_link(posts, [months[len(months) // 2]], savers=n)
            for n in (50, 300, len(posts))
        ),
        "such a link every month": (
            planting.add_viral_link(posts, months, savers=n) for n in (50, 300, len(posts))
        ),
    }
    for name, versions in changes.items():
        flags = [_flags(find_collusion(version)) for version in versions]
        yield {"change": name, "runs": len(flags), "runs with a flag": sum(map(bool, flags))}


def ringless_crawls(_: Read) -> Iterator[Row]:
    """The posts of a synthetic crawl of 5 million assignments, whose users have tastes and no rings."""
    for users in (23_821, 2400):
        with patch.object(site, "_USERS_PER_ASSIGNMENT", users / 5e6):
            history = site.Site(5_000_000, seed=0).draw_posts()
        columns = ["posted_at", "user_id", "bookmark"]
        posts = pl.concat(pl.DataFrame(chunk, columns) for _, *chunk in history)
        time = pl.from_epoch("posted_at").dt.replace_time_zone("UTC")
        pairs = find_collusion(posts.with_columns(time, month=time.dt.strftime("%Y-%m"))).pairs
        yield {
            "users": users,
            "posts": len(posts),
            "suspects before taste is measured": pairs["taste"].count(),
            "their median taste": pairs["taste"].median(),
            "flagged": pairs["is_flagged"].sum(),
        }


def _search(data: Community) -> Collusion:
    return find_collusion(data.posts, messages=data.messages)


def _read(folder: Path, name: str) -> Community:
    if name != BOTS:
        return load(folder / FILES[name])
    time = pl.col("^created_.*$").str.to_datetime(time_zone="UTC").alias("time")
    stories = pl.read_csv(folder / FILES["Lobsters"]).select(
        "id", "url", "tags", time, user="submitter", text="title"
    )
    tweets = pl.read_csv(folder / "spambots.csv.gz").select(
        "user", "text", time, id=pl.col("tweet_id").cast(str)
    )
    return load(pl.concat([stories, tweets], how="diagonal"))


def _members(found: Collusion) -> set[str]:
    return {user for users in found.rings["users"] for user in users}


def _flags(found: Collusion) -> int:
    return int(found.summary["flagged_pairs"].item())


def _hits(pairs: pl.DataFrame, ring: Sequence[str]) -> int:
    return len(pairs.filter(pl.col("user_a").is_in(ring), pl.col("user_b").is_in(ring)))


def _is_whole(found: Collusion, ring: Sequence[str]) -> bool:
    """Whether one ring has all these members and no other."""
    return ring in found.rings["users"].to_list()


PARTS = {
    part.__name__: part
    for part in (
        real_sets,
        known_pairs,
        spambots,
        message_campaigns,
        ordinary_messages,
        campaigns,
        power,
        monthly_rings,
        innocent_changes,
        ringless_crawls,
    )
}


@click.command(help=__doc__)
@data_folder
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
def main(folder: Path, parts: tuple[str, ...]) -> None:
    for name in parts or PARTS:
        show(name, PARTS[name](partial(_read, folder)))


if __name__ == "__main__":
    main()
