"""The networks of tags and scenarios, as graphs that can be exported."""

from delicious_assets.compute.engine import Query, sql
from delicious_assets.semantics.by_network import select_network
from delicious_assets.views.graphml import Graph


def graphs(network_summary: Query, cooccurrence_edges: Query, network_nodes: Query) -> dict[str, Graph]:
    """Return every network's edges and nodes as an exportable graph, by network name."""

    def network_rows(rows: Query, network: str) -> Query:
        """Select one network's rows, without the `network` column."""
        return sql("SELECT * EXCLUDE (network) FROM t", t=select_network(rows, network))

    return {
        network: Graph(network_rows(cooccurrence_edges, network), network_rows(network_nodes, network))
        for network in network_summary.pl()["network"]
    }
