"""Repeated, seeded runs of one scenario, summarised as quantile bands beside the theory's predictions."""

from dataclasses import field
from pathlib import Path

import numpy as np
import polars as pl

from delicious_assets.compute.analysis import Result, analysis
from delicious_assets.errors import InputError
from delicious_assets.semantics.focus.settings import DEFAULTS, NetworkSettings
from delicious_assets.semantics.measures.bands import binned_curves, quantile_bands
from delicious_assets.semantics.measures.curves import log_spaced_integers
from delicious_assets.semantics.measures.measured import measure
from delicious_assets.semantics.posts import Array, NamedPosts, TagPosts
from delicious_assets.semantics.simulation import theory
from delicious_assets.semantics.simulation.scenarios import PostGenerator, build_substrate
from delicious_assets.settings.semantics import Scenario

_THEORY_SCHEMA = pl.Schema({"equation": pl.String, "posts": pl.Int64, "vocabulary": pl.Float64})
_RINGS_SCHEMA = pl.Schema({"distance": pl.Int64, "nodes": pl.Int64})


class Simulation(Result):
    """The results of all the runs of one scenario. `example` is the run with the median vocabulary."""

    example: NamedPosts = field(repr=False)
    runs: pl.DataFrame
    """Each run's origin and summary."""
    bands: pl.DataFrame
    """The median and the 5% and 95% quantiles over runs of the growth and of each binned curve."""
    theory: pl.DataFrame
    """The vocabulary that each equation expects: the median over the runs' origins."""
    rings: pl.DataFrame
    """The number of nodes at each distance from the example's origin."""

    def tables(self) -> dict[str, pl.DataFrame]:
        """Return every result as a frame, by name. The example run is under `posts`."""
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
    """Run a scenario several times, and measure each run. It needs no data, unless its lengths are a tag's.

    `tag_lengths[l]` is then the number of that tag's posts with l other tags. An edge list is looked for in
    `folder`. The other options are those of `measure`.
    """
    if scenario.lengths == "tag" and tag_lengths is None:
        raise InputError(
            "Lengths taken from a tag need a study's posts. Use lengths = 'fixed' or 'power_law'."
        )
    weights = np.array(tag_lengths if scenario.lengths == "tag" else scenario.length_probabilities())
    generator = PostGenerator(
        scenario, weights / weights.sum(), build_substrate(scenario, seed=seed, folder=folder)
    )

    summaries, curves, expected = [], [], []
    for run in range(1, scenario.runs + 1):
        origin, posts, rng = _simulate_run(generator, seed, run)
        measured = measure(posts, settings=settings, seed=seed)
        summaries.append(
            measured.summary().with_columns(run=run, origin=pl.lit(_origin_name(generator, origin)))
        )
        curves.append(binned_curves(measured))
        expected.append(_theoretical_vocabulary(generator, origin, rng))

    runs = pl.concat(summaries)
    median_run = runs.sort("vocabulary", "run")["run"][(len(runs) - 1) // 2]
    origin, posts, _ = _simulate_run(generator, seed, median_run)
    substrate = generator.substrate
    names = substrate.node_names(posts.labels) if substrate else pl.Series(posts.labels + 1).cast(pl.String)
    rings = substrate.ring_sizes(origin) if substrate else np.array([], np.int64)
    return Simulation(
        example=NamedPosts(posts, _origin_name(generator, origin), names),
        runs=runs.with_columns(is_example=pl.col("run") == median_run),
        bands=quantile_bands(curves),
        theory=pl.concat(expected).group_by("equation", "posts", maintain_order=True).median(),
        rings=pl.DataFrame([np.arange(len(rings)), rings], schema=_RINGS_SCHEMA),
    )


def _simulate_run(generator: PostGenerator, seed: int, run: int) -> tuple[int, TagPosts, np.random.Generator]:
    """Simulate one numbered run reproducibly. Return its origin, its posts and its random generator."""
    rng = np.random.default_rng([seed, run])
    origin = generator.choose_origin(rng)
    return origin, generator.generate_posts(generator.scenario.posts, origin, rng), rng


def _origin_name(generator: PostGenerator, origin: int) -> str:
    """Return the name of the walks' origin, which acts as the focus tag, or "0" for the null model."""
    return str(generator.substrate.node_names(np.array([origin]))[0]) if generator.substrate else "0"


def _theoretical_vocabulary(generator: PostGenerator, origin: int, rng: np.random.Generator) -> pl.DataFrame:
    """Predict the vocabulary by each of the paper's equations that applies: equation, posts and vocabulary.

    The equations count the origin, so one is subtracted.
    """
    scenario = generator.scenario
    walks = log_spaced_integers(scenario.posts, per_decade=10)
    # Eq. s9 gets a new sample of walks, so that it predicts the run rather than restating it.
    predictions = {
        "s9": (
            walks,
            theory.visited_from_sample(generator.generate_posts(scenario.posts, origin, rng), walks) - 1,
        )
    }
    if generator.substrate:
        rings = generator.substrate.ring_sizes(origin)
        by_rings = (
            theory.visited_at_random_lengths(
                rings, walks, length_probabilities=generator.length_probabilities
            )
            - 1
        )
        predictions["s10" if scenario.lengths == "fixed" else "s11"] = walks, by_rings
        if scenario.lengths == "power_law" and scenario.posts >= 100:
            # Eqs. s12 and s13 hold only for many walks and up to a constant, so scale them to end on s11.
            many_walks, b, a = walks[walks >= 10], scenario.length_exponent, theory.ring_exponent(rings)
            shapes = {"s13": theory.growth_on_exponential_rings(many_walks, length_exponent=b)}
            if a is not None and a > 0:
                shapes["s12"] = many_walks ** theory.growth_exponent(ring_exponent=a, length_exponent=b)
            predictions |= {
                name: (many_walks, shape / shape[-1] * by_rings[-1]) for name, shape in shapes.items()
            }
    return pl.concat(
        pl.DataFrame({"equation": name, "posts": x, "vocabulary": y}).cast(_THEORY_SCHEMA)
        for name, (x, y) in predictions.items()
    )
