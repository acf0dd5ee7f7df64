"""Catalogue entries for the models fitted to each focus tag, and for their forecasts."""

from delicious_assets.semantics.measures.tables import NETWORK
from delicious_assets.semantics.simulation.tables import BAND_COLUMNS
from delicious_assets.store.schema import Table, flag, integer, number, text

_MODEL = text(
    "model",
    "`walk` or `zipf`, fitted on the earlier half; or `shuffle`, which is given the later half's tag "
    "frequencies. All three are given its post lengths.",
)
_DISTANCE_COLUMNS = (
    number("distance", "The median run's mean absolute log ratio to the later half; 0.1 is about 10%."),
    number("low", "The 5% quantile of the distance over the runs."),
    number("high", "The 95% quantile of the distance over the runs."),
)

TABLES = (
    Table(
        "tag_fits",
        "Whether walks, fitted on a tag's earlier half, predict the later half better than Zipf's law.",
        (
            NETWORK,
            text("winner", "`walk`, `zipf`, or `undecided` if the interval of the advantage holds zero."),
            number(
                "advantage",
                "Zipf's distance minus the walks' distance, as the median over all pairs of runs.",
            ),
            number("advantage_low", "The 5% quantile of the advantage."),
            number("advantage_high", "The 95% quantile of the advantage."),
            number("walk_wins", "The share of pairs of runs in which walks are closer."),
            flag(
                "is_shuffle_closer",
                "The later half with its tags shuffled is closer than each model in over 95% of pairs of "
                "runs.",
            ),
            number(
                "noise_floor",
                "The median distance between two random halves of the tag's users. Null if one user made "
                "most of the posts.",
                is_nullable=True,
            ),
            number("drift", "The distance between the earlier and the later half themselves."),
            integer("posts", "The tag's number of posts."),
            integer("posts_used", "The number of posts used to fit and judge, at most `tag_fit.max_posts`."),
            integer("trials", "The limit on each model's trials. A search that has settled stops sooner."),
            text("verdict", "The result in words.", shows="prose"),
        ),
        key=("network",),
        order="posts DESC, network",
    ),
    Table(
        "tag_fit_models",
        "Each model's best candidate, and how far the model is from the later half of the tag's posts.",
        (NETWORK, _MODEL, *_DISTANCE_COLUMNS, text("description", "The best candidate, in words.")),
        key=("network", "model"),
        order="network, model",
    ),
    Table(
        "tag_fit_gaps",
        "Each model's distance from the later half of the tag's posts, measure by measure.",
        (
            NETWORK,
            _MODEL,
            text("measure", "One of the ten measures whose mean is the distance."),
            *_DISTANCE_COLUMNS,
        ),
        key=("network", "model", "measure"),
        order="network, model, measure",
        tier="diagnostic",
    ),
    Table(
        "tag_fit_curves",
        "The growth and the binned curves of each fitted model, beside the real ones.",
        (NETWORK, text("model", "`real` (the later half), `walk`, `zipf` or `shuffle`."), *BAND_COLUMNS),
        key=("network", "model", "measure", "point"),
        order="network, model, measure, point",
        tier="plot",
    ),
    Table(
        "vocabulary_forecast",
        "Each tag's vocabulary as each model forecasts it, and as it would have from halfway.",
        (
            NETWORK,
            text(
                "model",
                "`good_turing`, from the tags that only one user has used; the baseline `heaps`, which "
                "extends the power law so far; or the fitted `walk` or `zipf`.",
            ),
            flag("is_backtest", "The forecast was made from halfway, so it can be compared with `observed`."),
            flag(
                "is_best",
                "This is the forecast to quote. It is always `good_turing`, even if another was closer.",
            ),
            integer("posts", "The number of posts at which the vocabulary is forecast."),
            number(
                "vocabulary", "The forecast number of tags. Outside backtests, a closed vocabulary caps it."
            ),
            number(
                "low",
                "The start of a 90% interval from the errors of backtests; null with under three. For `walk` "
                "and `zipf`, only the 5% quantile over the runs, which does not hold the model's own error.",
                is_nullable=True,
            ),
            number("high", "The end of that interval.", is_nullable=True),
            integer("observed", "The real vocabulary, in a backtest.", is_nullable=True),
        ),
        key=("network", "model", "is_backtest", "posts"),
        order="network, model, is_backtest DESC, posts",
    ),
    Table(
        "vocabulary_backtests",
        "Forecasts over one doubling of a tag's posts, from five points in its past. They give the interval.",
        (
            NETWORK,
            text("model", "`good_turing` or `heaps`."),
            integer("from_posts", "The number of posts that the forecast was made from."),
            integer("posts", "The number of posts that it was made for, which is twice `from_posts`."),
            number("vocabulary", "The forecast vocabulary at `posts`."),
            integer("observed", "The real vocabulary at `posts`."),
        ),
        key=("network", "model", "from_posts"),
        order="network, model, from_posts",
        tier="diagnostic",
    ),
)
