"""Defines the settings of the search for similar users."""

from pydantic import Field

from delicious_assets.settings import Advanced, Section


class InterestSettings(Section):
    """People with like interests."""

    neighbours: int = Field(default=10, ge=1, le=100)
    """The most similar users listed for each user."""
    tag_weight: float = Field(default=0.2, ge=0, le=1)
    """The share of the score that comes from tags. The rest comes from bookmarks."""
    search_steps: Advanced[int] = Field(default=4000, ge=1, le=10_000_000)
    """The users visited per search, on average. Past it, a common item leads only to its heaviest users."""
    max_assignments: Advanced[int] = Field(default=20_000_000, ge=100, le=500_000_000)
    """Past this many tag assignments, the busiest users' tags are read from a sample of their posts."""
    test_users: Advanced[int] = Field(default=1000, ge=10)
    """Past this many users, the scores are measured on a random sample of them."""


SETTINGS = {"interests": InterestSettings}
DEFAULTS = InterestSettings()
