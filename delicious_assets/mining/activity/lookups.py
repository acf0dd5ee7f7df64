"""Shows a user's activity and activity cluster on their explorer page."""

from contextlib import suppress

import polars as pl

from delicious_assets.compute.engine import Query, literal, sql
from delicious_assets.mining.activity.series import resample
from delicious_assets.views.exhibits import Chart
from delicious_assets.views.lookup_charts import history_chart, posts_over_time
from delicious_assets.views.lookups import Lookup
from delicious_assets.views.snapshot import NotBuilt, Snapshot


def _user_activity(name: str, posts_by_user: Query, study_span: Query, snapshot: Snapshot) -> pl.DataFrame:
    """Return the user's posts in each period, with their cluster's mean history if they have a cluster."""
    of_user, mean = f"WHERE user_id = {literal(name)}", pl.Series()
    with suppress(NotBuilt):
        mean = sql(
            f"SELECT mean_posts FROM centroids JOIN clusters USING (cluster) {of_user} ORDER BY month_index",
            centroids=snapshot.table("activity_centroids"),
            clusters=snapshot.table("activity_clusters"),
        ).pl()["mean_posts"]
    posts = posts_over_time(sql(f"FROM t {of_user}", t=posts_by_user), study_span, is_monthly=len(mean) > 0)
    if mean.is_empty() or posts.is_empty():
        return posts
    return posts.with_columns(cluster_mean=resample([mean.to_numpy()], len(posts))[0].round(2))


def _draw_user_activity(rows: Query) -> list[Chart]:
    """Chart a user's posts over time, beside their cluster's mean where the rows have one."""
    posts = rows.pl()
    if "cluster_mean" not in posts.columns:
        return history_chart(posts)
    return history_chart(
        posts.rename({"cluster_mean": "usual"}), usual="Their cluster, stretched to this span"
    )


LOOKUPS = (
    Lookup(
        "user",
        "activity",
        "Activity",
        _user_activity,
        position=10,
        form="chart",
        order="period",
        draw=_draw_user_activity,
    ),
    Lookup(
        "user",
        "cluster",
        "Activity cluster",
        """SELECT cluster, coalesce(name, 'outlier') AS name, months, posts, users
           FROM activity_clusters LEFT JOIN cluster_summary USING (cluster) WHERE user_id = $name""",
        position=26,
        form="facts",
        headings={"cluster": "", "name": "Kind", "months": "Their months", "posts": "", "users": "Members"},
    ),
)
