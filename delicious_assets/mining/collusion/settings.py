"""Settings of the search for collusion."""

from pydantic import Field

from delicious_assets.settings import Advanced, Section


class CollusionSettings(Section):
    """Accounts that keep posting the same things together. No window has to be chosen."""

    false_discovery_rate: float = Field(default=0.01, gt=0, le=0.5)
    """The share of flagged pairs that may be due to chance, on average."""
    min_months: int = Field(default=3, ge=1, le=24)
    """The fewest months of overlap that can flag a pair whose posts are more than an hour apart. At 1,
    one sitting spent on the same favourites can be enough."""
    min_overlap: Advanced[float] = Field(default=0.025, ge=0, le=1)
    """The part of the quieter user's posts that such an overlap must make up while it lasts. Very busy users
    with one interest share a percent or two of their posts for years, which is no accident and no ring."""
    min_history: Advanced[int | None] = Field(default=None, ge=1)
    """Months from first to last post that a user needs to count in the paper's summary figures. By default
    25, or half the study's months if that is less. Flags do not depend on it."""
    crowd: Advanced[int] = Field(default=300, ge=2, le=100_000)
    """More savers than this within a time scale make a bookmark news, and no evidence at that scale; it
    still counts in Jaccard similarities. A set of tags is rare if no more accounts use it in a month."""
    min_shared: Advanced[int] = Field(default=1, ge=1, le=10**6)
    """Uncrowded bookmarks that two users must have in common for a month to list them."""
    pairs_per_month: Advanced[int] = Field(default=50_000, ge=1, le=5_000_000)
    """The most pairs that one month lists. It keeps the most surprising."""
    max_pairs: Advanced[int] = Field(default=200_000, ge=1, le=5_000_000)
    """The most pairs that are scored over the whole history, from each of co-shares, months and month
    ends. It keeps the most surprising."""


SETTINGS = {"collusion": CollusionSettings}
DEFAULTS = CollusionSettings()
