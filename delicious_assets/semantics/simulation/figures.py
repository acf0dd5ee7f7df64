"""Figures of simulated posts: the theory, and Figs. S4 to S8 of Cattuto et al."""

import polars as pl

from delicious_assets.compute.engine import Query, literal, sql
from delicious_assets.semantics.measures.figures import (
    AXES,
    MAX_TAGS_SHOWN,
    NETWORK_PANELS_CAPTION,
    binned_series,
    distinct_labels,
    growth_series,
    network_panels,
    power_law_guide,
    real_network_labels,
    select_series,
)
from delicious_assets.views.axes import log_axis
from delicious_assets.views.charts import plot
from delicious_assets.views.colours import BLUE, GREEN, GREY, INK, RED, SKY
from delicious_assets.views.exhibits import Chart, figure
from delicious_assets.views.words import superscript_exponents

_WALKS_AXIS, _VISITED_AXIS = log_axis("Walks"), log_axis("Distinct nodes visited")
_EQUATION_LABELS = {
    "s9": "s9: visits",
    "s10": "s10: rings",
    "s11": "s11: rings",
    "s12": "s12: power",
    "s13": "s13: log",
}
_EQUATION_COLOURS = dict(zip(_EQUATION_LABELS.values(), (INK, BLUE, BLUE, SKY, GREEN), strict=True))
_MAX_THEORIES_SHOWN = 6
_PAPER_ONLY_NOTE = "The simulations of Cattuto et al. run only with simulation.paper = true."
_EXAMPLE_CAPTION = (
    f"Of a scenario's runs, this is the one with the median vocabulary. {NETWORK_PANELS_CAPTION}"
)


@figure(
    "Real and simulated, on shared axes",
    "The scenarios are not fitted to the leading tag, so compare shapes and not heights. Simulated lines are "
    "medians over the runs, in a band that holds nine runs in ten. "
    f"At most {MAX_TAGS_SHOWN - 1} scenarios are drawn.",
    paper="Walks of broadly distributed length give the same shapes as real tags.",
)
def real_and_simulated(
    scenarios: Query,
    simulation_bands: Query,
    focus_tags: Query,
    network_summary: Query,
    network_curves: Query,
    vocabulary_growth: Query,
) -> list[Chart]:
    """Plot four measures of the leading tag on the same axes as the scenarios' bands."""
    if not (real := dict(list(real_network_labels(focus_tags, network_summary).items())[:1])):
        return []
    simulated = distinct_labels(_preferred_scenarios(scenarios)["network"].head(MAX_TAGS_SHOWN - 1).to_list())
    panels = []
    for measure in ("vocabulary", "degree", "strength_by_degree", "clustering"):
        bands = _band_series(simulation_bands, simulated, measure)
        real_curve = (
            growth_series(vocabulary_growth, real)
            if measure == "vocabulary"
            else binned_series(network_curves, real, measure)
        )
        lines = pl.concat([real_curve, bands.rename({"median": "y"})], how="diagonal_relaxed")
        panels += plot(
            *AXES[measure],
            line=lines,
            band=bands,
            colours=dict.fromkeys(real.values(), BLUE) | _model_colours(simulated),
        )
    return panels


@figure(
    "Theory against simulation",
    "The equations of Cattuto et al. are dashed, over the simulated growth. Equation s9 gives the mean, from "
    "sampled chances of a visit; s10 and s11 assume that a walk never turns back, so they tend to run high; "
    f"s12 and s13 give only a shape and are scaled to end on s11. At most {_MAX_THEORIES_SHOWN} scenarios "
    "are drawn.",
    paper="For P(l) ∼ l^−3, s12 gives exponents of 2/3 and 3/4 when rings grow as l and as l².",
    asset="simulation_theory",
)
def theory(simulation_theory: Query, simulation_bands: Query, scenarios: Query) -> list[Chart]:
    """Plot the equations' predicted vocabulary over each walk scenario's simulated growth."""
    expected = sql(
        """SELECT network, posts AS x, vocabulary AS y, equation AS series FROM t
        ORDER BY length(equation), equation, x""",
        t=simulation_theory,
    ).pl()
    shown, panels = _sorted_scenarios(scenarios).filter(model="walk").head(_MAX_THEORIES_SHOWN), []
    for network, name, source, lengths in shown.select("network", "scenario", "source", "lengths").rows():
        bands = _band_series(simulation_bands, {network: "Simulated"}, "vocabulary")
        panels += plot(
            _WALKS_AXIS,
            _VISITED_AXIS,
            title=f"{name}: {superscript_exponents(lengths)}",
            subtitle=source.partition(" (")[0],
            line=bands.rename({"median": "y"}),
            band=bands,
            dashed=expected.filter(network=network).with_columns(pl.col("series").replace(_EQUATION_LABELS)),
            colours={"Simulated": RED} | _EQUATION_COLOURS,
        )
    return panels


@figure(
    "Walks of fixed and of broadly spread length",
    "Nodes visited as walks accumulate: the median, in a band that holds nine runs in ten. A curve that "
    "levels off has run out of nodes within reach.",
    paper="Figure S4: sublinear growth that saturates for fixed lengths and goes on for broad ones.",
    needs=_PAPER_ONLY_NOTE,
)
def s4_walk_growth(scenarios: Query, simulation_bands: Query) -> list[Chart]:
    """Plot the vocabulary growth of the S4 scenarios, with one panel for each substrate."""
    panels = []
    for (source,), members in scenarios.pl().filter(figure="S4").group_by("source", maintain_order=True):
        labels = {
            network: superscript_exponents(lengths)
            for network, lengths in members.select("network", "lengths").rows()
        }
        bands = _band_series(simulation_bands, labels, "vocabulary")
        graph, _, size = source.removesuffix(")").partition(" (")
        panels += plot(
            _WALKS_AXIS,
            _VISITED_AXIS,
            title=graph,
            subtitle=size,
            line=bands.rename({"median": "y"}),
            band=bands,
            dashed=power_law_guide(bands, 1, "Linear"),
            colours={"Linear": GREY},
        )
    return panels


