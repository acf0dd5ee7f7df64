"""A method's score beside its baselines', on the same users."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from delicious_assets.compute.sparse import Array

FEWEST_USERS = 10
_STANDARD_ERRORS = 2


def compared(scores: Mapping[str, Array], name: str) -> pl.DataFrame:
    """Each model's mean over users, in the column `name`. The first is the method; the others, baselines."""
    own = next(iter(scores.values()))
    return pl.DataFrame(
        {
            "model": model,
            name: values.mean(),
            "standard_error": _standard_error(values),
            "is_beaten": None if values is own else _is_positive(own - values),
            "users": len(values),
        }
        for model, values in scores.items()
    )


def _is_positive(gains: Array) -> bool:
    return bool(gains.mean() > _STANDARD_ERRORS * _standard_error(gains))


def _standard_error(values: Array) -> float:
    return float(values.std(ddof=1) / np.sqrt(len(values)))
