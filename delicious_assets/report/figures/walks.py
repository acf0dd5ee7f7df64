"""Figures of simulated posts: the theory, and the second paper's S4 to S8."""

import textwrap

import polars as pl

from delicious_assets.engine import Query, literal, sql
from delicious_assets.report.charts import BLUE, GREEN, GREY, INK, RED, SKY, log, plot
from delicious_assets.report.exhibits import Chart, figure
from delicious_assets.report.figures.networks import (
    AXES,
    PORTRAIT,
    TAGS_SHOWN,
    binned,
    growth,
    guide,
    labelled,
    portrait,
    real_networks,
    series_of,
)

_WALKS, _VISITED = log("Walks"), log("Distinct nodes visited")
_EQUATIONS = {
    "s9": "s9: visits",
    "s10": "s10: rings",
    "s11": "s11: rings",
    "s12": "s12: power",
    "s13": "s13: log",
}
_EQUATION_COLOURS = dict(zip(_EQUATIONS.values(), (INK, BLUE, BLUE, SKY, GREEN), strict=True))


@figure(
    "Real and simulated, on shared axes",
    "The scenarios are not fitted to the leading tag, so compare shapes and not heights. Simulated lines are "
    "medians over the runs, in a band that holds nine runs in ten. At most five scenarios are drawn.",
    paper="Walks of broadly distributed length give the same shapes as real tags.",
)
def real_and_simulated(
    scenarios: Query,
    simulation_bands: Query,
    focus_tags: Query,
    network_curves: Query,
    vocabulary_growth: Query,
) -> list[Chart]:
    real = labelled(real_networks(focus_tags)[:1])
    simulated = labelled(_own(scenarios)["network"].head(TAGS_SHOWN - 1).to_list())
    panels = []
    for measure in ("vocabulary", "degree", "strength_by_degree", "clustering"):
        bands = _bands(simulation_bands, simulated, measure)
        own = (
            growth(vocabulary_growth, real)
            if measure == "vocabulary"
            else binned(network_curves, real, measure)
        )
        lines = pl.concat([own, bands.rename({"median": "y"})], how="diagonal_relaxed")
        panels += plot(
            *AXES[measure],
            line=lines,
            band=bands,
            colours=dict.fromkeys(real.values(), BLUE) | _kinds(simulated),
        )
    return panels


@figure(
    "Theory against simulation",
    "The paper's equations, dashed, over the simulated growth. Equation s9 gives the mean, from sampled "
    "chances of a visit; s10 and s11 assume that a walk never turns back, so they tend to run high; s12 and "
    "s13 give only a shape and are scaled to end on s11. At most six scenarios are drawn.",
    paper="For P(l) ∼ l^−3, s12 gives exponents of 2/3 and 3/4 when rings grow as l and as l².",
)
def theory(simulation_theory: Query, simulation_bands: Query, scenarios: Query) -> list[Chart]:
    expected = sql(
        "SELECT network, posts AS x, vocabulary AS y, equation AS series FROM t ORDER BY length(equation), "
        "equation, x",
        t=simulation_theory,
    ).pl()
    panels = []
    for network, name in (
        _leading(scenarios).filter(model="walk").select("network", "scenario").head(6).rows()
    ):
        bands = _bands(simulation_bands, {network: "Simulated"}, "vocabulary")
        panels += plot(
            _WALKS,
            _VISITED,
            title=name,
            band=bands,
            line=bands.rename({"median": "y"}),
            dashed=expected.filter(network=network).with_columns(pl.col("series").replace(_EQUATIONS)),
            colours={"Simulated": RED} | _EQUATION_COLOURS,
        )
    return panels


