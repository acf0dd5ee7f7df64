"""Settings of the search for spellings of one tag."""

from pydantic import Field

from delicious_assets.settings import Advanced, Section


class VariantSettings(Section):
    """Spellings of one tag."""

    false_discovery_rate: float = Field(default=0.05, ge=0.01, le=0.5)
    """Of the variants listed, the expected share that are used no more alike than unrelated tags."""
    sure_similarity: Advanced[float] = Field(default=0.5, gt=0, le=1)
    """Look-alikes that are at least this similar in use are variants, however similar other tags are."""
    max_pairs: Advanced[int] = Field(default=10_000, ge=1, le=200_000)
    """Past this many look-alikes, only those with the most users are tested."""


SETTINGS = {"variants": VariantSettings}
DEFAULTS = VariantSettings()
