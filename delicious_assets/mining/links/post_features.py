"""Computes the features of pairs of users from their posts alone."""

import numpy as np
from scipy.sparse import csr_array

from delicious_assets.compute.kernels import kernel
from delicious_assets.compute.sparse import Array, with_values
from delicious_assets.mining.links.community import EncodedCommunity
from delicious_assets.mining.links.overlap import item_overlaps
from delicious_assets.mining.links.settings import LinkSettings
from delicious_assets.mining.links.svd import divide_rows_on_disk, randomized_svd
from delicious_assets.mining.links.usage import UsageMatrix

Features = dict[str, Array]

_DIMENSIONS = 32
# The first axis of an embedding is what all users share, so it is skipped. These axes are features of each
# user, and of the pair.
_USER_AXES, _PAIR_AXES = range(1, 5), range(1, 11)
_BROAD_AXES = (4, 12)
_ACTIVITY_SORT_KEYS = ("bookmarks_size", "tags_size", "tags_likeness", "bookmarks_likeness", "days_first")
_TIME_GAP_MEASURES = ("least_gap", "same_day", "same_month")
_MEASURES = {
    "bookmarks": ("shared", "weighted_dot", "allocation", "rarest", *_TIME_GAP_MEASURES),
    "tags": ("shared", "weighted_dot", "allocation", "rarest"),
    "days": ("weighted_dot", "allocation"),
}


def depends_on_times(feature: str) -> bool:
    """Return whether the feature of this name is computed from the posts' times."""
    return "days_" in feature or feature.endswith(_TIME_GAP_MEASURES)


class PostFeatures:
    """Computes features of pairs from bookmarks, tags and their times, never from follows or ids."""

    def __init__(self, community: EncodedCommunity, *, settings: LinkSettings, seed: int) -> None:
        """Precompute tf-idf weights, truncated-SVD embeddings and each user's own traits."""
        self._usage = {"bookmarks": community.bookmarks, "tags": community.tags, "days": community.days}
        everyone = np.arange(len(community.users))
        posters = np.flatnonzero(community.bookmarks.sizes)
        first, last = community.spans.T
        self._weights: Features = {}
        self._similarity_stats: dict[str, tuple[Array, Array]] = {}
        self.embeddings: Features = {}
        self._coarse_embeddings: Features = {}
        self._coordinates: Features = {}
        traits = {"days_first": first, "days_last": last, "days_span": last - first}
        for name, usage in self._usage.items():
            idf = np.log((len(posters) + 1) / usage.users).astype(np.float32)
            weighted = _tf_idf(usage, idf, np.log(len(posters) + 1))
            self._weights[name], uses = weighted.data, usage.counts.sum(axis=1)
            traits[f"{name}_size"] = usage.sizes
            traits[f"{name}_likeness"] = weighted @ weighted.sum(axis=0)
            if name != "days":
                svd = randomized_svd(weighted, posters, rank=_DIMENSIONS, settings=settings, seed=seed)
                self.embeddings[name] = embedding = _normalize_rows(svd.vectors(everyone) * svd.values)
                self._similarity_stats[name] = _similarity_mean_and_std(embedding, embedding[posters])
                self._coarse_embeddings |= {
                    f"{name}_broad_taste_{n}": _normalize_rows(embedding[:, 1 : 1 + n]) for n in _BROAD_AXES
                }
                self._coordinates |= as_float32(
                    {f"{name}_place_{i}": embedding[:, i] for i in _PAIR_AXES if i < embedding.shape[1]}
                )
                traits[f"{name}_rarity"] = usage.counts @ idf / np.maximum(uses, 1)
                traits[f"{name}_shared_share"] = np.diff(weighted.indptr) / np.maximum(usage.kept, 1)
                traits |= {f"{name}_axis_{i}": embedding[:, i] for i in _USER_AXES if i < embedding.shape[1]}
        traits["tags_per_post"] = community.tags.counts.sum(axis=1) / (community.bookmarks.sizes + 1)
        self._activity_rank = np.argsort(np.lexsort([traits[name] for name in reversed(_ACTIVITY_SORT_KEYS)]))
        self._traits = {name: values.astype(np.float32) for name, values in traits.items()}

    def __call__(self, a: Array, b: Array) -> Features:
        """Return each pair's features by name: both users' traits, their overlaps and embedding cosines."""
        features: Features = {}
        a, b = a.astype(np.intp), b.astype(np.intp)  # NumPy would convert them for each trait.
        for name, trait in self._traits.items():
            features[f"a_{name}"], features[f"b_{name}"] = trait[a], trait[b]
        for name in ("days_first", "days_last"):
            features[f"{name}_gap"] = abs(features[f"a_{name}"] - features[f"b_{name}"])
        for name, usage in self._usage.items():
            shared = item_overlaps(usage, self._weights[name], a, b)
            features[f"{name}_cosine"] = shared["dot"] / np.maximum(usage.norms[a] * usage.norms[b], 1)
            features |= {
                f"{name}_{measure}": shared[measure].astype(np.float32) for measure in _MEASURES[name]
            }
            # Similarity means more between users who resemble few others.
            typical = np.sqrt(features[f"a_{name}_likeness"] * features[f"b_{name}_likeness"])
            features[f"{name}_lift"] = shared["weighted_dot"] / np.maximum(typical, 1e-6)
        for name, embedding in self.embeddings.items():
            mean, std = self._similarity_stats[name]
            features[f"{name}_taste"] = cosine = _pair_dots(embedding, a, b)
            features[f"{name}_taste_z"] = (cosine - mean[a]) / std[a] + (cosine - mean[b]) / std[b]
        features |= {name: _pair_dots(embedding, a, b) for name, embedding in self._coarse_embeddings.items()}
        features |= {name: coordinate[a] + coordinate[b] for name, coordinate in self._coordinates.items()}
        return as_float32(features)

    def busier_first(self, a: Array, b: Array) -> tuple[Array, Array]:
        """Reorder each pair so that the more active user is first. Then (a, b) and (b, a) score the same."""
        is_first = self._activity_rank[a] > self._activity_rank[b]
        return np.where(is_first, a, b), np.where(is_first, b, a)


