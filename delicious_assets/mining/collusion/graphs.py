"""This module offers the rings as graphs for export."""

from delicious_assets.compute.engine import Query, sql
from delicious_assets.views.graphml import Graph


def graphs(collusion_rings: Query, collusion_pairs: Query, collusion_evidence: Query) -> dict[str, Graph]:
    """Return graphs of members and flagged pairs, by export name: one of all rings, and one of each."""

    def graph_where(condition: str) -> Graph:
        """Build the graph of the users whose evidence rows meet an SQL condition."""
        nodes = sql(
            f"""SELECT user_id, min(ring) AS ring, count(DISTINCT coalesce(message_id, bookmark)) AS posts,
                    count(DISTINCT coalesce(message_id, bookmark)) FILTER (place = 1) AS posted_first,
                    max(posted_at) AS last_active_at
                FROM evidence WHERE {condition} GROUP BY user_id""",
            evidence=collusion_evidence,
        )
        edges = sql(
            """SELECT user_a, user_b, ring, greatest(shared, within_hour) AS weight, within_minute,
                   within_hour, median_gap_seconds, time_scale, mean_jaccard, q_value
               FROM pairs WHERE is_flagged AND user_a IN (SELECT user_id FROM nodes)
                   AND user_b IN (SELECT user_id FROM nodes)""",
            pairs=collusion_pairs,
            nodes=nodes,
        )
        return Graph(edges, nodes)

    rings = sql("SELECT ring FROM rings ORDER BY ring", rings=collusion_rings).pl()["ring"]
    return {"collusion_rings": graph_where("true")} | {
        f"ring:{ring}": graph_where(f"ring = {ring:d}") for ring in rings
    }