@figure(
    "Walks on a scale-free graph",
    _EXAMPLE_CAPTION,
    paper="Figure S5: about 20,000 nodes after 10,000 walks and 70,000 after 50,000, with the same shapes.",
    needs=_PAPER_ONLY_NOTE,
)
def s5_scale_free(scenarios: Query, network_curves: Query, network_summary: Query) -> list[Chart]:
    """Plot the four network panels for each S5 scenario, whose walks are on a scale-free graph."""
    return _paper_figure_panels(scenarios, network_curves, network_summary, "S5")


@figure(
    "Walks of fixed length on a small world",
    _EXAMPLE_CAPTION,
    paper="Figure S6: the main features survive at a fixed length of 5.",
    needs=_PAPER_ONLY_NOTE,
)
def s6_fixed_length(scenarios: Query, network_curves: Query, network_summary: Query) -> list[Chart]:
    """Plot the four network panels for the S6 scenario, whose walks have a fixed length."""
    return _paper_figure_panels(scenarios, network_curves, network_summary, "S6")


@figure(
    "Three laws of length on a random graph",
    _EXAMPLE_CAPTION,
    paper="Figure S7: weighted and unweighted curves part at very low degree for a fixed length, and later "
    "for broad ones.",
    needs=_PAPER_ONLY_NOTE,
)
def s7_random_graph(scenarios: Query, network_curves: Query, network_summary: Query) -> list[Chart]:
    """Plot the four network panels for each S7 scenario, whose walks are on an Erdős-Rényi graph."""
    return _paper_figure_panels(scenarios, network_curves, network_summary, "S7")


@figure(
    "How alike two tags' neighbourhoods are",
    "A histogram of the cosine similarity of all pairs of nodes or, in a large network, of a sample of them. "
    "A peak near zero with a long tail means that most tags are used with different other tags; the null "
    "model, which draws tags independently, has no reason to give one.",
    paper="Figure S8: skewed, with a low peak, for real tags and for walks; much less so for the null model.",
)
def s8_similarities(
    network_curves: Query, focus_tags: Query, network_summary: Query, scenarios: Query
) -> list[Chart]:
    """Plot the cosine histograms of real tags, of walks and of the null model, in a panel each."""
    shown = (
        scenarios.pl().filter(figure="S8").with_columns(label=pl.col("source").str.strip_prefix("Walks on "))
    )
    if shown.is_empty():
        shown = _preferred_scenarios(scenarios).head(MAX_TAGS_SHOWN).with_columns(label="scenario")
    groups = {
        "Real tags": real_network_labels(focus_tags, network_summary),
        "Walks": dict(shown.filter(model="walk").select("network", "label").rows()),
        "The null model": dict(shown.filter(model="zipf").select("network", "label").rows()),
    }
    panels = []
    for title, labels in groups.items():
        lines = binned_series(network_curves, labels, "similarity")
        # A single series has no legend to name it.
        heading = f"{title}: {next(iter(labels.values()))}" if len(labels) == 1 else title
        panels += plot(*AXES["similarity"], title=heading, line=lines, colours=_model_colours(labels))
    return panels


def _sorted_scenarios(scenarios: Query) -> pl.DataFrame:
    """Sort the scenarios with the study's own before those of the paper's figures, and walks before Zipf."""
    return sql("FROM t ORDER BY figure NULLS FIRST, model, network", t=scenarios).pl()


def _preferred_scenarios(scenarios: Query) -> pl.DataFrame:
    """Return the scenarios that belong to none of the paper's figures, or all if every one does."""
    ordered = _sorted_scenarios(scenarios)
    return ordered.filter(pl.col("figure").is_null()) if ordered["figure"].has_nulls() else ordered


def _model_colours(labels: dict[str, str]) -> dict[str, str]:
    """Map the labels of the first walk scenario and the first null scenario to their models' colours."""
    first_labels = {network.partition(":")[0]: label for network, label in reversed(labels.items())}
    return {
        first_labels[kind]: colour
        for kind, colour in {"walk": RED, "null": GREEN}.items()
        if kind in first_labels
    }


def _band_series(simulation_bands: Query, labels: dict[str, str], measure: str) -> pl.DataFrame:
    """Return one measure's quantile band for each scenario in `labels`, as chart rows."""
    return select_series(simulation_bands, labels, f"measure = {literal(measure)}")


def _paper_figure_panels(
    scenarios: Query, network_curves: Query, network_summary: Query, figure_name: str
) -> list[Chart]:
    """Plot the four network panels for every scenario of one of the paper's figures, such as "S5"."""
    members = sql(
        f"""SELECT network, lengths, scenarios.posts, nodes FROM scenarios JOIN summary USING (network)
        WHERE figure = '{figure_name}' ORDER BY network""",
        scenarios=scenarios,
        summary=network_summary,
    )
    panels = []
    for network, lengths, posts, nodes in members.pl().rows():
        panels += network_panels(
            network_curves, network, superscript_exponents(lengths), f"{posts:,} walks reach {nodes:,} nodes"
        )
    return panels
