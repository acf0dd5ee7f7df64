"""The report's section on whether random walks, the model of Cattuto et al., explain the vocabulary."""

from collections.abc import Iterator

import polars as pl

from delicious_assets.compute.engine import Query, sql
from delicious_assets.semantics.fit.figures import MODEL_LABELS, fitted_curves, forecast, model_distances
from delicious_assets.views.exhibits import CATTUTO, ReportSection, finding, listing, top_rows
from delicious_assets.views.words import join_with_and, network_label

_OUTCOMES = {
    "walk": "random walks imitate {} better than independent draws of tags do",
    "zipf": "independent draws of tags imitate {} better than random walks do",
    "undecided": "neither random walks nor independent draws of tags are clearly better at imitating {}",
}
_MAX_TAGS_NAMED = 4


@finding(
    "These data cannot say",
    because="No tag studied has enough posts and enough other tags beside it. See tag_fit.min_posts.",
    analysis="random walks",
)
def verdicts(tag_fits: Query) -> Iterator[str]:
    """Answer whether random walks explain the tags, and say for which a shuffle beats both models."""
    fits = sql("FROM t ORDER BY posts DESC, network", t=tag_fits).pl()
    first, *others = (
        template.format(f"the posts of {_name_or_count_tags(won)}")
        for winner, template in _OUTCOMES.items()
        if len(won := fits.filter(winner=winner))
    )
    is_won, is_beaten = fits["winner"] == "walk", fits["is_shuffle_closer"]
    if is_won.any():
        answer = "As far as this test goes, yes" if (is_won & ~is_beaten).all() else "Only in part"
    else:
        answer = "No" if (fits["winner"] == "zipf").any() else "The data cannot tell"
    yield " ".join([f"{answer}: {first}.", *(f"{other[0].upper()}{other[1:]}." for other in others)])
    if len(beaten := fits.filter(is_beaten)):
        yield (
            f"For {_name_or_count_tags(beaten)}, the real posts with their tags shuffled are a clearly "
            "better imitation than either model. So how often each tag is used counts for more there than "
            "either mechanism."
        )


def _name_or_count_tags(fits: pl.DataFrame) -> str:
    """Return the fits' tags as a phrase: their names if there are few, and otherwise their number."""
    names = [network_label(network, ems=36) for network in fits["network"]]
    return join_with_and(names) if len(names) <= _MAX_TAGS_NAMED else f"{len(names):,} tags"


def _final_forecasts(vocabulary_forecast: Query) -> Query:
    """Select each model's furthest forecast for each network, with its relative `error` from halfway."""
    return sql(
        """WITH ends AS (FROM t QUALIFY posts = max(posts) OVER (PARTITION BY network, model, is_backtest))
        SELECT network, model, future.posts, future.is_best, round(future.vocabulary)::BIGINT AS vocabulary,
            round(future.low)::BIGINT AS low, round(future.high)::BIGINT AS high,
            backtests.vocabulary / nullif(backtests.observed, 0) - 1 AS error
        FROM (FROM ends WHERE NOT is_backtest) future
        LEFT JOIN (FROM ends WHERE is_backtest) backtests USING (network, model)""",
        t=vocabulary_forecast,
    )


@finding("")
def outlook(vocabulary_forecast: Query, vocabulary_backtests: Query) -> Iterator[str]:
    """State the recommended vocabulary forecast for the tag with the most posts, with its interval."""
    recommended = sql(
        """SELECT network, ends.posts, ends.vocabulary, low, high, count(*) AS backtests
        FROM ends JOIN backtests USING (network, model) WHERE is_best AND low IS NOT NULL
        GROUP BY ALL ORDER BY ends.posts DESC, network LIMIT 1""",
        ends=_final_forecasts(vocabulary_forecast),
        backtests=vocabulary_backtests,
    )
    for network, posts, vocabulary, low, high, backtests in recommended.pl().rows():
        interval = f" (90% interval {low:,} to {high:,}, from the errors of {backtests} backtests)"
        yield (
            f"By {posts:,} posts, {network_label(network, ems=36)} should have been used beside about "
            f"{vocabulary:,} other tags{interval if low < high else ''}."
        )


@listing(
    "The verdict on each tag",
    "The advantage is Zipf's distance less the walks', so a positive one favours walks. The verdict is "
    "undecided where the range of nine pairs of runs in ten holds zero. It is about this history: with other "
    "users, distances could move by as much as the noise floor.",
)
def fit_verdicts(tag_fits: Query) -> pl.DataFrame:
    """List each tag's closer model, the walks' advantage and the noise floor."""
    return top_rows(
        """SELECT network[5:] AS "Tag", posts_used AS "Posts used", winner AS "Closer model",
            advantage AS "Advantage", advantage_low AS "From", advantage_high AS "To",
            noise_floor AS "Noise floor", is_shuffle_closer AS "Shuffle clearly beats both"
        FROM t ORDER BY posts DESC, network""",
        t=tag_fits,
    ).with_columns(pl.col("Closer model").replace(MODEL_LABELS | {"undecided": "Undecided"}))


@listing(
    "The fitted models", "The best candidate of each kind, and the model's distance from the later posts."
)
def models(tag_fit_models: Query, tag_fits: Query) -> pl.DataFrame:
    """List the best candidate of each model for each tag, with its distance from the later posts."""
    return top_rows(
        """SELECT network[5:] AS "Tag", description AS "Model", distance AS "Distance"
        FROM models JOIN fits USING (network) ORDER BY posts DESC, network, distance, model""",
        models=tag_fit_models,
        fits=tag_fits,
    )


@listing(
    "The forecasts in figures",
    "Quote Good-Turing, which goes by the share of tags that only one user has used. The trend is its "
    "baseline. Their 90% intervals come from several backtests; a fitted model has only the one from "
    "halfway, and so no interval.",
)
def forecasts(vocabulary_forecast: Query) -> pl.DataFrame:
    """List each model's furthest vocabulary forecast for each tag, with its error from halfway."""
    return top_rows(
        """SELECT network[5:] AS "Tag", model AS "Model", posts AS "At post", vocabulary AS "Vocabulary",
            if(model IN ('walk', 'zipf'), NULL, low) AS "From",
            if(model IN ('walk', 'zipf'), NULL, high) AS "To",
            round(100 * error, 1) AS "Error from halfway, %" FROM ends ORDER BY posts DESC, network, model""",
        ends=_final_forecasts(vocabulary_forecast),
    ).with_columns(pl.col("Model").replace(MODEL_LABELS))


SECTION = ReportSection(
    "walks",
    "Do random walks explain which tags go together?",
    "Cattuto et al. propose that a user tags a post by a short random walk from one idea to the next, "
    "through a hidden graph of ideas. The rival model has no such graph, and draws each tag independently by "
    "Zipf's law. Both are fitted to the earlier half of a tag's posts, and judged on the later half. Every "
    "simulated curve is synthetic.",
    position=80,
    findings=(verdicts, outlook),
    exhibits=(model_distances, fit_verdicts, fitted_curves),
    details={
        "Forecasts and fitted models": (forecast, forecasts, models),
    },
    authors=CATTUTO,
)
