"""Real accounts flagged as spam and planted ones found, beside a rate limit, on the sets in FOLDER."""

from dataclasses import replace
from pathlib import Path

import click
import polars as pl

from benchmarks.accuracy import SETS, data_folder, show
from delicious_assets import load
from delicious_assets.mining.spam import find_spam
from delicious_assets_tests.mining.spam import planted
from delicious_assets_tests.mining.spam.planted import FLOOD, IMPORTS, PITCH, SPAM, Kind, every

REAL = {"Lobsters": "lobsters.csv.gz", **SETS, "German election": "german-election.csv.gz"}
HOSTS = ("Lobsters", "Last.fm")
EVASIVE = {
    "flood of 20 posts": replace(FLOOD, posts=20),
    "flood of many sites, 3 tags of 5": Kind(
        1000, every(2), tags=lambda rng: rng.choice([*PITCH, "bets", "cash"], 3, replace=False).tolist()
    ),
    "every ten minutes, give or take two": Kind(200, every(600, 0.2)),
    "one site in 60% of posts": Kind(200, own_site=0.6),
    "one site, slowly, from a hijacked account": Kind(100, own_site=1, past=400),
}
KINDS = {name: kind for name, (kind, _) in SPAM.items()} | EVASIVE | IMPORTS


def over_the_rate_limit(posts: pl.DataFrame) -> set[str]:
    """The baseline: 30 posts in a quarter of an hour."""
    quick = pl.col("posted_at").diff(29).over("user_id") <= pl.duration(minutes=15)
    return set(posts.sort("posted_at").filter(quick)["user_id"])


@click.command(help=__doc__)
@data_folder
@click.option("--seeds", default=10, help="Accounts of each kind, planted one community at a time.")
def main(folder: Path, seeds: int) -> None:
    real, found = [], {name: {"Planted": name} for name in KINDS}
    for name, file in REAL.items():
        data = load(folder / file)
        accounts = find_spam(data.posts, data.titles, data.messages).accounts
        real.append(
            {
                "Set": name,
                "Accounts": data.posts["user_id"].n_unique(),
                "Flagged": accounts["is_flagged"].sum(),
                "Signs": ", ".join(sorted({sign for signs in accounts["signs"] for sign in signs})),
                "Listed as imports": (~accounts["is_flagged"]).sum(),
                "Over the rate limit": len(over_the_rate_limit(data.posts)),
            }
        )
        for seed in range(seeds if name in HOSTS else 0):
            posts = planted.with_accounts(data.posts, KINDS, seed)
            flagged = set(find_spam(posts, data.titles).accounts.filter("is_flagged")["user_id"])
            for column, users in {name: flagged, f"Rate limit, {name}": over_the_rate_limit(posts)}.items():
                for kind, row in found.items():
                    row[column] = row.get(column, 0) + (kind in users)
    show("Real accounts", real)
    show(f"Synthetic accounts flagged, of {seeds}", found.values())


if __name__ == "__main__":
    main()
