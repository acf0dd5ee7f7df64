"""A tag's cosine similarities compared with those of reference graphs, which the paper says peak at zero."""

import numpy as np
import polars as pl
from scipy import sparse

from delicious_assets.compute.engine import Rows, sql
from delicious_assets.semantics.focus.settings import DEFAULTS, NetworkSettings
from delicious_assets.semantics.measures.cooccurrence import cooccurrence_matrix
from delicious_assets.semantics.measures.similarity import similarity_histogram
from delicious_assets.semantics.posts import TagPosts
from delicious_assets.semantics.simulation import substrates
from delicious_assets.semantics.simulation.substrates import Substrate

# The follow graph is held in memory, at about 100 bytes a follow while it is built.
MIN_FOLLOWS, MAX_FOLLOWS = 200, 3_000_000
# A model as large as a huge tag's network would take longer to build than the network, and show nothing more.
_MAX_NODES, _MAX_DEGREE = 20_000, 200


def compare_similarities(
    posts: TagPosts, follows: Rows | None = None, *, settings: NetworkSettings = DEFAULTS, seed: int = 0
) -> pl.DataFrame:
    """Compute the cosine histograms of a tag's network, of four model graphs of its size, and of the follows.

    Returns graph, nodes, edges, similarity and share. The focus is every tag's neighbour, which alone lifts
    every similarity above zero, so the tag's network is also given without it. The Erdős-Rényi and
    Watts-Strogatz graphs also match its mean degree.
    """
    tag = cooccurrence_matrix(posts, include_focus=True)
    nodes = min(tag.shape[0], _MAX_NODES)
    degree = min(tag.nnz / tag.shape[0], _MAX_DEGREE)
    references = {
        "erdos_renyi": substrates.erdos_renyi(nodes, degree=degree, seed=seed),
        "watts_strogatz": substrates.watts_strogatz(nodes, degree=2 * round(degree / 2), seed=seed),
        "configuration": substrates.configuration_model(nodes, seed=seed),
        "dms": substrates.dorogovtsev_mendes_samukhin(nodes, seed=seed),
    }
    if follows is not None:
        references["follows"] = _undirected_follow_graph(follows)
    graphs = {"tag": tag, "tag_without_focus": tag[:-1, :-1]}
    graphs |= {name: _adjacency_matrix(graph) for name, graph in references.items()}

    frames = []
    for name, weights in graphs.items():
        histogram = similarity_histogram(
            weights, exact_nodes=settings.exact_nodes, sampled_pairs=settings.sampled_pairs, seed=seed
        )
        sizes = {"nodes": weights.shape[0], "edges": weights.nnz // 2}
        frames.append(
            pl.DataFrame({"graph": name, **sizes, "similarity": histogram.centres, "share": histogram.shares})
        )
    return pl.concat(frames)


def _undirected_follow_graph(follows: Rows) -> Substrate:
    """Build an undirected graph of the users, with an edge wherever one follows another."""
    # Numbers follow the names' order, so that a sample of pairs does not depend on the rows' order.
    ends = sql(
        """WITH users AS (
            SELECT user_id, (row_number() OVER (ORDER BY user_id) - 1)::INTEGER AS node
            FROM (SELECT user_id FROM follows UNION SELECT fan_id FROM follows)
        )
        SELECT fans.node AS a, users.node AS b
        FROM follows JOIN users USING (user_id) JOIN users fans ON fans.user_id = fan_id""",
        follows=follows,
    ).pl()
    a, b = ends.to_numpy().T
    return Substrate.from_edges(int(max(a.max(), b.max())) + 1, a, b)


def _adjacency_matrix(graph: Substrate) -> sparse.csr_array:
    """Return a graph as a CSR matrix of ones."""
    ones = np.ones(len(graph.neighbours), np.int32)
    return sparse.csr_array((ones, graph.neighbours, graph.offsets), shape=(len(graph.degrees),) * 2)
