"""Settings of the popularity tree."""

from typing import Literal

from pydantic import Field

from delicious_assets.settings import Advanced, Section


class TreeSettings(Section):
    """The decision tree for popularity."""

    threshold: Literal["share", "elbow"] = "share"
    """Call a `share` of the users popular or, as the paper does, those above the `elbow` of fans by rank."""
    max_popular: Advanced[int] = Field(default=2000, ge=2)
    """The most users to call popular."""
    popular_share: float = Field(default=0.1, gt=0, le=0.5)
    """The share of users with posts to call popular, from the top of the ranking by fans."""
    unpopular_ratio: Advanced[float] = Field(default=3.5, ge=1, le=100)
    """Unpopular users, from the bottom of the ranking, for each popular one."""
    leaves: int = Field(default=8, ge=2, le=64)
    """The most leaves that the tree may have."""
    folds: Advanced[int] = Field(default=10, ge=2, le=100)
    """Folds of the cross-validation."""


SETTINGS = {"tree": TreeSettings}
DEFAULTS = TreeSettings()
