"""Do random walks explain a real tag better than independent draws do?"""

from collections.abc import Callable
from functools import partial
from itertools import product

import numpy as np
import polars as pl

from delicious_assets.compute.analysis import Result, analysis, checked_rows
from delicious_assets.compute.engine import Rows, sql
from delicious_assets.errors import TooLittleData
from delicious_assets.semantics.fit.candidates import Candidate, Candidates, Pool
from delicious_assets.semantics.fit.distance import Signature, distance, gaps, residuals, signature
from delicious_assets.semantics.fit.forecast import backtests, forecast_vocabulary
from delicious_assets.semantics.fit.search import search
from delicious_assets.semantics.fit.settings import DEFAULTS, TagFitSettings
from delicious_assets.semantics.fit.verdict import noise_floor, verdict
from delicious_assets.semantics.focus.selection import as_tag_posts
from delicious_assets.semantics.focus.settings import NetworkSettings
from delicious_assets.semantics.measures.bands import QUANTILES, bands, binned_curves
from delicious_assets.semantics.measures.closed import closed_vocabulary
from delicious_assets.semantics.measures.measured import measure
from delicious_assets.semantics.posts import Array, NamedPosts, TagPosts
from delicious_assets.semantics.simulation.nulls import shuffled

_NETWORKS = NetworkSettings()
_MIN_VOCABULARY = 20
_MIN_TRIALS = 12
_SUBSTRATES_PER_TRIAL, _MOST_SUBSTRATES = 3, 600
# Hundreds of networks are measured, and of their similarities only the deciles count.
_EXACT_NODES, _SAMPLED_PAIRS = 300, 10_000
# Runs take turns among the closest candidates, so that their spread includes the doubt about which is best.
_TRIALS_PER_FINALIST, _FINALISTS = 20, (3, 7)
_RETRIALS = 4


class TagFit(Result):
    verdict: pl.DataFrame
    """One row: the winner, the walks' advantage with its interval, and the yardsticks."""
    models: pl.DataFrame
    """For walk, zipf and shuffle: what was chosen, and its distance from the later half."""
    gaps: pl.DataFrame
    """That distance by measure."""
    curves: pl.DataFrame
    """The binned curves of each model and of the later half."""
    forecast: pl.DataFrame
    backtests: pl.DataFrame
    """The past forecasts whose errors give the interval."""


