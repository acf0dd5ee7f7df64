"""Declares a scenario: the parameters that a simulation runs with, and that a fit searches over."""

from typing import Literal, Self

from pydantic import Field, model_validator

from delicious_assets.settings import Section

# This limits the pairs of tags in one run of a scenario. The paper's largest makes under 5 million.
MAX_PAIRS = 100_000_000


class Scenario(Section):
    """A scenario describes one way of simulating posts. The defaults are the main case of Cattuto et al."""

    model: Literal["walk", "zipf"] = "walk"
    """Make posts by random walks on a graph (the substrate), or by the null model, which draws tags
    independently by Zipf's law.
    """
    posts: int = Field(default=50_000, ge=1, le=5_000_000)
    """Make this many posts (walks) in each run."""
    runs: int = Field(default=9, ge=1, le=200)
    """Make this many runs. They share the substrate, and each has its own origin and walks."""
    substrate: Literal["watts_strogatz", "erdos_renyi", "configuration", "dms", "edge_list"] = (
        "watts_strogatz"
    )
    """The graph walked on. `dms` is Dorogovtsev-Mendes-Samukhin."""
    nodes: int = Field(default=50_000, ge=3, le=5_000_000)
    """The size of the substrate, or of the null model's list of tags."""
    degree: int = Field(default=8, ge=1, le=1_000)
    """The mean degree of `watts_strogatz` (even) and `erdos_renyi`."""
    rewiring: float = Field(default=0.1, ge=0, le=1)
    """The share of the edges of `watts_strogatz` that are rewired."""
    gamma: float = Field(default=2.3, ge=2, le=10)
    """The exponent of the degrees of `configuration`."""
    edge_list: str | None = None
    """For `edge_list`: a text file with two node names a line, relative to the study's folder."""
    origin: str | None = None
    """The name or number of the node where walks start. Unset: a random node that has a neighbour."""
    self_avoiding: bool = False
    """Never step to a node already visited. A walk with nowhere to go ends."""
    lengths: Literal["fixed", "power_law", "tag"] = "power_law"
    """How many steps a walk takes, or how many tags a null post draws."""
    length: int = Field(default=5, ge=0, le=1_000)
    """For `fixed`: the length of every walk."""
    length_exponent: float = Field(default=3.0, gt=1, le=20)
    """For `power_law`: P(l) falls as l to this power."""
    min_length: int = Field(default=1, ge=1, le=1_000)
    """For `power_law`: the shortest walk. It changes the size of the network greatly."""
    max_length: int = Field(default=1_000, ge=1, le=2_000)
    """For `power_law`: the longest walk."""
    tag: str | None = None
    """For `tag`: lengths are drawn from this tag's posts, as their numbers of other tags."""
    zipf_exponent: float = Field(default=1.0, ge=0, le=10)
    """For `zipf`: a tag's chance falls as its rank to this power."""

    @model_validator(mode="after")
    def _validate_combination(self) -> Self:
        """Reject a scenario whose fields contradict each other, or that would be too large to simulate."""
        is_walk = self.model == "walk"
        has_degree = is_walk and self.substrate in ("watts_strogatz", "erdos_renyi")
        problems = {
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
                self.posts * sum(p * n * (n + 1) / 2 for n, p in enumerate(self.length_probabilities()))
                > MAX_PAIRS
            ),
        }
        for message, applies in problems.items():
            if applies:
                raise ValueError(message)
        return self

    def length_probabilities(self) -> list[float]:
        """Return the probability of each walk length from 0 up, or [] if the lengths come from a tag."""
        if self.lengths != "power_law":
            return [0.0] * self.length + [1.0] if self.lengths == "fixed" else []
        weights = [n**-self.length_exponent for n in range(self.min_length, self.max_length + 1)]
        total = sum(weights)
        return [0.0] * self.min_length + [weight / total for weight in weights]
