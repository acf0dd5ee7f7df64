"""Catalogue entries for the simulated posts, their runs and the theory's predictions."""

from delicious_assets.semantics.measures.tables import MEASURE, NETWORK, POINT, SUMMARY_COLUMNS
from delicious_assets.store.schema import Table, flag, integer, number, text, texts

BAND_COLUMNS = (
    MEASURE,
    POINT,
    number("x", "The median x of the point."),
    number("low", "The 5% quantile of y over the runs."),
    number("median", "The median of y."),
    number("high", "The 95% quantile of y."),
    integer("runs", "The number of runs that have a value in the bin. The quantiles ignore the others."),
)

TABLES = (
    Table(
        "scenario_lengths",
        "The post lengths of the tags from which scenarios take theirs. No other data reaches a simulation.",
        (
            text("tag", "The tag.", shows="tag"),
            integer("length", "The number of other tags in a post."),
            integer("posts", "The number of the tag's posts that have this length."),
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
            text("scenario", "The scenario's name."),
            text(
                "figure",
                "The figure of Cattuto et al. (2009) that it rebuilds, `S4` to `S8`.",
                is_nullable=True,
            ),
            text("model", "`walk` or `zipf`."),
            text("substrate", "The kind of graph walked on; null for `zipf`.", is_nullable=True),
            text("source", "The substrate or the list of tags, in words. Each panel of S4 has one."),
            text("lengths", "The distribution of post lengths, P(l), in words.", shows="prose"),
            integer("posts", "The number of posts in each run."),
            integer("runs", "The number of runs."),
            text("settings", "All the scenario's settings, as JSON.", shows="prose"),
        ),
        key=("network",),
        order="figure NULLS FIRST, network",
    ),
    Table(
        "simulated_posts",
        "The posts of each scenario's example run: the one with the median vocabulary.",
        (
            NETWORK,
            integer("position", "The post's number, from 1."),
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
            integer("run", "The run's number, from 1."),
            text("origin", "The node where the run's walks start."),
            flag("is_example", "This is the run in `simulated_posts` and in the tables of networks."),
            *SUMMARY_COLUMNS,
        ),
        key=("network", "run"),
        order="network, run",
        tier="diagnostic",
    ),
    Table(
        "simulation_bands",
        "The growth and the binned curves of each scenario, over its runs.",
        (NETWORK, *BAND_COLUMNS),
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
            integer("posts", "The number of posts so far."),
            number("vocabulary", "The expected number of distinct nodes visited, without the origin."),
        ),
        key=("network", "equation", "posts"),
        order="network, equation, posts",
        tier="plot",
    ),
    Table(
        "substrate_rings",
        "The nodes at each distance from the origin of each scenario's example run.",
        (
            NETWORK,
            integer("distance", "The number of steps from the origin."),
            integer("nodes", "The number of nodes at that distance."),
        ),
        key=("network", "distance"),
        order="network, distance",
        tier="plot",
    ),
)
