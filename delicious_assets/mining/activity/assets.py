"""Declares the step that clusters users by their monthly posting, and its checks."""

from delicious_assets.build import Tables, table_asset, tables_of
from delicious_assets.compute.engine import Query, Rows, sql
from delicious_assets.mining.activity.clusters import cluster_activity
from delicious_assets.mining.activity.settings import ClusterSettings


def every_cluster_has_a_centroid(activity_clusters: Query, activity_centroids: Query) -> Rows:
    """Every cluster of a user, unless they are an outlier, has a centroid."""
    return sql(
        "FROM members ANTI JOIN centroids USING (cluster) WHERE cluster != 0",
        members=activity_clusters,
        centroids=activity_centroids,
    )


def cluster_sizes_count_the_members(cluster_summary: Query, activity_clusters: Query) -> Rows:
    """Each cluster's stated size is its number of members."""
    return sql(
        """FROM summary FULL JOIN (SELECT cluster, count(*) AS members FROM members GROUP BY ALL)
           USING (cluster) WHERE cluster != 0 AND users IS DISTINCT FROM members""",
        summary=cluster_summary,
        members=activity_clusters,
    )


def clusters_are_stable(cluster_quality: Query) -> Rows:
    """The activity clusters change with the seed (adjusted Rand index under 0.5); try another clusters.k."""
    return sql("FROM quality WHERE is_chosen AND stability < 0.5", quality=cluster_quality)


@table_asset(
    group="how_users_behave/clusters",
    tables=["activity_clusters", "activity_centroids", "cluster_summary", "cluster_quality"],
    checks=[every_cluster_has_a_centroid, cluster_sizes_count_the_members],
    warnings=[clusters_are_stable],
)
def clusters(monthly_activity: Query, settings: ClusterSettings, seed: int) -> Tables:
    """Cluster users by their monthly posting, and return the four cluster tables."""
    result = cluster_activity(monthly_activity, settings=settings, seed=seed)
    return tables_of(
        result,
        activity_clusters="members",
        activity_centroids="centroids",
        cluster_summary="summary",
        cluster_quality="quality",
    )
