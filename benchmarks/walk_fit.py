"""The accuracy of the fit's verdicts and forecasts: on synthetic posts, and on the real sets in FOLDER."""

from collections import Counter

import click
import numpy as np
import polars as pl

from benchmarks.accuracy import data_folder, show
from benchmarks.semantics import TAGGED, top_tags
from delicious_assets.errors import TooLittleData
from delicious_assets.semantics.fit.candidates import Candidates
from delicious_assets.semantics.fit.comparison import fit_tag
from delicious_assets.semantics.fit.forecast import extrapolate_vocabulary
from delicious_assets.semantics.simulation.null_models import shuffle_tags, zipf_posts
from delicious_assets.semantics.simulation.scenarios import build_substrate
from delicious_assets.semantics.simulation.walks import walk_posts
from delicious_assets.settings.semantics import Scenario

OUTCOMES = ("walk", "undecided", "zipf")
KINDS = ("watts_strogatz", "erdos_renyi", "configuration", "dms")


def on_a_candidate(lengths, rng, candidates):
    """The paper's walks, of so many steps, from an origin that the search could find."""
    pool = candidates.pools(450)["walk"].candidates
    chosen = pool[rng.integers(len(pool))]
    avoiding = chosen.scenario.self_avoiding
    return walk_posts(
        chosen.substrate, lengths, origin=chosen.origin, self_avoiding=avoiding, seed=seed_of(rng)
    )


def on_another_substrate(lengths, rng, _):
    scenario = Scenario(
        substrate=rng.choice(KINDS),
        nodes=int(10 ** rng.uniform(2.5, 5)),
        degree=int(rng.choice([4, 8, 16, 32])),
        rewiring=rng.uniform(0.05, 0.5),
        gamma=rng.uniform(2, 3),
    )
    substrate = build_substrate(scenario, seed=seed_of(rng))
    # Half of the origins are among the top tenth by degree.
    place = int((1 - 10 ** rng.uniform(-2, -0.1)) * scenario.nodes)
    origin = int(np.argsort(substrate.degrees, kind="stable")[place])
    return walk_posts(substrate, lengths, origin=origin, self_avoiding=rng.random() < 0.5, seed=seed_of(rng))


def by_zipf(lengths, rng, _):
    tags = int(10 ** rng.uniform(2, 5))
    return zipf_posts(lengths, tags=tags, exponent=rng.uniform(0.6, 1.8), seed=seed_of(rng))


def seed_of(rng):
    return int(rng.integers(2**32))


def tally(fits):
    winners = Counter(fit.verdict["winner"].item() for fit in fits)
    distances = (
        pl.concat(fit.models for fit in fits).group_by("model", maintain_order=True).agg(pl.mean("distance"))
    )
    return {outcome: winners[outcome] for outcome in OUTCOMES} | {
        f"{model} distance": f"{mean:.3f}" for model, mean in distances.rows()
    }


def planted(make, posts, corpora, candidates):
    """Geometric lengths with a mean of 2.5 to 5. A corpus too small to fit is drawn again."""
    rng, fits = np.random.default_rng(posts), []
    while len(fits) < corpora:
        made = make(rng.geometric(rng.uniform(0.2, 0.4), posts), rng, candidates)
        try:
            fits.append(fit_tag(made, candidates=candidates))
        except TooLittleData:
            continue
    return {"made": make.__name__.replace("_", " "), "posts": posts, **tally(fits)}


def seed_rows(tags, seeds):
    winners = {}
    for seed in range(seeds):
        candidates = Candidates(seed)
        fits = {tag: fit_tag(posts, seed=seed, candidates=candidates) for tag, posts in tags.items()}
        for tag, fit in fits.items():
            winners.setdefault(tag, set()).add(fit.verdict["winner"].item())
        changed = [tag for tag, own in winners.items() if len(own) > 1]
        yield {"seed": seed, **tally(list(fits.values())), "changed so far": ", ".join(changed)}


def forecast_rows(name, tags):
    """Each tag's vocabulary today, as it was forecast from halfway."""
    ends = pl.concat(
        extrapolate_vocabulary(posts.first(len(posts) // 2), np.array([len(posts)])).with_columns(
            real=len(posts.labels)
        )
        for posts in tags.values()
        if len(posts) >= 200 and len(posts.first(len(posts) // 2).labels) >= 20
    )
    return ends.group_by("model", maintain_order=True).agg(
        set=pl.lit(name),
        tags=pl.len(),
        mean_error=(pl.col("vocabulary") / pl.col("real") - 1).abs().mean().round(3),
        covered=pl.col("real").is_between("low", "high").sum(),
        median_high_over_low=(pl.col("high") / pl.col("low")).median().round(2),
    )


@click.command(help=__doc__)
@data_folder
@click.option("--corpora", default=20, help="Synthetic corpora of each kind and size.")
@click.option("--seeds", default=5)
@click.option("--only", type=click.Choice(["planted", "shuffled", "seeds", "forecasts"]))
def main(folder, corpora, seeds, only):
    candidates = Candidates()
    if only in (None, "planted"):
        makers = (on_a_candidate, on_another_substrate, by_zipf)
        show("Planted", [planted(make, n, corpora, candidates) for n in (2_000, 200) for make in makers])
    if only in (None, "shuffled"):
        fits = {
            name: [
                fit_tag(shuffle_tags(posts), candidates=candidates)
                for posts in top_tags(folder, name).values()
            ]
            for name in TAGGED
        }
        show("Shuffled", [{"set": name, **tally(own)} for name, own in fits.items()])
    if only in (None, "seeds"):
        show("Seeds", seed_rows(top_tags(folder, "Last.fm"), seeds))
    if only in (None, "forecasts"):
        show("Forecasts", pl.concat(forecast_rows(name, top_tags(folder, name, 100)) for name in TAGGED))


if __name__ == "__main__":
    main()
