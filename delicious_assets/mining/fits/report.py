"""Builds the report's section on whether popularity follows a power law (Chen et al. 2008, section 3.1)."""

from collections.abc import Iterator

import polars as pl

from delicious_assets.compute.engine import Query
from delicious_assets.mining.fits.distribution import MIN_TRUSTED_SIZE
from delicious_assets.mining.fits.figures import (
    IS_TRUSTED_SQL,
    distribution_tails,
    popularity_by_rank,
    slope_by_sample_size,
)
from delicious_assets.mining.fits.quantities import QUANTITY_LABELS
from delicious_assets.views.exhibits import ReportSection, finding, listing, top_rows
from delicious_assets.views.words import count_phrase, join_with_and

# The paper's Table 3 lists this many tags.
_LEADING_TAGS = 35


@finding("No power law was fitted", because="The counts take too few distinct values.", analysis="power laws")
def power_laws(distribution_fits: Query) -> Iterator[str]:
    """Yield a sentence that names the distributions for which a power law is plausible."""
    tested = distribution_fits.pl().filter(pl.col("observations") >= MIN_TRUSTED_SIZE).drop_nulls("p_value")
    laws = [
        f"{QUANTITY_LABELS[quantity].lower()} (exponent {exponent:.2f})"
        for quantity, exponent in tested.filter("is_power_law").select("quantity", "exponent").rows()
    ]
    among = count_phrase(len(tested), "distribution")
    if laws:
        yield f"Of {among} examined, a power law is plausible for {join_with_and(laws)}."
    elif len(tested):
        yield f"No clear power law was found in the {among} examined."
    else:
        yield f"The counts are too few or too alike to test for a power law, which takes {MIN_TRUSTED_SIZE}."


@listing(
    "Is it a power law?",
    "The rank slope is the measure of Chen et al. The exponent is a different one, of the tail, by maximum "
    f"likelihood, and is left out where that tail has under {MIN_TRUSTED_SIZE} counts or cannot be tested.",
    paper="A rank slope of 0.61 for fans, with no test.",
)
def fits(distribution_fits: Query) -> pl.DataFrame:
    """List each quantity's rank slope, maximum-likelihood exponent with its interval, and verdict."""
    return top_rows(
        f"""SELECT quantity AS "Count", round(r.exponent, 2) AS "Rank slope",
            if(m.is_trusted, round(m.exponent, 2), NULL) AS "Exponent",
            if(m.is_trusted, printf('%.2f to %.2f', m.exponent_low, m.exponent_high), NULL)
                AS "95% interval",
            coalesce(m.verdict, r.verdict) AS "Verdict"
        FROM (FROM t WHERE method != 'mle') r
        FULL JOIN (SELECT *, {IS_TRUSTED_SQL} AS is_trusted FROM t WHERE method = 'mle') m USING (quantity)
        ORDER BY 1""",
        t=distribution_fits,
    ).with_columns(pl.col("Count").replace(QUANTITY_LABELS))


@listing(
    "The power law against its rivals",
    "A negative log-likelihood ratio favours the rival; p is the chance of so large a ratio if neither is "
    "better.",
)
def rivals(distribution_rivals: Query, distribution_fits: Query) -> pl.DataFrame:
    """List the likelihood ratio and p-value of each trusted power law against each rival law."""
    return top_rows(
        f"""SELECT quantity AS "Count", replace(rival, '_', ' ') AS "Rival",
            round(log_ratio, 1) AS "Log ratio", p_value AS p
        FROM t SEMI JOIN (FROM fits WHERE {IS_TRUSTED_SQL}) USING (quantity) ORDER BY 1, 2""",
        t=distribution_rivals,
        fits=distribution_fits,
    ).with_columns(pl.col("Count").replace(QUANTITY_LABELS))


@listing(
    "How skewed the counts are",
    "Zeros are left out. The error is that of the line through count against rank, in powers of ten.",
    paper="38% of users have a fan, and the line's error is 0.157. Only 35 of a million tags are above their "
    "mean.",
)
def skew(distribution_fits: Query) -> pl.DataFrame:
    """List each quantity's zeros, mean, counts above the mean, and the error of its rank line."""
    return top_rows(
        """SELECT quantity AS "Count", observations AS "Above zero", zeros AS "Zero",
            round(mean, 1) AS "Mean", above_mean AS "Above the mean", rmse AS "Error of the line"
        FROM t WHERE method != 'mle' ORDER BY 1""",
        t=distribution_fits,
    ).with_columns(pl.col("Count").replace(QUANTITY_LABELS))


@listing(
    "Tags that lead by one measure only",
    f"Among the top {_LEADING_TAGS} by posts or by distinct bookmarks, but not both. A count of bookmarks is "
    "the easier for one spammer to raise.",
    paper="Table 3, by posts, and the site's cloud, by bookmarks, overlap widely but not wholly.",
)
def tags_by_two_measures(tag_popularity: Query) -> pl.DataFrame:
    """List the tags that are among the leaders by posts or by distinct bookmarks, but not by both."""
    return top_rows(
        f"""SELECT tag AS "Tag", rank() OVER (ORDER BY posts DESC) AS "Rank by posts",
            rank() OVER (ORDER BY bookmarks DESC) AS "Rank by bookmarks", users AS "Users"
        FROM t QUALIFY ("Rank by posts" <= {_LEADING_TAGS}) != ("Rank by bookmarks" <= {_LEADING_TAGS})
        ORDER BY 2, 1""",
        t=tag_popularity,
    )


SECTION = ReportSection(
    "popular",
    position=21,
    findings=(power_laws,),
    exhibits=(popularity_by_rank,),
    details={
        "The tests for a power law": (fits, distribution_tails, rivals),
        "Skew, sample size and the measure of a tag": (skew, slope_by_sample_size, tags_by_two_measures),
    },
)
