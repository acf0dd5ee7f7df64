"""The accuracy of the search for variant spellings: `python -m benchmarks.spellings DATA_FOLDER`."""

from collections import Counter
from functools import partial
from pathlib import Path

import click
import polars as pl

from benchmarks.accuracy import SETS, Row, data_folder, show
from delicious_assets import load
from delicious_assets.errors import TooLittleData
from delicious_assets.semantics.variants.search import tag_variants

_FILES = {name: SETS[name] for name in ("Last.fm", "Delicious subset")} | {"Lobsters": "lobsters.csv.gz"}
_TAG = pl.col("tags")


@click.command()
@data_folder
@click.option("--draws", default=10, help="Ways to choose the tags and the users of the plants.")
def main(folder: Path, draws: int) -> None:
    """Variants found: as the data are, with tags shuffled, and with true and false look-alikes planted."""
    found, planted = [], []
    for name, path in _FILES.items():
        community = load(folder / path)
        uses = community.posts.select("user_id", "bookmark", "tags").explode("tags")
        search = partial(_look_alikes, uses, community.titles)
        real, shuffled = search(_TAG), search(_TAG.shuffle(0))
        row: Row = {"set": name, "look-alikes": len(real), "variants": real["is_variant"].sum()}
        found.append(
            row | {"controls": real["control_passes"].sum(), "shuffled": shuffled["is_variant"].sum()}
        )
        passed, tested = Counter[str](), Counter[str]()
        for draw in range(draws):
            for label, passes in _planted(uses, community.titles, draw).items():
                passed[label] += int(passes.sum())
                tested[label] += len(passes)
            if draw in (0, draws - 1):
                cells = {label: f"{passed[label]} of {tested[label]}" for label in tested}
                planted.append({"set": name, "draws": draw + 1, **cells})
    show("Variants", found)
    show("Plants that pass", planted)


def _planted(uses: pl.DataFrame, titles: pl.DataFrame, draw: int) -> dict[str, pl.Series]:
    """Return whether each plant passes, by its kind.

    In a true plant, a fifth of a tag's users respell it. In a false one, a whole tag is renamed to look like
    a random other. In a rare false one, only a fifth of its users rename it, which leaves far less evidence.
    """
    common = uses.group_by("tags").agg(users=pl.col("user_id").n_unique()).filter(pl.col("users") >= 20)
    chosen = common.filter(_TAG.str.contains("^[a-z]{4,}$"))["tags"].sort().shuffle(draw)
    size = 50 if len(chosen) > 100 else len(chosen) // 3
    split, renamed, models = (chosen[part * size : (part + 1) * size] for part in range(3))
    is_in_fifth = pl.col("user_id").hash(draw) % 5 == 0
    false = _TAG.replace(renamed[: len(models)], _respelt(models))
    true = pl.when(is_in_fifth & _TAG.is_in(split.implode())).then(_TAG.replace(split, _respelt(split)))
    whole = _look_alikes(uses, titles, true.otherwise(false))
    rare = _look_alikes(uses, titles, true.when(is_in_fifth).then(false).otherwise(_TAG))
    plants = {"true": (whole, split), "false": (whole, models), "rare false": (rare, models)}
    return {
        label: pairs.filter(
            pl.any_horizontal(pl.col("tag", "variant").is_in(spellings.implode()))
            for spellings in (names, _respelt(names))
        )["is_variant"]
        for label, (pairs, names) in plants.items()
    }


def _look_alikes(uses: pl.DataFrame, titles: pl.DataFrame, change: pl.Expr) -> pl.DataFrame:
    posts = uses.with_columns(tags=change).group_by("user_id", "bookmark").agg(_TAG.drop_nulls())
    try:
        return tag_variants(posts, titles=titles).look_alikes
    except TooLittleData:
        return pl.DataFrame(schema={"is_variant": pl.Boolean, "control_passes": pl.Boolean})


def _respelt(tags: pl.Series) -> pl.Series:
    return tags.str.head(2) + "_" + tags.str.slice(2)


if __name__ == "__main__":
    main()
