"""The accuracy of suggested tags: `python -m benchmarks.tagging DATA_FOLDER`."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import polars as pl
import polars.selectors as cs

from benchmarks.accuracy import SETS, Row, data_folder, show
from delicious_assets import create_study, load
from delicious_assets.semantics.tagging.evaluation import calibration_error, is_tag_used, metrics_per_post
from delicious_assets.semantics.tagging.model import fit_tag_model

_SETS = {"Lobsters": "lobsters.csv.gz", **{name: SETS[name] for name in ("Last.fm", "Delicious subset")}}
_ASKED_WITH = {
    "everything": ["user_id", "bookmark", "title"],
    "no user": ["bookmark", "title"],
    "the title alone": ["title"],
}


@click.command()
@data_folder
@click.option("--draws", default=3, help="Ways to choose among a user's posts that are equally late.")
@click.option("--only", type=click.Choice(list(_SETS)), help="Score one set.")
def main(folder: Path, draws: int, only: str | None) -> None:
    """Print the study's own scores; then those of `study.suggest_tags`, on a study without the test posts.

    From outside, Lobsters hides its last tenth and the others each user's latest post, and every post counts
    equally.
    """
    for name in [only] if only else _SETS:
        community = load(folder / _SETS[name])
        scores = fit_tag_model(community.posts, community.titles).scores
        assert scores is not None
        show(name, scores.with_columns(cs.float().round(3)))
        posts = community.posts.drop("month").join(community.titles.drop("url"), "bookmark", how="left")
        is_hidden, count = pl.col("user_id").is_last_distinct(), draws
        if name == "Lobsters":
            is_hidden, count = pl.int_range(pl.len()) >= 0.9 * pl.len(), 1
        rows = [row for draw in range(count) for row in _from_outside(posts, is_hidden, draw)]
        show(f"{name}, from outside", rows)


def _from_outside(posts: pl.DataFrame, is_hidden: pl.Expr, draw: int) -> Iterator[Row]:
    mixed = posts.sort("user_id", "bookmark").sample(fraction=1, shuffle=True, seed=draw)
    ordered = mixed.sort("posted_at", maintain_order=True)
    hidden = ordered.filter(is_hidden).with_row_index("request")
    with TemporaryDirectory() as scratch:
        study = create_study(
            Path(scratch, "study"), posts=ordered.filter(~is_hidden), settings={"seed": draw}
        )
        study.run(only="tag_ranker")
        for asked, columns in _ASKED_WITH.items() if hidden["title"].count() else [*_ASKED_WITH.items()][:1]:
            found = study.suggest_tags(hidden[columns]).join(hidden, columns, nulls_equal=True)
            means = pl.DataFrame(metrics_per_post(found, hidden)).mean().row(0, named=True)
            p, r = means.pop("precision_at_5"), means.pop("recall_at_5")
            shown = found.filter(pl.col("rank") <= 5)
            error = calibration_error(shown["score"].to_numpy(), is_tag_used(shown, hidden))
            means = {"f1_at_5": 2 * p * r / (p + r), **means, "calibration_error": error}
            yield {
                "draw": draw,
                "asked with": asked,
                **{key: round(value, 3) for key, value in means.items()},
            }


if __name__ == "__main__":
    main()
