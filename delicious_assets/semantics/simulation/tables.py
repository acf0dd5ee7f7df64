"""Simulated posts, their ensembles and the theory."""

from delicious_assets.semantics.measures.tables import MEASURE, NETWORK, POINT, SUMMARY
from delicious_assets.store.schema import Table, flag, integer, number, text, texts

BAND = (
    MEASURE,
    POINT,
    number("x", "The median x of the point."),
    number("low", "The 5% quantile of y over the runs."),
    number("median", "The median of y."),
    number("high", "The 95% quantile of y."),
    integer("runs", "Runs that have anything in the bin. The others do not count."),
)

TABLES = (
    Table(
        "scenario_lengths",
        "The post lengths of the tags from which scenarios take theirs. No other data reaches a simulation.",
        (
            text("tag", "The tag.", shows="tag"),
            integer("length", "A number of other tags."),
            integer("posts", "The tag's posts with so many."),
        ),
        key=("tag", "length"),
        order="tag, length",
        tier="internal",
    ),
    Table(
        "scenarios",
        "The scenarios that were run. All of their posts are synthetic.",
        (
            NETWORK,
            text("scenario", "Its name."),
            text(
                "figure",
                "The figure of Cattuto et al. (2009) that it rebuilds, `S4` to `S8`.",
                is_nullable=True,
            ),
            text("model", "`walk` or `zipf`."),
            text("substrate", "The kind of graph walked on; null for `zipf`.", is_nullable=True),
            text("source", "The substrate or the list of tags, in words. Each panel of S4 has one."),
            text("lengths", "P(l), in words.", shows="prose"),
            integer("posts", "Posts in each run."),
            integer("runs", "Runs in the ensemble."),
            text("settings", "All its settings, as JSON.", shows="prose"),
        ),
        key=("network",),
        order="figure NULLS FIRST, network",
    ),
    Table(
        "simulated_posts",
        "The posts of each scenario's example run: the one with the median vocabulary.",
        (
            NETWORK,
            integer("position", "The post's place, from 1."),
            text("focus", "The walks' origin; `0` in the null model."),
            texts("tags", "The other nodes visited, or the ranks of the tags drawn."),
        ),
        key=("network", "position"),
        order="network, position",
        tier="internal",
    ),
    Table(
        "simulation_runs",
        "The size and exponents of every run of every scenario.",
        (
            NETWORK,
            integer("run", "The run, from 1."),
            text("origin", "The node where its walks start."),
            flag("is_example", "It is the run in `simulated_posts` and in the tables of networks."),
            *SUMMARY,
        ),
        key=("network", "run"),
        order="network, run",
        tier="diagnostic",
    ),
    Table(
        "simulation_bands",
        "The growth and the binned curves of each scenario, over its runs.",
        (NETWORK, *BAND),
        key=("network", "measure", "point"),
        order="network, measure, point",
        tier="plot",
    ),
    Table(
        "simulation_theory",
        "The vocabulary that the equations of Cattuto et al. (2009) expect: the median over the runs' "
        "origins.",
        (
            NETWORK,
            text(
                "equation",
                "`s9` (from each node's chance of a visit), `s10` or `s11` (from ring sizes, for fixed or "
                "random lengths), `s12` or `s13` (shapes for power-law and exponential rings, scaled to end "
                "on s11).",
            ),
            integer("posts", "Posts so far."),
            number("vocabulary", "Distinct nodes expected, without the origin."),
        ),
        key=("network", "equation", "posts"),
        order="network, equation, posts",
        tier="plot",
    ),
    Table(
        "substrate_rings",
        "The nodes at each distance from the origin of each scenario's example run.",
        (NETWORK, integer("distance", "Steps from the origin."), integer("nodes", "Nodes at that distance.")),
        key=("network", "distance"),
        order="network, distance",
        tier="plot",
    ),
)
