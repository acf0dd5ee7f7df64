"""Draws the report's figures of what makes a user popular."""

import polars as pl

from delicious_assets.compute.engine import Query, sql
from delicious_assets.mining.tree.features import find_elbow
from delicious_assets.views import pictures
from delicious_assets.views.axes import Axis, log_axis
from delicious_assets.views.charts import bars, plot, thin_log_points, with_series
from delicious_assets.views.colours import BLUE, GREY, INK, RED, SKY
from delicious_assets.views.exhibits import Chart, figure

MODEL_LABELS = {
    "tree": "Decision tree",
    "boosted": "Boosted trees",
    "always_popular": "Always “popular”",
    "random": "Random guess",
}

_SCORE_COLOURS = {"Model": BLUE, "Baseline": GREY}
_RANK_AXIS = log_axis("User's rank by fans")


@figure(
    "Who counts as popular",
    "Fans by rank, for the users with a post and a fan. Popular users lie to the left of the threshold. The "
    "elbow is where the curve is furthest below a straight line between its ends; tree.threshold can put the "
    "threshold there.",
    paper="The top 2,000 and the bottom 7,000 of 330,000 users, by the elbow of this curve.",
    columns=1,
)
def fans_elbow(popularity_features: Query, unlabelled_users: Query) -> list[Chart]:
    """Plot fans against rank, and mark the curve's elbow and the threshold for being popular."""
    labelled = popularity_features.pl()
    fans = pl.concat([labelled["fans"], unlabelled_users.pl()["fans"]]).sort(descending=True)
    curve = pl.DataFrame({"y": fans.filter(fans > 0)}).with_row_index("x", 1)
    above, bend = find_elbow(fans)
    threshold = pl.DataFrame({"x": labelled["is_popular"].sum(), "y": [0, fans[0]]})
    return plot(
        Axis("User's rank by fans", is_whole=True),
        Axis("Fans", is_whole=True),
        line=with_series(
            curve.filter(pl.col("y").is_first_distinct() | pl.col("y").is_last_distinct()), "Fans"
        ),
        dashed=with_series(threshold, "Threshold"),
        rings=with_series(pl.DataFrame({"x": above + 1, "y": bend}), "Elbow"),
        colours={"Threshold": INK, "Elbow": RED},
    )


@figure(
    "Posts against popularity",
    "Dots are users with a post, drawn once where they crowd, the most followed at the left. The line joins "
    "the medians of bands of ranks.",
    paper="Figure 4: the number of bookmarks generally falls with popularity.",
    columns=1,
)
def posts_by_rank(user_popularity: Query) -> list[Chart]:
    """Plot each user's posts against their rank by fans."""
    users = sql("SELECT rank AS x, posts AS y FROM users WHERE posts > 0", users=user_popularity)
    return _plot_by_rank(users, "Posts")


@figure(
    "Use of popular tags against popularity",
    "Dots are users with a tag, drawn once where they crowd. A flat line means that popular users choose "
    "tags no more popular than anyone else's.",
    paper="Figure 6 shows no obvious relationship.",
    columns=1,
)
def tag_popularity_by_rank(popularity_features: Query, unlabelled_users: Query) -> list[Chart]:
    """Plot the popularity of each user's top five tags against the user's rank by fans."""
    users = sql(
        "SELECT rank AS x, tag_popularity AS y FROM (FROM ends UNION ALL BY NAME FROM middle) WHERE y > 0",
        ends=popularity_features,
        middle=unlabelled_users,
    )
    return _plot_by_rank(users, "Mean posts of their top five tags")


@figure(
    "The tree that tells popular users from unpopular",
    "Start at the top and follow the branch that fits the user. Each box gives the share of popular users "
    "among those who reach it. A leaf may answer “popular” below one half, since its cutoff is the one with "
    "the best F1.",
    paper="Figure 7 splits first on early adoptions, at 6.5, and then mostly on posts.",
    columns=1,
    asset="popularity_tree",
)
def decision_tree(popularity_tree: Query) -> list[Chart]:
    """Draw the fitted decision tree, or nothing if it has no split."""
    nodes = popularity_tree.pl()
    return [pictures.tree(nodes)] if len(nodes) > 1 else []


@figure(
    "How well popularity is predicted, and from what",
    "Scores are on users that the model has not seen; whiskers are one standard deviation over the folds. "
    "Among all users, the same answers are scored with the middle of the ranking counted as not popular. "
    "Boosted trees show what a more flexible model makes of the same features. A feature matters as much as "
    "the tree's F1 falls when it is shuffled.",
    paper="F1 0.342 ± 0.047, against 0.222 for a random guess. Always answering “popular” would have scored "
    "0.364.",
)
def popularity_prediction(popularity_scores: Query, popularity_importance: Query) -> list[Chart]:
    """Draw bar charts of each model's F1, and of the tree's permutation importance of each feature."""

    def score_bars(title: str, value: str, spread: str) -> list[Chart]:
        """Draw a bar for each model from the score column `value`, with whiskers of `spread` each way."""
        scores = sql(
            f"""SELECT model AS label, {value} AS value, value - {spread} AS low, value + {spread} AS high,
                if(p_value IS NULL, 'Baseline', 'Model') AS series FROM scores ORDER BY f1 DESC, model""",
            scores=popularity_scores,
        ).pl()
        labelled = scores.with_columns(pl.col("label").replace(MODEL_LABELS))
        return bars(labelled, Axis("F1", domain=(0, 1.15)), title=title, colours=_SCORE_COLOURS)

    features = sql(
        """SELECT replace(feature, '_', ' ') AS label, importance AS value, value - importance_std AS low,
            value + importance_std AS high, '' AS series
        FROM features WHERE model = 'tree' ORDER BY importance DESC, feature""",
        features=popularity_importance,
    ).pl()
    return [
        *score_bars("The two ends of the ranking", "f1", "f1_std"),
        *score_bars("All users", "f1_all_users", "0"),
        *bars(features, Axis("Fall in F1 when shuffled"), title="What the tree relies on", colours={"": SKY}),
    ]


def _plot_by_rank(users: Query, y_title: str) -> list[Chart]:
    """Plot users' values (y) against their rank (x) on log axes, with a line through the bands' medians."""
    medians = sql(
        "SELECT median(x) AS x, median(y) AS y FROM users GROUP BY floor(log10(users.x) * 3) ORDER BY 1",
        users=users,
    )
    return plot(
        _RANK_AXIS,
        log_axis(y_title),
        faint=thin_log_points(sql("SELECT *, 'Users' AS series FROM users", users=users)),
        line=with_series(medians.pl(), "Median"),
        colours={"Median": INK},
    )