def as_float32(features: Features) -> Features:
    """Convert every feature to a contiguous float32 array."""
    return {name: np.ascontiguousarray(values, np.float32) for name, values in features.items()}


def _row_dots(left: Array, right: Array) -> Array:
    """Return the dot product of each row of `left` with the same row of `right`."""
    return np.asarray(np.einsum("ij,ij->i", left, right))


def _normalize_rows(rows: Array) -> Array:
    """Scale each row to length one. Rows of zeros stay zero."""
    return np.asarray(rows / np.maximum(np.sqrt(_row_dots(rows, rows)), 1e-12)[:, None])


@kernel(fastmath=True)
def _pair_dots(vectors: Array, a: Array, b: Array) -> Array:
    """Return the dot product of `vectors[a]` and `vectors[b]` for each pair."""
    products = np.zeros(len(a), np.float32)
    for pair in range(len(a)):
        vector_a, vector_b, total = vectors[a[pair]], vectors[b[pair]], np.float32(0)
        for axis in range(len(vector_a)):
            total += vector_a[axis] * vector_b[axis]
        products[pair] = total
    return products


def _similarity_mean_and_std(embeddings: Array, others: Array) -> tuple[Array, Array]:
    """Return the mean and standard deviation of each embedding's dot products with all of `others`.

    They follow from the mean and covariance of `others`, so no product is computed.
    """
    mean = others.sum(axis=0) / max(len(others), 1)
    covariance = (others - mean).T @ (others - mean) / max(len(others), 1)
    return embeddings @ mean, np.sqrt(np.maximum(_row_dots(embeddings @ covariance, embeddings), 1e-6))


def _tf_idf(usage: UsageMatrix, idf: Array, unshared_idf: float) -> csr_array:
    """Return the counts as sublinear tf-idf rows, normalised to length one.

    A user's unshared items have no column, but count in the length with `unshared_idf`.
    """
    counts = usage.counts
    values = (1 + np.log(counts.data)) * idf[counts.indices]
    squares = with_values(counts, values**2).sum(axis=1)
    unshared = usage.kept - np.diff(counts.indptr)
    return divide_rows_on_disk(with_values(counts, values), np.sqrt(squares + unshared * unshared_idf**2))
