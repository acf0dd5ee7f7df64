"""Declares the settings of the activity clusters."""

from typing import Literal

from pydantic import Field

from delicious_assets.settings import Advanced, Section


class ClusterSettings(Section):
    """These settings control how users are clustered by their monthly posting histories."""

    k: int = Field(default=6, ge=2, le=50)
    """Make this many clusters."""
    by: Literal["counts", "shape"] = "counts"
    """Compare raw monthly `counts`, as the paper does, or their `shape` alone, whatever the volume."""
    min_months: int = Field(default=30, ge=2)
    """Cluster only users whose history spans this many months, from their first post to their last."""
    joined_since: str | None = Field(default=None, pattern=r"^\d{4}-(0[1-9]|1[0-2])$")
    """Leave out users who posted before this month, 'YYYY-MM'. Use it for data that begin in mid-history."""
    min_share: Advanced[float] = Field(default=0.01, ge=0, le=0.5)
    """A cluster with a smaller share of the users, or under five users, is set aside as outliers. 0 keeps
    every cluster.
    """
    max_k: Advanced[int] = Field(default=10, ge=2, le=50)
    """Silhouette and stability are also given for every number of clusters from 2 to this."""
    repeats: Advanced[int] = Field(default=4, ge=2, le=100)
    """Try this many seeds for each k. The tightest result is kept, and their agreement is its stability."""
    sample: Advanced[int] = Field(default=5000, ge=50, le=20_000)
    """Fit on at most this many users, and assign the rest afterwards. Memory is up to 24 bytes times its
    square.
    """
    landmarks: Advanced[int] = Field(default=400, ge=10, le=20_000)
    """Compare each user outside the sample with this many users of the sample."""
    centroid_sample: Advanced[int] = Field(default=100, ge=1, le=5000)
    """Average at most this many members of a cluster into its centroid."""


SETTINGS = {"clusters": ClusterSettings}
DEFAULTS = ClusterSettings()
