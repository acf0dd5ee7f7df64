"""The tables of docs/claims.md, from the real sets in FOLDER."""

import re
from functools import cache, partial

import click
import numpy as np
import polars as pl
from scipy.stats import spearmanr

from benchmarks.accuracy import SETS, data_folder, show
from delicious_assets.errors import TooLittleData
from delicious_assets.semantics.fit.candidates import Candidates
from delicious_assets.semantics.fit.comparison import fit_tag
from delicious_assets.semantics.focus.selection import choose_tags, tag_posts
from delicious_assets.semantics.measures.claims import CLAIMS, judge_claims
from delicious_assets.semantics.measures.measured import measure
from delicious_assets.semantics.measures.reference_graphs import compare_similarities
from delicious_assets.semantics.simulation.ensemble import simulate
from delicious_assets.semantics.simulation.null_models import shuffle_tags
from delicious_assets.semantics.simulation.presets import PRESETS
from delicious_assets.semantics.simulation.scenarios import network_name
from delicious_assets.semantics.simulation.theory import visited_at_fixed_length
from delicious_assets.settings.semantics import Scenario
from delicious_assets.sources import load

# Ciao's only tags are its few categories.
TAGGED = ("Last.fm", "Delicious subset", "Lobsters")
# The paper says that these two behave as those of Fig. S4 do.
FIXED = {"nodes": 100_000, "posts": 100_000, "runs": 5, "lengths": "fixed", "length": 3}
SCENARIOS = PRESETS | {
    "s4_er_length3": Scenario(**FIXED, substrate="erdos_renyi", degree=5),
    "s4_dms_length3": Scenario(**FIXED, substrate="dms"),
}
SHAPES = (
    *("degree_variation", "strength_variation", "weight_variation", "low_strength_exponent"),
    *("mean_clustering", "similarity_peak", "zipf_exponent", "heaps_from_zipf"),
)
SUBSTRATES = {
    "Watts-Strogatz": "WS",
    "Erdős-Rényi": "ER",
    "the configuration model": "UCM",
    "Dorogovtsev-Mendes-Samukhin": "DMS",
}


@cache
def community(folder, name):
    return load(folder / (SETS | {"Lobsters": "lobsters.csv.gz"})[name])


def top_tags(folder, name, count=10):
    """The posts of each of a set's most used tags."""
    posts = community(folder, name).posts
    popularity = posts["tags"].explode().drop_nulls().rename("tag").value_counts(name="posts")
    chosen = choose_tags(popularity, ranks=range(1, count + 1))["tag"]
    return {tag: tag_posts(posts, tag).posts for tag in chosen}


def claims_table(summaries):
    """For each group of networks and each claim: the median figure, and in how many the claim holds."""
    judged = judge_claims(summaries)
    upheld = pl.col("is_upheld")
    cells = judged.group_by("network", "claim", maintain_order=True).agg(
        cell=pl.format("{} ({}/{})", median("value"), upheld.sum(), upheld.count())
    )
    nodes = summaries.group_by("network", maintain_order=True).agg(pl.col("nodes").median().cast(pl.Int64))
    table = nodes.join(cells.pivot("claim", index="network"), "network", maintain_order="left")
    return table.rename({claim.name: claim.figure for claim in CLAIMS})


def median(*columns):
    return pl.col(*columns).median().round(2).cast(pl.Decimal(scale=2))


def theory_row(network, simulation):
    posts = simulation.runs["posts"][0]
    expected = dict(simulation.theory.filter(posts=posts).select("equation", "vocabulary").rows())
    growth = dict(simulation.bands.filter(measure="vocabulary").select("point", "median").rows())
    tenth = min(growth, key=lambda point: abs(point - posts / 10))
    return {
        "scenario": network,
        "walks": posts,
        "vocabulary": round(growth[posts]),
        "s9": round(expected["s9"]),
        "s10 or s11": round(expected.get("s10") or expected["s11"]),
        "growth over the last decade": f"{growth[posts] / growth[tenth]:.2f}x",
    }


def ring_rows():
    """The slope of eq. s10 from 10 to 100 walks, for rings of 4 l^a nodes."""
    walks = np.array([10, 100])
    for a in (1, 2, 3):
        rings = np.append(1, 4 * np.arange(1, 51) ** a)
        sizes = {length: visited_at_fixed_length(rings, walks, length=length) for length in (5, 20, 50)}
        yield {"a": a} | {f"l = {n}": f"{np.log10(own[1] / own[0]):.2f}" for n, own in sizes.items()}


