"""Tag networks, simulations, the fit of one to the other, and topics."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from delicious_assets.settings.section import Section

# Per run of one scenario. The paper's largest makes under 5 million.
MAX_PAIRS = 100_000_000


class NetworkSettings(Section):
    """The co-occurrence networks of focus tags, and how every network is measured."""

    tags: tuple[str, ...] = Field((), max_length=100)
    """The focus tags. Empty: those at `ranks`."""
    ranks: tuple[Annotated[int, Field(ge=1)], ...] = Field((1, 5, 20, 100), max_length=100)
    """The places in the ranking by posts that give the focus tags, when none is named."""
    include_focus: bool = True
    """Keep the focus tag, or the walks' origin, as a node."""
    max_tags: int = Field(100, ge=2, le=1_000)
    """Posts with more tags are listed in `oversized_posts` and left out of networks, tag pairs and topics."""
    exact_nodes: int = Field(10_000, ge=2, le=200_000)
    """The cosine histogram takes every pair of nodes up to this size, and a sample of pairs above it."""
    sampled_pairs: int = Field(200_000, ge=100, le=10_000_000)
    """The size of that sample."""
    raw_points: int = Field(1_000, ge=10)
    """The most points kept of each raw curve. Binned curves and exponents use them all."""
    step_tags: int = Field(30, ge=1)
    """A post is a step in the growth curve if it adds this many tags, and `step_share` of those so far."""
    step_posts: int = Field(50, ge=2)
    """One user's day is a bulk import if it adds this many posts, and `step_share` of those so far."""
    step_share: float = Field(0.05, ge=0, le=1)
    """See `step_tags` and `step_posts`."""


class Scenario(Section):
    """One way of making posts. The defaults are the main case of Cattuto et al."""

    model: Literal["walk", "zipf"] = "walk"
    """Random walks on a substrate, or the null model: tags drawn independently by Zipf's law."""
    posts: int = Field(50_000, ge=1, le=5_000_000)
    """Posts (walks) in each run."""
    runs: int = Field(9, ge=1, le=200)
    """Runs in the ensemble. They share the substrate; each has its own origin and walks."""
    substrate: Literal["watts_strogatz", "erdos_renyi", "configuration", "dms", "edge_list"] = (
        "watts_strogatz"
    )
    """The graph walked on. `dms` is Dorogovtsev-Mendes-Samukhin."""
    nodes: int = Field(50_000, ge=3, le=5_000_000)
    """The size of the substrate, or of the null model's list of tags."""
    degree: int = Field(8, ge=1, le=1_000)
    """The mean degree of `watts_strogatz` (even) and `erdos_renyi`."""
    rewiring: float = Field(0.1, ge=0, le=1)
    """The share of the edges of `watts_strogatz` that are rewired."""
    gamma: float = Field(2.3, ge=2, le=10)
    """The exponent of the degrees of `configuration`."""
    edge_list: str | None = None
    """For `edge_list`: a text file with two node names a line, relative to the study's folder."""
    origin: str | None = None
    """The name or number of the node where walks start. Unset: a random node that has a neighbour."""
    self_avoiding: bool = False
    """Never step to a node already visited. A walk with nowhere to go ends."""
    lengths: Literal["fixed", "power_law", "tag"] = "power_law"
    """How many steps a walk takes, or how many tags a null post draws."""
    length: int = Field(5, ge=0, le=1_000)
    """For `fixed`."""
    length_exponent: float = Field(3.0, gt=1, le=20)
    """For `power_law`: P(l) falls as l to this power."""
    min_length: int = Field(1, ge=1, le=1_000)
    """For `power_law`: the shortest walk. It changes the size of the network greatly."""
    max_length: int = Field(1_000, ge=1, le=2_000)
    """For `power_law`: the longest walk."""
    tag: str | None = None
    """For `tag`: lengths are drawn from this tag's posts, as their numbers of other tags."""
    zipf_exponent: float = Field(1.0, ge=0, le=10)
    """For `zipf`: a tag's chance falls as its rank to this power."""

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        is_walk = self.model == "walk"
        has_degree = is_walk and self.substrate in ("watts_strogatz", "erdos_renyi")
        faults = {
            "`edge_list` and substrate = 'edge_list' go together": (
                (self.substrate == "edge_list") != (self.edge_list is not None)
            ),
            "`tag` and lengths = 'tag' go together": (self.lengths == "tag") != (self.tag is not None),
            "the null model has no substrate": not is_walk and self.substrate != "watts_strogatz",
            "min_length is above max_length": self.min_length > self.max_length,
            "degree must be below nodes": has_degree and self.degree >= self.nodes,
            "nodes times degree may be at most 50,000,000": has_degree
            and self.nodes * self.degree > 50_000_000,
            "watts_strogatz needs an even degree": is_walk
            and self.substrate == "watts_strogatz"
            and self.degree % 2,
            f"a run would make over {MAX_PAIRS:,} pairs of tags; ask for fewer posts or shorter ones": (
                self.posts * sum(p * n * (n + 1) / 2 for n, p in enumerate(self.length_chances())) > MAX_PAIRS
            ),
        }
        for fault, is_found in faults.items():
            if is_found:
                raise ValueError(fault)
        return self

    def length_chances(self) -> list[float]:
        """P(l) from l = 0. Empty where the lengths come from a tag."""
        if self.lengths != "power_law":
            return [0.0] * self.length + [1.0] if self.lengths == "fixed" else []
        weights = [n**-self.length_exponent for n in range(self.min_length, self.max_length + 1)]
        total = sum(weights)
        return [0.0] * self.min_length + [weight / total for weight in weights]


