"""This module defines the settings of the search for collusion."""

from pydantic import Field

from delicious_assets.settings import Advanced, Section


class CollusionSettings(Section):
    """These settings govern the search for accounts that keep posting the same things together.

    Every time scale is searched, so you need not choose a window.
    """

    false_discovery_rate: float = Field(default=0.01, gt=0, le=0.5)
    """On average, at most this fraction of the flagged pairs is due to chance."""
    min_months: int = Field(default=3, ge=1, le=24)
    """A pair whose posts are over an hour apart must overlap in this many months, unless it is in a group.

    At 1, a single sitting spent on the same favourites can be enough.
    """
    min_overlap: Advanced[float] = Field(default=0.025, ge=0, le=1)
    """An overlap over months counts only while it is at least this fraction of the quieter user's posts.

    Very busy users with a common interest share a percent or two of their posts for years without being a
    ring.
    """
    min_history: Advanced[int | None] = Field(default=None, ge=1)
    """A user counts in the paper's summary figures if their posts span at least this many months.

    The default is 25, or half the study's months if that is less. Flags do not depend on it.
    """
    crowd: Advanced[int] = Field(default=300, ge=2, le=100_000)
    """A bookmark with more savers than this within a time scale is not evidence at that scale.

    It still counts in Jaccard similarities. A set of tags is rare if at most this many accounts use it in a
    month.
    """
    min_shared: Advanced[int] = Field(default=1, ge=1, le=10**6)
    """A month lists two users only if they share this many bookmarks that have at most `crowd` savers."""
    pairs_per_month: Advanced[int] = Field(default=50_000, ge=1, le=5_000_000)
    """A month lists at most this many pairs, and keeps the most surprising."""
    max_pairs: Advanced[int] = Field(default=200_000, ge=1, le=5_000_000)
    """Co-shares, months, month ends, groups and pools each propose at most this many pairs for scoring.

    The most surprising pairs are kept.
    """


SETTINGS = {"collusion": CollusionSettings}
DEFAULTS = CollusionSettings()
