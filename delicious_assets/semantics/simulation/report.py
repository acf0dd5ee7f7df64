"""The simulated scenarios, and the theory beside them."""

import polars as pl

from delicious_assets.compute.engine import Query
from delicious_assets.semantics.simulation import figures
from delicious_assets.views.exhibits import ReportSection, listing, top
from delicious_assets.views.words import raised


@listing("The scenarios", "All of their posts are synthetic. The vocabulary is the median over the runs.")
def scenario_list(scenarios: Query, simulation_runs: Query) -> pl.DataFrame:
    rows = top(
        """SELECT scenario AS "Scenario", source AS "Model", lengths AS "Lengths", s.posts AS "Posts",
            runs AS "Runs", round(median(vocabulary))::BIGINT AS "Vocabulary"
        FROM s JOIN r USING (network) GROUP BY ALL ORDER BY 1""",
        s=scenarios,
        r=simulation_runs,
    )
    unbroken = pl.col("Model", "Lengths").str.replace_all(" = ", "\N{NO-BREAK SPACE}=\N{NO-BREAK SPACE}")
    return rows.with_columns(Lengths=pl.Series(map(raised, rows["Lengths"]))).with_columns(unbroken)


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
        "The paper's simulations, S4 to S7": (
            figures.s4_walk_growth,
            figures.s5_scale_free,
            figures.s6_fixed_length,
            figures.s7_random_graph,
        ),
    },
)
