"""Work that is done one network at a time."""

from collections.abc import Iterable, Mapping

import polars as pl

from delicious_assets.compute.engine import Query, Rows, literal, sql, union

NO_FOCUS = (
    "There is no focus tag: the posts have no tags, or none that networks.tags or networks.ranks names."
)


def in_words(networks: Iterable[str]) -> str:
    """For a note: `tag:rock` as “rock”, and `walk:main` as the scenario main."""
    parts = (network.partition(":") for network in networks)
    return ", ".join(f"“{name}”" if kind == "tag" else f"the scenario {name}" for kind, _, name in parts)


def of_network(rows: Query, network: str) -> Query:
    return sql(f"FROM given WHERE network = {literal(network)}", given=rows)


def kept_posts(focus_posts: Query, *more: str) -> Query:
    """The real posts that networks are built from, in the columns that simulated posts have and `more`."""
    columns = ", ".join(("network", "position", "focus", "tags", *more))
    return sql(f"SELECT {columns} FROM posts WHERE NOT is_oversized", posts=focus_posts)


def digests(posts: Query) -> dict[str, str]:
    """A hash of each network's posts: a network whose posts did not change is taken from the cache."""
    sums = sql(
        "SELECT network, sum(hash(hash(*COLUMNS(*))))::VARCHAR FROM posts GROUP BY 1 ORDER BY 1", posts=posts
    )
    return dict(sums.pl().rows())


def stacked(found: Mapping[str, Mapping[str, Rows]], part: str) -> Query | None:
    """One part of every network's results, under a `network` column. None if there is no network."""
    each = [
        sql(f"SELECT *, {literal(name)} AS network FROM t", t=parts[part]) for name, parts in found.items()
    ]
    return union(each) if each else None


def frames_of(result: object) -> dict[str, pl.DataFrame]:
    return {name: value for name, value in vars(result).items() if isinstance(value, pl.DataFrame)}
