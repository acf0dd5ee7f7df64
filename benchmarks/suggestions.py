"""The accuracy of suggestions: `python -m benchmarks.suggestions PART DATA_FOLDER`."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZipFile

import click
import numpy as np
import polars as pl
import polars.selectors as cs

from benchmarks.accuracy import SETS, Row, data_folder, show
from delicious_assets import create_study, load
from delicious_assets.mining.interests.similar import similar_users
from delicious_assets.mining.recommendations.suggest import suggest_bookmarks
from delicious_assets.semantics.variants.search import tag_variants

_TAGGED = ("Last.fm", "Delicious subset")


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


@main.command()
@data_folder
def variants(folder: Path) -> None:
    """Variants found: as the data are, with tags shuffled, and with true and false look-alikes planted."""
    rows = []
    for name in _TAGGED:
        uses = load(folder / SETS[name]).posts.select("user_id", "bookmark", "tags").explode("tags")
        tag = pl.col("tags")
        common = uses.group_by("tags").agg(users=pl.col("user_id").n_unique()).filter(pl.col("users") >= 20)
        chosen = common.filter(tag.str.contains("^[a-z]{4,}$"))["tags"].sort().shuffle(0)
        split, renamed, models = chosen[:50], chosen[50:100], chosen[100:150]
        # A fifth of a tag's users respell it; and whole tags are renamed to look like unrelated ones.
        planted = (
            pl.when(tag.is_in(split.implode()) & (pl.col("user_id").hash() % 5 == 0))
            .then(_respelt(tag))
            .otherwise(
                tag.replace(renamed[: len(models)], models.to_frame().select(_respelt(tag)).to_series())
            )
        )
        found, shuffled, tested = (
            tag_variants(uses.with_columns(change).group_by("user_id", "bookmark").agg(tag)).look_alikes
            for change in (tag, tag.shuffle(0), planted)
        )
        row = {"set": name, "look-alikes": len(found), "variants": found["is_variant"].sum()}
        row |= {"controls": found["control_passes"].sum(), "shuffled": shuffled["is_variant"].sum()}
        for label, names in {"planted true": split, "planted false": models}.items():
            spellings = names.to_frame().select(_respelt(tag)).to_series().implode()
            passed = tested.filter(pl.any_horizontal(pl.col("tag", "variant").is_in(spellings)))
            passed = passed.filter(pl.any_horizontal(pl.col("tag", "variant").is_in(names.implode())))
            row[label] = f"{passed['is_variant'].sum()} of {len(passed)}"
        rows.append(row)
    show("Variants", rows)


def _respelt(tag: pl.Expr) -> pl.Expr:
    return tag.str.head(2) + "_" + tag.str.slice(2)


if __name__ == "__main__":
    main()
