"""Helpers for steps that compute one network at a time and then combine the results."""

from collections.abc import Iterable, Mapping

import polars as pl

from delicious_assets.compute.engine import Query, Rows, literal, sql, union

NO_FOCUS_NOTE = (
    "There is no focus tag: the posts have no tags, or none that networks.tags or networks.ranks names."
)


def describe_networks(networks: Iterable[str]) -> str:
    """Name networks in a phrase for a note: `tag:rock` as “rock”, and `walk:main` as the scenario main."""
    parts = (network.partition(":") for network in networks)
    return ", ".join(f"“{name}”" if kind == "tag" else f"the scenario {name}" for kind, _, name in parts)


def select_network(rows: Query, network: str) -> Query:
    """Select the rows that belong to one network."""
    return sql(f"FROM given WHERE network = {literal(network)}", given=rows)


def network_posts(focus_posts: Query, *extra_columns: str) -> Query:
    """Select the real posts that networks are built from, which are those that are not oversized.

    The columns are those of simulated posts (network, position, focus, tags) and `extra_columns`.
    """
    columns = ", ".join(("network", "position", "focus", "tags", *extra_columns))
    return sql(f"SELECT {columns} FROM posts WHERE NOT is_oversized", posts=focus_posts)


def network_digests(posts: Query) -> dict[str, str]:
    """Return a hash of each network's posts, by network name, for use as a cache key."""
    sums = sql(
        "SELECT network, sum(hash(hash(*COLUMNS(*))))::VARCHAR FROM posts GROUP BY 1 ORDER BY 1", posts=posts
    )
    return dict(sums.pl().rows())


def concat_networks(results: Mapping[str, Mapping[str, Rows]], part: str) -> Query | None:
    """Concatenate `results[network][part]` over all networks, adding a `network` column.

    Returns None if there is no network.
    """
    queries = [
        sql(f"SELECT *, {literal(name)} AS network FROM t", t=parts[part]) for name, parts in results.items()
    ]
    return union(queries) if queries else None


def frame_fields(result: object) -> dict[str, pl.DataFrame]:
    """Return the fields of a result object that are data frames, by name."""
    return {name: value for name, value in vars(result).items() if isinstance(value, pl.DataFrame)}
