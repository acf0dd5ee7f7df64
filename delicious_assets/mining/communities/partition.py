"""This module partitions a graph by a consensus of Leiden runs, and rewired graphs as a baseline."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import sparse

from delicious_assets.compute.consensus import find_consensus
from delicious_assets.compute.engine import Query, spill, sql
from delicious_assets.compute.kernels import Array, thread_map
from delicious_assets.compute.leiden import leiden, modularity
from delicious_assets.mining.communities.settings import CommunitySettings

_REWIRED_PASSES = 3
# A graph with more ties than this gets fewer rewirings, because they differ less from each other.
_TIES_FOR_ALL_REWIRINGS = 100_000
# The rewiring stops after a few graphs if the real one leads by this many times `min_gain` and their range.
_FIRST_REWIRINGS, _SETTLING_FACTOR = 4, 5


@dataclass(frozen=True)
class UserPartition:
    """A partition holds each user's community, and the modularity of the real and the rewired graphs."""

    members: pl.DataFrame
    """The columns are user_id, community (from 1, by size), its stability, ties and inner_ties."""
    ties: int
    modularity: float
    rewired: Array
    """This has the modularity of each rewired graph."""
    note: str | None


def partition_users(pairs: Query, settings: CommunitySettings, seed: int) -> UserPartition:
    """Find communities in the undirected, unweighted graph whose edges are the rows (a, b).

    The baseline partitions random graphs with the same degrees (the configuration model).
    """
    users, edges, note = _edge_list(pairs, settings.max_ties, seed)
    found = find_consensus(_graph(edges, len(users)), users["user_id"], settings.resolution, seed)
    membership = found.groups

    runs = max(1, min(settings.rewirings, settings.rewirings * _TIES_FOR_ALL_REWIRINGS // len(edges)))

    def rewire(run: int) -> float:
        return _rewired_modularity(edges, len(users), settings.resolution, np.random.default_rng([seed, run]))

    rewired = thread_map(rewire, range(min(runs, _FIRST_REWIRINGS)))
    if found.modularity - max(rewired) < _SETTLING_FACTOR * max(settings.min_gain, np.ptp(rewired)):
        rewired += thread_map(rewire, range(len(rewired), runs))

    size_rank = np.argsort(np.argsort(-np.bincount(membership), kind="stable"))
    inner = edges[membership[edges[:, 0]] == membership[edges[:, 1]]]
    members = users.with_columns(
        community=size_rank[membership] + 1,
        stability=found.stability[membership],
        ties=np.bincount(edges.ravel()),
        inner_ties=np.bincount(inner.ravel(), minlength=len(users)),
    )
    return UserPartition(members, len(edges), found.modularity, np.array(rewired), note)


def _edge_list(pairs: Query, max_ties: int, seed: int) -> tuple[pl.DataFrame, Array, str | None]:
    """Return the sorted users, the distinct edges as pairs of their positions, and a note if sampled.

    Loops are dropped, and more than `max_ties` edges are cut down to a random sample.
    """
    ties = spill(sql("SELECT DISTINCT least(a, b) AS a, greatest(a, b) AS b FROM t WHERE a <> b", t=pairs))
    count, note = sql("SELECT count(*) FROM t", t=ties).value(), None
    if count > max_ties:
        ties = spill(sql(f"FROM t ORDER BY hash(a || ' {seed:d} ' || b), a, b LIMIT {max_ties:d}", t=ties))
        note = f"A random {max_ties:,} of the {count:,} ties were used. See communities.max_ties."
    users = sql("SELECT a AS user_id FROM t UNION SELECT b FROM t ORDER BY user_id", t=ties).pl()
    edges = sql(
        """SELECT x.code AS a, y.code AS b
           FROM ties JOIN users x ON x.user_id = ties.a JOIN users y ON y.user_id = ties.b ORDER BY ALL""",
        ties=ties,
        users=users.with_columns(code=pl.int_range(pl.len())),
    )
    return users, edges.pl().to_numpy(order="c"), note


def _graph(edges: Array, size: int) -> sparse.csr_array:
    """Return the symmetric adjacency matrix of the edges, in which a repeated edge weighs more."""
    ends = edges.astype(np.int32).T
    one_way = sparse.csr_array((np.ones(len(edges), np.int64), tuple(ends)), (size, size))
    return one_way + one_way.T


def _rewired_modularity(edges: Array, size: int, resolution: float, rng: np.random.Generator) -> float:
    """Join the ends of the edges at random, and return the modularity that Leiden's method reaches."""
    # This leaves a few loops and double ties, which only raise the baseline.
    graph = _graph(rng.permutation(edges.ravel()).reshape(-1, 2), size)
    groups = leiden(graph, [rng.permutation(size) for _ in range(_REWIRED_PASSES)], resolution)
    return modularity(graph, groups, resolution)
