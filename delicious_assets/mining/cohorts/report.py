"""Defines the report's section on who stays."""

from collections.abc import Iterator

import polars as pl

from delicious_assets.compute.engine import Query
from delicious_assets.compute.periods import parse_period
from delicious_assets.mining.cohorts.charts import cohort_bars, cohort_colours
from delicious_assets.mining.cohorts.retention import YEAR
from delicious_assets.views.addresses import address
from delicious_assets.views.axes import Axis
from delicious_assets.views.charts import bars, plot
from delicious_assets.views.colours import SKY
from delicious_assets.views.exhibits import Chart, ReportSection, figure, finding
from delicious_assets.views.headlines import Headline
from delicious_assets.views.words import count_phrase, percent

_COHORTS_DRAWN = 12
# A share of fewer users than this is too uncertain to lead a report, or to state without its interval.
_MIN_USERS = 30


@finding("These data cannot show who stays", analysis="retention")
def retention_of_cohorts(cohort_retention: Query) -> Iterator[str]:
    """State the retention of the latest cohort that was followed for long enough, and of earlier ones."""
    *older, latest = _at_common_day(cohort_retention.pl()).rows(named=True)
    joined = parse_period(latest["cohort"]).label
    span = "a year" if latest["days"] == YEAR else count_phrase(latest["days"], "day")
    users, retained = latest["users"], latest["retained"]
    sentence = (
        f"Of the {count_phrase(users, 'user')} who first posted in {joined}, {percent(retained)} kept "
        f"posting for {span} with no break of over {count_phrase(latest['silence_days'], 'day')}."
    )
    bars = [(f"Kept posting for {span}", 100 * retained), ("Paused or stopped", 100 - 100 * retained)]
    link = address("period", latest["cohort"])
    yield (
        Headline(sentence, effect=1 - retained, link=link, bars=bars, unit="%")
        if users >= _MIN_USERS
        else sentence
    )
    interval = f"The 95% interval is {percent(latest['low'])} to {percent(latest['high'])}."
    if older:
        average = sum(row["retained"] * row["users"] for row in older) / sum(row["users"] for row in older)
        interval += f" Of those who began earlier, {percent(average)} did."
    yield interval


@finding("")
def posts_of_newcomers(cohort_posts: Query) -> Iterator[str]:
    """State the share of the last period's posts that its own newcomers made."""
    shares = cohort_posts.pl()
    last = max(shares["period"])
    if last != min(shares["period"]) and shares.filter(period=last)["users"].sum() >= _MIN_USERS:
        share = float(shares.filter(period=last, cohort=last)["share"].sum())
        yield f"In {parse_period(last).label}, first-time posters made {percent(share)} of the posts."


@figure(
    "How long users stay",
    "The share of each cohort that had not yet left, for the twelve largest cohorts. The lines on the bars "
    "are 95% intervals. The first cohort includes everyone who was already there when the data begin.",
    asset="cohort_retention",
)
def retention_curves(cohort_retention: Query) -> list[Chart]:
    """Plot each cohort's retention over the days since joining, and at one day with its interval."""
    curves = cohort_retention.pl().sort("cohort", "days")
    largest = curves.unique("cohort").sort(-pl.col("users"), "cohort")["cohort"].head(_COHORTS_DRAWN)
    drawn = curves.filter(pl.col("cohort").is_in(largest.implode())).with_columns(
        pl.col("retained", "low", "high") * 100, series="cohort"
    )
    colours, common = cohort_colours(drawn["cohort"]), _at_common_day(drawn)
    return plot(
        Axis("Days since the first post", is_log=True),
        Axis("Still posting, %"),
        line=drawn.rename({"days": "x", "retained": "y"}),
        colours=colours,
    ) + bars(
        common.select("low", "high", label="cohort", value="retained", series=pl.lit("")),
        Axis(f"Still posting after {count_phrase(common['days'][0], 'day')}, %"),
        colours={"": SKY},
    )


@figure(
    "Who writes the posts",
    "Each bar is one period's posts. The darker a part, the earlier its authors joined.",
    columns=1,
    needs="All posts lie in one period.",
)
def posts_by_cohort(cohort_posts: Query) -> list[Chart]:
    """Plot each period's posts by their authors' cohort."""
    shares = cohort_posts.pl().sort("period", "cohort")
    return [cohort_bars(shares)] if shares["period"].n_unique() > 1 else []


def _at_common_day(curves: pl.DataFrame) -> pl.DataFrame:
    """Return the cohorts' rows at one year, or else at the latest day that half of the cohorts reach."""
    cohorts = curves["cohort"].n_unique()
    reached = curves.filter(
        pl.col("days") <= YEAR, (pl.col("days") == YEAR) | (2 * pl.len().over("days") >= cohorts)
    )
    return reached.filter(pl.col("days") == pl.max("days")).sort("cohort")


SECTION = ReportSection(
    "cohorts",
    "Who stays?",
    "A cohort is the users who first posted in one year, or in one month, week or day of a short study. "
    "A user leaves at the post before their first long silence, by default of over 180 days, even if they "
    "come back later.",
    position=35,
    findings=(retention_of_cohorts, posts_of_newcomers),
    exhibits=(retention_curves, posts_by_cohort),
)
