"""Settings of surprise and expertise."""

from pydantic import Field

from delicious_assets.settings import Advanced, Section


class SurpriseSettings(Section):
    """Surprising users, bookmarks and tags, and expertise."""

    evidence_users: Advanced[int] = Field(default=100, ge=1, le=10_000)
    """For how many of the most surprising users, by each score, bookmarks are listed."""
    evidence_bookmarks: Advanced[int] = Field(default=10, ge=1, le=1000)
    """The most bookmarks listed for one user."""
    max_items: Advanced[int] = Field(default=1000, ge=1, le=1_000_000)
    """How many of the most surprising bookmarks, and of tags, are kept."""
    spear_iterations: Advanced[int] = Field(default=250, ge=1, le=100_000)
    """The most rounds of SPEAR. It stops sooner once the scores settle."""


SETTINGS = {"surprise": SurpriseSettings}
DEFAULTS = SurpriseSettings()
