"""Settings of related tags and topics."""

from pydantic import Field

from delicious_assets.settings import Advanced, Section


class TopicSettings(Section):
    """Related tags and topics, over the whole vocabulary."""

    related: int = Field(default=10, ge=1, le=100)
    """Related tags listed for each tag."""
    min_posts: int = Field(default=3, ge=1)
    """A tag with fewer posts has related tags, but is not offered as one."""
    core_tags: Advanced[int] = Field(default=20_000, ge=2, le=200_000)
    """The most used tags form the core. Only they are offered as related, and topics are found among them;
    every other tag joins the topic that it occurs with most."""
    exact_pairs: Advanced[int] = Field(default=1_000_000, ge=1)
    """Up to this many distinct tag pairs, cosines are exact. Above it the next two settings apply."""
    profile_tags: Advanced[int] = Field(default=50, ge=1)
    """A tag is then described by this many core tags: those it occurs with most."""
    anchor_tags: Advanced[int] = Field(default=500, ge=1)
    """A tag outside the core is then compared with this many of the most used tags."""
    resolution: float = Field(default=1.0, gt=0, le=100)
    """Leiden's resolution. Higher gives more and smaller topics."""
    map_tags: int = Field(default=60, ge=2, le=1_000)
    """Tags on the map of each focus tag's neighbourhood."""


SETTINGS = {"topics": TopicSettings}
DEFAULTS = TopicSettings()
