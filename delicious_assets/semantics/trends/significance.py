"""This module tests whether a window's users differ from its past by more than chance.

Given the users of a window and of its past together, those of the window are binomial, with the odds of the
site's activity in the two. Counts are divided by the past's dispersion first, as in a quasi-Poisson model.
"""

import numpy as np
import polars as pl

from delicious_assets.semantics.posts import Array


def p_above(windows: pl.DataFrame) -> Array:
    """Return each window's p-value for having this many users or more, given the higher activity odds."""
    users, past = _scaled_counts(windows)
    return _binomial_tail(users, past, windows["high"].to_numpy())


def p_below(windows: pl.DataFrame) -> Array:
    """Return each window's p-value for having this many users or fewer, given the lower activity odds."""
    users, past = _scaled_counts(windows)
    return _binomial_tail(past, users, 1 / windows["low"].to_numpy())


def log_likelihood_ratio(windows: pl.DataFrame) -> Array:
    """Return each window's log-likelihood ratio, which still ranks bursts whose p-values underflow."""
    from scipy.special import rel_entr

    (users, past), odds = _scaled_counts(windows), windows["high"].to_numpy()
    unit = (users + past) / (1 + odds)
    ratio: Array = rel_entr(users, unit * odds) + rel_entr(past, unit)
    return ratio


def _scaled_counts(windows: pl.DataFrame) -> tuple[Array, Array]:
    """Return the users of each window and of its past, both divided by the dispersion."""
    dispersion = windows["dispersion"]
    return (windows["users"] / dispersion).to_numpy(), (windows["past"] / dispersion).to_numpy()


def _binomial_tail(successes: Array, failures: Array, odds: Array) -> Array:
    """Return the binomial probability of at least `successes` in all the trials, at these odds."""
    from scipy.special import betainc

    return np.where(successes > 0, betainc(successes, failures + 1, odds / (1 + odds)), 1.0)
