"""Declares the settings of the rankings."""

from pydantic import Field

from delicious_assets.settings import Section


class PopularitySettings(Section):
    """These settings control the rankings of users, bookmarks and tags."""

    early: int = Field(default=10, ge=1)
    """A save is early if fewer than this many users saved the bookmark strictly before it."""
    user_tags: int = Field(default=3, ge=1, le=100)
    """List this many top tags for each user."""
    bookmark_tags: int = Field(default=5, ge=1, le=100)
    """List this many top tags for each bookmark."""


SETTINGS = {"popularity": PopularitySettings}
DEFAULTS = PopularitySettings()
