"""This module defines the settings of the search for spam."""

from pydantic import Field

from delicious_assets.settings import Section


class SpamSettings(Section):
    """These settings define the signs of spam in a single account. A flag removes nothing."""

    min_posts: int = Field(default=30, ge=10, le=10_000)
    """It takes at least this many posts to show repeats, one site, copied tags, a flood or a steady beat."""
    share: float = Field(default=0.8, gt=0.5, le=1)
    """One site, or each copied tag, must be on this fraction of an account's posts or flood posts."""
    copied_tags: int = Field(default=3, ge=2)
    """Tags count as copied if at least this many are each on that fraction of the posts."""
    stuffed_tags: int = Field(default=20, ge=2)
    """A post is stuffed if it has this many tags, and four times as many as the median account gives."""
    flood_seconds: float = Field(default=30, gt=0)
    """A flood is `min_posts` posts in a row that are on average at most this far apart."""
    flood_days: int = Field(default=4, ge=1)
    """Floods on this many days flag an account, whatever their content. People import only once or twice."""


SETTINGS = {"spam": SpamSettings}
DEFAULTS = SpamSettings()
