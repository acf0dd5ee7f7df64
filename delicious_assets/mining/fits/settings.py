"""Settings of the distribution fits."""

from pydantic import Field

from delicious_assets.settings import Advanced, Section


class FitSettings(Section):
    """Power-law fits."""

    replicates: Advanced[int] = Field(default=1000, ge=20, le=100_000)
    """Bootstrap replicates behind each confidence interval and each goodness-of-fit p-value."""
    min_tail: Advanced[int] = Field(default=10, ge=3, le=10**9)
    """The fewest observations that may lie at or above x-min."""


SETTINGS = {"fits": FitSettings}
DEFAULTS = FitSettings()
