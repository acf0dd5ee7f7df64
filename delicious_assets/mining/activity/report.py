"""Builds the report's section on how users behave (Chen et al. 2008, section 3.2)."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import polars as pl

from delicious_assets.compute.engine import Query, sql
from delicious_assets.mining.activity.figures import cluster_centroids, cluster_choice
from delicious_assets.views.exhibits import ReportSection, finding, listing, top_rows
from delicious_assets.views.words import count_phrase, join_with_and, percent

# These are Kaufman and Rousseeuw's interpretations of the mean silhouette, by its lower bound.
_SILHOUETTE_WORDS = {
    0.5: "lie well apart",
    0.25: "are only weakly separated",
    -1: "are hardly separated at all",
}
_COURSES = {
    "early burst": "mostly at the start",
    "late burst": "mostly at the end",
    "peaking midway": "most in the middle",
    "fading": "less and less over time",
    "growing": "more and more over time",
    "pausing midway": "least in the middle",
    "levelling off": "steadily after a slow start",
}
# Clusters beat those of shuffled months if their silhouette is higher by the first number. The two
# clusterings count as the same if their adjusted Rand index reaches the second.
_MIN_SILHOUETTE_GAIN, _MIN_AGREEMENT = 0.1, 0.5


@finding("These data cannot show kinds of user", analysis="kinds of user")
def kinds_of_user(cluster_summary: Query, cluster_quality: Query, activity_clusters: Query) -> Iterator[str]:
    """Yield sentences on how many clusters there are, which have a shape, and how well they are separated."""
    clusters = cluster_summary.pl().sort("users", "cluster", descending=[True, False])
    users, outliers = (
        sql("SELECT count(*), count(*) FILTER (cluster = 0) FROM t", t=activity_clusters).pl().row(0)
    )
    apart = f" and {count_phrase(outliers, 'outlier')}" if outliers else ""
    quality, shaped = (
        cluster_quality.pl().filter("is_chosen").row(0, named=True),
        clusters.filter("has_shape"),
    )
    rates = clusters["posts_a_month"]
    answer = (
        f"Long-standing users make {min(rates):,.1f} posts a month in the quietest group, and "
        f"{max(rates):,.1f} in the busiest."
    )
    shares: dict[str, float] = defaultdict(float)
    for name, share in shaped.select("name", "share").rows():
        shares[_COURSES[name.partition(",")[0]]] += share
    if shares:
        courses = join_with_and(
            f"{percent(share)} are in groups that post {how}" for how, share in shares.items()
        )
        yield answer
        yield f"Of these users, {courses}. That is more change than chance would produce."
    else:
        yield f"{answer} No group's posting rises or falls over time more than chance would produce."
    yield (
        f"The {count_phrase(users, 'user')} with a long history fall into "
        f"{count_phrase(len(clusters), 'cluster')}{apart}. {_describe_separation(quality)}"
    )


def _describe_separation(quality: dict[str, Any]) -> str:
    """Return a sentence on how well the clusters are separated, compared with those of shuffled months."""
    silhouette, shuffled = quality["silhouette"], quality["shuffled_silhouette"]
    verdict = next(words for least, words in _SILHOUETTE_WORDS.items() if silhouette >= least)
    if shuffled is None:
        return f"The clusters {verdict}: their silhouette is {silhouette:.2f}, where 1 is perfect."
    figures = f"their silhouette is {silhouette:.2f}, against {shuffled:.2f} with each user’s months shuffled"
    if silhouette - shuffled >= _MIN_SILHOUETTE_GAIN:
        return f"The clusters {verdict}: {figures}."
    if quality["shuffled_agreement"] < _MIN_AGREEMENT:
        return f"The clusters are hardly separated beyond chance: {figures}."
    return (
        f"They differ mostly in how much they post: {figures}, which gives similar clusters "
        f"(adjusted Rand index {quality['shuffled_agreement']:.2f}, where 1 is identical)."
    )


@listing(
    "The clusters",
    "Numbered from the most active. A cluster is named after the course of its posting only if that is more "
    "than chance would produce, and otherwise after how much it posts beside the typical user here.",
)
def clusters(cluster_summary: Query) -> pl.DataFrame:
    """List each cluster's name, size and posting rate, and whether it has a shape."""
    return top_rows(
        """SELECT cluster || '. ' || name AS "Cluster", users AS "Users",
            round(100 * share, 1) AS "Share, %", round(posts_a_month, 1) AS "Posts a month",
            has_shape AS "Has a shape"
        FROM t ORDER BY cluster""",
        t=cluster_summary,
    )


@listing("The outliers", "Long histories that are like too few others to make a cluster.")
def outliers(activity_clusters: Query) -> pl.DataFrame:
    """List the users who fit no cluster, those with the most posts first."""
    return top_rows(
        """SELECT user_id AS "User", posts AS "Posts", months AS "Months",
            round(posts / months, 1) AS "Posts a month"
        FROM t WHERE cluster = 0 ORDER BY posts DESC, user_id""",
        t=activity_clusters,
    )


SECTION = ReportSection(
    "behaviour",
    "How do users behave?",
    "Each long-standing user's posts are counted month by month. Histories are compared by dynamic time "
    "warping (DTW), which lets the same shape come earlier or later, and grouped by k-means.",
    position=30,
    findings=(kinds_of_user,),
    exhibits=(cluster_centroids, clusters),
    details={"Outliers, and the number of clusters": (outliers, cluster_choice)},
)
