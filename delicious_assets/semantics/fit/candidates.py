"""The candidate models that a fit chooses among, each with numeric features that guide the search."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import cycle, islice, product
from threading import Lock
from typing import Any

import numpy as np

from delicious_assets.semantics.fit.draws import fill_posts_by_walks, fill_posts_by_zipf
from delicious_assets.semantics.posts import Array, TagPosts
from delicious_assets.semantics.simulation.scenarios import build_substrate, describe_source
from delicious_assets.semantics.simulation.substrates import Substrate
from delicious_assets.settings.semantics import Scenario

# Random substrates cycle through these kinds of graph.
_SUBSTRATE_KINDS = (*("watts_strogatz", "configuration", "dms") * 2, "watts_strogatz", "erdos_renyi")
_NODES_RANGE, _DEGREE_RANGE = (40, 30_000), (3, 48)
_REWIRING_RANGE, _GAMMA_RANGE = (0.02, 0.7), (2.0, 3.2)
_MAX_EDGES = 100_000
_ORIGINS_PER_SUBSTRATE = 8
_ZIPF_TAGS, _ZIPF_EXPONENTS = np.geomspace(20, 100_000, 56), np.arange(101) / 40
# Self-avoidance changes a walk less than any other feature does, so it counts for less in the search.
_SELF_AVOIDING_WEIGHT = 0.25


@dataclass(frozen=True)
class Candidate:
    """One model with fixed parameters: Zipf's law, or random walks on a given graph from a given origin."""

    scenario: Scenario
    substrate: Substrate | None = None
    origin: int = -1

    def generate_posts(self, lengths: Array, rng: np.random.Generator) -> TagPosts:
        """Simulate one post for each entry of `lengths`, with that many distinct tags."""
        scenario = self.scenario
        if self.substrate is None:
            return fill_posts_by_zipf(lengths, tags=scenario.nodes, exponent=scenario.zipf_exponent, rng=rng)
        return fill_posts_by_walks(
            self.substrate, lengths, origin=self.origin, self_avoiding=scenario.self_avoiding, rng=rng
        )

    def describe(self) -> str:
        """Describe the model and its parameters in words."""
        start = f" from a node of degree {self.substrate.degrees[self.origin]}" if self.substrate else ""
        return describe_source(self.scenario) + start


@dataclass(frozen=True)
class CandidatePool:
    """All the candidates of one model, with a matrix that has a row of standardised features for each."""

    candidates: tuple[Candidate, ...]
    features: Array


@dataclass
class Candidates:
    """A thread-safe store of candidate pools, which are built on first use and shared between tags."""

    seed: int = 0
    _built: dict[int, dict[str, CandidatePool]] = field(default_factory=dict)
    _lock: Lock = field(default_factory=Lock)

    def pools(self, substrates: int) -> dict[str, CandidatePool]:
        """Return the `walk` pool, made from this many random graphs, and the `zipf` pool."""
        with self._lock:
            if substrates not in self._built:
                walks = _build_pool(_walk_candidates(substrates, np.random.default_rng(self.seed)))
                walks.features[:, -1] *= _SELF_AVOIDING_WEIGHT
                self._built[substrates] = {"walk": walks, "zipf": _build_pool(_zipf_candidates())}
            return self._built[substrates]


def _build_pool(with_features: Iterator[tuple[Candidate, list[float]]]) -> CandidatePool:
    """Collect candidates into a pool, standardising each feature to mean 0 and variance 1."""
    candidates, rows = zip(*with_features, strict=True)
    features = np.array(rows)
    return CandidatePool(candidates, (features - features.mean(axis=0)) / features.std(axis=0))


def _zipf_candidates() -> Iterator[tuple[Candidate, list[float]]]:
    """Yield a Zipf candidate and its features for each point of a grid of tag counts and exponents."""
    null = Scenario(model="zipf")
    for tags, exponent in product(_ZIPF_TAGS, _ZIPF_EXPONENTS):
        scenario = null.model_copy(
            update={"nodes": int(_round_to_two_digits(tags)), "zipf_exponent": float(exponent)}
        )
        yield Candidate(scenario), [np.log(tags), exponent]


def _walk_candidates(substrates: int, rng: np.random.Generator) -> Iterator[tuple[Candidate, list[float]]]:
    """Yield plain and self-avoiding walk candidates, with their features, on `substrates` random graphs.

    Each graph gets origins of several degrees, because the origin's neighbourhood affects the posts most.
    """
    for kind in islice(cycle(_SUBSTRATE_KINDS), substrates):
        plain = _random_scenario(kind, rng)
        self_avoiding = plain.model_copy(update={"self_avoiding": True})
        substrate = build_substrate(plain, seed=int(rng.integers(2**63)))
        assert substrate is not None
        degrees = substrate.degrees
        clustering = {"watts_strogatz": (1 - plain.rewiring) ** 3, "dms": 1.0}.get(kind, 0.0)
        graph_features = [len(degrees), degrees.mean(), 1 + degrees.var() / degrees.mean() ** 2]

        distinct_degrees = np.flatnonzero(np.bincount(degrees)[1:]) + 1
        probabilities = 1 / distinct_degrees / (1 / distinct_degrees).sum()
        for degree in rng.choice(
            distinct_degrees,
            min(_ORIGINS_PER_SUBSTRATE, len(distinct_degrees)),
            replace=False,
            p=probabilities,
        ):
            origin = int(rng.choice(np.flatnonzero(degrees == degree)))
            neighbour_degrees = degrees[
                substrate.neighbours[substrate.offsets[origin] : substrate.offsets[origin + 1]]
            ]
            features = [*np.log([*graph_features, degree, neighbour_degrees.mean()]), clustering]
            for scenario in (plain, self_avoiding):
                yield Candidate(scenario, substrate, origin), [*features, scenario.self_avoiding]


def _random_scenario(kind: str, rng: np.random.Generator) -> Scenario:
    """Draw a walk scenario with a random size, degree and other parameters for one kind of graph."""

    def log_uniform(low: float, high: float) -> float:
        """Draw a log-uniform number between the bounds, rounded to two significant digits."""
        return _round_to_two_digits(low * (high / low) ** rng.random())

    nodes = int(log_uniform(*_NODES_RANGE))
    degree = log_uniform(_DEGREE_RANGE[0], min(_DEGREE_RANGE[1], nodes / 2, 2 * _MAX_EDGES / nodes))
    values: dict[str, Any] = {
        "substrate": kind,
        "rewiring": log_uniform(*_REWIRING_RANGE),
        "gamma": log_uniform(*_GAMMA_RANGE),
    }
    return Scenario.model_construct(nodes=nodes, degree=2 * round(degree / 2), **values)


def _round_to_two_digits(value: float) -> float:
    """Round to two significant digits."""
    return float(f"{value:.2g}")
