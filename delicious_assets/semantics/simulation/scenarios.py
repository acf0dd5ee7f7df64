"""Functions that turn a scenario's settings into its substrate, its posts and its description."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from delicious_assets.errors import InputError
from delicious_assets.semantics.posts import Array, TagPosts
from delicious_assets.semantics.simulation import substrates
from delicious_assets.semantics.simulation.edge_list import read_edge_list
from delicious_assets.semantics.simulation.null_models import zipf_posts
from delicious_assets.semantics.simulation.substrates import Substrate
from delicious_assets.semantics.simulation.walks import walk_posts
from delicious_assets.settings.semantics import Scenario


@dataclass(frozen=True)
class PostGenerator:
    """A scenario that is ready to simulate, with its distribution of lengths and, for walks, its graph."""

    scenario: Scenario
    length_probabilities: Array
    substrate: Substrate | None

    def choose_origin(self, rng: np.random.Generator) -> int:
        """Return the named origin, or else a random node with a neighbour. The null model gets -1."""
        if self.substrate is None:
            return -1
        degrees = self.substrate.degrees
        if self.scenario.origin is None:
            return int(rng.choice(np.flatnonzero(degrees))) if degrees.any() else 0
        origin = self.substrate.node_names(np.arange(len(degrees))).index_of(self.scenario.origin)
        if origin is None:
            raise InputError(
                f"The substrate has no node {self.scenario.origin!r}. Change the scenario's origin."
            )
        return origin

    def generate_posts(self, count: int, origin: int, rng: np.random.Generator) -> TagPosts:
        """Simulate `count` posts of random lengths, by walks from `origin` or by the Zipf null model."""
        seed = int(rng.integers(2**63))
        lengths = rng.choice(len(self.length_probabilities), count, p=self.length_probabilities)
        scenario, substrate = self.scenario, self.substrate
        if substrate is None:
            return zipf_posts(lengths, tags=scenario.nodes, exponent=scenario.zipf_exponent, seed=seed)
        return walk_posts(substrate, lengths, origin=origin, self_avoiding=scenario.self_avoiding, seed=seed)


def build_substrate(scenario: Scenario, *, seed: int = 0, folder: Path = Path()) -> Substrate | None:
    """Build the graph that a scenario's walks run on, or return None for the null model.

    The path of an edge list is relative to `folder`.
    """
    if scenario.model == "zipf":
        return None
    nodes, degree = scenario.nodes, scenario.degree
    match scenario.substrate:
        case "watts_strogatz":
            return substrates.watts_strogatz(nodes, degree=degree, rewiring=scenario.rewiring, seed=seed)
        case "erdos_renyi":
            return substrates.erdos_renyi(nodes, degree=degree, seed=seed)
        case "configuration":
            return substrates.configuration_model(nodes, gamma=scenario.gamma, seed=seed)
        case "dms":
            return substrates.dorogovtsev_mendes_samukhin(nodes, seed=seed)
        case "edge_list":
            return read_edge_list(folder / Path(str(scenario.edge_list)).expanduser())


def network_name(name: str, scenario: Scenario) -> str:
    """Return the name of a scenario's network: `walk:<name>` or `null:<name>`."""
    return f"{'walk' if scenario.model == 'walk' else 'null'}:{name}"


def describe_source(scenario: Scenario) -> str:
    """Describe in words where a scenario's tags come from: Zipf's law, or walks on a certain graph."""
    if scenario.model == "zipf":
        return f"Zipf's law with exponent {scenario.zipf_exponent:g} over {scenario.nodes:,} tags"
    size = f"{scenario.nodes:,} nodes"
    graph = {
        "watts_strogatz": f"Watts-Strogatz ({size}, degree {scenario.degree}, p = {scenario.rewiring:g})",
        "erdos_renyi": f"Erdős-Rényi ({size}, degree {scenario.degree})",
        "configuration": f"the configuration model ({size}, γ = {scenario.gamma:g})",
        "dms": f"Dorogovtsev-Mendes-Samukhin ({size})",
        "edge_list": "your own edge list",
    }[scenario.substrate]
    return f"{'Self-avoiding walks' if scenario.self_avoiding else 'Walks'} on {graph}"


def describe_lengths(scenario: Scenario) -> str:
    """Describe a scenario's distribution of post lengths, P(l), in words."""
    return {
        "fixed": f"l = {scenario.length}",
        "power_law": f"P(l) ~ l^-{scenario.length_exponent:g} from l = {scenario.min_length}",
        "tag": f"the lengths of posts tagged {scenario.tag}",
    }[scenario.lengths]
