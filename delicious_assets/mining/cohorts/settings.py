"""Declares the settings of cohorts."""

from pydantic import Field

from delicious_assets.settings import Section


class CohortSettings(Section):
    """These settings control how long users count as staying."""

    silence_days: int = Field(default=180, ge=1, le=36_500)
    """A user has left once they have not posted for more than this many days."""


SETTINGS = {"cohorts": CohortSettings}
DEFAULTS = CohortSettings()
