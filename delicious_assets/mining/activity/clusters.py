"""Group users by how their posting rises and falls."""

import math
from collections.abc import Callable, Sequence

import numpy as np
import polars as pl

from delicious_assets.compute.analysis import Result, analysis, collect_notes
from delicious_assets.compute.engine import Rows, block_bytes
from delicious_assets.errors import TooLittleData
from delicious_assets.mining.activity.centroids import centroid
from delicious_assets.mining.activity.dtw import Floats, Ints, dtw_matrix
from delicious_assets.mining.activity.kmeans import OUTLIER, Clustering, partition
from delicious_assets.mining.activity.series import histories, shape_of, shuffled
from delicious_assets.mining.activity.settings import DEFAULTS, ClusterSettings
from delicious_assets.mining.activity.shapes import SIGNIFICANT, cluster_names, shape_p_values, shapes_of

_FEWEST_MEMBERS = 5


class Clusters(Result):
    """Clusters are numbered from 1, the most active first."""

    members: pl.DataFrame
    """user_id, cluster, months, posts, is_fitted. Outliers have cluster 0."""
    centroids: pl.DataFrame
    """cluster, month_index, posts, mean_posts."""
    summary: pl.DataFrame
    """cluster, name, label, users, share, posts_a_month, has_shape, shape_p_value."""
    quality: pl.DataFrame
    """k, silhouette, stability, is_chosen, shuffled_silhouette, shuffled_agreement."""


@analysis(monthly_activity="month user_id posts")
def cluster_activity(
    monthly_activity: Rows, *, settings: ClusterSettings = DEFAULTS, seed: int = 0
) -> Clusters:
    """k-means on the matrix of DTW distances between histories, from rows of month, user_id and posts.

    Time and memory are quadratic up to `sample` users. Each further user is warped against `landmarks`
    users of the sample and joins the nearest centre. Shuffled months are the control.
    """
    k = settings.k
    users, counts = histories(monthly_activity, min_months=settings.min_months, since=settings.joined_since)
    if len(users) < 2 * k:
        raise TooLittleData(
            f"{k} clusters need {2 * k} users with a history of {settings.min_months} months or more, "
            f"and the study has {len(users)}; lower clusters.min_months or clusters.k."
        )
    rng = np.random.default_rng(seed)
    order = rng.permutation(len(users))
    users, counts = users[order], [counts[user] for user in order]
    sample, rest = counts[: settings.sample], counts[settings.sample :]
    found = _fit(sample, settings, seed, max_k=settings.max_k)
    assign = _nearest_centre(sample, found, settings)
    labels = np.append(found.labels, assign(rest))

    groups = [[counts[user] for user in np.flatnonzero(labels == label)] for label in range(k)]
    rates = np.array([np.mean([one.mean() for one in group]) for group in groups])
    centroids = [
        centroid(group[: settings.centroid_sample], rate if settings.by == "shape" else None)
        for group, rate in zip(groups, rates, strict=True)
    ]
    shapes = shapes_of([curve["mean_posts"].to_numpy() for curve in centroids])
    p_values = shape_p_values(sample, shapes.tolist(), assign, rng)

    numbers = np.argsort(np.argsort(-rates, kind="stable")) + 1
    curves = [
        curve.insert_column(0, pl.lit(int(n), pl.Int64).alias("cluster"))
        for n, curve in zip(numbers, centroids, strict=True)
    ]
    summary = pl.DataFrame(
        {
            "cluster": numbers,
            "shape": np.where(p_values < SIGNIFICANT, shapes, ""),
            "users": [len(group) for group in groups],
            "posts_a_month": rates,
            "shape_p_value": p_values,
        }
    )
    members = pl.DataFrame(
        {
            "user_id": users,
            "cluster": np.where(labels == OUTLIER, 0, numbers[labels]),
            "months": [len(one) for one in counts],
            "posts": [int(one.sum()) for one in counts],
            "is_fitted": np.arange(len(users)) < len(sample),
        }
    )
    sampling = averaged = None
    if rest:
        sampling = (
            f"Fitted on {len(sample):,} of {len(users):,} users (clusters.sample). The rest were assigned by "
            f"distance to at most {settings.landmarks:,} of those (clusters.landmarks), a rule that gives "
            f"{np.mean(assign(sample) == found.labels):.1%} of the sample their own cluster."
        )
    if max(map(len, groups)) > settings.centroid_sample:
        averaged = (
            f"Each centroid averages a random sample of its members, at most {settings.centroid_sample:,} "
            "(clusters.centroid_sample)."
        )
    return Clusters(
        members.sort("user_id"),
        pl.concat(curves).sort("cluster", "month_index"),
        _named(summary.sort("cluster")),
        _beside_shuffled(found, [shuffled(one, rng) for one in sample], settings, seed),
        notes=collect_notes(members=sampling, centroids=averaged, quality=sampling),
    )


