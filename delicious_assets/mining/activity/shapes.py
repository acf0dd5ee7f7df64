"""Names clusters by their shape if it is more common than in shuffled months, or else by their volume."""

from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from delicious_assets.mining.activity.dtw import Floats, Ints
from delicious_assets.mining.activity.series import resample, shuffle_months

# The level is strict because several clusters are tested, each for the shape that it was seen to have.
SIGNIFICANCE_LEVEL = 0.001
# Each key is the least multiple of the typical user's posts that earns the name.
_VOLUME_NAMES = {4: "very busy", 1.5: "busy", 2 / 3: "typical", 0: "quiet"}
_MIN_SHUFFLES, _MAX_SHUFFLES = 3, 9
# A p-value outside this range is so far from the level that more shuffles would not change the verdict.
_DOUBTFUL_P_VALUES = (1e-6, 0.2)


def classify_shapes(histories: Sequence[Floats]) -> NDArray[np.str_]:
    """Name each history's shape, such as 'fading', from its posts in each ninth. A level one gets ''."""
    ninths = resample(histories, 9).T
    early, middle, late = ninths.reshape(3, 3, -1).mean(axis=1)
    rules = {
        "early burst": ninths[0] > ninths[1:].sum(axis=0),
        "late burst": ninths[-1] > ninths[:-1].sum(axis=0),
        "peaking midway": middle > 1.5 * np.maximum(early, late),
        "fading": (early > 1.5 * late) | (middle > 2 * late),
        "growing": (late > 1.3 * middle) & (late > 1.5 * early),
        "pausing midway": 1.5 * middle < np.minimum(early, late),
        "levelling off": ninths[0] < 0.6 * np.minimum(middle, late),
    }
    return np.select(list(rules.values()), list(rules), "")


def shape_p_values(
    histories: Sequence[Floats],
    shapes: Sequence[str],
    assign: Callable[[Sequence[Floats]], Ints],
    rng: np.random.Generator,
) -> Floats:
    """Return each cluster's p-value: the chance that shuffled months give it as many members of its shape.

    Clustering picks out a shape even from noise. So `assign` sorts shuffled histories into the same clusters,
    and a binomial test asks whether a cluster draws more real histories of its shape than shuffled ones. A
    cluster gets no further shuffles once its verdict is settled.
    """
    from scipy.special import bdtrc

    def count_members_with_shape(series: Sequence[Floats], is_tested: NDArray[np.bool_]) -> Ints:
        """Count, for each tested cluster, the histories that are assigned to it and have its shape."""
        own_shapes = classify_shapes(series)
        candidates = np.flatnonzero(np.isin(own_shapes, cluster_shapes[is_tested]))
        labels = assign([series[index] for index in candidates.tolist()])
        counts = [np.sum(own_shapes[candidates][labels == c] == shape) for c, shape in enumerate(shapes)]
        return np.where(is_tested, counts, 0)

    cluster_shapes = np.array(shapes)
    is_open = cluster_shapes != ""
    real = count_members_with_shape(histories, is_open)
    by_chance, p_values = np.zeros_like(real), np.ones(len(shapes))
    for shuffles in range(1, _MAX_SHUFFLES + 1):
        if not is_open.any():
            break
        by_chance += count_members_with_shape([shuffle_months(one, rng) for one in histories], is_open)
        p_values[is_open] = bdtrc(real - 1, real + by_chance, 1 / (1 + shuffles))[is_open]
        if shuffles >= _MIN_SHUFFLES:
            is_open &= (p_values > _DOUBTFUL_P_VALUES[0]) & (p_values < _DOUBTFUL_P_VALUES[1])
    return p_values


def cluster_names(shapes: Sequence[str], rates: Sequence[float], users: Sequence[int]) -> list[str]:
    """Return a unique name for each cluster: its shape, or else a word for its posting rate.

    The word compares the rate with that of the median user's cluster, since a busy user of one site would be
    a quiet one of another. Clusters that would share a name are told apart by their rates, and then by
    their numbers.
    """
    typical = np.quantile(rates, 0.5, weights=users, method="inverted_cdf")
    names = [
        shape or next(word for least, word in _VOLUME_NAMES.items() if rate >= least * typical)
        for shape, rate in zip(shapes, rates, strict=True)
    ]
    for suffix in (", {rate:,.1f} a month", " (cluster {number})"):
        uses = Counter(names)
        names = [
            name + suffix.format(rate=rate, number=number) if uses[name] > 1 else name
            for number, (name, rate) in enumerate(zip(names, rates, strict=True), start=1)
        ]
    return names
