"""Figures of simulated posts: the theory, and the second paper's S4 to S8."""

import polars as pl

from delicious_assets.compute.engine import Query, literal, sql
from delicious_assets.semantics.measures.figures import (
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
from delicious_assets.views.axes import log
from delicious_assets.views.charts import plot
from delicious_assets.views.colours import BLUE, GREEN, GREY, INK, RED, SKY
from delicious_assets.views.exhibits import Chart, figure
from delicious_assets.views.words import raised

_WALKS, _VISITED = log("Walks"), log("Distinct nodes visited")
_EQUATIONS = {
    "s9": "s9: visits",
    "s10": "s10: rings",
    "s11": "s11: rings",
    "s12": "s12: power",
    "s13": "s13: log",
}
_EQUATION_COLOURS = dict(zip(_EQUATIONS.values(), (INK, BLUE, BLUE, SKY, GREEN), strict=True))
_THEORIES_SHOWN = 6
_PAPER_ONLY = "The paper's own simulations run only with simulation.paper = true."
_EXAMPLE = f"Of a scenario's runs, this is the one with the median vocabulary. {PORTRAIT}"


@figure(
    "Real and simulated, on shared axes",
    "The scenarios are not fitted to the leading tag, so compare shapes and not heights. Simulated lines are "
    "medians over the runs, in a band that holds nine runs in ten. "
    f"At most {TAGS_SHOWN - 1} scenarios are drawn.",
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
    if not (real := dict(list(real_networks(focus_tags, network_summary).items())[:1])):
        return []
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
    f"s13 give only a shape and are scaled to end on s11. At most {_THEORIES_SHOWN} scenarios are drawn.",
    paper="For P(l) ∼ l^−3, s12 gives exponents of 2/3 and 3/4 when rings grow as l and as l².",
    asset="simulation_theory",
)
def theory(simulation_theory: Query, simulation_bands: Query, scenarios: Query) -> list[Chart]:
    expected = sql(
        """SELECT network, posts AS x, vocabulary AS y, equation AS series FROM t
        ORDER BY length(equation), equation, x""",
        t=simulation_theory,
    ).pl()
    shown, panels = _leading(scenarios).filter(model="walk").head(_THEORIES_SHOWN), []
    for network, name, source, lengths in shown.select("network", "scenario", "source", "lengths").rows():
        bands = _bands(simulation_bands, {network: "Simulated"}, "vocabulary")
        panels += plot(
            _WALKS,
            _VISITED,
            title=f"{name}: {raised(lengths)}",
            subtitle=source.partition(" (")[0],
            line=bands.rename({"median": "y"}),
            band=bands,
            dashed=expected.filter(network=network).with_columns(pl.col("series").replace(_EQUATIONS)),
            colours={"Simulated": RED} | _EQUATION_COLOURS,
        )
    return panels


@figure(
    "Walks of fixed and of broadly spread length",
    "Nodes visited as walks accumulate: the median, in a band that holds nine runs in ten. A curve that "
    "levels off has run out of nodes within reach.",
    paper="Figure S4: sublinear growth that saturates for fixed lengths and goes on for broad ones.",
    needs=_PAPER_ONLY,
)
def s4_walk_growth(scenarios: Query, simulation_bands: Query) -> list[Chart]:
    panels = []
    for (source,), members in scenarios.pl().filter(figure="S4").group_by("source", maintain_order=True):
        labels = {
            network: raised(lengths) for network, lengths in members.select("network", "lengths").rows()
        }
        bands = _bands(simulation_bands, labels, "vocabulary")
        graph, _, size = source.removesuffix(")").partition(" (")
        panels += plot(
            _WALKS,
            _VISITED,
            title=graph,
            subtitle=size,
            line=bands.rename({"median": "y"}),
            band=bands,
            dashed=guide(bands, 1, "Linear"),
            colours={"Linear": GREY},
        )
    return panels


@figure(
    "Walks on a scale-free graph",
    _EXAMPLE,
    paper="Figure S5: about 20,000 nodes after 10,000 walks and 70,000 after 50,000, with the same shapes.",
    needs=_PAPER_ONLY,
)
def s5_scale_free(scenarios: Query, network_curves: Query, network_summary: Query) -> list[Chart]:
    return _portraits(scenarios, network_curves, network_summary, "S5")


@figure(
    "Walks of fixed length on a small world",
    _EXAMPLE,
    paper="Figure S6: the main features survive at a fixed length of 5.",
    needs=_PAPER_ONLY,
)
def s6_fixed_length(scenarios: Query, network_curves: Query, network_summary: Query) -> list[Chart]:
    return _portraits(scenarios, network_curves, network_summary, "S6")


@figure(
    "Three laws of length on a random graph",
    _EXAMPLE,
    paper="Figure S7: weighted and unweighted curves part at very low degree for a fixed length, and later "
    "for broad ones.",
    needs=_PAPER_ONLY,
)
def s7_random_graph(scenarios: Query, network_curves: Query, network_summary: Query) -> list[Chart]:
    return _portraits(scenarios, network_curves, network_summary, "S7")


@figure(
    "How alike two tags' neighbourhoods are",
    "A histogram of the cosine similarity of all pairs of nodes or, in a large network, of a sample of them. "
    "A peak near zero with a long tail means that most tags keep their own company; the null model, which "
    "draws tags independently, has no reason to give one.",
    paper="Figure S8: skewed, with a low peak, for real tags and for walks; much less so for the null model.",
)
def s8_similarities(
    network_curves: Query, focus_tags: Query, network_summary: Query, scenarios: Query
) -> list[Chart]:
    shown = (
        scenarios.pl().filter(figure="S8").with_columns(label=pl.col("source").str.strip_prefix("Walks on "))
    )
    if shown.is_empty():
        shown = _own(scenarios).head(TAGS_SHOWN).with_columns(label="scenario")
    groups = {
        "Real tags": real_networks(focus_tags, network_summary),
        "Walks": dict(shown.filter(model="walk").select("network", "label").rows()),
        "The null model": dict(shown.filter(model="zipf").select("network", "label").rows()),
    }
    panels = []
    for title, labels in groups.items():
        lines = binned(network_curves, labels, "similarity")
        # A single series has no legend to name it.
        heading = f"{title}: {next(iter(labels.values()))}" if len(labels) == 1 else title
        panels += plot(*AXES["similarity"], title=heading, line=lines, colours=_kinds(labels))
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


def _portraits(scenarios: Query, network_curves: Query, network_summary: Query, number: str) -> list[Chart]:
    members = sql(
        f"""SELECT network, lengths, scenarios.posts, nodes FROM scenarios JOIN summary USING (network)
        WHERE figure = '{number}' ORDER BY network""",
        scenarios=scenarios,
        summary=network_summary,
    )
    panels = []
    for network, lengths, posts, nodes in members.pl().rows():
        panels += portrait(network_curves, network, raised(lengths), f"{posts:,} walks reach {nodes:,} nodes")
    return panels
