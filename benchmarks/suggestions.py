"""The accuracy of suggestions: `python -m benchmarks.suggestions PART DATA_FOLDER`."""

from pathlib import Path
from zipfile import ZipFile

import click
import numpy as np
import polars as pl
import polars.selectors as cs

from benchmarks.accuracy import SETS, data_folder, show
from delicious_assets import load
from delicious_assets.mining.interests.similar import similar_users
from delicious_assets.mining.recommendations.suggest import suggest_bookmarks


@click.group()
def main() -> None:
    """Print one part's figures as Markdown."""


@main.command()
@data_folder
def people(folder: Path) -> None:
    """Like interests against follows, and what the bounded search misses."""
    for name, path in SETS.items():
        community = load(folder / path)
        found = similar_users(community.posts, community.follows)
        show(name, found.scores.with_columns(cs.float().round(4)))
        if "pairs" in found.notes:
            exact = similar_users(community.posts, search_steps=10_000_000).pairs.pl()
            kept = len(exact.join(found.pairs.pl(), on=["user_id", "other_id"])) / len(exact)
            click.echo(f"The bounded search finds {kept:.1%} of the exact pairs.\n")


@main.command()
@data_folder
def bookmarks(folder: Path) -> None:
    """Recall after a cut in time, beside EASE, iALS and popularity."""
    for name in ("Last.fm", "Ciao"):
        community = load(folder / SETS[name])
        found = suggest_bookmarks(community.posts, follows=community.follows)
        show(name, found.scores.with_columns(cs.float().round(4)))


@main.command()
@data_folder
@click.option("--splits", default=3, help="The number of random splits.")
def artists(folder: Path, splits: int) -> None:
    """Recall at 10 on Last.fm's listened artists, each user's split 8:1:1 at random as in RecBole-GNN."""
    with ZipFile(folder / SETS["Last.fm"]) as archive:
        listened, friends = (
            pl.read_csv(archive.read(name), separator="\t", infer_schema=False)
            for name in ("user_artists.dat", "user_friends.dat")
        )
    follows, key, rows = friends.select(fan_id="userID", user_id="friendID"), ["user_id", "bookmark"], []
    position, size = pl.int_range(pl.len()).over("user_id"), pl.len().over("user_id")
    held = pl.when(size > 2).then((size // 10).clip(1)).otherwise(0)
    for seed in range(splits):
        pairs = listened.select(user_id="userID", bookmark="artistID").sample(
            fraction=1, shuffle=True, seed=seed
        )
        test, train = pairs.filter(position < held), pairs.filter(position >= 2 * held)
        validation = pairs.filter(position >= held, position < 2 * held)
        for times, latest in {"equal": 1, "random": 10**14}.items():
            drawn = pl.Series(10**15 + np.random.default_rng(seed).integers(latest, size=len(train)))
            posts = train.with_columns(
                tags=pl.lit([], pl.List(pl.String)), posted_at=drawn.cast(pl.Datetime("us", "UTC"))
            )
            found = suggest_bookmarks(posts, follows=follows, suggestions=15).bookmarks.pl()
            best = found.join(validation, key, how="anti").sort("rank").group_by("user_id").head(10)
            hits = (
                test.join(best, key, how="left").group_by("user_id").agg(pl.col("rank").is_not_null().mean())
            )
            rows.append({"split": seed, "times": times, "recall_at_10": round(hits["rank"].mean(), 4)})
    show("Artists", rows)


if __name__ == "__main__":
    main()
