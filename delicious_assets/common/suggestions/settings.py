"""Defines the settings that all suggestions for users share."""

from pydantic import Field

from delicious_assets.settings import Section


class SuggestionSettings(Section):
    """Suggested bookmarks, similar users and predicted ties."""

    stored_users: int = Field(default=25_000, ge=1)
    """Rows are stored for this many of the most recently active users. Others' are computed on request."""


SETTINGS = {"suggestions": SuggestionSettings}
DEFAULTS = SuggestionSettings()
