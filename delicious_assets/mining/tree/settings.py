"""Declares the settings of the popularity tree."""

from typing import Literal

from pydantic import Field

from delicious_assets.settings import Advanced, Section


class TreeSettings(Section):
    """These settings control the decision tree that predicts popularity."""

    threshold: Literal["share", "elbow"] = "share"
    """Call a `share` of the users popular or, as the paper does, those above the `elbow` of fans by rank."""
    max_popular: Advanced[int] = Field(default=2000, ge=2)
    """Call at most this many users popular."""
    popular_share: float = Field(default=0.1, gt=0, le=0.5)
    """Call this share of the users with posts popular, from the top of the ranking by fans."""
    unpopular_ratio: Advanced[float] = Field(default=3.5, ge=1, le=100)
    """Take this many unpopular users, from the bottom of the ranking, for each popular one."""
    leaves: int = Field(default=8, ge=2, le=64)
    """Let the tree have at most this many leaves."""
    folds: Advanced[int] = Field(default=10, ge=2, le=100)
    """Cross-validate with this many folds."""


SETTINGS = {"tree": TreeSettings}
DEFAULTS = TreeSettings()
