"""Finds bookmarks and tags that are used far more, or less, than their popularity predicts."""

import polars as pl

from delicious_assets.compute.analysis import Result, analysis
from delicious_assets.compute.engine import Rows, spill, sql
from delicious_assets.compute.placeholders import is_placeholder_sql
from delicious_assets.errors import TooLittleData
from delicious_assets.mining.surprise.line import MIN_DISTINCT_RANKS, Expectation, fit_expectation
from delicious_assets.mining.surprise.settings import DEFAULTS, SurpriseSettings


class SurprisingItems(Result):
    """Holds the most surprising bookmarks or tags, and the power law that they were scored against."""

    items: pl.DataFrame
    """The columns are bookmark or tag, users, rank, observed, expected and surprise, the highest first."""
    fit: Expectation


@analysis(posts="bookmark tags")
def surprising_bookmarks(posts: Rows, *, settings: SurpriseSettings = DEFAULTS) -> SurprisingItems:
    """Score the tags given to each bookmark against its rank by savers. Tag stuffing scores high."""
    counts = sql(
        f"""SELECT bookmark, count(*) AS users, sum(len(tags))::BIGINT AS observed
            FROM posts WHERE NOT {is_placeholder_sql()} GROUP BY ALL""",
        posts=posts,
    )
    return _most_surprising(spill(counts), "bookmark", settings.max_items)


@analysis(tag_popularity="tag users posts")
def surprising_tags(tag_popularity: Rows, *, settings: SurpriseSettings = DEFAULTS) -> SurprisingItems:
    """Score each tag's posts against its rank by users. One user's habit, or spam, scores high."""
    counts = sql("SELECT tag, users, posts AS observed FROM tags", tags=tag_popularity)
    return _most_surprising(counts, "tag", settings.max_items)


def _most_surprising(counts: Rows, noun: str, limit: int) -> SurprisingItems:
    """Fit `observed` against rank by users, and return the `limit` items that are furthest from the fit.

    Items with the same two counts score alike, so the fit runs on the distinct pairs.
    """
    pairs = sql(
        """SELECT users, observed, count(*) AS items, 1 + coalesce(sum(items) OVER (
               ORDER BY users DESC RANGE BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING), 0)::BIGINT AS rank
           FROM counts GROUP BY users, observed ORDER BY users, observed""",
        counts=counts,
    ).pl()
    points = pairs.filter(pl.col("observed") > 0)
    if points["rank"].n_unique() < MIN_DISTINCT_RANKS:
        raise TooLittleData(
            f"Surprise needs {MIN_DISTINCT_RANKS} different numbers of users "
            f"among the {noun}s of tagged posts."
        )
    fit = fit_expectation(points["rank"], points["observed"], points["items"])
    items = sql(
        f"""SELECT {noun}, users, rank, observed, expected, surprise
            FROM counts JOIN scores USING (users, observed) ORDER BY surprise DESC, {noun} LIMIT {limit:d}""",
        counts=counts,
        scores=fit.score(pairs),
    ).pl()
    note = f"Expected is {fit.coefficient:,.2f} × rank^{-fit.exponent:.3f}."
    if items["surprise"][0] <= 1:
        note = f"No {noun} has over twice its expected count, so scores only show the line's misfit."
    if (total := int(pairs["items"].sum())) > limit:
        note += f" The table has the {limit:,} most surprising of {total:,} {noun}s (surprise.max_items)."
    return SurprisingItems(items, fit, notes={"items": note})
