"""The accuracy of suggested tags: `python -m benchmarks.tagging DATA_FOLDER`."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import polars as pl
import polars.selectors as cs

from benchmarks.accuracy import SETS, Row, data_folder, show
from delicious_assets import create_study, load
from delicious_assets.semantics.tagging.evaluation import metrics_per_post
from delicious_assets.semantics.tagging.model import fit_tag_model

_TAGGED = ("Last.fm", "Delicious subset")


@click.command()
@data_folder
@click.option("--draws", default=3, help="Ways to choose among a user's posts that are equally late.")
def main(folder: Path, draws: int) -> None:
    """The study's own scores; then those of `study.suggest_tags`, on a study that lacks the latest posts."""
    for name in _TAGGED:
        posts = load(folder / SETS[name]).posts
        show(name, fit_tag_model(posts).scores.with_columns(cs.float().round(3)))
        show(f"{name}, from outside", [row for draw in range(draws) for row in _from_outside(posts, draw)])


def _from_outside(posts: pl.DataFrame, draw: int) -> Iterator[Row]:
    ordered = posts.sample(fraction=1, shuffle=True, seed=draw).sort("posted_at", maintain_order=True)
    is_latest = pl.col("user_id").is_last_distinct()
    latest, earlier = ordered.filter(is_latest), ordered.filter(~is_latest)
    with TemporaryDirectory() as scratch:
        study = create_study(Path(scratch, "study"), posts=earlier, settings={"seed": draw})
        study.run(only=["tag_ranker", "posts_by_user"])
        found = study.suggest_tags(latest)
    requests = latest.select("user_id", request=pl.int_range(pl.len(), dtype=pl.Int32))
    scores = pl.DataFrame(metrics_per_post(found.join(requests, on="user_id"), latest))
    is_known = latest["user_id"].is_in(earlier["user_id"].implode())
    for users, rows in {"all": scores, "with an earlier post": scores.filter(is_known)}.items():
        means = rows.mean().row(0, named=True)
        p, r = means.pop("precision_at_5"), means.pop("recall_at_5")
        means = {"f1_at_5": 2 * p * r / (p + r), **means}
        yield {"draw": draw, "users": users, **{key: round(value, 3) for key, value in means.items()}}


if __name__ == "__main__":
    main()
