"""These are the settings of the search for trends."""

from typing import Literal

from pydantic import Field

from delicious_assets.settings import Section


class TrendSettings(Section):
    """These settings decide what counts as a burst, a rising or fading tag, and a new tag."""

    period: Literal["hour", "day", "month"] | None = None
    """Time is counted in this unit, if the posts' times are that precise. If it is unset, the unit is hours
    for up to 120 days of posts, and days for more.
    """
    false_discovery_rate: float = Field(default=0.05, gt=0, le=0.5)
    """This share of each list (bursts, rising and fading tags, new tags) may be due to chance."""
    min_users: int = Field(default=5, ge=2)
    """A burst needs this many distinct users. A tag with fewer in all is not tested."""
    min_ratio: float = Field(default=2.0, ge=1)
    """A burst needs this many times the expected users."""
    min_change: float = Field(default=1.25, ge=1)
    """A tag is rising or fading only if its users differ from the expected by this factor."""
    caught_on: int = Field(default=10, ge=2)
    """A new tag has caught on once it has this many users."""


SETTINGS = {"trends": TrendSettings}
DEFAULTS = TrendSettings()
