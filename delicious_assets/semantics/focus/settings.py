"""Settings of the tag networks."""

from typing import Annotated

from pydantic import Field

from delicious_assets.settings import Advanced, Section


class NetworkSettings(Section):
    """The co-occurrence networks of focus tags, and how every network is measured."""

    tags: tuple[str, ...] = Field(default=(), max_length=100)
    """The focus tags. Empty: those at `ranks`."""
    ranks: tuple[Annotated[int, Field(ge=1)], ...] = Field(default=(1, 5, 20, 100), max_length=100)
    """The places in the ranking by posts that give the focus tags, when none is named. Once a tag has
    three users, each tag's heaviest user is not counted, so that no account can choose them."""
    include_focus: bool = True
    """Keep the focus tag, or the walks' origin, as a node."""
    max_tags: int = Field(default=100, ge=2, le=1_000)
    """Posts with more tags are listed in `oversized_posts` and left out of networks, tag pairs and topics."""
    exact_nodes: Advanced[int] = Field(default=10_000, ge=2, le=200_000)
    """The cosine histogram takes every pair of nodes up to this size, and a sample of pairs above it."""
    sampled_pairs: Advanced[int] = Field(default=200_000, ge=100, le=10_000_000)
    """The size of that sample."""
    raw_points: Advanced[int] = Field(default=1_000, ge=10)
    """The most points kept of each raw curve. Binned curves and exponents use them all."""
    step_tags: Advanced[int] = Field(default=30, ge=1)
    """A post is a step in the growth curve if it adds this many tags, and `step_share` of those so far."""
    step_posts: Advanced[int] = Field(default=50, ge=2)
    """One user's day is a bulk import if it adds this many posts, and `step_share` of those so far."""
    step_share: Advanced[float] = Field(default=0.05, ge=0, le=1)
    """See `step_tags` and `step_posts`."""


SETTINGS = {"networks": NetworkSettings}
DEFAULTS = NetworkSettings()


MEASURING = {"include_focus", "exact_nodes", "sampled_pairs"}
"""The keys that decide a given network's measures."""
