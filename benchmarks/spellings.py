"""The accuracy of the search for variant spellings: `python -m benchmarks.spellings DATA_FOLDER`."""

from pathlib import Path

import click
import polars as pl

from benchmarks.accuracy import SETS, data_folder, show
from delicious_assets import load
from delicious_assets.semantics.variants.search import tag_variants

_TAGGED = ("Last.fm", "Delicious subset")


@click.command()
@data_folder
def main(folder: Path) -> None:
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
