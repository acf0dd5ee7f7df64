"""Figures of how users behave, who stands out and what makes a user popular."""

import polars as pl

from delicious_assets.engine import Query, sql
from delicious_assets.report import pictures
from delicious_assets.report.charts import (
    BLUE,
    GREY,
    INK,
    RED,
    SKY,
    Axis,
    bars,
    log,
    named,
    plot,
    thinned,
    timeline,
)
from delicious_assets.report.exhibits import Chart, figure
from delicious_assets.report.words import quoted

MODELS = {
    "tree": "Decision tree",
    "boosted": "Boosted trees (ceiling)",
    "always_popular": "Always “popular”",
    "random": "Random guess",
}
SCORE_COLOURS = {"Model": BLUE, "Baseline": GREY}

_RANK = log("User's rank by fans")
_CLUSTERS_SHOWN = 24


@figure(
    "Typical histories of posting",
    "Each panel is one cluster, on its own vertical scale. The solid line is its DTW barycentre, which "
    "aligns its members' peaks before averaging; the dashed line is their plain mean.",
    paper="Figure 3 has six clusters of 5,015 users: two that burst and fade, two that rise, one always "
    "busy and one nearly idle.",
    columns=3,
)
def cluster_centroids(activity_centroids: Query, cluster_summary: Query) -> list[Chart]:
    centroids, panels = activity_centroids.pl().rename({"month_index": "x"}), []
    for cluster, name in cluster_summary.pl().select("cluster", "name").head(_CLUSTERS_SHOWN).rows():
        own = centroids.filter(cluster=cluster)
        panels += plot(
            Axis("Months since first post", is_whole=True),
            Axis("Posts a month"),
            title=f"{cluster}. {name.capitalize()}",
            line=named(own.rename({"posts": "y"}), "Barycentre"),
            dashed=named(own.rename({"mean_posts": "y"}), "Mean"),
            colours={"Mean": GREY},
            has_legend=False,
        )
    return panels


@figure(
    "Would another number of clusters do better?",
    "Silhouette is 1 for clusters that lie well apart and 0 for no structure. Stability is 1 if other seeds "
    "find the same clusters and 0 if they agree only by chance. The ring marks the number in use.",
    paper="Six clusters, with no measure of their quality.",
)
def cluster_choice(cluster_quality: Query) -> list[Chart]:
    panels = []
    for measure in ("silhouette", "stability"):
        points = cluster_quality.pl().rename({"k": "x", measure: "y"})
        scale = Axis(measure.capitalize(), domain=(min([0, *points["y"]]), 1))
        panels += plot(Axis("Clusters", is_whole=True), scale, line=points, rings=points.filter("is_chosen"))
    return panels


@figure(
    "Early adoptions against popularity",
    "Dots are users, drawn once where they crowd; the line is what a power law expects at their rank. Users "
    "far above it save things early yet have few fans. Users with no early adoption cannot be drawn on "
    "these axes.",
    paper="Figure 5, with the fit 41.81 × rank^−0.4229.",
    columns=1,
)
def early_adoptions_by_rank(surprising_users: Query) -> list[Chart]:
    def points(y: str) -> Query:
        return sql(f"SELECT rank AS x, {y} AS y FROM users", users=surprising_users)

    most = sql(
        "SELECT user_id, rank AS x, observed AS y FROM users ORDER BY surprise DESC, user_id LIMIT 5",
        users=surprising_users,
    ).pl()
    return plot(
        _RANK,
        log("Early adoptions"),
        faint=named(thinned(points("observed")), "Users"),
        dashed=named(thinned(points("expected")), "Expected"),
        rings=named(most.with_columns(name=pl.Series(map(quoted, most["user_id"]))), "Most surprising"),
        colours={"Expected": INK, "Most surprising": RED},
    )


