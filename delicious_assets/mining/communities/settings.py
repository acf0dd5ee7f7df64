"""These are the settings of the search for communities."""

from typing import Literal

from pydantic import Field

from delicious_assets.settings import Advanced, Section


class CommunitySettings(Section):
    """These settings control how users are divided into communities."""

    graph: Literal["follows", "interests"] | None = None
    """This chooses what ties users together. If it is unset, follows are used, unless the follow graph has
    fewer than a tenth as many users as have tagged.
    """
    resolution: float = Field(default=1.0, gt=0, le=100)
    """A higher resolution makes Leiden's method find more and smaller communities."""
    rewirings: Advanced[int] = Field(default=10, ge=1, le=1000)
    """The baseline uses at most this many rewired graphs. It stops at four if the verdict is then clear, and
    a graph of over 100,000 ties gets proportionally fewer."""
    min_gain: Advanced[float] = Field(default=0.03, ge=0, le=1)
    """Modularity must beat the rewired graphs' by this much, and by three of their standard deviations."""
    max_ties: Advanced[int] = Field(default=10_000_000, ge=10)
    """A graph with more ties than this is cut down to a random sample of this size."""


SETTINGS = {"communities": CommunitySettings}
DEFAULTS = CommunitySettings()
