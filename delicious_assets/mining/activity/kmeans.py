"""Runs k-means on the rows of a distance matrix, and scores each number of clusters."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from delicious_assets.errors import TooLittleData
from delicious_assets.mining.activity.dtw import Floats, Ints

OUTLIER = -1
# The rows of a DTW matrix are nearly of low rank, so the many restarts search a projection of them.
_SVD_COMPONENTS = 20
_KMEANS_RESTARTS = 5


@dataclass(frozen=True)
class Clustering:
    """Holds the outcome of k-means: each row's label, the centres, and the scores of each k."""

    labels: Ints
    """Each row's cluster is numbered from 0, or is `OUTLIER`."""
    centres: Floats
    """A centre is the mean row of its cluster, without the outliers' columns."""
    quality: pl.DataFrame
    """The columns are k, silhouette, stability and is_chosen."""


def cluster_rows(
    distances: Floats, *, k: int, max_k: int, repeats: int, seed: int, min_size: int = 1
) -> Clustering:
    """Split the rows of a distance matrix into `k` clusters by k-means, and score each k up to `max_k`.

    Each k is fitted from `repeats` seeds and the tightest result is kept. Its stability is the mean adjusted
    Rand index of the other seeds' results against it. A few extreme rows would each take a cluster, so the
    rows of a cluster under `min_size` are set aside as outliers and the rest are split again.
    """
    from sklearn.cluster import KMeans
    from sklearn.metrics import adjusted_rand_score, silhouette_score
    from sklearn.utils.extmath import randomized_svd

    seeds = np.random.SeedSequence(seed).generate_state(repeats)
    labels, kept_rows = np.full(len(distances), OUTLIER), np.arange(len(distances))

    def best_kmeans(count: int) -> tuple[Ints, Floats, float]:
        """Run k-means from every seed, and return the tightest result's labels, centres and stability."""
        fits = (
            KMeans(count, n_init=_KMEANS_RESTARTS, random_state=start).fit(left * scale) for start in seeds
        )
        best, *others = sorted(fits, key=lambda fit: fit.inertia_)
        stability = np.mean([adjusted_rand_score(best.labels_, other.labels_) for other in others])
        return best.labels_, best.cluster_centers_ @ right, float(stability)

    # Sums split over threads would round differently from machine to machine.
    with threadpool_limits(1):
        while True:
            distinct = _count_distinct_rows(distances, k=k, min_size=min_size)
            left, scale, right = randomized_svd(distances, _SVD_COMPONENTS, n_iter=2, random_state=seed)
            chosen_labels, centres, stability = best_kmeans(k)
            if np.bincount(chosen_labels).min() >= min_size:
                final = KMeans(k, init=centres, n_init=1, tol=0).fit(distances)
                chosen_labels, centres = final.labels_, final.cluster_centers_
            is_kept = np.bincount(chosen_labels)[chosen_labels] >= min_size
            if is_kept.all():
                break
            kept_rows, distances = kept_rows[is_kept], distances[np.ix_(is_kept, is_kept)]
        largest_k = min(max_k, distinct, len(distances) // 2)
        results_by_k = {count: best_kmeans(count) for count in range(2, largest_k + 1) if count != k}
    if len(set(chosen_labels)) < k:
        raise TooLittleData(f"The long histories do not fall into {k} groups; lower clusters.k.")
    results_by_k[k], labels[kept_rows] = (chosen_labels, centres, stability), chosen_labels
    quality = [
        (count, float(silhouette_score(distances, split, metric="precomputed")), stability, count == k)
        for count, (split, _, stability) in sorted(results_by_k.items())
    ]
    names = ["k", "silhouette", "stability", "is_chosen"]
    return Clustering(labels, centres, pl.DataFrame(quality, schema=names, orient="row"))


def _count_distinct_rows(distances: Floats, *, k: int, min_size: int) -> int:
    """Count the distinct histories, and raise TooLittleData if there are too few for `k` clusters."""
    if len(distances) < k * min_size:
        raise TooLittleData(
            f"The long histories do not fall into {k} groups of {min_size} or more; lower clusters.k."
        )
    # A history repeats an earlier one unless its first distance of zero is that to itself.
    distinct = int(((distances == 0).argmax(axis=1) == np.arange(len(distances))).sum())
    if distinct < k:
        raise TooLittleData(
            f"{k} clusters need {k} distinct histories, and the study has {distinct}; lower clusters.k."
        )
    return distinct
