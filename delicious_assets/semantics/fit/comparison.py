"""The comparison of random walks with independent Zipf draws as models of a real tag's posts."""

from collections.abc import Callable
from functools import partial
from itertools import product

import numpy as np
import polars as pl

from delicious_assets.compute.analysis import Result, analysis, check_input_rows
from delicious_assets.compute.engine import Rows, sql
from delicious_assets.errors import TooLittleData
from delicious_assets.semantics.fit.candidates import Candidate, CandidatePool, Candidates
from delicious_assets.semantics.fit.distance import (
    Signature,
    distance,
    distance_by_measure,
    network_signature,
    residuals,
)
from delicious_assets.semantics.fit.forecast import forecast_vocabulary, run_backtests
from delicious_assets.semantics.fit.search import search_candidates
from delicious_assets.semantics.fit.settings import DEFAULTS, TagFitSettings
from delicious_assets.semantics.fit.verdict import decide_winner, noise_floor
from delicious_assets.semantics.focus.selection import as_tag_posts
from delicious_assets.semantics.focus.settings import NetworkSettings
from delicious_assets.semantics.measures.bands import QUANTILES, binned_curves, quantile_bands
from delicious_assets.semantics.measures.closed_vocabulary import closed_vocabulary_size
from delicious_assets.semantics.measures.measured import Measured, measure
from delicious_assets.semantics.posts import Array, NamedPosts, TagPosts
from delicious_assets.semantics.simulation.null_models import shuffle_tags

_NETWORK_DEFAULTS = NetworkSettings()
_MIN_VOCABULARY = 20
_MIN_TRIALS = 12
_SUBSTRATES_PER_TRIAL, _MAX_SUBSTRATES = 3, 600
# Small samples suffice: hundreds of networks are measured, and only the similarities' deciles are used.
# The search only ranks candidates, and needs still less.
_JUDGING_SAMPLE = {"exact_nodes": 300, "sampled_pairs": 10_000}
_SEARCH_SAMPLE = {"exact_nodes": 300, "sampled_pairs": 2_500}
# Runs cycle through the best few candidates, so that their spread includes the uncertainty of the choice.
_TRIALS_PER_FINALIST, _FINALISTS_RANGE = 20, (3, 7)
_RETRIALS = 4
_MIN_SHUFFLES = 7


class TagFit(Result):
    """The result of fitting random walks and the Zipf null model to one tag."""

    verdict: pl.DataFrame
    """One row with the winner, the walks' advantage and its interval, the noise floor and the drift."""
    models: pl.DataFrame
    """The best candidate of walk, zipf and shuffle, and each one's distance from the later half."""
    gaps: pl.DataFrame
    """Each model's distance from the later half, measure by measure."""
    curves: pl.DataFrame
    """The binned curves of each model and of the later half."""
    forecast: pl.DataFrame
    """Each method's forecast of the vocabulary, from the last post and from halfway."""
    backtests: pl.DataFrame
    """The past forecasts whose errors give the interval."""


@analysis()
def fit_tag(
    posts: TagPosts | Rows,
    tag: str | None = None,
    *,
    settings: TagFitSettings = DEFAULTS,
    include_focus: bool = _NETWORK_DEFAULTS.include_focus,
    closed_tags: int | None = None,
    seed: int = 0,
    candidates: Candidates | None = None,
) -> TagFit:
    """Fit walks and the Zipf null model on the earlier half of a tag's posts, and judge both on the later.

    Both get the same search and the same limit on trials. All they know of the later half is each post's
    number of tags. A third model shuffles the later half's own tags, so it is no forecast: it shows how much
    the tag frequencies alone explain.

    `closed_tags` is the size of the community's fixed list of tags, if it has one; it is detected when
    `posts` is a frame. Pass one `Candidates(seed)` to several calls to build the substrates only once.
    """
    if closed_tags is None and tag is not None and not isinstance(posts, TagPosts | NamedPosts):
        posts = check_input_rows("posts", posts, "user_id bookmark tags posted_at")
        closed_tags = closed_vocabulary_size(
            sql("SELECT count(*) AS posts FROM (SELECT unnest(tags) AS tag FROM t) GROUP BY tag", t=posts)
        )
    posts = as_tag_posts(posts, tag)
    used, early, late = _split_in_halves(posts, settings)
    measure_posts, measure_trial = (
        partial(measure, settings=NetworkSettings(include_focus=include_focus, **sample), seed=seed)
        for sample in (_JUDGING_SAMPLE, _SEARCH_SAMPLE)
    )
    rng = np.random.default_rng(seed)

    def signature_of(sample: TagPosts) -> Signature:
        """Measure the network of these posts, and return its signature."""
        return network_signature(measure_posts(sample))

    trials_in_budget = settings.budget // int((early.lengths * (early.lengths + 1) // 2).sum())
    trials = min(settings.trials, max(trials_in_budget, _MIN_TRIALS))
    substrates = min(_SUBSTRATES_PER_TRIAL * settings.trials, _MAX_SUBSTRATES)
    pools = (candidates or Candidates(seed)).pools(substrates)
    finalists = {
        model: _find_finalists(pool, early, measure_trial, trials, rng) for model, pool in pools.items()
    }

    def simulate_later_half(model: str, run: int) -> TagPosts:
        """Simulate the later half of the posts for one run of a model."""
        if model == "shuffle":
            return shuffle_tags(late, seed=int(rng.integers(2**63)))
        return finalists[model][run % len(finalists[model])].generate_posts(late.lengths, rng)

    real = measure_posts(late)
    target, scores, curves = network_signature(real), [], {"real": [binned_curves(real)]}
    distances: dict[str, list[float]] = {model: [] for model in (*finalists, "shuffle")}
    for model, run in product(distances, range(settings.runs)):
        if model == "shuffle" and _is_shuffle_settled(**distances):
            break
        simulated = measure_posts(simulate_later_half(model, run))
        gaps = distance_by_measure(target, network_signature(simulated))
        scores.append({"model": model, **gaps})
        distances[model].append(float(np.mean([*gaps.values()])))
        curves.setdefault(model, []).append(binned_curves(simulated))

    by_run = pl.DataFrame(scores)
    totals = by_run.select("model", distance=np.concatenate([*distances.values()]))
    descriptions = {model: best[0].describe() for model, best in finalists.items()}
    descriptions["shuffle"] = "The later half's tags, dealt at random to posts of the same lengths"
    floor = noise_floor(used, signature_of, splits=settings.runs, rng=rng)
    return TagFit(
        verdict=decide_winner(
            **{model: np.array(own) for model, own in distances.items()}, floor=floor
        ).with_columns(
            drift=distance(signature_of(early), target), posts=len(posts), posts_used=len(used), trials=trials
        ),
        models=_distance_quantiles(totals, "model").with_columns(
            description=pl.col("model").replace_strict(descriptions)
        ),
        gaps=_distance_quantiles(
            by_run.unpivot(index="model", variable_name="measure", value_name="distance"), "model", "measure"
        ),
        curves=pl.concat(
            quantile_bands(rows).with_columns(model=pl.lit(model)) for model, rows in curves.items()
        ),
        forecast=forecast_vocabulary(
            posts,
            finalists,
            horizon=settings.horizon,
            runs=settings.runs,
            budget=settings.budget,
            max_vocabulary=closed_tags and max(closed_tags - 1, len(posts.labels)),
            rng=rng,
        ),
        backtests=run_backtests(posts),
    )


