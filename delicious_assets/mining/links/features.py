"""What the models know about a pair of users from their posts alone."""

import numpy as np
from scipy.sparse import csr_array

from delicious_assets.compute.kernels import kernel
from delicious_assets.compute.sparse import Array, with_values
from delicious_assets.mining.links.community import EncodedCommunity
from delicious_assets.mining.links.overlap import overlaps
from delicious_assets.mining.links.profile import Profile
from delicious_assets.mining.links.settings import LinkSettings
from delicious_assets.mining.links.spectrum import scale_rows, spectrum

Features = dict[str, Array]

_DIMENSIONS = 32
# The first axis of taste is what everyone shares. The next place each user, and rather more the pair.
_USER_AXES, _PAIR_AXES = range(1, 5), range(1, 11)
_BROAD_AXES = (4, 12)
_BUSIEST_BY = ("bookmarks_size", "tags_size", "tags_likeness", "bookmarks_likeness", "days_first")
_GAPS = ("least_gap", "same_day", "same_month")
_MEASURES = {
    "bookmarks": ("shared", "weighted_dot", "allocation", "rarest", *_GAPS),
    "tags": ("shared", "weighted_dot", "allocation", "rarest"),
    "days": ("weighted_dot", "allocation"),
}


def reads_times(feature: str) -> bool:
    return "days_" in feature or feature.endswith(_GAPS)


class PostFeatures:
    """Features from bookmarks, tags and their times. They read neither follows nor the order of ids."""

    def __init__(self, community: EncodedCommunity, *, settings: LinkSettings, seed: int) -> None:
        self._profiles = {"bookmarks": community.bookmarks, "tags": community.tags, "days": community.days}
        everyone = np.arange(len(community.users))
        posters = np.flatnonzero(community.bookmarks.sizes)
        first, last = community.spans.T
        self._weights: Features = {}
        self._usual: dict[str, tuple[Array, Array]] = {}
        self.tastes: Features = {}
        self._broad: Features = {}
        self._places: Features = {}
        traits = {"days_first": first, "days_last": last, "days_span": last - first}
        for name, profile in self._profiles.items():
            rarity = np.log((len(posters) + 1) / profile.users).astype(np.float32)
            weighted = _tf_idf(profile, rarity, np.log(len(posters) + 1))
            self._weights[name], uses = weighted.data, profile.counts.sum(axis=1)
            traits[f"{name}_size"] = profile.sizes
            traits[f"{name}_likeness"] = weighted @ weighted.sum(axis=0)
            if name != "days":
                found = spectrum(weighted, posters, rank=_DIMENSIONS, settings=settings, seed=seed)
                self.tastes[name] = taste = unit(found.vectors(everyone) * found.values)
                self._usual[name] = _mean_and_spread(taste, taste[posters])
                self._broad |= {f"{name}_broad_taste_{n}": unit(taste[:, 1 : 1 + n]) for n in _BROAD_AXES}
                self._places |= as_floats(
                    {f"{name}_place_{i}": taste[:, i] for i in _PAIR_AXES if i < taste.shape[1]}
                )
                traits[f"{name}_rarity"] = profile.counts @ rarity / np.maximum(uses, 1)
                traits[f"{name}_shared_share"] = np.diff(weighted.indptr) / np.maximum(profile.kept, 1)
                traits |= {f"{name}_axis_{i}": taste[:, i] for i in _USER_AXES if i < taste.shape[1]}
        traits["tags_per_post"] = community.tags.counts.sum(axis=1) / (community.bookmarks.sizes + 1)
        self._activity = np.argsort(np.lexsort([traits[name] for name in reversed(_BUSIEST_BY)]))
        self._traits = {name: values.astype(np.float32) for name, values in traits.items()}

    def __call__(self, a: Array, b: Array) -> Features:
        found: Features = {}
        a, b = a.astype(np.intp), b.astype(np.intp)  # NumPy would convert them for each trait.
        for name, trait in self._traits.items():
            found[f"a_{name}"], found[f"b_{name}"] = trait[a], trait[b]
        for name in ("days_first", "days_last"):
            found[f"{name}_gap"] = abs(found[f"a_{name}"] - found[f"b_{name}"])
        for name, profile in self._profiles.items():
            shared = overlaps(profile, self._weights[name], a, b)
            found[f"{name}_cosine"] = shared["dot"] / np.maximum(profile.norms[a] * profile.norms[b], 1)
            found |= {f"{name}_{measure}": shared[measure].astype(np.float32) for measure in _MEASURES[name]}
            # A likeness means more between users who are like few others.
            usual = np.sqrt(found[f"a_{name}_likeness"] * found[f"b_{name}_likeness"])
            found[f"{name}_lift"] = shared["weighted_dot"] / np.maximum(usual, 1e-6)
        for name, taste in self.tastes.items():
            mean, spread = self._usual[name]
            found[f"{name}_taste"] = likeness = _pair_dots(taste, a, b)
            found[f"{name}_taste_z"] = (likeness - mean[a]) / spread[a] + (likeness - mean[b]) / spread[b]
        found |= {name: _pair_dots(taste, a, b) for name, taste in self._broad.items()}
        found |= {name: place[a] + place[b] for name, place in self._places.items()}
        return as_floats(found)

    def busier_first(self, a: Array, b: Array) -> tuple[Array, Array]:
        """Put each pair in an order that the posts decide, so that (a, b) and (b, a) score the same."""
        is_first = self._activity[a] > self._activity[b]
        return np.where(is_first, a, b), np.where(is_first, b, a)


def as_floats(features: Features) -> Features:
    return {name: np.ascontiguousarray(values, np.float32) for name, values in features.items()}


def dots(left: Array, right: Array) -> Array:
    """Row-by-row dot products."""
    return np.asarray(np.einsum("ij,ij->i", left, right))


def unit(rows: Array) -> Array:
    """Rows of length one; rows of zeros stay so."""
    return np.asarray(rows / np.maximum(np.sqrt(dots(rows, rows)), 1e-12)[:, None])


@kernel(fastmath=True)
def _pair_dots(vectors: Array, a: Array, b: Array) -> Array:
    found = np.zeros(len(a), np.float32)
    for pair in range(len(a)):
        of_a, of_b, total = vectors[a[pair]], vectors[b[pair]], np.float32(0)
        for axis in range(len(of_a)):
            total += of_a[axis] * of_b[axis]
        found[pair] = total
    return found


def _mean_and_spread(tastes: Array, others: Array) -> tuple[Array, Array]:
    """Of each user's dot products with the others, from the others' mean and covariance."""
    mean = others.sum(axis=0) / max(len(others), 1)
    covariance = (others - mean).T @ (others - mean) / max(len(others), 1)
    return tastes @ mean, np.sqrt(np.maximum(dots(tastes @ covariance, tastes), 1e-6))


def _tf_idf(profile: Profile, rarity: Array, unshared_rarity: float) -> csr_array:
    counts = profile.counts
    values = (1 + np.log(counts.data)) * rarity[counts.indices]
    squares = with_values(counts, values**2).sum(axis=1)
    unshared = profile.kept - np.diff(counts.indptr)
    return scale_rows(with_values(counts, values), np.sqrt(squares + unshared * unshared_rarity**2))
