"""Defines the settings of bookmark suggestions."""

from pydantic import Field

from delicious_assets.settings import Advanced, Section


class RecommendationSettings(Section):
    """Suggesting bookmarks."""

    suggestions: int = Field(default=10, ge=1, le=50)
    """The number of bookmarks suggested to each user."""
    neighbours: Advanced[int] = Field(default=300, ge=1, le=2000)
    """The number of most similar users whose bookmarks are considered."""
    min_posts: Advanced[int] = Field(default=5, ge=1)
    """Weights are fitted, and scores measured, on users with at least this many posts before the cut."""
    test_users: Advanced[int] = Field(default=2000, ge=10, le=100_000)
    """Past this many such users, fitting and scoring use a random sample of them."""
    max_assignments: Advanced[int] = Field(default=20_000_000, ge=100, le=500_000_000)
    """Past this many tag assignments, the busiest users' tags are read from a sample of their posts."""


SETTINGS = {"recommendations": RecommendationSettings}
DEFAULTS = RecommendationSettings()
