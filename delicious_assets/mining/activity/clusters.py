"""Groups users by how their posting rises and falls."""

import math
from collections.abc import Callable, Sequence

import numpy as np
import polars as pl

from delicious_assets.compute.analysis import Result, analysis, collect_notes
from delicious_assets.compute.engine import Rows, block_bytes
from delicious_assets.errors import TooLittleData
from delicious_assets.mining.activity.centroids import centroid
from delicious_assets.mining.activity.dtw import Floats, Ints, dtw_matrix
from delicious_assets.mining.activity.kmeans import OUTLIER, Clustering, cluster_rows
from delicious_assets.mining.activity.series import monthly_histories, normalize_volume, shuffle_months
from delicious_assets.mining.activity.settings import DEFAULTS, ClusterSettings
from delicious_assets.mining.activity.shapes import (
    SIGNIFICANCE_LEVEL,
    classify_shapes,
    cluster_names,
    shape_p_values,
)

_MIN_MEMBERS = 5
# The control gives two averages, which this many users settle. Its cost grows with their square.
_MAX_CONTROL_USERS = 2_000


class Clusters(Result):
    """Holds the tables of a clustering. Clusters are numbered from 1, the most active first."""

    members: pl.DataFrame
    """Each user has a row of user_id, cluster, months, posts and is_fitted. Outliers have cluster 0."""
    centroids: pl.DataFrame
    """The columns are cluster, month_index, posts and mean_posts."""
    summary: pl.DataFrame
    """The columns are cluster, name, label, users, share, posts_a_month, has_shape and shape_p_value."""
    quality: pl.DataFrame
    """The columns are k, silhouette, stability, is_chosen, shuffled_silhouette and shuffled_agreement."""


@analysis(monthly_activity="month user_id posts")
def cluster_activity(
    monthly_activity: Rows, *, settings: ClusterSettings = DEFAULTS, seed: int = 0
) -> Clusters:
    """Cluster users by k-means on the matrix of DTW distances between their monthly posting histories.

    `monthly_activity` has month, user_id and posts. Time and memory are quadratic up to `sample` users. Each
    further user is compared with `landmarks` users of the sample and joins the nearest centre. The same
    clustering of shuffled months serves as the control.
    """
    k = settings.k
    users, histories = monthly_histories(
        monthly_activity, min_months=settings.min_months, since=settings.joined_since
    )
    if len(users) < 2 * k:
        raise TooLittleData(
            f"{k} clusters need {2 * k} users with a history of {settings.min_months} months or more, "
            f"and the study has {len(users)}; lower clusters.min_months or clusters.k."
        )
    rng = np.random.default_rng(seed)
    order = rng.permutation(len(users))
    users, histories = users[order], [histories[user] for user in order]
    sample, rest = histories[: settings.sample], histories[settings.sample :]
    clustering = _cluster_histories(sample, settings, seed, max_k=settings.max_k)
    assign = _nearest_centre_classifier(sample, clustering, settings)
    labels = np.append(clustering.labels, assign(rest))

    groups = [[histories[user] for user in np.flatnonzero(labels == label)] for label in range(k)]
    rates = np.array([np.mean([history.mean() for history in group]) for group in groups])
    centroids = [
        centroid(group[: settings.centroid_sample], rate if settings.by == "shape" else None)
        for group, rate in zip(groups, rates, strict=True)
    ]
    shapes = classify_shapes([curve["mean_posts"].to_numpy() for curve in centroids])
    p_values = shape_p_values(sample, shapes.tolist(), assign, rng)

    cluster_numbers = np.argsort(np.argsort(-rates, kind="stable")) + 1
    curves = [
        curve.insert_column(0, pl.lit(int(n), pl.Int64).alias("cluster"))
        for n, curve in zip(cluster_numbers, centroids, strict=True)
    ]
    summary = pl.DataFrame(
        {
            "cluster": cluster_numbers,
            "shape": np.where(p_values < SIGNIFICANCE_LEVEL, shapes, ""),
            "users": [len(group) for group in groups],
            "posts_a_month": rates,
            "shape_p_value": p_values,
        }
    )
    members = pl.DataFrame(
        {
            "user_id": users,
            "cluster": np.where(labels == OUTLIER, 0, cluster_numbers[labels]),
            "months": [len(history) for history in histories],
            "posts": [int(history.sum()) for history in histories],
            "is_fitted": np.arange(len(users)) < len(sample),
        }
    )
    sampling_note = centroid_note = None
    if rest:
        sampling_note = (
            f"Fitted on {len(sample):,} of {len(users):,} users (clusters.sample). The rest were assigned by "
            f"distance to at most {settings.landmarks:,} of those (clusters.landmarks), a rule that gives "
            f"{np.mean(assign(sample) == clustering.labels):.1%} of the sample their own cluster."
        )
    if max(map(len, groups)) > settings.centroid_sample:
        centroid_note = (
            f"Each centroid averages a random sample of its members, at most {settings.centroid_sample:,} "
            "(clusters.centroid_sample)."
        )
    return Clusters(
        members.sort("user_id"),
        pl.concat(curves).sort("cluster", "month_index"),
        _with_cluster_names(summary.sort("cluster")),
        _quality_with_shuffled_control(
            clustering,
            [shuffle_months(history, rng) for history in sample[:_MAX_CONTROL_USERS]],
            settings,
            seed,
        ),
        notes=collect_notes(members=sampling_note, centroids=centroid_note, quality=sampling_note),
    )


