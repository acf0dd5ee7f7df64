"""Computes the features of pairs of users from their posts alone."""

from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from delicious_assets.compute.kernels import Array, kernel, thread_map
from delicious_assets.compute.sparse import with_values
from delicious_assets.mining.links.community import EncodedCommunity
from delicious_assets.mining.links.overlap import item_overlaps
from delicious_assets.mining.links.settings import LinkSettings
from delicious_assets.mining.links.svd import divide_rows_on_disk, randomized_svd
from delicious_assets.mining.links.usage import UsageMatrix

Features = dict[str, Array]

_DIMENSIONS = 32
# A profile's values with this prefix are features as they stand.
_TRAIT = "trait_"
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
    """Computes features of pairs from bookmarks, tags and their times, never from follows or ids.

    A pair's features depend only on its two users' rows of `usage` and `profiles`, so an instance that holds
    some of the users gives them the same features as one that holds all.
    """

    def __init__(self, usage: dict[str, UsageMatrix], profiles: Features, posters: int) -> None:
        """Take the matrices, what `fit` found for each user, and the community's number of posters."""
        self.usage, self.profiles, self.posters = usage, profiles, posters
        self.weighted = {name: _tf_idf(uses, posters) for name, uses in usage.items()}

    @classmethod
    def fit(cls, community: EncodedCommunity, *, settings: LinkSettings, seed: int) -> Self:
        """Compute each user's own traits, truncated-SVD embeddings and rank by activity."""
        posters, (first, last) = community.posters, community.spans.T
        fitted = cls(community.usage(), {}, len(posters))

        def profile(name: str) -> Features:
            """Return what one matrix says about each user."""
            usage, weighted = fitted.usage[name], fitted.weighted[name]
            traits, others = {"size": usage.sizes, "likeness": weighted @ weighted.sum(axis=0)}, {}
            if name != "days":
                svd = randomized_svd(weighted, posters, rank=_DIMENSIONS, settings=settings, seed=seed)
                embedding = _normalize_rows(svd.vectors(np.arange(len(first))) * svd.values)
                mean, std = _similarity_mean_and_std(embedding, embedding[posters])
                others = {f"{name}_embedding": embedding, f"{name}_mean": mean, f"{name}_std": std}
                uses = np.maximum(usage.counts.sum(axis=1), 1)
                traits["rarity"] = usage.counts @ _idf(usage, len(posters)) / uses
                traits["shared_share"] = np.diff(weighted.indptr) / np.maximum(usage.kept, 1)
                traits |= {f"axis_{i}": embedding[:, i] for i in _USER_AXES if i < embedding.shape[1]}
            return {f"{_TRAIT}{name}_{trait}": values for trait, values in traits.items()} | others

        found = {
            f"{_TRAIT}days_{n}": v for n, v in {"first": first, "last": last, "span": last - first}.items()
        }
        for part in thread_map(profile, fitted.usage):
            found |= part
        found[f"{_TRAIT}tags_per_post"] = community.tags.counts.sum(axis=1) / (community.bookmarks.sizes + 1)
        order = np.lexsort([found[_TRAIT + name] for name in reversed(_ACTIVITY_SORT_KEYS)])
        fitted.profiles |= as_float32(found) | {"activity_rank": np.argsort(order).astype(np.int32)}
        return fitted

    @property
    def embeddings(self) -> Features:
        """Return each user's embedding by their bookmarks, and by their tags."""
        return {name: self.profiles[f"{name}_embedding"] for name in ("bookmarks", "tags")}

    @cached_property
    def _coarse_embeddings(self) -> Features:
        """Return the embeddings cut down to their first few axes."""
        return {
            f"{name}_broad_taste_{n}": _normalize_rows(embedding[:, 1 : 1 + n])
            for name, embedding in self.embeddings.items()
            for n in _BROAD_AXES
        }

    @cached_property
    def _coordinates(self) -> Features:
        """Return the embeddings' first few axes, one by one."""
        return as_float32(
            {
                f"{name}_place_{i}": embedding[:, i]
                for name, embedding in self.embeddings.items()
                for i in _PAIR_AXES
                if i < embedding.shape[1]
            }
        )

    def __call__(self, a: Array, b: Array) -> Features:
        """Return each pair's features by name: both users' traits, their overlaps and embedding cosines."""
        features: Features = {}
        a, b = a.astype(np.intp), b.astype(np.intp)  # NumPy would convert them for each trait.
        for key, trait in self.profiles.items():
            if (name := key.removeprefix(_TRAIT)) != key:
                features[f"a_{name}"], features[f"b_{name}"] = trait[a], trait[b]
        for name in ("days_first", "days_last"):
            features[f"{name}_gap"] = abs(features[f"a_{name}"] - features[f"b_{name}"])
        for name, usage in self.usage.items():
            shared = item_overlaps(usage, self.weighted[name].data, a, b)
            features[f"{name}_cosine"] = shared["cosine"]
            features |= {
                f"{name}_{measure}": shared[measure].astype(np.float32) for measure in _MEASURES[name]
            }
            # Similarity means more between users who resemble few others.
            typical = np.sqrt(features[f"a_{name}_likeness"] * features[f"b_{name}_likeness"])
            features[f"{name}_lift"] = shared["weighted_dot"] / np.maximum(typical, 1e-6)
        for name, embedding in self.embeddings.items():
            mean, std = self.profiles[f"{name}_mean"], self.profiles[f"{name}_std"]
            features[f"{name}_taste"] = cosine = _pair_dots(embedding, a, b)
            features[f"{name}_taste_z"] = (cosine - mean[a]) / std[a] + (cosine - mean[b]) / std[b]
        features |= {name: _pair_dots(embedding, a, b) for name, embedding in self._coarse_embeddings.items()}
        features |= {name: coordinate[a] + coordinate[b] for name, coordinate in self._coordinates.items()}
        return as_float32(features)

    def is_busier(self, a: Array, b: Array) -> Array:
        """Return whether `a` is each pair's more active user. With that user first, scores are symmetric."""
        return np.asarray(self.profiles["activity_rank"][a] > self.profiles["activity_rank"][b])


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


def _idf(usage: UsageMatrix, posters: int) -> Array:
    """Return each item's inverse document frequency."""
    return np.asarray(np.log((posters + 1) / usage.users).astype(np.float32))


def _tf_idf(usage: UsageMatrix, posters: int) -> csr_array:
    """Return the counts as sublinear tf-idf rows, normalised to length one.

    A user's unshared items have no column, but count in the length.
    """
    counts, idf, unshared_idf = usage.counts, _idf(usage, posters), np.log(posters + 1)
    values = (1 + np.log(counts.data)) * idf[counts.indices]
    squares = with_values(counts, values**2).sum(axis=1)
    unshared = usage.kept - np.diff(counts.indptr)
    return divide_rows_on_disk(with_values(counts, values), np.sqrt(squares + unshared * unshared_idf**2))
