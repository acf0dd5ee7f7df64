"""Controls the false discovery rate among many tests."""

import numpy as np
from numpy.typing import NDArray


def q_values(
    p_values: NDArray[np.float64], *, tests: int = 0, are_dependent: bool = False
) -> NDArray[np.float64]:
    """Return the p-values adjusted by Benjamini-Hochberg, or by Benjamini-Yekutieli if `are_dependent`.

    `tests` counts all tests, including those without a listed p-value, which are taken to have p = 1.
    """
    from scipy.special import digamma

    order, tests = np.argsort(p_values), max(tests, len(p_values))
    harmonic = digamma(tests + 1) + np.euler_gamma if are_dependent else 1
    scaled = p_values[order] * tests * harmonic / np.arange(1, len(order) + 1)
    adjusted = np.empty(len(order))
    adjusted[order] = np.minimum(np.minimum.accumulate(scaled[::-1])[::-1], 1)
    return adjusted
