"""Each tag's or scenario's network, for export."""

from delicious_assets.compute.engine import Query, sql
from delicious_assets.semantics.by_network import of_network
from delicious_assets.views.graphml import Graph


def graphs(network_summary: Query, cooccurrence_edges: Query, network_nodes: Query) -> dict[str, Graph]:
    def own(rows: Query, network: str) -> Query:
        return sql("SELECT * EXCLUDE (network) FROM own", own=of_network(rows, network))

    return {
        network: Graph(own(cooccurrence_edges, network), own(network_nodes, network))
        for network in network_summary.pl()["network"]
    }
