"""Settings of tag suggestions."""

from pydantic import Field

from delicious_assets.settings import Advanced, Section


class TaggingSettings(Section):
    """Suggesting tags."""

    training_posts: Advanced[int] = Field(default=6000, ge=200, le=50_000)
    """The most posts that the ranker learns from: each user's latest first."""
    test_posts: Advanced[int] = Field(default=2000, ge=10, le=100_000)
    """Past this many posts, a test is scored on a random sample of them."""
    cue_posts: Advanced[int] = Field(default=200_000, ge=100, le=20_000_000)
    """Past this many posts, what a tag, word or site leads to is counted on a random sample of them."""


SETTINGS = {"tagging": TaggingSettings}
DEFAULTS = TaggingSettings()