@figure(
    "Fixed lengths saturate, broad ones do not",
    "Nodes visited as walks accumulate: the median, in a band that holds nine runs in ten. A curve that "
    "levels off has run out of nodes within reach.",
    paper="Figure S4: sublinear growth that saturates for fixed lengths and goes on for broad ones.",
)
def s4_walk_growth(scenarios: Query, simulation_bands: Query) -> list[Chart]:
    panels = []
    for (source,), members in scenarios.pl().filter(figure="S4").group_by("source", maintain_order=True):
        bands = _bands(simulation_bands, dict(members.select("network", "lengths").rows()), "vocabulary")
        panels += plot(
            _WALKS,
            _VISITED,
            title=textwrap.wrap(source, 46),
            band=bands,
            line=bands.rename({"median": "y"}),
            dashed=guide(bands, 1, "Linear"),
            colours={"Linear": GREY},
        )
    return panels


@figure(
    "Walks on a scale-free graph",
    PORTRAIT,
    paper="Figure S5: about 20,000 nodes after 10,000 walks and 70,000 after 50,000, with the same shapes.",
)
def s5_scale_free(scenarios: Query, network_curves: Query) -> list[Chart]:
    return _portraits(scenarios, network_curves, "S5")


@figure(
    "Walks of fixed length on a small world",
    PORTRAIT,
    paper="Figure S6: the main features survive at a fixed length of 5.",
)
def s6_fixed_length(scenarios: Query, network_curves: Query) -> list[Chart]:
    return _portraits(scenarios, network_curves, "S6")


@figure(
    "Three laws of length on a random graph",
    PORTRAIT,
    paper="Figure S7: weighted and unweighted curves part at very low degree for a fixed length, and later "
    "for broad ones.",
)
def s7_random_graph(scenarios: Query, network_curves: Query) -> list[Chart]:
    return _portraits(scenarios, network_curves, "S7")


@figure(
    "How alike two tags' neighbourhoods are",
    "The cosine similarity of every pair of nodes, as a histogram. A peak near zero with a long tail means "
    "that most tags keep their own company; the null model, which draws tags independently, has no reason "
    "to give one.",
    paper="Figure S8: skewed, with a low peak, for real tags and for walks; much less so for the null model.",
)
def s8_similarities(network_curves: Query, focus_tags: Query, scenarios: Query) -> list[Chart]:
    every = scenarios.pl()
    shown = every.filter(figure="S8") if "S8" in every["figure"] else _own(scenarios).head(TAGS_SHOWN)
    groups = {"Real tags": real_networks(focus_tags), "Simulated": shown["network"].to_list()}
    panels = []
    for title, networks in groups.items():
        labels = labelled(networks)
        lines = binned(network_curves, labels, "similarity")
        panels += plot(*AXES["similarity"], title=title, line=lines, colours=_kinds(labels))
    return panels


def _leading(scenarios: Query) -> pl.DataFrame:
    """The study's own scenarios before the paper's, and walks before null models."""
    return sql("FROM t ORDER BY figure NULLS FIRST, model, network", t=scenarios).pl()


def _own(scenarios: Query) -> pl.DataFrame:
    """The paper's scenarios have their own figures, and stand in only where there are no others."""
    every = _leading(scenarios)
    return every.filter(pl.col("figure").is_null()) if every["figure"].has_nulls() else every


def _kinds(labels: dict[str, str]) -> dict[str, str]:
    """The first scenario of each kind has the colour that its model has everywhere."""
    firsts = {network.partition(":")[0]: label for network, label in reversed(labels.items())}
    return {firsts[kind]: shade for kind, shade in {"walk": RED, "null": GREEN}.items() if kind in firsts}


def _bands(simulation_bands: Query, labels: dict[str, str], measure: str) -> pl.DataFrame:
    return series_of(simulation_bands, labels, f"measure = {literal(measure)}")


def _portraits(scenarios: Query, network_curves: Query, number: str) -> list[Chart]:
    members = scenarios.pl().filter(figure=number).select("network", "posts", "lengths").rows()
    return [
        panel
        for network, posts, lengths in members
        for panel in portrait(network_curves, network, f"{posts:,} walks, {lengths.partition(' from')[0]}")
    ]
