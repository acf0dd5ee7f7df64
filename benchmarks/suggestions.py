"""The accuracy of suggestions: `python -m benchmarks.suggestions PART DATA_FOLDER`.

The part `bookmarks` adds iALS if the package `implicit` is installed.
"""

from collections.abc import Iterator
from importlib.util import find_spec
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import numpy as np
import polars as pl
import polars.selectors as cs
from scipy.sparse import csr_matrix

from benchmarks.accuracy import SETS, Row, data_folder, show
from delicious_assets import create_study, load
from delicious_assets.common.codes import code_posts
from delicious_assets.mining.interests.saves import read_saves
from delicious_assets.mining.interests.similar import similar_users
from delicious_assets.mining.recommendations.evaluation import TimeSplit, split_in_time
from delicious_assets.mining.recommendations.recommender import time_quantile_function
from delicious_assets.mining.recommendations.settings import DEFAULTS
from delicious_assets.mining.recommendations.suggest import suggest_bookmarks
from delicious_assets.semantics.tagging.evaluation import metrics_per_post
from delicious_assets.semantics.tagging.model import fit_tag_model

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
@click.option("--draws", default=3, help="Ways to choose among a user's posts that are equally late.")
def tags(folder: Path, draws: int) -> None:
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


@main.command()
@data_folder
def bookmarks(folder: Path) -> None:
    """Recall after a cut in time. iALS takes the settings that did best on the cut before."""
    for name in ("Last.fm", "Ciao"):
        posts = load(folder / SETS[name]).posts
        show(name, suggest_bookmarks(posts).scores.with_columns(cs.float().round(4)))
        if find_spec("implicit"):
            saves = read_saves(code_posts(posts), None, max_assignments=DEFAULTS.max_assignments, seed=0)
            test = split_in_time(saves, DEFAULTS, 0)
            earlier = split_in_time(test.before, DEFAULTS, 0)
            best = max(product((10, 100), (0, 1)), key=lambda options: _ials(earlier, *options)[0])
            capped, plain = np.mean([_ials(test, *best, seed) for seed in range(3)], axis=0)
            click.echo(f"iALS (regularisation, recency) = {best}: recall {capped:.4f}, plain {plain:.4f}\n")


def _ials(split: TimeSplit, regularisation: float, recency: float, seed: int = 0) -> list[float]:
    from implicit.cpu.als import AlternatingLeastSquares

    places = time_quantile_function(split.before)
    saved = csr_matrix(
        split.before.shared_save_matrix(lambda seconds: (0.1 + 1.9 * places(seconds)) ** recency)
    )
    model = AlternatingLeastSquares(64, regularisation, alpha=5, random_state=seed, num_threads=1)
    model.fit(saved, show_progress=False)
    items, _ = model.recommend(split.users, saved[split.users], N=10)
    return [values.mean() for values in split.recall(np.arange(items.size) // 10, items.ravel())]


if __name__ == "__main__":
    main()
