"""Draws the figures of link prediction."""

import polars as pl

from delicious_assets.compute.engine import Query, sql
from delicious_assets.views.axes import Axis
from delicious_assets.views.charts import bars
from delicious_assets.views.colours import AMBER, BLUE, GREY, SKY
from delicious_assets.views.exhibits import Chart, figure

MODEL_LABELS = {
    "svm": "SVM",
    "aligned_svm": "Aligned SVM",
    "aligned_svm_as_printed": "Aligned as printed",
    "boosted_trees": "Boosted trees",
    "boosted_trees_untimed": "Trees, no times",
    "always_tie": "Always “tie”",
    "most_popular": "Most popular",
    "adamic_adar": "Adamic-Adar",
    "random_traits": "Random traits",
}

_AXIS_LABELS = {"f1": "F1", "mrr": "Mean reciprocal rank", "recall_at_10": "Recall at 10"}
_SERIES = {
    **dict.fromkeys(["svm", "aligned_svm", "aligned_svm_as_printed"], "Paper's method"),
    **dict.fromkeys(["always_tie", "most_popular", "adamic_adar"], "Baseline"),
    "random_traits": "Control",
}
_COLOURS = {"Paper's method": SKY, "Newer method": BLUE, "Baseline": GREY, "Control": AMBER}


@figure(
    "Finding hidden ties, without the easy ways",
    "Three tests in which remembering who has many ties is of little use. A model sees tags and bookmarks "
    "(“both”), the other ties, or all of these, and has earned its place only if it beats the baselines that "
    "see as much. The control is the same trees on random numbers for each user. Each score is 1 for a model "
    "that is always right. Whiskers are one standard deviation over the folds.",
    columns=1,
    asset="link_scores",
)
def link_controls(link_scores: Query) -> list[Chart]:
    """Draw the models' scores on unseen users, on degree-matched pairs and among hard candidates."""
    return [
        *_score_bars(link_scores, "unseen_users", "f1", "Neither user was seen in training"),
        *_score_bars(link_scores, "matched", "f1", "Against pairs of users with as many ties"),
        *_score_bars(link_scores, "hard", "mrr", "Among the likeliest candidates"),
    ]


@figure(
    "Finding hidden ties among random pairs",
    "This is the protocol of Chen et al., run on this study's data. "
    "The same users are in training and in the test, so whatever the control scores "
    "above a constant answer comes from remembering them. Whiskers are one standard deviation over the "
    "folds. “Aligned as printed” follows the paper's equations to the letter; the aligned SVM gives ties and "
    "non-ties equal weight.",
    paper="Table 5: F1 from 0.266 for an SVM on tags to 0.517 for the aligned SVM on both. Only the SVMs "
    "here are comparable, and on other data.",
    columns=1,
)
def link_prediction(link_scores: Query) -> list[Chart]:
    """Draw every model's F1 under the paper's protocol."""
    return _score_bars(link_scores, "paper", "f1", every_svm=True)


@figure(
    "Finding them among all candidates",
    "Here a user's candidates are all ranked, and the score is the share of their hidden ties that reach the "
    "top ten. Whiskers are one standard deviation over the folds. Where follows are dated, further panels "
    "hide the latest ties, once.",
    columns=1,
)
def link_ranking(link_scores: Query) -> list[Chart]:
    """Draw the models' recall at 10 among all candidates, for random and for the latest hidden ties."""
    titles = {
        "ranking": "Random ties hidden",
        "time_ranking": "Latest ties hidden: users with ties",
        "time_newcomers_ranking": "Latest ties hidden: newcomers",
    }
    return [
        c for name, title in titles.items() for c in _score_bars(link_scores, name, "recall_at_10", title)
    ]


def _score_bars(
    link_scores: Query, protocol: str, metric: str, title: str = "", *, every_svm: bool = False
) -> list[Chart]:
    """Draw each model's `metric` under one protocol as bars, with whiskers of one standard deviation.

    Only the best of the paper's SVMs is shown, unless `every_svm` is set.
    """
    rows = sql(
        f"""SELECT model, evidence, {metric} AS value, greatest(value - coalesce({metric}_std, 0), 0) AS low,
            value + coalesce({metric}_std, 0) AS high
        FROM t WHERE protocol = '{protocol}' AND {metric} IS NOT NULL ORDER BY value DESC, evidence, model""",
        t=link_scores,
    ).pl()
    model = pl.col("model")
    is_svm = model.str.contains("svm")
    evidence = pl.col("evidence").replace({"both+graph": "both + ties", "graph": "ties"})
    rows = rows.filter(~is_svm | (is_svm.cum_sum() == 1) | every_svm).with_columns(
        series=model.replace_strict(_SERIES, default="Newer method"),
        label=pl.format("{}: {}", model.replace(MODEL_LABELS), evidence).str.strip_suffix(": none"),
    )
    return bars(rows, Axis(_AXIS_LABELS[metric]), title=title, colours=_COLOURS)