def _compared(counts: Sequence[Floats], settings: ClusterSettings) -> Sequence[Floats]:
    return [shape_of(one) for one in counts] if settings.by == "shape" else counts


def _fit(counts: Sequence[Floats], settings: ClusterSettings, seed: int, *, max_k: int) -> Clustering:
    # A third of an even split is never too few, however small the study or large k.
    wanted = max(_FEWEST_MEMBERS, math.ceil(settings.min_share * len(counts)))
    smallest = min(wanted, max(2, len(counts) // (3 * settings.k))) if settings.min_share else 1
    options = {"k": settings.k, "max_k": max_k, "repeats": settings.repeats, "seed": seed}
    # No name holds the matrix here, so that it is freed when outliers are cut out of it.
    return partition(dtw_matrix(_compared(counts, settings)), smallest=smallest, **options)


def _nearest_centre(
    sample: Sequence[Floats], found: Clustering, settings: ClusterSettings
) -> Callable[[Sequence[Floats]], Ints]:
    """The rule that labels further histories. One that is nearest to an outlier is an outlier too."""
    from scipy.spatial.distance import cdist

    labelled = list(zip(sample, found.labels, strict=True))
    marks = _compared([one for one, label in labelled if label != OUTLIER][: settings.landmarks], settings)
    outliers = _compared([one for one, label in labelled if label == OUTLIER], settings)
    centres = np.vstack([found.centres[:, : len(marks)], dtw_matrix(outliers, marks)])
    step = max(1, block_bytes() // (8 * len(marks)))

    def assign(counts: Sequence[Floats]) -> Ints:
        nearest = np.empty(len(counts), np.int64)
        for start in range(0, len(counts), step):
            rows = dtw_matrix(_compared(counts[start : start + step], settings), marks)
            nearest[start : start + step] = cdist(rows, centres).argmin(axis=1)
        return np.where(nearest < settings.k, nearest, OUTLIER)

    return assign


def _beside_shuffled(
    found: Clustering, counts: Sequence[Floats], settings: ClusterSettings, seed: int
) -> pl.DataFrame:
    """The quality of each k and, for the chosen one, what the same search makes of shuffled `counts`."""
    from sklearn.metrics import adjusted_rand_score

    try:
        control = _fit(counts, settings, seed, max_k=0)
        figures = [control.quality["silhouette"].item(), adjusted_rand_score(found.labels, control.labels)]
    except TooLittleData:
        figures = [None, None]
    silhouette, agreement = (pl.when("is_chosen").then(pl.lit(figure, pl.Float64)) for figure in figures)
    return found.quality.with_columns(shuffled_silhouette=silhouette, shuffled_agreement=agreement)


def _named(summary: pl.DataFrame) -> pl.DataFrame:
    names = cluster_names(summary["shape"].to_list(), rates := summary["posts_a_month"].to_list())
    labels = [
        f"{number}: {name.partition(',')[0]}, {rate:,.1f} a month"
        for number, (name, rate) in enumerate(zip(names, rates, strict=True), start=1)
    ]
    return summary.select(
        "cluster",
        name=pl.Series(names),
        label=pl.Series(labels),
        users="users",
        share=pl.col("users") / pl.col("users").sum(),
        posts_a_month="posts_a_month",
        has_shape=pl.col("shape") != "",
        shape_p_value="shape_p_value",
    )
