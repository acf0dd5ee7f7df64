"""The report's listings and figures of the simulated scenarios and the theory."""

import polars as pl

from delicious_assets.compute.engine import Query
from delicious_assets.semantics.simulation import figures
from delicious_assets.views.exhibits import ReportSection, listing, top_rows
from delicious_assets.views.words import superscript_exponents


@listing("The scenarios", "All of their posts are synthetic. The vocabulary is the median over the runs.")
def scenario_list(scenarios: Query, simulation_runs: Query) -> pl.DataFrame:
    """List each scenario's model, post lengths, size and median vocabulary."""
    rows = top_rows(
        """SELECT scenario AS "Scenario", source AS "Model", lengths AS "Lengths",
            scenarios.posts AS "Posts", runs AS "Runs", round(median(vocabulary))::BIGINT AS "Vocabulary"
        FROM scenarios JOIN simulation_runs USING (network) GROUP BY ALL ORDER BY 1""",
        scenarios=scenarios,
        simulation_runs=simulation_runs,
    )
    with_no_break_spaces = pl.col("Model", "Lengths").str.replace_all(
        " = ", "\N{NO-BREAK SPACE}=\N{NO-BREAK SPACE}"
    )
    return rows.with_columns(Lengths=pl.Series(map(superscript_exponents, rows["Lengths"]))).with_columns(
        with_no_break_spaces
    )


SECTION = ReportSection(
    "walks",
    position=81,
    details={
        "Scenarios and theory": (
            scenario_list,
            figures.real_and_simulated,
            figures.s8_similarities,
            figures.theory,
        ),
        "The simulations of Cattuto et al., S4 to S7": (
            figures.s4_walk_growth,
            figures.s5_scale_free,
            figures.s6_fixed_length,
            figures.s7_random_graph,
        ),
    },
)