@figure(
    "When the rings saved together",
    "A dot is a month in which a member saved bookmarks that another member saved too; a larger dot is more "
    "of them. A steady run raises a flag, and one busy month does not. At most four rings are drawn, each "
    "with its twelve most involved members.",
    paper="Five users who were given a few common bookmarks each month stood out at once.",
    columns=1,
)
def ring_activity(collusion_rings: Query, collusion_evidence: Query) -> list[Chart]:
    months = sql(
        """WITH members AS (
            SELECT ring, user_id FROM evidence WHERE ring <= 4 GROUP BY ring, user_id
            QUALIFY row_number() OVER (PARTITION BY ring ORDER BY count(*) DESC, user_id) <= 12)
        SELECT ring, user_id, month AS x, count(*) AS y FROM evidence JOIN members USING (ring, user_id)
        GROUP BY ALL ORDER BY ALL""",
        evidence=collusion_evidence,
    ).pl()
    months = months.with_columns(label=pl.Series(map(quoted, months["user_id"]))).drop("user_id")
    return [
        timeline(months.filter(ring=ring), title=f"Ring {ring}: {size:,} users", what="Bookmarks in common")
        for ring, size in collusion_rings.pl().select("ring", "size").head(4).rows()
    ]


@figure(
    "Posts against popularity",
    "Dots are users with a post, drawn once where they crowd, the most followed at the left. The line joins "
    "the medians of bands of ranks.",
    paper="Figure 4: the number of bookmarks generally falls with popularity.",
    columns=1,
)
def posts_by_rank(user_popularity: Query) -> list[Chart]:
    users = sql("SELECT rank AS x, posts AS y FROM users WHERE posts > 0", users=user_popularity)
    return _by_rank(users, "Posts")


@figure(
    "Use of popular tags against popularity",
    "Dots are the users labelled popular or unpopular, so the middle ranks are absent. A flat line means "
    "that popular users choose tags no more popular than anyone else's.",
    paper="Figure 6 shows no obvious relationship.",
    columns=1,
)
def tag_popularity_by_rank(popularity_features: Query) -> list[Chart]:
    users = sql("SELECT rank AS x, tag_popularity AS y FROM users", users=popularity_features)
    return _by_rank(users, "Mean posts of their top five tags")


@figure(
    "The tree that tells popular users from unpopular",
    "Start at the top and follow the branch that fits the user. Each box gives the share of popular users "
    "among those who reach it. A leaf may answer “popular” below one half, since its cutoff is the one with "
    "the best F1.",
    paper="Figure 7 splits first on early adoptions, at 6.5, and then mostly on posts.",
    columns=1,
)
def decision_tree(popularity_tree: Query) -> list[Chart]:
    return [pictures.tree(popularity_tree.pl())]


@figure(
    "How well popularity is predicted, and from what",
    "Scores are on users that the model has not seen; whiskers are one standard deviation over the folds. A "
    "feature matters as much as the tree's F1 falls when it is shuffled.",
    paper="F1 0.342 ± 0.047, against 0.222 for a random guess. Always answering “popular” would have scored "
    "0.364.",
)
def popularity_prediction(popularity_scores: Query, popularity_importance: Query) -> list[Chart]:
    scores = sql(
        """SELECT model AS label, f1 AS value, f1 - f1_std AS low, f1 + f1_std AS high,
            if(p_value IS NULL, 'Baseline', 'Model') AS series FROM scores ORDER BY f1 DESC, model""",
        scores=popularity_scores,
    ).pl()
    features = sql(
        """SELECT replace(feature, '_', ' ') AS label, importance AS value, value - importance_std AS low,
            value + importance_std AS high, '' AS series
        FROM features WHERE model = 'tree' ORDER BY importance DESC, feature""",
        features=popularity_importance,
    ).pl()
    return [
        *bars(scores.with_columns(pl.col("label").replace(MODELS)), Axis("F1"), colours=SCORE_COLOURS),
        *bars(features, Axis("Fall in F1 when shuffled"), colours={"": SKY}),
    ]


def _by_rank(users: Query, title: str) -> list[Chart]:
    medians = sql(
        "SELECT median(x) AS x, median(y) AS y FROM users GROUP BY floor(log10(users.x) * 3) ORDER BY 1",
        users=users,
    )
    return plot(
        _RANK,
        log(title),
        faint=named(thinned(users), "Users"),
        line=named(medians.pl(), "Median"),
        colours={"Median": INK},
    )