def example_row(network, simulation):
    nodes = measure(simulation.example.posts).nodes
    return {
        "scenario": network,
        "mean degree": round((2 * simulation.runs["edges"] / simulation.runs["nodes"]).median()),
        "second highest degree": np.sort(nodes.degree)[-2],
        "nodes with s = k": f"{np.mean(nodes.strength == nodes.degree):.0%}",
    }


def similarity_row(name, posts, follows):
    rows = compare_similarities(posts, follows if len(follows) else None).group_by(
        "graph", maintain_order=True
    )
    near_zero, alike = pl.first("share"), pl.col("share").filter(pl.col("similarity") > 0.5).sum()
    return {"set": name} | {g: f"{a:.1%} / {b:.2%}" for g, a, b in rows.agg(a=near_zero, b=alike).rows()}


def fit_row(tag, posts, candidates):
    fit = fit_tag(posts, candidates=candidates)
    verdict = fit.verdict.row(0, named=True)
    backtest = fit.forecast.filter(is_backtest=True, posts=len(posts))
    errors = backtest.select("model", pl.col("vocabulary") / pl.col("observed") - 1)
    best = fit.models["description"][0].partition(" on ")[2].partition(" (")[0]
    return {
        "tag": tag,
        "posts": len(posts),
        **{model: f"{value:.2f}" for model, value in fit.models.select("model", "distance").rows()},
        "floor": "" if verdict["noise_floor"] is None else f"{verdict['noise_floor']:.2f}",
        "drift": f"{verdict['drift']:.2f}",
        "advantage": "{advantage:+.2f} ({advantage_low:+.2f} to {advantage_high:+.2f})".format(**verdict),
        "winner": verdict["winner"] + ("*" if verdict["is_shuffle_closer"] else ""),
        "substrate": SUBSTRATES[best],
        "skewness": f"{measure(posts).summary()['similarity_skewness'].item():.2f}",
        "forecasts": " / ".join(f"{error:+.0%}" for _, error in errors.rows()),
    }


def show_measures(folder, real):
    made = {network_name(name, scenario): simulate(scenario) for name, scenario in SCENARIOS.items()}
    variants = {
        "": measure,
        ", focus left out": partial(measure, include_focus=False),
        ", shuffled": lambda posts: measure(shuffle_tags(posts)),
    }
    summaries = [
        measuring(posts).summary().with_columns(network=pl.lit(name + suffix))
        for name, tags in real.items()
        for suffix, measuring in variants.items()
        for posts in tags.values()
    ]
    summaries += [simulation.runs.with_columns(network=pl.lit(name)) for name, simulation in made.items()]
    summaries = pl.concat(summaries, how="diagonal")
    show("Claims", claims_table(summaries))
    shaped = summaries.remove(pl.col("network").str.contains(r":s\d|left out"))
    show("Shapes", shaped.group_by("network", maintain_order=True).agg(median(*SHAPES)))
    show("Examples", [example_row(name, made[name]) for name in made if re.match("walk:(main|s[567])", name)])
    show("Theory", [theory_row(name, made[name]) for name in made if name.startswith("walk:")])
    show("Rings", ring_rows())
    leading = {name: next(iter(tags.values())) for name, tags in real.items()}
    show(
        "Similarities",
        [similarity_row(name, leading[name], community(folder, name).follows) for name in real],
    )


def show_fits(real):
    candidates = Candidates()
    for name, tags in real.items():
        rows = []
        for tag, posts in tags.items():
            try:
                rows.append(fit_row(tag, posts, candidates))
            except TooLittleData as why:
                click.echo(f"{tag}: {why}")
        show(f"Fits: {name}", rows)
        skewness, advantage = (
            [float(row[key].split()[0]) for row in rows] for key in ("skewness", "advantage")
        )
        click.echo(
            "Spearman, skewness and advantage: {:+.2f} (p = {:.2f})\n".format(*spearmanr(skewness, advantage))
        )


@click.command(help=__doc__)
@data_folder
@click.option("--only", type=click.Choice(["measures", "fits"]))
def main(folder, only):
    real = {name: top_tags(folder, name) for name in TAGGED}
    if only != "fits":
        show_measures(folder, real)
    if only != "measures":
        show_fits(real)


if __name__ == "__main__":
    main()
