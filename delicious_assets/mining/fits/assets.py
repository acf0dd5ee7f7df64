"""Declares the step that tests whether fans, savers, tags and posts follow power laws, and its checks."""

from delicious_assets.build import Tables, table_asset, tables_of
from delicious_assets.common.coverage import fans_note, with_note
from delicious_assets.compute.engine import Query, Rows, sql
from delicious_assets.mining.fits import fit_distributions, study_histograms
from delicious_assets.mining.fits.settings import FitSettings


def fits_are_in_range(distribution_fits: Query) -> Rows:
    """Lines fall, power laws can be normalised, tails lie within the data and p-values within 0 and 1."""
    return sql(
        """FROM fits WHERE exponent <= if(method = 'mle', 1, 0) OR exponent_low > exponent_high
           OR tail_size > observations OR p_value NOT BETWEEN 0 AND 1""",
        fits=distribution_fits,
    )


def curves_never_rise(distribution_curves: Query) -> Rows:
    """Counts fall with rank, and the share that reaches a value falls with the value."""
    return sql(
        "FROM curves QUALIFY observed > lag(observed) OVER (PARTITION BY quantity, curve ORDER BY x)",
        curves=distribution_curves,
    )


@table_asset(
    group="what_is_popular/distributions",
    tables=["distribution_fits", "distribution_rivals", "distribution_curves", "distribution_samples"],
    checks=[fits_are_in_range, curves_never_rise],
)
def distributions(
    user_popularity: Query,
    bookmark_popularity: Query,
    tag_popularity: Query,
    posts: Query,
    settings: FitSettings,
    seed: int,
) -> Tables:
    """Fit power laws to five counts, and return the distribution_* tables.

    The counts are fans per user, savers per bookmark, posts per tag, posts per user and tags per post.
    """
    quantities = study_histograms(
        users=user_popularity, bookmarks=bookmark_popularity, tags=tag_popularity, posts=posts
    )
    result = fit_distributions(quantities, settings=settings, seed=seed)
    return tables_of(
        with_note(result, "fits", (note := fans_note(user_popularity)) and f"fans: {note}"),
        distribution_fits="fits",
        distribution_rivals="rivals",
        distribution_curves="curves",
        distribution_samples="samples",
    )