def _series_to_compare(histories: Sequence[Floats], settings: ClusterSettings) -> Sequence[Floats]:
    """Return the histories as DTW should see them: raw, or without their volume if clustering by shape."""
    return [normalize_volume(history) for history in histories] if settings.by == "shape" else histories


def _cluster_histories(
    histories: Sequence[Floats], settings: ClusterSettings, seed: int, *, max_k: int
) -> Clustering:
    """Run k-means on the DTW distances between the histories, setting aside tiny clusters as outliers."""
    # A cluster with a third of an even split is always large enough, however small the study or large k.
    wanted = max(_MIN_MEMBERS, math.ceil(settings.min_share * len(histories)))
    min_size = min(wanted, max(2, len(histories) // (3 * settings.k))) if settings.min_share else 1
    options = {"k": settings.k, "max_k": max_k, "repeats": settings.repeats, "seed": seed}
    # The matrix is not bound to a variable here, so that it is freed once outliers are cut out of it.
    return cluster_rows(dtw_matrix(_series_to_compare(histories, settings)), min_size=min_size, **options)


def _nearest_centre_classifier(
    sample: Sequence[Floats], clustering: Clustering, settings: ClusterSettings
) -> Callable[[Sequence[Floats]], Ints]:
    """Return a function that assigns further histories to the nearest centre of `clustering`.

    It compares them with the landmarks only. A history that is nearest to an outlier is an outlier too.
    """
    from scipy.spatial.distance import cdist

    labelled = list(zip(sample, clustering.labels, strict=True))
    landmarks = _series_to_compare(
        [history for history, label in labelled if label != OUTLIER][: settings.landmarks], settings
    )
    outliers = _series_to_compare([history for history, label in labelled if label == OUTLIER], settings)
    centres = np.vstack([clustering.centres[:, : len(landmarks)], dtw_matrix(outliers, landmarks)])
    batch_size = max(1, block_bytes() // (8 * len(landmarks)))

    def assign(histories: Sequence[Floats]) -> Ints:
        """Return the label of each history's nearest centre, or `OUTLIER`."""
        nearest = np.empty(len(histories), np.int64)
        for start in range(0, len(histories), batch_size):
            rows = dtw_matrix(_series_to_compare(histories[start : start + batch_size], settings), landmarks)
            nearest[start : start + batch_size] = cdist(rows, centres).argmin(axis=1)
        return np.where(nearest < settings.k, nearest, OUTLIER)

    return assign


def _quality_with_shuffled_control(
    clustering: Clustering, shuffled_histories: Sequence[Floats], settings: ClusterSettings, seed: int
) -> pl.DataFrame:
    """Cluster the sample's first histories, shuffled, as a control, and add the outcome to `quality`.

    The row of the chosen k gains the control's silhouette (shuffled_silhouette) and its adjusted Rand index
    with the real clusters (shuffled_agreement).
    """
    from sklearn.metrics import adjusted_rand_score

    try:
        control = _cluster_histories(shuffled_histories, settings, seed, max_k=0)
        scores = [
            control.quality["silhouette"].item(),
            adjusted_rand_score(clustering.labels[: len(control.labels)], control.labels),
        ]
    except TooLittleData:
        scores = [None, None]
    silhouette, agreement = (pl.when("is_chosen").then(pl.lit(score, pl.Float64)) for score in scores)
    return clustering.quality.with_columns(shuffled_silhouette=silhouette, shuffled_agreement=agreement)


def _with_cluster_names(summary: pl.DataFrame) -> pl.DataFrame:
    """Return the final cluster summary, with each cluster's name, legend label and share of users."""
    rates = summary["posts_a_month"].to_list()
    names = cluster_names(summary["shape"].to_list(), rates, summary["users"].to_list())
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
