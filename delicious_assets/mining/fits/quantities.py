"""Fits several quantities, and arranges the results and their curves as tables."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict
from typing import Any

import numpy as np
import polars as pl

from delicious_assets.compute.analysis import Result, analysis, collect_notes
from delicious_assets.compute.engine import Rows, sql
from delicious_assets.errors import TooLittleData
from delicious_assets.mining.fits.distribution import Assessment, assess_power_law
from delicious_assets.mining.fits.histogram import Histogram, column_histogram
from delicious_assets.mining.fits.power_law import PowerLaw
from delicious_assets.mining.fits.rank import RankFit, rank_fit, sample_exponents
from delicious_assets.mining.fits.settings import DEFAULTS, FitSettings

_CURVE_POINTS = 200
_SAMPLE_SHARES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0)
_SAMPLES_PER_SIZE, _SMALLEST_SAMPLE = 40, 20

_FITS_SCHEMA = {
    **dict.fromkeys(["quantity", "method", "verdict"], pl.String),
    **dict.fromkeys(["observations", "zeros", "above_mean", "x_min", "tail_size"], pl.Int64),
    **dict.fromkeys(["exponent", "exponent_low", "exponent_high", "ks_distance", "p_value"], pl.Float64),
    **dict.fromkeys(["mean", "scale", "rmse", "r_squared"], pl.Float64),
    "is_power_law": pl.Boolean,
}
_RIVALS_SCHEMA = {"quantity": pl.String, "rival": pl.String, "log_ratio": pl.Float64, "p_value": pl.Float64}
_CURVES_SCHEMA = {
    "quantity": pl.String,
    "curve": pl.String,
    "x": pl.Int64,
    "observed": pl.Float64,
    "fitted": pl.Float64,
}
_SAMPLES_SCHEMA = {
    "quantity": pl.String,
    "observations": pl.Int64,
    **dict.fromkeys(["share", "exponent", "exponent_low", "exponent_high"], pl.Float64),
}
QUANTITY_LABELS = {
    "fans": "Fans of a user",
    "savers": "Savers of a bookmark",
    "tags": "Posts of a tag",
    "posts_per_user": "Posts of a user",
    "tags_per_post": "Tags of a post",
}


class Distributions(Result):
    """Holds the distribution_* tables. The notes say why any quantity is missing from them."""

    fits: pl.DataFrame
    rivals: pl.DataFrame
    curves: pl.DataFrame
    samples: pl.DataFrame


def study_histograms(*, users: Rows, bookmarks: Rows, tags: Rows, posts: Rows) -> dict[str, Histogram]:
    """Return histograms of fans, savers, posts per tag, posts per user and tags per post, by name.

    `users`, `bookmarks` and `tags` are the three popularity tables.
    """
    return {
        "fans": column_histogram(sql("FROM t WHERE fans IS NOT NULL", t=users), "fans"),
        "savers": column_histogram(bookmarks, "users"),
        "tags": column_histogram(tags, "posts"),
        "posts_per_user": column_histogram(users, "posts"),
        "tags_per_post": column_histogram(posts, "len(tags)"),
    }


@analysis()
def fit_distributions(
    quantities: Mapping[str, Histogram], *, settings: FitSettings = DEFAULTS, seed: int = 0
) -> Distributions:
    """Fit each quantity by least squares on rank and by maximum likelihood, as far as its data allow."""
    fits: list[dict[str, Any]] = []
    rivals: list[dict[str, Any]] = []
    curves: list[tuple[Any, ...]] = []
    samples: list[tuple[Any, ...]] = []
    left_out: dict[str, list[str]] = {}
    for quantity, counts in quantities.items():
        line = law = None
        try:
            line = rank_fit(counts)
            common = {"quantity": quantity, **_summary_statistics(counts)}
            fits.append(common | _rank_row(line))
            samples += [(quantity, *row) for row in _slopes_by_sample_size(counts, seed)]
            assessment = assess_power_law(counts, settings=settings, seed=seed)
            law = assessment.law
            fits.append(common | _likelihood_row(assessment))
            rivals += [{"quantity": quantity, **asdict(rival)} for rival in assessment.rivals]
        except TooLittleData as reason:
            left_out.setdefault(str(reason), []).append(QUANTITY_LABELS.get(quantity, quantity).lower())
        if counts.size:
            curves += [(quantity, "rank", *point) for point in _rank_curve(counts, line)]
            curves += [(quantity, "ccdf", *point) for point in _ccdf_curve(counts, law)]
    note = " ".join(f"Left out: {', '.join(names)}. {reason}" for reason, names in left_out.items())
    return Distributions(
        pl.DataFrame(fits, _FITS_SCHEMA),
        pl.DataFrame(rivals, _RIVALS_SCHEMA),
        pl.DataFrame(curves, _CURVES_SCHEMA, orient="row"),
        pl.DataFrame(samples, _SAMPLES_SCHEMA, orient="row"),
        notes=collect_notes(
            fits=note, rivals=note, curves=None if curves else note, samples=None if samples else note
        ),
    )


def _summary_statistics(counts: Histogram) -> dict[str, Any]:
    """Return the number of positive observations, of zeros and of those above the mean, and that mean."""
    mean = float((counts.values * counts.counts).sum() / counts.size)
    above = int(counts.counts[counts.values > mean].sum())
    return {"observations": counts.size, "zeros": counts.zeros, "mean": mean, "above_mean": above}


def _slopes_by_sample_size(counts: Histogram, seed: int) -> Iterator[tuple[Any, ...]]:
    """Yield each sample size, its share of the data, and the median, 5th and 95th percentile rank slope.

    Chen et al. 2008, section 3.1, saw little change in the slope with the size of their sample.
    """
    rng = np.random.default_rng(seed)
    for share in _SAMPLE_SHARES:
        size = round(share * counts.size)
        if size >= _SMALLEST_SAMPLE:
            exponents = sample_exponents(counts, size, repeats=_SAMPLES_PER_SIZE, rng=rng)
            # If most samples have no line, the few that do are not typical.
            if 2 * len(exponents) > _SAMPLES_PER_SIZE:
                yield size, share, *np.quantile(exponents, [0.5, 0.05, 0.95]).tolist()


def _rank_row(line: RankFit) -> dict[str, Any]:
    """Return the distribution_fits columns that describe a least-squares fit by rank."""
    verdict = (
        f"On log axes the counts fall with rank at a slope of {line.exponent:.2f} "
        f"(R² = {line.r_squared:.2f}). A straight-looking line is no test of a power law."
    )
    return {"method": "rank_least_squares", "verdict": verdict, **asdict(line)}


def _likelihood_row(assessment: Assessment) -> dict[str, Any]:
    """Return the distribution_fits columns that describe a maximum-likelihood fit."""
    low, high = assessment.interval or (None, None)
    return {
        "method": "mle",
        "exponent": assessment.law.exponent,
        "exponent_low": low,
        "exponent_high": high,
        "x_min": assessment.law.x_min,
        "tail_size": assessment.law.tail_size,
        "ks_distance": assessment.law.ks_distance,
        "p_value": assessment.p_value,
        "is_power_law": assessment.is_power_law,
        "verdict": assessment.verdict,
    }


def _rank_curve(counts: Histogram, line: RankFit | None) -> Iterator[tuple[int, float, float | None]]:
    """Yield the rank, the observed count and the fitted count, at logarithmically spaced ranks."""
    ranks = np.unique(np.geomspace(1, counts.size, _CURVE_POINTS).round())
    values = counts.values[::-1][np.searchsorted(counts.at_least[::-1], ranks)]
    for rank, value in zip(ranks, values, strict=True):
        yield int(rank), float(value), float(line.predict(rank)) if line else None


def _ccdf_curve(counts: Histogram, law: PowerLaw | None) -> Iterator[tuple[int, float, float | None]]:
    """Yield logarithmically spaced values, each with the observed and the fitted share at or above it."""
    steps = np.geomspace(counts.values[0], counts.values[-1], _CURVE_POINTS)
    shown = np.unique(np.searchsorted(counts.values, np.append(steps.round(), [law.x_min] if law else [])))
    for value, reached in zip(counts.values[shown], counts.at_least[shown], strict=True):
        fitted = (
            law.share_at_least(value) * law.tail_size / counts.size if law and value >= law.x_min else None
        )
        yield int(value), float(reached / counts.size), fitted
