"""Forecasts of how large a tag's vocabulary will become."""

from collections.abc import Callable
from functools import partial

import numpy as np
import polars as pl

from delicious_assets.semantics.fit.candidates import Candidate
from delicious_assets.semantics.measures.bands import QUANTILES
from delicious_assets.semantics.measures.measured import heaps_exponent
from delicious_assets.semantics.posts import Array, TagPosts

# This is fixed in advance, because picking the best of several backtests would reward a lucky method.
RECOMMENDED_MODEL = "good_turing"

_FORECAST_POINTS = 11
# Each backtest forecasts one doubling of the posts, from this share of them.
_BACKTEST_STARTS = 0.5 * 2 ** (-np.arange(5) / 4)
_MIN_BACKTESTS = 3
_MIN_USERS = 10
_BACKTEST_SCHEMA = pl.Schema(
    {"model": pl.String, "from_posts": pl.Int64, "posts": pl.Int64, "vocabulary": pl.Float64}
)


def good_turing_exponent(posts: TagPosts) -> float | None:
    """Estimate the vocabulary's current growth exponent as the share of tags that only one user has used.

    By the Good-Turing estimate, the next of n users brings 1/n times as many new tags as have only one user.
    That share is therefore the slope of log vocabulary on log users. Where users are few or unknown, posts
    are counted instead.
    """
    uses = posts.frequencies
    if posts.users is not None and np.count_nonzero(np.bincount(posts.users)) >= _MIN_USERS:
        pairs = pl.Series(posts.codes.astype(np.int64) << 32 | np.repeat(posts.users, posts.lengths)).unique()
        uses = np.bincount(pairs.to_numpy() >> 32)
    return float(np.mean(uses == 1)) if len(uses) else None


EXPONENT_ESTIMATORS: dict[str, Callable[[TagPosts], float | None]] = {
    RECOMMENDED_MODEL: good_turing_exponent,
    # Backtests fit as little as a quarter of the posts, and the interval shows how rough that is.
    "heaps": partial(heaps_exponent, span=3),
}


def run_backtests(posts: TagPosts) -> pl.DataFrame:
    """Forecast one doubling of the posts from several points in the past, with each exponent estimator.

    Returns model, from_posts, posts, the forecast `vocabulary` and the `observed` one.
    """
    rows = []
    for start in np.unique((_BACKTEST_STARTS * len(posts)).astype(np.int64)).tolist():
        known = posts.first(start)
        for model, exponent_of in EXPONENT_ESTIMATORS.items():
            if (exponent := exponent_of(known)) is not None:
                rows.append((model, start, 2 * start, len(known.labels) * 2**exponent))
    forecasts = pl.DataFrame(rows, schema=_BACKTEST_SCHEMA, orient="row")
    return forecasts.with_columns(observed=posts.vocabulary(forecasts["posts"].to_numpy()))


def extrapolate_vocabulary(posts: TagPosts, post_counts: Array) -> pl.DataFrame:
    """Extend the vocabulary as a power law to each of `post_counts`, with each exponent estimator.

    Returns model, posts, vocabulary, and a 90% interval as low and high. This is Student's prediction
    interval for the exponent's error, from the backtests, whose bias counts as error. The vocabulary cannot
    shrink.
    """
    from scipy.special import stdtrit

    backtests, frames = run_backtests(posts), []
    for model, exponent_of in EXPONENT_ESTIMATORS.items():
        if (exponent := exponent_of(posts)) is None:
            continue
        model_backtests = backtests.filter(model=model)
        errors, margin = (
            np.log2((model_backtests["vocabulary"] / model_backtests["observed"]).to_numpy()),
            np.nan,
        )
        if len(errors) >= _MIN_BACKTESTS:
            margin = stdtrit(len(errors), QUANTILES["high"]) * np.sqrt(np.mean(errors**2))
        exponents = np.maximum(exponent + np.array([[-margin], [0], [margin]]), 0)
        curves = len(posts.labels) * (post_counts / len(posts)) ** exponents
        frames.append(
            _forecast_frame(model, post_counts, np.where(np.isnan(exponents), np.nan, curves)).fill_nan(None)
        )
    return pl.concat(frames)


def forecast_vocabulary(
    posts: TagPosts,
    finalists: dict[str, list[Candidate]],
    *,
    horizon: float,
    runs: int,
    budget: int,
    max_vocabulary: int | None,
    rng: np.random.Generator,
) -> pl.DataFrame:
    """Forecast the vocabulary by extrapolation and by each fitted model, as rows of `vocabulary_forecast`.

    One forecast runs from the last post to `horizon` times as many posts, and is capped at `max_vocabulary`.
    Another runs from halfway, beside what was observed. A fitted model's forecast is the real vocabulary at
    the start times the model's relative growth from there.
    """
    now, end = len(posts), int(np.ceil(len(posts) * horizon))
    halfway, ahead = _spaced_post_counts(now // 2, now), _spaced_post_counts(now, end)
    lengths = posts.lengths[: now // 2]
    runs = min(runs, max(int(budget / (end * (1 + lengths.mean()))), 2))

    past, future = (
        [extrapolate_vocabulary(posts.first(now // 2), halfway)],
        [extrapolate_vocabulary(posts, ahead)],
    )
    for model, best in finalists.items():
        simulations = (
            best[run % len(best)].generate_posts(rng.choice(lengths, end), rng) for run in range(runs)
        )
        sizes = np.maximum([simulated.vocabulary(np.append(halfway, ahead)) for simulated in simulations], 1)
        parts = np.split(sizes, [len(halfway)], axis=1)
        for frames, post_counts, curves in zip((past, future), (halfway, ahead), parts, strict=True):
            scaled = posts.vocabulary(post_counts[:1]) * curves / curves[:, :1]
            frames.append(
                _forecast_frame(model, post_counts, np.quantile(scaled, [*QUANTILES.values()], axis=0))
            )

    from_halfway = pl.concat(past)
    from_halfway = from_halfway.with_columns(
        is_backtest=True, observed=posts.vocabulary(from_halfway["posts"].to_numpy())
    )
    capped = pl.col("vocabulary", "low", "high").clip(
        upper_bound=np.inf if max_vocabulary is None else max_vocabulary
    )
    from_now = pl.concat(future).with_columns(capped, is_backtest=False)
    return pl.concat([from_halfway, from_now], how="diagonal").with_columns(
        is_best=pl.col("model") == RECOMMENDED_MODEL
    )


def _forecast_frame(model: str, post_counts: Array, curves: Array) -> pl.DataFrame:
    """Build one model's forecast rows from its low, middle and high curves."""
    low, middle, high = curves
    return pl.DataFrame(
        {"model": model, "posts": post_counts, "vocabulary": middle, "low": low, "high": high}
    )


def _spaced_post_counts(first: int, last: int) -> Array:
    """Return up to `_FORECAST_POINTS` evenly spaced whole numbers from `first` to `last`."""
    return np.unique(np.linspace(first, last, _FORECAST_POINTS).round().astype(np.int64))
