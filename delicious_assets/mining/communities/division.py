"""Leiden's division of a graph, beside its division of graphs that have only the same degrees."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from delicious_assets.compute.engine import Query, spill, sql
from delicious_assets.compute.seeding import seeded_igraph
from delicious_assets.compute.sparse import Array
from delicious_assets.mining.communities.settings import CommunitySettings

_LEIDEN_PASSES = 3
# The larger a graph, the less its rewirings differ.
_TIES_FOR_ALL_REWIRINGS = 100_000


@dataclass(frozen=True)
class Division:
    members: pl.DataFrame
    """user_id, community, ties and inner_ties. Communities are numbered from 1 by size."""
    ties: int
    modularity: float
    rewired: Array
    """The modularity of each rewired graph."""
    note: str | None


def divide(pairs: Query, settings: CommunitySettings, seed: int) -> Division:
    """Divide the users of rows (a, b). A tie has no direction and no weight."""
    users, edges, note = _coded(pairs, settings.max_ties, seed)
    membership, modularity = _leiden(edges, settings.resolution, seed)

    runs = max(1, min(settings.rewirings, settings.rewirings * _TIES_FOR_ALL_REWIRINGS // len(edges)))
    rng = np.random.default_rng(seed)
    # Joining the ends at random leaves a few loops and double ties, which only raise the baseline.
    rewired = [
        _leiden(rng.permutation(edges.ravel()).reshape(-1, 2), settings.resolution, seed)[1]
        for _ in range(runs)
    ]

    places = np.argsort(np.argsort(-np.bincount(membership), kind="stable"))
    inner = edges[membership[edges[:, 0]] == membership[edges[:, 1]]]
    members = users.with_columns(
        community=places[membership] + 1,
        ties=np.bincount(edges.ravel()),
        inner_ties=np.bincount(inner.ravel(), minlength=len(users)),
    )
    return Division(members, len(edges), modularity, np.array(rewired), note)


def _coded(pairs: Query, most: int, seed: int) -> tuple[pl.DataFrame, Array, str | None]:
    ties = spill(sql("SELECT DISTINCT least(a, b) AS a, greatest(a, b) AS b FROM t WHERE a <> b", t=pairs))
    count, note = sql("SELECT count(*) FROM t", t=ties).value(), None
    if count > most:
        ties = spill(sql(f"FROM t ORDER BY hash(a || ' {seed:d} ' || b), a, b LIMIT {most:d}", t=ties))
        note = f"A random {most:,} of the {count:,} ties were used. See communities.max_ties."
    users = sql("SELECT a AS user_id FROM t UNION SELECT b FROM t ORDER BY user_id", t=ties).pl()
    edges = sql(
        """SELECT x.code AS a, y.code AS b
           FROM ties JOIN users x ON x.user_id = ties.a JOIN users y ON y.user_id = ties.b ORDER BY ALL""",
        ties=ties,
        users=users.with_columns(code=pl.int_range(pl.len())),
    )
    return users, edges.pl().to_numpy(order="c"), note


def _leiden(edges: Array, resolution: float, seed: int) -> tuple[Array, float]:
    import igraph

    graph = igraph.Graph(edges=edges)
    with seeded_igraph(seed):
        found = graph.community_leiden("modularity", resolution=resolution, n_iterations=_LEIDEN_PASSES)
    return np.array(found.membership), graph.modularity(found.membership, resolution=resolution)
