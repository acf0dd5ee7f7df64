"""A scenario run as a seeded ensemble, with bands and the theory beside it."""

from dataclasses import field
from pathlib import Path

import numpy as np
import polars as pl

from delicious_assets.compute.analysis import Result, analysis
from delicious_assets.errors import InputError
from delicious_assets.semantics.focus.settings import DEFAULTS, NetworkSettings
from delicious_assets.semantics.measures.bands import bands, binned_curves
from delicious_assets.semantics.measures.curves import log_steps
from delicious_assets.semantics.measures.measured import measure
from delicious_assets.semantics.posts import Array, NamedPosts, TagPosts
from delicious_assets.semantics.simulation import theory
from delicious_assets.semantics.simulation.scenarios import Generator, build_substrate
from delicious_assets.settings.semantics import Scenario

_THEORY = pl.Schema({"equation": pl.String, "posts": pl.Int64, "vocabulary": pl.Float64})
_RINGS = pl.Schema({"distance": pl.Int64, "nodes": pl.Int64})


class Simulation(Result):
    """What an ensemble gave. `example` is the run with the median vocabulary."""

    example: NamedPosts = field(repr=False)
    runs: pl.DataFrame
    """Each run's origin and summary."""
    bands: pl.DataFrame
    """The median and the 5% and 95% quantiles over runs of the growth and of each binned curve."""
    theory: pl.DataFrame
    """The vocabulary that each equation expects: the median over the runs' origins."""
    rings: pl.DataFrame
    """The ring sizes round the example's origin."""

    def tables(self) -> dict[str, pl.DataFrame]:
        """Everything as frames, the example as `posts`."""
        frames = {"runs": self.runs, "bands": self.bands, "theory": self.theory, "rings": self.rings}
        return {"posts": self.example.rows(), **frames}


@analysis()
def simulate(
    scenario: Scenario,
    *,
    settings: NetworkSettings = DEFAULTS,
    seed: int = 0,
    tag_lengths: Array | None = None,
    folder: Path = Path(),
) -> Simulation:
    """Run a scenario. It needs no data, unless its lengths are a tag's.

    `tag_lengths[l]` is then the number of that tag's posts with l other tags. An edge list is looked for in
    `folder`. The other options are those of `measure`.
    """
    if scenario.lengths == "tag" and tag_lengths is None:
        raise InputError(
            "Lengths taken from a tag need a study's posts. Use lengths = 'fixed' or 'power_law'."
        )
    weights = np.array(tag_lengths if scenario.lengths == "tag" else scenario.length_chances())
    generator = Generator(
        scenario, weights / weights.sum(), build_substrate(scenario, seed=seed, folder=folder)
    )

    summaries, curves, expected = [], [], []
    for run in range(1, scenario.runs + 1):
        origin, posts, rng = _run(generator, seed, run)
        measured = measure(posts, settings=settings, seed=seed)
        summaries.append(measured.summary().with_columns(run=run, origin=pl.lit(_focus(generator, origin))))
        curves.append(binned_curves(measured))
        expected.append(_expected(generator, origin, rng))

    runs = pl.concat(summaries)
    typical = runs.sort("vocabulary", "run")["run"][(len(runs) - 1) // 2]
    origin, posts, _ = _run(generator, seed, typical)
    substrate = generator.substrate
    names = substrate.name(posts.labels) if substrate else pl.Series(posts.labels + 1).cast(pl.String)
    rings = substrate.rings(origin) if substrate else np.array([], np.int64)
    return Simulation(
        example=NamedPosts(posts, _focus(generator, origin), names),
        runs=runs.with_columns(is_example=pl.col("run") == typical),
        bands=bands(curves),
        theory=pl.concat(expected).group_by("equation", "posts", maintain_order=True).median(),
        rings=pl.DataFrame([np.arange(len(rings)), rings], schema=_RINGS),
    )


def _run(generator: Generator, seed: int, run: int) -> tuple[int, TagPosts, np.random.Generator]:
    rng = np.random.default_rng([seed, run])
    origin = generator.origin(rng)
    return origin, generator.posts(generator.scenario.posts, origin, rng), rng


def _focus(generator: Generator, origin: int) -> str:
    return str(generator.substrate.name(np.array([origin]))[0]) if generator.substrate else "0"


def _expected(generator: Generator, origin: int, rng: np.random.Generator) -> pl.DataFrame:
    """Each equation that applies, less the origin, so that it is a vocabulary."""
    scenario = generator.scenario
    walks = log_steps(scenario.posts, per_decade=10)
    # Fresh walks, so that s9 predicts the run and does not restate it.
    found = {
        "s9": (walks, theory.visited_by_chances(generator.posts(scenario.posts, origin, rng), walks) - 1)
    }
    if generator.substrate:
        rings = generator.substrate.rings(origin)
        by_rings = theory.visited_at_random_lengths(rings, walks, chances=generator.chances) - 1
        found["s10" if scenario.lengths == "fixed" else "s11"] = walks, by_rings
        if scenario.lengths == "power_law" and scenario.posts >= 100:
            # These two hold for many walks and up to a constant: they are drawn to meet s11 at its end.
            many, b, a = walks[walks >= 10], scenario.length_exponent, theory.ring_exponent(rings)
            shapes = {"s13": theory.growth_on_exponential_rings(many, length_exponent=b)}
            if a is not None and a > 0:
                shapes["s12"] = many ** theory.growth_exponent(ring_exponent=a, length_exponent=b)
            found |= {name: (many, shape / shape[-1] * by_rings[-1]) for name, shape in shapes.items()}
    return pl.concat(
        pl.DataFrame({"equation": name, "posts": x, "vocabulary": y}).cast(_THEORY)
        for name, (x, y) in found.items()
    )
