"""Settings of the search for communities."""

from typing import Literal

from pydantic import Field

from delicious_assets.settings import Advanced, Section


class CommunitySettings(Section):
    """Communities of users."""

    graph: Literal["follows", "interests"] | None = None
    """What ties users together. Unset: follows, unless they reach fewer than a tenth as many users as tag."""
    resolution: float = Field(default=1.0, gt=0, le=100)
    """Leiden's resolution. Higher gives more and smaller communities."""
    rewirings: Advanced[int] = Field(default=10, ge=1, le=1000)
    """Rewired graphs for the baseline. A graph of over 100,000 ties gets fewer, in proportion."""
    min_gain: Advanced[float] = Field(default=0.03, ge=0, le=1)
    """Modularity must beat the rewired graphs' by this much, and by three of their standard deviations."""
    max_ties: Advanced[int] = Field(default=10_000_000, ge=10)
    """Past this many ties, a random sample of them is used."""


SETTINGS = {"communities": CommunitySettings}
DEFAULTS = CommunitySettings()
