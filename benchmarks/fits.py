"""The accuracy of the power-law fits, on the real sets in FOLDER and on synthetic samples."""

import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import click
import numpy as np

from benchmarks.accuracy import SETS, Row, data_folder, show
from delicious_assets.mining.fits import assess_power_law, fit_distributions, rank_fit
from delicious_assets.mining.fits.histogram import as_histogram
from delicious_assets.sources import load
from delicious_assets.sources.loading import Community

SAMPLES = 100


def real_fits(sets: dict[str, Community]) -> Iterator[Row]:
    import igraph
    import powerlaw

    for name, data in sets.items():
        quantities = {
            "fans": data.follows["user_id"].unique_counts(),
            "savers": data.posts["bookmark"].unique_counts(),
            "tags": data.posts["tags"].explode().drop_nulls().unique_counts(),
            "posts_per_user": data.posts["user_id"].unique_counts(),
            "tags_per_post": data.posts["tags"].list.len(),
        }
        for quantity, counts in quantities.items():
            values = counts.filter(counts > 0).to_numpy()
            found = assess_power_law(values)
            first = igraph.power_law_fit(values.tolist(), method="discrete", p_precision=0.5)
            with warnings.catch_warnings(action="ignore"):
                second = powerlaw.Fit(
                    values,
                    discrete=True,
                    estimate_discrete=False,
                    parameter_ranges={"alpha": [1, 200]},
                    verbose=0,
                )
            yield {
                "set": name,
                "quantity": quantity,
                "rank slope": f"{rank_fit(values).exponent:.4f}",
                "x-min, exponent": f"{found.law.x_min}, {found.law.exponent:.3f}",
                "igraph": f"{first.xmin:.0f}, {first.alpha:.3f}",
                "powerlaw": f"{second.xmin:.0f}, {second.alpha:.3f}",
                "verdict": found.verdict.partition(":")[0],
            }


def planted_fits() -> Iterator[Row]:
    """Synthetic samples of 10,000 counts."""
    random = np.random.default_rng(0)

    def summarise(name: str, samples: Iterable[Any], exponent: float | None = None) -> Row:
        found = [assess_power_law(x, replicates=200, seed=seed) for seed, x in enumerate(samples)]
        row: Row = {"planted": name, "called a power law": sum(one.is_power_law for one in found)}
        if exponent:
            exponents = [one.law.exponent for one in found]
            row["fitted exponent"] = f"{np.mean(exponents):.3f} ± {np.std(exponents):.3f}"
            row["interval covers it"] = sum(
                f.interval[0] <= exponent <= f.interval[1] for f in found if f.interval
            )
        return row

    shape = (SAMPLES, 10_000)
    for exponent in (1.5, 2, 2.5, 3, 3.5, 4):
        yield summarise(f"power law, {exponent}", random.zipf(exponent, shape), exponent)
    for mean in (2, 10, 100):
        yield summarise(f"exponential, mean {mean}", random.geometric(1 / mean, shape))
    yield summarise("lognormal, mu 2, sigma 1", np.ceil(random.lognormal(2, 1, shape)))


def slopes_of_fans(sets: dict[str, Community]) -> Iterator[Row]:
    for name, data in sets.items():
        fans = as_histogram(data.follows["user_id"].unique_counts())
        samples = fit_distributions({"fans": fans}, replicates=20).samples
        slopes = samples.select("share", "exponent", "exponent_low", "exponent_high").rows()
        yield {"set": name} | {
            f"{share:.0%}": "{:.2f} ({:.2f} to {:.2f})".format(*row)
            for share, *row in slopes
            if share in (0.02, 0.1, 0.5, 1)
        }


@click.command(help=__doc__)
@data_folder
@click.option("--real-only", is_flag=True, help="Leave out the synthetic samples, which take longest.")
def main(folder: Path, real_only: bool) -> None:
    sets = {name: load(folder / path) for name, path in SETS.items()}
    show("The slope of fans by the share of users sampled", slopes_of_fans(sets))
    show("Fits to the real sets", real_fits(sets))
    if not real_only:
        show("Fits to synthetic samples", planted_fits())


if __name__ == "__main__":
    main()