class SimulationSettings(Section):
    """Which scenarios are run. Each is kept on its own, so adding one computes only that one."""

    scenarios: dict[Annotated[str, Field(pattern=r"^[\w-]{1,60}$")], Scenario] = Field({}, max_length=100)
    """Your own scenarios, as `[simulation.scenarios.NAME]`. One with a built-in name replaces that one."""
    standard: bool = True
    """Run `main`, the paper's main case, and `zipf`, its null model."""
    paper: bool = False
    """Run the scenarios of the paper's figures S4 to S8, at the paper's sizes."""


class TagFitSettings(Section):
    """The search for the walk model and the null model closest to each focus tag."""

    trials: int = Field(90, ge=6, le=5_000)
    """The most candidates tried for each model and tag, shared among three independent searches."""
    budget: int = Field(7_500_000, ge=1)
    """Tag pairs that the search may simulate for each model and tag; it always tries twelve candidates, or
    `trials` if fewer. The budget counts work, not seconds, so that every machine finds the same fit."""
    runs: int = Field(9, ge=3, le=200)
    """Simulations of the whole history by which each model is judged."""
    min_posts: int = Field(100, ge=20)
    """A tag with fewer posts is not fitted."""
    max_posts: int = Field(10_000, ge=100, le=2_000_000)
    """A tag with more posts is fitted and judged on this many, evenly spread over its history."""
    horizon: float = Field(2.0, gt=1, le=10)
    """The vocabulary is forecast up to this multiple of the tag's posts."""


class TopicSettings(Section):
    """Related tags and topics, over the whole vocabulary."""

    related: int = Field(10, ge=1, le=100)
    """Related tags listed for each tag."""
    min_posts: int = Field(3, ge=1)
    """A tag with fewer posts has related tags, but is not offered as one."""
    core_tags: int = Field(20_000, ge=2, le=200_000)
    """The most used tags form the core. Only they are offered as related, and topics are found among them;
    every other tag joins the topic that it occurs with most."""
    exact_pairs: int = Field(1_000_000, ge=1)
    """Up to this many distinct tag pairs, cosines are exact. Above it the next two settings apply."""
    profile_tags: int = Field(50, ge=1)
    """A tag is then described by this many core tags: those it occurs with most."""
    anchor_tags: int = Field(500, ge=1)
    """A tag outside the core is then compared with this many of the most used tags."""
    resolution: float = Field(1.0, gt=0, le=100)
    """Leiden's resolution. Higher gives more and smaller topics."""
    map_tags: int = Field(60, ge=2, le=1_000)
    """Tags on the map of each focus tag's neighbourhood."""