@analysis()
def fit_tag(
    posts: TagPosts | Rows,
    tag: str | None = None,
    *,
    settings: TagFitSettings = DEFAULTS,
    include_focus: bool = _NETWORKS.include_focus,
    closed_tags: int | None = None,
    seed: int = 0,
    candidates: Candidates | None = None,
) -> TagFit:
    """Fit walks and the Zipf null model on the earlier half of a tag's posts, and judge both on the later.

    Both get the same search and as many trials. Of the later half they are told only each post's number of
    tags. The shuffle is made from the later half, so it is no forecast: it shows how much the frequencies
    alone explain. `closed_tags` is the size of the community's list of tags, if it has one; in a frame of
    posts that is detected. Pass one `Candidates(seed)` to several calls to build the substrates once.
    """
    if closed_tags is None and tag is not None and not isinstance(posts, TagPosts | NamedPosts):
        posts = checked_rows("posts", posts, "user_id bookmark tags posted_at")
        closed_tags = closed_vocabulary(
            sql("SELECT count(*) AS posts FROM (SELECT unnest(tags) AS tag FROM t) GROUP BY tag", t=posts)
        )
    posts = as_tag_posts(posts, tag)
    used, early, late = _halves(posts, settings)
    options = NetworkSettings(
        include_focus=include_focus, exact_nodes=_EXACT_NODES, sampled_pairs=_SAMPLED_PAIRS
    )
    measuring, rng = partial(measure, settings=options, seed=seed), np.random.default_rng(seed)

    def sign(some: TagPosts) -> Signature:
        return signature(measuring(some))

    affordable = settings.budget // int((early.lengths * (early.lengths + 1) // 2).sum())
    trials = min(settings.trials, max(affordable, _MIN_TRIALS))
    substrates = min(_SUBSTRATES_PER_TRIAL * settings.trials, _MOST_SUBSTRATES)
    pools = (candidates or Candidates(seed)).pools(substrates)
    finalists = {model: _closest(pool, early, sign, trials, rng) for model, pool in pools.items()}

    def simulated(model: str, run: int) -> TagPosts:
        if model == "shuffle":
            return shuffled(late, seed=int(rng.integers(2**63)))
        return finalists[model][run % len(finalists[model])].posts(late.lengths, rng)

    real = measuring(late)
    target, scores, curves = signature(real), [], {"real": [binned_curves(real)]}
    for model, run in product((*finalists, "shuffle"), range(settings.runs)):
        made = measuring(simulated(model, run))
        scores.append({"model": model, **gaps(target, signature(made))})
        curves.setdefault(model, []).append(binned_curves(made))

    by_run = pl.DataFrame(scores)
    totals = by_run.select("model", distance=by_run.drop("model").to_numpy().mean(axis=1))
    distances = {model: own["distance"].to_numpy() for (model,), own in totals.group_by("model")}
    descriptions = {model: best[0].describe() for model, best in finalists.items()}
    descriptions["shuffle"] = "The later half's tags, dealt at random to posts of the same lengths"
    floor = noise_floor(used, sign, splits=settings.runs, rng=rng)
    return TagFit(
        verdict=verdict(**distances, floor=floor).with_columns(
            drift=distance(sign(early), target), posts=len(posts), posts_used=len(used), trials=trials
        ),
        models=_spread(totals, "model").with_columns(
            description=pl.col("model").replace_strict(descriptions)
        ),
        gaps=_spread(
            by_run.unpivot(index="model", variable_name="measure", value_name="distance"), "model", "measure"
        ),
        curves=pl.concat(bands(own).with_columns(model=pl.lit(model)) for model, own in curves.items()),
        forecast=forecast_vocabulary(
            posts,
            finalists,
            horizon=settings.horizon,
            runs=settings.runs,
            budget=settings.budget,
            most=closed_tags and max(closed_tags - 1, len(posts.labels)),
            rng=rng,
        ),
        backtests=backtests(posts),
    )


def _halves(posts: TagPosts, settings: TagFitSettings) -> tuple[TagPosts, TagPosts, TagPosts]:
    """The posts used, and their earlier and later half."""
    if len(posts) < settings.min_posts:
        raise TooLittleData(
            f"A fit needs {settings.min_posts:,} posts (tag_fit.min_posts), and it has {len(posts):,}."
        )
    used = posts.thinned(settings.max_posts)
    early, late = used.first(len(used) // 2), used.take(np.arange(len(used) // 2, len(used)))
    for name, half in {"earlier": early, "later": late}.items():
        if len(half.labels) < _MIN_VOCABULARY:
            raise TooLittleData(f"The {name} half of its posts holds under {_MIN_VOCABULARY} other tags.")
    return used, early, late


def _closest(
    pool: Pool, posts: TagPosts, sign: Callable[[TagPosts], Signature], trials: int, rng: np.random.Generator
) -> list[Candidate]:
    target = sign(posts)

    def misses(row: int) -> Array:
        return residuals(sign(pool.candidates[row].posts(posts.lengths, rng)), target)

    ranked = search(pool.traits, misses, trials=trials, rng=rng)
    kept = np.clip(trials // _TRIALS_PER_FINALIST, *_FINALISTS)
    # Some of the closest only had a lucky trial, so twice as many are tried again.
    again = {row: sum(np.abs(misses(row)).sum() for _ in range(_RETRIALS)) for row in ranked[: 2 * kept]}
    return [pool.candidates[row] for row in sorted(again, key=again.__getitem__)[:kept]]


def _spread(scores: pl.DataFrame, *keys: str) -> pl.DataFrame:
    spread = {name: pl.col("distance").quantile(share, "linear") for name, share in QUANTILES.items()}
    return scores.group_by(keys, maintain_order=True).agg(**spread).rename({"median": "distance"})
