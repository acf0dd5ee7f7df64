"""Compares a method's scores with those of its baselines, paired by user."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from delicious_assets.compute.kernels import Array

MIN_TEST_USERS = 10
_STANDARD_ERRORS = 2


def compare_with_baselines(scores: Mapping[str, Array], name: str) -> pl.DataFrame:
    """Return each model's mean score over users, and whether the first model beats it.

    The columns are model, `name` (the mean), standard_error, is_beaten and users. The first model is the
    method, whose is_beaten is null, and the others are baselines.
    """
    method_scores = next(iter(scores.values()))
    return pl.DataFrame(
        {
            "model": model,
            name: values.mean(),
            "standard_error": _standard_error(values),
            "is_beaten": None if values is method_scores else _is_significant_gain(method_scores - values),
            "users": len(values),
        }
        for model, values in scores.items()
    )


def _is_significant_gain(gains: Array) -> bool:
    """Return whether the mean gain is more than two standard errors above zero."""
    return bool(gains.mean() > _STANDARD_ERRORS * _standard_error(gains))


def _standard_error(values: Array) -> float:
    """Return the standard error of the mean."""
    return float(values.std(ddof=1) / np.sqrt(len(values)))
