"""False alarms and planted changes in comparisons of periods, on Lobsters' posts of 2020 in FOLDER."""

from pathlib import Path

import click
import numpy as np
import polars as pl

from benchmarks.accuracy import Row, data_folder, show
from delicious_assets import load
from delicious_assets.mining.periods.shares import FALSE_DISCOVERY_RATE
from delicious_assets_tests.mining.periods import controls


def split_at_random(posts: pl.DataFrame, share: float, seeds: int) -> Row:
    rngs = map(np.random.default_rng, range(seeds))
    splits = [controls.as_pair(controls.split_users(posts, rng, share)).tag_changes() for rng in rngs]
    alarms = pl.concat(map(controls.false_alarms, splits)).mean().row(0, named=True)
    found = sum((changes["q_value"] <= FALSE_DISCOVERY_RATE).any() for changes in splits)
    return {name: f"{rate:.1%}" for name, rate in alarms.items()} | {"splits with a finding": found}


def plant_each(posts: pl.DataFrame, kind: str, points: int, tags: list[str]) -> Row:
    causes = []
    for seed, tag in enumerate(tags):
        changes = controls.as_pair(
            controls.plant(posts, kind, tag, np.random.default_rng(seed), points / 100)
        ).tag_changes()
        causes.append(controls.attributed_cause(changes.row(by_predicate=pl.col("tag") == tag, named=True)))
    right, missed = causes.count(kind), causes.count(None)
    return {
        "planted": kind,
        "points": points,
        "right cause": right,
        "wrong cause": len(tags) - right - missed,
        "not found": missed,
    }


@click.command(help=__doc__)
@data_folder
@click.option("--seeds", default=100, help="Random splits of each size.")
def main(folder: Path, seeds: int) -> None:
    posts = load(folder / "lobsters.csv.gz").posts.filter(pl.col("month").str.starts_with("2020"))
    posts = posts.sort("user_id", "bookmark")
    shares = {"halves": 0.5, "a tenth and the rest": 0.1}
    show("False alarms", ({"split": name} | split_at_random(posts, s, seeds) for name, s in shares.items()))
    counts = posts["tags"].explode().drop_nulls().value_counts().sort("count", "tags", descending=True)
    tags = counts["tags"].head(20).to_list()
    show(
        "Planted changes",
        (plant_each(posts, kind, points, tags) for kind in controls.KINDS for points in (5, 10)),
    )


if __name__ == "__main__":
    main()
