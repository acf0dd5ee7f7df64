"""These are the settings of tag suggestions."""

from pydantic import Field

from delicious_assets.settings import Advanced, Section


class TaggingSettings(Section):
    """These settings limit how many posts the tag suggestion model learns from and is tested on."""

    training_posts: Advanced[int] = Field(default=6000, ge=200, le=50_000)
    """The ranker learns from at most this many posts, favouring each user's latest."""
    test_posts: Advanced[int] = Field(default=2000, ge=10, le=100_000)
    """A test with more posts than this is scored on a random sample of this size."""
    cue_posts: Advanced[int] = Field(default=200_000, ge=100, le=20_000_000)
    """The tags that go with each word and site are learnt, in memory, from about this many random posts."""


SETTINGS = {"tagging": TaggingSettings}
DEFAULTS = TaggingSettings()
