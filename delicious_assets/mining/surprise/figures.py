"""Draws the report's figure of early adoptions."""

import polars as pl

from delicious_assets.compute.engine import Query, sql
from delicious_assets.views.axes import log_axis
from delicious_assets.views.charts import plot, thin_log_points, with_series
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
    """Plot users' early adoptions against their rank by fans, with the fit and the most surprising marked."""

    def thinned_points(y: str, series: str) -> pl.DataFrame:
        """Return the column `y` against rank as a named series, with crowded points dropped."""
        return thin_log_points(
            sql(f"SELECT rank AS x, {y} AS y, '{series}' AS series FROM t", t=surprising_users)
        )

    most_surprising = sql(
        f"""SELECT user_id, rank AS x, observed AS y FROM users ORDER BY surprise DESC, user_id
        LIMIT {_SURPRISES_MARKED}""",
        users=surprising_users,
    ).pl()
    return plot(
        log_axis("User's rank by fans"),
        log_axis("Early adoptions"),
        faint=thinned_points("observed", "Users"),
        dashed=thinned_points("expected", "Expected"),
        rings=with_series(
            most_surprising.with_columns(name=pl.Series(map(quoted, most_surprising["user_id"]))),
            "Most surprising",
        ),
        colours={"Expected": INK, "Most surprising": RED},
    )
