"""The accuracy of suggestions: `python -m benchmarks.suggestions PART DATA_FOLDER`.

The part `bookmarks` adds iALS if the package `implicit` is installed.
"""

from importlib.util import find_spec
from itertools import product
from pathlib import Path

import click
import numpy as np
import polars.selectors as cs
from scipy.sparse import csr_matrix

from benchmarks.accuracy import SETS, data_folder, show
from delicious_assets import load
from delicious_assets.common.codes import code_posts
from delicious_assets.mining.interests.saves import read_saves
from delicious_assets.mining.interests.similar import similar_users
from delicious_assets.mining.recommendations.evaluation import TimeSplit, split_in_time
from delicious_assets.mining.recommendations.recommender import time_quantile_function
from delicious_assets.mining.recommendations.settings import DEFAULTS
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
