"""Settings of the activity clusters, the surprising users and the popularity tree."""

from typing import Literal

from pydantic import Field

from delicious_assets.settings.section import Section


class ClusterSettings(Section):
    """Clusters of monthly posting histories."""

    k: int = Field(6, ge=2, le=50)
    """How many clusters to make."""
    by: Literal["counts", "shape"] = "counts"
    """Compare raw monthly `counts`, as the paper does, or their `shape` alone, whatever the volume."""
    min_months: int = Field(30, ge=2)
    """The shortest history that is clustered, from a user's first month with a post to their last."""
    max_k: int = Field(10, ge=2, le=50)
    """Silhouette and stability are also given for every number of clusters from 2 to this."""
    repeats: int = Field(4, ge=2, le=100)
    """Seeds tried for each k. The tightest result is kept; their agreement is its stability."""
    sample: int = Field(5000, ge=100, le=20_000)
    """The most users to fit on; the rest are then assigned. Memory is 16 bytes times its square."""
    landmarks: int = Field(400, ge=10, le=20_000)
    """How many users of the sample each of the rest is compared with."""
    centroid_sample: int = Field(100, ge=1, le=5000)
    """The most members of a cluster that its centroid is averaged from."""


class SurpriseSettings(Section):
    """Surprising users and expertise."""

    evidence_users: int = Field(100, ge=1, le=10_000)
    """For how many of the most surprising users, by each score, bookmarks are listed."""
    evidence_bookmarks: int = Field(10, ge=1, le=1000)
    """The most bookmarks listed for one user."""
    spear_iterations: int = Field(250, ge=1, le=100_000)
    """The most rounds of SPEAR. It stops sooner once the scores settle."""


class TreeSettings(Section):
    """The decision tree for popularity."""

    max_popular: int = Field(2000, ge=2)
    """The most users to call popular."""
    popular_share: float = Field(0.1, gt=0, le=0.5)
    """The share of users with posts to call popular, from the top of the ranking by fans."""
    unpopular_ratio: float = Field(3.5, ge=1, le=100)
    """Unpopular users, from the bottom of the ranking, for each popular one."""
    leaves: int = Field(8, ge=2, le=64)
    """The most leaves that the tree may have."""
    folds: int = Field(10, ge=2, le=100)
    """Folds of the cross-validation."""
