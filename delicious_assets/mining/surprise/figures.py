"""Figures of the early adopters."""

import polars as pl

from delicious_assets.compute.engine import Query, sql
from delicious_assets.views.axes import log
from delicious_assets.views.charts import named, plot, thinned
from delicious_assets.views.colours import INK, RED
from delicious_assets.views.exhibits import Chart, figure
from delicious_assets.views.words import quoted

_SURPRISES_MARKED = 5


@figure(
    "Early adoptions against popularity",
    "Dots are users, drawn once where they crowd; the line is what a power law expects at their rank. Users "
    "far above it have more early adoptions than others with as many fans, mostly because they post more. "
    "Users with none cannot be drawn on these axes.",
    paper="Figure 5, with the fit 41.81 × rank^−0.4229.",
    columns=1,
    asset="surprising_users",
)
def early_adoptions_by_rank(surprising_users: Query) -> list[Chart]:
    def points(y: str, series: str) -> pl.DataFrame:
        return thinned(sql(f"SELECT rank AS x, {y} AS y, '{series}' AS series FROM t", t=surprising_users))

    most = sql(
        f"""SELECT user_id, rank AS x, observed AS y FROM users ORDER BY surprise DESC, user_id
        LIMIT {_SURPRISES_MARKED}""",
        users=surprising_users,
    ).pl()
    return plot(
        log("User's rank by fans"),
        log("Early adoptions"),
        faint=points("observed", "Users"),
        dashed=points("expected", "Expected"),
        rings=named(most.with_columns(name=pl.Series(map(quoted, most["user_id"]))), "Most surprising"),
        colours={"Expected": INK, "Most surprising": RED},
    )