def too_few_posts(count: int, settings: TagFitSettings) -> TooLittleData:
    """Return the error for a tag that has only `count` posts."""
    return TooLittleData(
        f"A fit needs {settings.min_posts:,} posts (tag_fit.min_posts), and it has {count:,}."
    )


def _split_in_halves(posts: TagPosts, settings: TagFitSettings) -> tuple[TagPosts, TagPosts, TagPosts]:
    """Subsample the posts to `max_posts`, and return that sample, its earlier half and its later half.

    Raises `TooLittleData` if there are too few posts, or a half has too few tags.
    """
    if len(posts) < settings.min_posts:
        raise too_few_posts(len(posts), settings)
    used = posts.thinned(settings.max_posts)
    early, late = used.first(len(used) // 2), used.take(np.arange(len(used) // 2, len(used)))
    for name, half in {"earlier": early, "later": late}.items():
        if len(half.labels) < _MIN_VOCABULARY:
            raise TooLittleData(f"The {name} half of its posts holds under {_MIN_VOCABULARY} other tags.")
    return used, early, late


def _is_shuffle_settled(*, walk: list[float], zipf: list[float], shuffle: list[float]) -> bool:
    """Return whether enough shuffles have been run, which is when all lie on one side of the closer model."""
    is_closer = np.less(shuffle, min(np.median(walk), np.median(zipf)))
    return len(shuffle) >= _MIN_SHUFFLES and bool(is_closer.all() or not is_closer.any())


def _find_finalists(
    pool: CandidatePool,
    posts: TagPosts,
    measure_posts: Callable[[TagPosts], Measured],
    trials: int,
    rng: np.random.Generator,
) -> list[Candidate]:
    """Search a pool for the few candidates whose simulated posts are closest to `posts`, best first."""
    target = network_signature(measure_posts(posts))

    def trial_residuals(row: int) -> Array:
        """Simulate the candidate at this row of the pool, and return its residuals against the real posts."""
        simulated = pool.candidates[row].generate_posts(posts.lengths, rng)
        return residuals(network_signature(measure_posts(simulated)), target)

    finalist_count = int(np.clip(trials // _TRIALS_PER_FINALIST, *_FINALISTS_RANGE))
    ranked = search_candidates(pool.features, trial_residuals, trials=trials, leaders=finalist_count, rng=rng)
    # A candidate can rank high by luck, so twice as many as are needed are simulated again.
    retrial_distances = {
        row: sum(np.abs(trial_residuals(row)).sum() for _ in range(_RETRIALS))
        for row in ranked[: 2 * finalist_count]
    }
    return [
        pool.candidates[row]
        for row in sorted(retrial_distances, key=retrial_distances.__getitem__)[:finalist_count]
    ]


def _distance_quantiles(scores: pl.DataFrame, *keys: str) -> pl.DataFrame:
    """Group the runs by `keys`, and return the median `distance`, and its 90% range as low and high."""
    quantiles = {name: pl.col("distance").quantile(share, "linear") for name, share in QUANTILES.items()}
    return scores.group_by(keys, maintain_order=True).agg(**quantiles).rename({"median": "distance"})
