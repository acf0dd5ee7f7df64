"""Declares the settings of surprise and expertise."""

from pydantic import Field

from delicious_assets.settings import Advanced, Section


class SurpriseSettings(Section):
    """These settings control the scores of surprising users, bookmarks and tags, and of expertise."""

    evidence_users: Advanced[int] = Field(default=100, ge=1, le=10_000)
    """List the early bookmarks of this many of the most surprising users, by each score."""
    evidence_bookmarks: Advanced[int] = Field(default=10, ge=1, le=1000)
    """List at most this many bookmarks for each of those users."""
    max_items: Advanced[int] = Field(default=1000, ge=1, le=1_000_000)
    """Keep this many of the most surprising bookmarks, and as many tags."""
    spear_iterations: Advanced[int] = Field(default=250, ge=1, le=100_000)
    """Run at most this many rounds of SPEAR. It stops sooner once the scores settle."""


SETTINGS = {"surprise": SurpriseSettings}
DEFAULTS = SurpriseSettings()
