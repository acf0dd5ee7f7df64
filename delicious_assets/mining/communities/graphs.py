"""This module offers the follow graph for export."""

from delicious_assets.compute.engine import Query, sql
from delicious_assets.views.graphml import Graph


def graphs(follows: Query, user_popularity: Query, user_communities: Query) -> dict[str, Graph]:
    """Return the directed follow graph, with each user's fans, posts and community as attributes."""
    users = sql(
        """SELECT user_id, fans, posts, community FROM users LEFT JOIN members USING (user_id)
           WHERE user_id IN (SELECT unnest([fan_id, user_id]) FROM follows)""",
        users=user_popularity,
        members=user_communities,
        follows=follows,
    )
    return {"follows": Graph(follows, users, is_directed=True)}
