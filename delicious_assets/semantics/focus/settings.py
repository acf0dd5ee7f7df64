"""Settings of the tag networks."""

from typing import Annotated

from pydantic import Field

from delicious_assets.settings import Advanced, Section


class NetworkSettings(Section):
    """These settings choose the focus tags, and say how every co-occurrence network is measured."""

    tags: tuple[str, ...] = Field(default=(), max_length=100)
    """The tags whose networks are studied. If this is empty, the tags at `ranks` are used."""
    ranks: tuple[Annotated[int, Field(ge=1)], ...] = Field(default=(1, 5, 20, 100), max_length=100)
    """If `tags` is empty, the focus tags are those at these ranks by number of posts. Once a tag has three
    users, each tag's heaviest user is not counted, so that no single account can decide the choice."""
    include_focus: bool = True
    """Keep the focus tag, or the walks' origin, as a node."""
    max_tags: int = Field(default=100, ge=2, le=1_000)
    """Posts with more tags are listed in `oversized_posts` and left out of networks, tag pairs and topics."""
    exact_nodes: Advanced[int] = Field(default=10_000, ge=2, le=200_000)
    """Cosine similarity is computed for every pair in a network of up to this many nodes. Larger networks
    use a sample of pairs."""
    sampled_pairs: Advanced[int] = Field(default=200_000, ge=100, le=10_000_000)
    """The number of pairs of nodes sampled in a network with more than `exact_nodes` nodes."""
    raw_points: Advanced[int] = Field(default=1_000, ge=10)
    """Each raw curve is stored with at most this many points. Binned curves and exponents use every point."""
    step_tags: Advanced[int] = Field(default=30, ge=1)
    """A post is a step in the growth curve if it adds this many tags, and `step_share` of those so far."""
    step_posts: Advanced[int] = Field(default=50, ge=2)
    """One user's day is a bulk import if it adds this many posts, and `step_share` of those so far."""
    step_share: Advanced[float] = Field(default=0.05, ge=0, le=1)
    """A step must add at least this share of the tags or posts so far. See `step_tags` and `step_posts`."""


SETTINGS = {"networks": NetworkSettings}
DEFAULTS = NetworkSettings()


MEASUREMENT_KEYS = {"include_focus", "exact_nodes", "sampled_pairs"}
"""Only these settings affect the measures of a given set of posts, so only they go into cache keys."""
