"""Describes the tables of the activity clusters."""

from delicious_assets.store.schema import Table, flag, integer, number, text

_CLUSTER = integer("cluster", "The cluster. They are numbered from 1, the most active first.")

TABLES = (
    Table(
        "activity_clusters",
        "The cluster of each user whose history spans at least `clusters.min_months`.",
        (
            text("user_id", "The user.", shows="user"),
            integer(
                "cluster", _CLUSTER.meaning + " 0 for an outlier, who is like too few others to be in one."
            ),
            integer("months", "Months from their first post to their last, both included."),
            integer("posts", "Their posts."),
            flag(
                "is_fitted",
                "Whether the clusters were fitted on this user. If not, they were assigned after.",
            ),
        ),
        key=("user_id",),
        order="cluster, user_id",
    ),
    Table(
        "activity_centroids",
        "Each cluster's typical history, as long as its median one: Figure 3 of Chen et al. (2008).",
        (
            _CLUSTER,
            integer("month_index", "Months since the first post, from 0."),
            number("posts", "Posts in that month, in the members' DTW barycentre."),
            number(
                "mean_posts",
                "Posts in that month, in the plain mean of the members' histories, each stretched to this "
                "length.",
            ),
        ),
        key=("cluster", "month_index"),
        order="cluster, month_index",
        cites=(
            "Petitjean, Ketterlin and Gancarski (2011). A global averaging method for dynamic time "
            "warping, with applications to clustering. Pattern Recognition 44(3)."
        ),
        tier="plot",
    ),
    Table(
        "cluster_summary",
        "Each cluster's name and size.",
        (
            _CLUSTER,
            text(
                "name",
                "Its shape, such as 'early burst', or else its volume, such as 'busy'. No two are equal.",
            ),
            text("label", "Number, name and rate together, for a legend."),
            integer("users", "The number of users in the cluster."),
            number("share", "The cluster's share of all clustered users."),
            number("posts_a_month", "The members' mean posts a month, each over their own history."),
            flag(
                "has_shape",
                "Whether its mean history has a shape that more members have than chance would produce, at p"
                " < 0.001.",
            ),
            number(
                "shape_p_value",
                "The chance that shuffled months give it as many members of that shape; 1 if it has none.",
            ),
        ),
        key=("cluster",),
        order="cluster",
    ),
    Table(
        "cluster_quality",
        "How well the histories divide into each number of clusters.",
        (
            integer("k", "The number of clusters."),
            number("silhouette", "Mean silhouette by DTW distance: 1 is well apart, 0 is no structure."),
            number(
                "stability", "Mean adjusted Rand index with other seeds' results: 1 is the same, 0 chance."
            ),
            flag("is_chosen", "Whether this is `clusters.k`."),
            number(
                "shuffled_silhouette",
                "The silhouette of clusters found with each user's months shuffled. For the chosen k only.",
                is_nullable=True,
            ),
            number(
                "shuffled_agreement",
                "The adjusted Rand index between the clusters of shuffled months and the real ones. Near 1, "
                "the order of the months plays no part in the clusters.",
                is_nullable=True,
            ),
        ),
        key=("k",),
        order="k",
        tier="diagnostic",
    ),
)
