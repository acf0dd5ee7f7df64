"""Whether random walks explain the vocabulary: the second paper's model."""

from collections.abc import Iterator

import polars as pl

from delicious_assets.compute.engine import Query, sql
from delicious_assets.semantics.fit.figures import MODELS, fitted_curves, forecast, model_distances
from delicious_assets.views.exhibits import CATTUTO, ReportSection, finding, listing, top
from delicious_assets.views.words import joined, network_label

_OUTCOMES = {
    "walk": "walks come closer for {}",
    "zipf": "Zipf’s law comes closer for {}",
    "undecided": "neither is clearly closer for {}",
}
_NAMED = 4


@finding(
    "No model was fitted",
    because="No tag studied has enough posts and enough other tags beside it. See tag_fit.min_posts.",
)
def verdicts(tag_fits: Query) -> Iterator[str]:
    fits = sql("FROM t ORDER BY posts DESC, network", t=tag_fits).pl()
    outcomes = [
        words.format(_tags(own))
        for winner, words in _OUTCOMES.items()
        if len(own := fits.filter(winner=winner))
    ]
    yield (
        "Random walks and independent draws by Zipf’s law were each fitted to the earlier half of a tag’s "
        f"posts. On the later half, {'; '.join(outcomes)}."
    )
    if len(beaten := fits.filter("is_shuffle_closer")):
        yield (
            f"For {_tags(beaten)}, the later posts with their own tags shuffled are closer than both models: "
            "knowing how often each tag is used counts for more there than either mechanism."
        )


def _tags(fits: pl.DataFrame) -> str:
    names = [network_label(network, ems=36) for network in fits["network"]]
    return joined(names) if len(names) <= _NAMED else f"{len(names):,} tags"


def _forecast_ends(vocabulary_forecast: Query) -> Query:
    """Each model's last forecast, with the relative error that it made from halfway."""
    return sql(
        """WITH ends AS (FROM t QUALIFY posts = max(posts) OVER (PARTITION BY network, model, is_backtest))
        SELECT network, model, ahead.posts, ahead.is_best, round(ahead.vocabulary)::BIGINT AS vocabulary,
            round(ahead.low)::BIGINT AS low, round(ahead.high)::BIGINT AS high,
            tested.vocabulary / nullif(tested.observed, 0) - 1 AS error
        FROM (FROM ends WHERE NOT is_backtest) ahead
        LEFT JOIN (FROM ends WHERE is_backtest) tested USING (network, model)""",
        t=vocabulary_forecast,
    )


@finding("")
def outlook(vocabulary_forecast: Query, vocabulary_backtests: Query) -> Iterator[str]:
    quoted = sql(
        """SELECT network, ends.posts, ends.vocabulary, low, high, count(*) AS backtests
        FROM ends JOIN tested USING (network, model) WHERE is_best AND low IS NOT NULL
        GROUP BY ALL ORDER BY ends.posts DESC, network LIMIT 1""",
        ends=_forecast_ends(vocabulary_forecast),
        tested=vocabulary_backtests,
    )
    for network, posts, vocabulary, low, high, backtests in quoted.pl().rows():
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
    return top(
        """SELECT network[5:] AS "Tag", posts_used AS "Posts used", winner AS "Closer model",
            advantage AS "Advantage", advantage_low AS "From", advantage_high AS "To",
            noise_floor AS "Noise floor", is_shuffle_closer AS "Shuffle beats both"
        FROM t ORDER BY posts DESC, network""",
        t=tag_fits,
    ).with_columns(pl.col("Closer model").replace(MODELS | {"undecided": "Undecided"}))


@listing(
    "The fitted models", "The best candidate of each kind, and the model's distance from the later posts."
)
def models(tag_fit_models: Query, tag_fits: Query) -> pl.DataFrame:
    return top(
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
    return top(
        """SELECT network[5:] AS "Tag", model AS "Model", posts AS "At post", vocabulary AS "Vocabulary",
            if(model IN ('walk', 'zipf'), NULL, low) AS "From",
            if(model IN ('walk', 'zipf'), NULL, high) AS "To",
            round(100 * error, 1) AS "Error from halfway, %" FROM ends ORDER BY posts DESC, network, model""",
        ends=_forecast_ends(vocabulary_forecast),
    ).with_columns(pl.col("Model").replace(MODELS))


SECTION = ReportSection(
    "walks",
    "Do random walks explain it?",
    "In the model, a post is a short random walk from one tag through a hidden graph of ideas. Its rival "
    "knows of no such graph, and draws each tag independently by Zipf's law. Every simulated curve is "
    "synthetic.",
    position=80,
    findings=(verdicts, outlook),
    exhibits=(model_distances, fit_verdicts, fitted_curves),
    details={
        "Forecasts and fitted models": (forecast, forecasts, models),
    },
    authors=CATTUTO,
)
