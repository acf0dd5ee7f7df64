"""Settings of the models fitted to tags."""

from pydantic import Field

from delicious_assets.settings import Advanced, Section


class TagFitSettings(Section):
    """These settings control the search for the walk model and the null model closest to each focus tag."""

    trials: Advanced[int] = Field(default=150, ge=6, le=5_000)
    """At most this many candidates are tried for each model and tag. The walk candidates come from three
    times as many substrates, up to 600."""
    budget: Advanced[int] = Field(default=15_000_000, ge=1)
    """The search may simulate this many tag pairs for each model and tag, but may always try twelve
    candidates, or `trials` if fewer. It counts work, not seconds, so every machine finds the same fit."""
    runs: Advanced[int] = Field(default=21, ge=3, le=200)
    """Each model is judged on this many simulations of the later half, and the shuffle on up to as many. The
    noise floor uses as many random splits of the users."""
    min_posts: int = Field(default=100, ge=20)
    """A tag with fewer posts is not fitted."""
    max_posts: Advanced[int] = Field(default=10_000, ge=100, le=2_000_000)
    """A tag with more posts is fitted and judged on this many, evenly spread over its history."""
    horizon: float = Field(default=2.0, gt=1, le=10)
    """The vocabulary is forecast up to this multiple of the tag's posts."""


SETTINGS = {"tag_fit": TagFitSettings}
DEFAULTS = TagFitSettings()
