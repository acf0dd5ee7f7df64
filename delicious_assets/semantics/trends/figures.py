"""These figures show the strongest bursts, and the tags that are rising or fading."""

import polars as pl

from delicious_assets.compute.engine import Query, sql
from delicious_assets.semantics.trends.wording import KIND_WORDS, KINDS_CAPTION
from delicious_assets.views.axes import Axis, log_axis
from delicious_assets.views.charts import plot, with_series
from delicious_assets.views.colours import BLUE, GREY, INK, RED
from delicious_assets.views.exhibits import Chart, figure
from delicious_assets.views.words import count_phrase, quoted

# This many tags are drawn for each direction, starting with those that have the most users.
_MAX_DOTS = 400


@figure(
    "The strongest surges",
    "A tag's distinct users in windows as long as its surge. The dashed line is what the windows before each "
    f"one, and the site's activity, predict. {KINDS_CAPTION}",
)
def strongest_bursts(burst_curves: Query, tag_bursts: Query) -> list[Chart]:
    """Draw a panel for each of the strongest bursts, with its observed and expected users over time."""
    curves = sql(
        """SELECT curves.*, "offset" AS x, first_period, kind FROM curves JOIN bursts USING (burst)
           ORDER BY burst, x""",
        curves=burst_curves,
        bursts=tag_bursts,
    ).pl()
    panels = []
    for curve in curves.partition_by("burst"):
        tag, start, period, width = curve.select("tag", "first_period", "period", "width").row(0)
        panels += plot(
            Axis(f"{period.capitalize()}s from its start", is_whole=True),
            Axis(f"Users in {count_phrase(width, period)}", is_whole=True),
            title=quoted(tag, 24),
            subtitle=f"{KIND_WORDS[curve['kind'][0]].capitalize()}, {start}",
            line=with_series(curve.rename({"users": "y"}), "Observed"),
            dashed=with_series(curve.rename({"expected": "y"}), "Expected"),
            colours={"Expected": INK},
        )
    return panels


@figure(
    "Rising and fading now",
    "Each dot is a tag: its users in the last span, against those that the four spans before and the site's "
    "activity predict. Grey ones are within chance of the dashed line, or close to it. Counts below one half "
    "are drawn at one half.",
    columns=1,
)
def rising_and_fading(tag_trends: Query) -> list[Chart]:
    """Draw a scatter plot of each tag's recent users against its expected users."""
    dots = trend_dots(tag_trends)
    ends = [dots["x"].min(), dots["x"].max()]
    is_steady = pl.col("series") == "Steady"
    return plot(
        log_axis("Expected users"),
        log_axis(f"Users since {dots['since'][0]}"),
        dots=dots.filter(~is_steady),
        faint=dots.filter(is_steady),
        dashed=with_series(pl.DataFrame({"x": ends, "y": ends}), "As expected"),
        colours={"Rising": RED, "Fading": BLUE, "Steady": GREY, "As expected": INK},
    )


def trend_dots(tag_trends: Query) -> pl.DataFrame:
    """Return the scatter plot's points, expected (x) and observed (y), for each direction's largest tags."""
    dots = sql(
        f"""SELECT greatest(expected, 0.5) AS x, greatest(users, 0.5)::DOUBLE AS y, tag, since,
                upper(direction[1]) || direction[2:] AS series
            FROM t QUALIFY row_number() OVER (PARTITION BY direction ORDER BY x + y DESC, tag) <= {_MAX_DOTS}
            ORDER BY direction DESC, tag""",
        t=tag_trends,
    ).pl()
    return dots.with_columns(name=pl.Series(map(quoted, dots["tag"]), dtype=pl.String))
