"""Draws the report's figures of the activity clusters."""

from delicious_assets.compute.engine import Query
from delicious_assets.views.axes import Axis
from delicious_assets.views.charts import plot, with_series
from delicious_assets.views.colours import GREY, RED
from delicious_assets.views.exhibits import Chart, figure
from delicious_assets.views.words import count_phrase

_CLUSTERS_SHOWN = 24


@figure(
    "Typical histories of posting",
    "Each panel is one cluster, on its own vertical scale. The solid line is its members' mean. The dashed "
    "line is their DTW barycentre, which aligns their peaks first, and so may show one that they lack. "
    f"Months count from a user's first post. At most {_CLUSTERS_SHOWN} clusters are drawn.",
    paper="Figure 3 has six clusters of 5,015 users: two that burst and fade, two that rise, one always "
    "busy and one nearly idle.",
    columns=3,
    asset="activity_centroids",
)
def cluster_centroids(activity_centroids: Query, cluster_summary: Query) -> list[Chart]:
    """Draw one panel for each cluster, with its mean history and its DTW barycentre."""
    centroids, panels = activity_centroids.pl().rename({"month_index": "x"}), []
    shown = cluster_summary.pl().head(_CLUSTERS_SHOWN)
    for cluster, name, users in shown.select("cluster", "name", "users").rows():
        centroid = centroids.filter(cluster=cluster)
        panels += plot(
            Axis("Month", is_whole=True),
            Axis("Posts a month"),
            title=f"{cluster}. {name.capitalize()}",
            subtitle=count_phrase(users, "user"),
            line=with_series(centroid.rename({"mean_posts": "y"}), "Mean"),
            dashed=with_series(centroid.rename({"posts": "y"}), "Barycentre"),
            colours={"Barycentre": GREY},
        )
    return panels


@figure(
    "Would another number of clusters do better?",
    "Silhouette is 1 for clusters that lie well apart and 0 for no structure. Stability is 1 if other seeds "
    "find the same clusters and 0 if they agree only by chance. The ring marks the number in use.",
    paper="Six clusters, with no measure of their quality.",
)
def cluster_choice(cluster_quality: Query) -> list[Chart]:
    """Plot silhouette and stability against the number of clusters, and mark the number in use."""
    panels = []
    for measure in ("silhouette", "stability"):
        points = cluster_quality.pl().rename({"k": "x", measure: "y"})
        scale = Axis(measure.capitalize(), domain=(min([0, *points["y"]]), 1))
        panels += plot(
            Axis("Clusters", is_whole=True),
            scale,
            line=with_series(points, "Tried"),
            rings=with_series(points.filter("is_chosen"), "In use"),
            colours={"In use": RED},
        )
    return panels
