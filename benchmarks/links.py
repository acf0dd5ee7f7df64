"""The accuracy of link prediction: `python -m benchmarks.links DATA_FOLDER`."""

from collections.abc import Callable
from pathlib import Path

import click
import numpy as np
import polars as pl

from benchmarks.accuracy import data_folder
from delicious_assets.compute.engine import collect
from delicious_assets.mining.links import evaluate_links, suggest_links
from delicious_assets.mining.links.summary import paper_claims
from delicious_assets.sources import load

Data = tuple[pl.DataFrame, pl.DataFrame]

_KEY = ["protocol", "evidence", "model"]
_SHOWN = ["folds", "f1", "roc_auc", "average_precision", "mrr", "recall_at_10", "gain", "gain_se", "ties"]
_BACKWARDS = {"fan_id": "user_id", "user_id": "fan_id"}


def read(path: Path) -> Data:
    community = load(path)
    return collect(community.posts), collect(community.follows)


def undated_delicious(folder: Path) -> Data:
    """Most of HetRec's Delicious assignments, which come without times, and all of its contacts."""
    assignments = pl.read_csv(folder / "delicious-undated.tsv.gz", separator="\t", infer_schema=False)
    posts = assignments.group_by(user_id="userID", bookmark="bookmarkID").agg(tags=pl.col("tagID").unique())
    return posts, read(folder / "delicious-subset")[1]


def one_way_ciao(folder: Path) -> Data:
    """Ciao without the follows that are returned."""
    posts, follows = read(folder / "ciao")
    return posts, follows.join(follows.rename(_BACKWARDS), on=list(_BACKWARDS), how="anti")


SETS: dict[str, Callable[[Path], Data]] = {
    "delicious-undated": undated_delicious,
    "lastfm": lambda folder: read(folder / "hetrec2011-lastfm-2k.zip"),
    "ciao": lambda folder: read(folder / "ciao"),
    "ciao-one-way": one_way_ciao,
    "delicious-subset": lambda folder: read(folder / "delicious-subset"),
}


def delivered(posts: pl.DataFrame, follows: pl.DataFrame, seed: int) -> pl.DataFrame:
    """Recall@10 of `predicted_links` when a tenth of everyone's ties are taken out of the input.

    Adamic-Adar ranks every friend of a friend, and is worked out here without the package.
    """
    rng, follows = np.random.default_rng(seed), follows.select(*_BACKWARDS).sort(*_BACKWARDS)
    ties = follows.join(follows.rename(_BACKWARDS), on=list(_BACKWARDS), how="semi").sort(*_BACKWARDS)
    hidden = ties.filter(pl.col("fan_id") < pl.col("user_id")).sample(fraction=0.1, seed=seed)
    hidden = pl.concat([hidden, hidden.rename(_BACKWARDS)], how="diagonal")
    follows, ties = (rows.join(hidden, on=list(_BACKWARDS), how="anti") for rows in (follows, ties))

    ours = suggest_links(evaluate_links(posts, follows, seed=seed)).links.pl()
    onward = ties.select("user_id", other="fan_id", weight=1 / pl.len().over("user_id").log())
    friends = (
        ties.join(onward, on="user_id")
        .filter(pl.col("fan_id") != pl.col("other"))
        .group_by("fan_id", user_id="other")
        .agg(pl.sum("weight").round(9))
        .join(follows, on=list(_BACKWARDS), how="anti")
        .sort(*_BACKWARDS)
    )
    offers = {
        "ours": ours.select(fan_id="user_id", user_id="candidate_id"),
        "adamic_adar": friends[rng.permutation(len(friends))].filter(
            pl.col("weight").rank("ordinal", descending=True).over("fan_id") <= 10
        ),
    }
    pair = pl.struct(*_BACKWARDS)
    recalls = hidden.group_by("fan_id").agg(
        pair.is_in(offered.select(pair).to_series().implode()).mean().alias(name)
        for name, offered in offers.items()
    )
    return recalls.select(
        pl.mean(*offers),
        ratio=pl.mean("ours") / pl.mean("adamic_adar"),
        gain_se=(pl.col("ours") - pl.col("adamic_adar")).std() / pl.len().sqrt(),
        users=pl.len(),
    )


def show(rows: pl.DataFrame) -> None:
    click.echo(rows.write_csv(float_precision=3, separator="\t"))


@click.command()
@data_folder
@click.option("--only", type=click.Choice(list(SETS)), multiple=True, help="Sets to run; by default all.")
@click.option("--seed", "seeds", default=[0], multiple=True, help="Given several times, scores are means.")
@click.option("--boosted-folds", type=int, help="Run this many folds, for more precise scores.")
@click.option("--delivered", "is_delivered", is_flag=True, help="Judge predicted_links from outside instead.")
def main(
    folder: Path,
    only: tuple[str, ...],
    seeds: tuple[int, ...],
    boosted_folds: int | None,
    *,
    is_delivered: bool,
) -> None:
    """Print link_scores and the paper's claims for each real set, under the default settings."""
    for name in only or [name for name in SETS if not (is_delivered and name == "ciao-one-way")]:
        click.echo(f"\n## {name}\n")
        posts, follows = SETS[name](folder)
        if is_delivered:
            show(pl.concat(delivered(posts, follows, seed) for seed in seeds))
            continue
        runs = [
            evaluate_links(posts, follows, boosted_folds=boosted_folds, seed=seed).scores for seed in seeds
        ]
        show(pl.concat(runs).group_by(_KEY, maintain_order=True).agg(pl.mean(*_SHOWN)))
        show(pl.concat(paper_claims(scores) for scores in runs).sort("claim", "case", maintain_order=True))


if __name__ == "__main__":
    main()
