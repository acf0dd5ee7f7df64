"""These are the settings of related tags and topics."""

from pydantic import Field

from delicious_assets.settings import Advanced, Section


class TopicSettings(Section):
    """These settings control related tags and topics, which cover the whole vocabulary."""

    related: int = Field(default=10, ge=1, le=100)
    """This many related tags are listed for each tag."""
    min_posts: int = Field(default=3, ge=1)
    """A tag with fewer posts has related tags, but is not offered as one."""
    core_tags: Advanced[int] = Field(default=20_000, ge=2, le=200_000)
    """This many of the most used tags form the core. Only core tags are offered as related, and topics are
    found among them. Every other tag joins the topic that it occurs with most.
    """
    exact_pairs: Advanced[int] = Field(default=1_000_000, ge=1)
    """Cosines are exact up to this many distinct tag pairs. Above it, `profile_tags` and `anchor_tags` apply.
    """
    profile_tags: Advanced[int] = Field(default=50, ge=1)
    """Above `exact_pairs`, a tag is described by this many core tags: those that it occurs with most."""
    anchor_tags: Advanced[int] = Field(default=500, ge=1)
    """Above `exact_pairs`, a tag outside the core is compared with this many of the most used tags."""
    resolution: float = Field(default=1.0, gt=0, le=100)
    """A higher resolution makes Leiden's method find more and smaller topics."""
    map_tags: int = Field(default=60, ge=2, le=1_000)
    """The map around each focus tag shows this many tags."""


SETTINGS = {"topics": TopicSettings}
DEFAULTS = TopicSettings()
