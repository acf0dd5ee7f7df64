"""These are the settings of the search for variant spellings of tags."""

from pydantic import Field

from delicious_assets.settings import Advanced, Section


class VariantSettings(Section):
    """These settings decide when two tags that are spelt alike count as one tag."""

    false_discovery_rate: float = Field(default=0.05, ge=0.01, le=0.5)
    """This share of the listed variants is expected to be used no more alike than unrelated tags are."""
    sure_similarity: Advanced[float] = Field(default=0.5, gt=0, le=1)
    """Look-alikes that are at least this similar in use count as related, however similar other tags are."""
    max_pairs: Advanced[int] = Field(default=10_000, ge=1, le=200_000)
    """At most this many look-alike pairs are tested, starting with those that have the most users."""


SETTINGS = {"variants": VariantSettings}
DEFAULTS = VariantSettings()
