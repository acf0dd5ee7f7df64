"""Figures of the models fitted to real tags, and of their forecasts."""

import polars as pl

from delicious_assets.compute.engine import Query, literal, sql
from delicious_assets.semantics.measures.figures import AXES, MAX_TAGS_SHOWN, growth_series
from delicious_assets.views.axes import Axis
from delicious_assets.views.charts import bars, plot
from delicious_assets.views.colours import BLUE, GREEN, GREY, PINK, RED, SKY
from delicious_assets.views.exhibits import Chart, figure
from delicious_assets.views.words import network_label

MODEL_LABELS = {
    "real": "Real",
    "walk": "Walks",
    "zipf": "Zipf",
    "shuffle": "Shuffle",
    "noise_floor": "Noise floor",
    "good_turing": "Good-Turing",
    "heaps": "Trend",
}

_MAX_FITS_SHOWN = 12
_COLOURS = dict(zip(MODEL_LABELS.values(), (BLUE, RED, GREEN, GREY, SKY, PINK, GREY), strict=True))
_SERIES_LABEL = pl.col("model").replace(MODEL_LABELS).alias("series")
_MODEL_ORDER = pl.col("model").replace_strict(list(MODEL_LABELS), range(len(MODEL_LABELS)))


@figure(
    "How far each model is from each tag's later posts",
    "Shorter is closer; 0.1 is an error of about 10% in a typical measure. Whiskers hold nine runs in ten. "
    "Walks and Zipf were fitted on the earlier half of the posts. The other two bars are yardsticks: the "
    "later half with its own tags shuffled, and the noise floor, which is how far apart two halves of the "
    f"tag's users are. At most {_MAX_FITS_SHOWN} tags are drawn.",
    paper="They leave such a fit as beyond their purpose, and guess that the null model will suit some tags.",
    asset="tag_fit_models",
)
def model_distances(tag_fit_models: Query, tag_fits: Query) -> list[Chart]:
    """Draw a bar chart for each tag of every model's distance from the later posts, and the noise floor."""
    models = sql(
        """FROM models UNION ALL BY NAME
        SELECT network, 'noise_floor' AS model, noise_floor AS distance, distance AS low, distance AS high
        FROM fits WHERE noise_floor IS NOT NULL""",
        models=tag_fit_models,
        fits=tag_fits,
    ).pl()
    models = models.sort(_MODEL_ORDER).with_columns(_SERIES_LABEL, value="distance")
    scale = Axis("Distance", domain=(0, 1.3 * max(models["high"]) or 1))
    return [
        panel
        for network in tag_fits.pl()["network"].head(_MAX_FITS_SHOWN)
        for panel in bars(
            models.filter(network=network).with_columns(label="series"),
            scale,
            title=network_label(network),
            colours=_COLOURS,
        )
    ]


@figure(
    "The leading tag against the fitted models",
    "The later half of the posts, real and simulated. A model explains a measure where its band, which "
    "holds nine runs in ten, covers the real line.",
)
def fitted_curves(tag_fit_curves: Query, tag_fits: Query) -> list[Chart]:
    """Plot four measures of the most used tag's later posts against each fitted model's band."""
    network = tag_fits.pl()["network"][0]
    curves = sql(f"FROM t WHERE network = {literal(network)}", t=tag_fit_curves).pl()
    curves = curves.sort(_MODEL_ORDER, "point").with_columns(_SERIES_LABEL)
    titles = {
        "vocabulary": "growth",
        "degree": "degrees",
        "clustering": "clustering",
        "similarity": "similarity",
    }
    return [
        panel
        for measure, title in titles.items()
        for panel in plot(
            *AXES[measure],
            title=f"{network_label(network)}: {title}",
            line=curves.filter(measure=measure).rename({"median": "y"}),
            band=curves.filter(measure=measure),
            colours=_COLOURS,
        )
    ]


@figure(
    "Forecasts of each tag's vocabulary",
    "The forecast goes on from the last post, in a 90% interval that comes from its own past errors. Dashed "
    "lines show what it, the two fitted models and the power law so far (the trend) would have forecast "
    "from halfway: the closer to the real curve, the better. "
    f"At most {MAX_TAGS_SHOWN} tags are drawn.",
)
def forecast(vocabulary_forecast: Query, vocabulary_growth: Query, tag_fits: Query) -> list[Chart]:
    """Plot each tag's real vocabulary growth, its forecast, and the forecasts made from halfway."""
    rows = (
        vocabulary_forecast.pl()
        .sort(_MODEL_ORDER, "posts")
        .with_columns(_SERIES_LABEL, x="posts", y="vocabulary")
    )
    panels = []
    for network in tag_fits.pl()["network"].head(MAX_TAGS_SHOWN):
        future = rows.filter(network=network, is_backtest=False, is_best=True)
        real = growth_series(vocabulary_growth, {network: "Real"})
        panels += plot(
            Axis("Posts"),
            Axis("Distinct other tags"),
            title=network_label(network),
            line=pl.concat([real, future], how="diagonal_relaxed"),
            band=future.drop("y"),
            dashed=rows.filter(network=network, is_backtest=True),
            colours=_COLOURS,
        )
    return panels
