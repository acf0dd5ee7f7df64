"""Declares the settings of the distribution fits."""

from pydantic import Field

from delicious_assets.settings import Advanced, Section


class FitSettings(Section):
    """These settings control the power-law fits."""

    replicates: Advanced[int] = Field(default=1000, ge=20, le=100_000)
    """Draw this many bootstrap replicates for each confidence interval, and up to as many for each
    goodness-of-fit p-value, which stops once its verdict is settled.
    """
    min_tail: Advanced[int] = Field(default=10, ge=3, le=10**9)
    """Require at least this many observations at or above x-min, where the power law starts."""


SETTINGS = {"fits": FitSettings}
DEFAULTS = FitSettings()
