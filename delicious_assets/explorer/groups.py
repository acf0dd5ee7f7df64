"""Finds the topic or community that an address names."""

from dataclasses import dataclass

import polars as pl

from delicious_assets.compute.engine import sql
from delicious_assets.mining.communities.lookups import named_communities
from delicious_assets.semantics.topics.lookups import named_topics
from delicious_assets.views.addresses import Subject
from delicious_assets.views.colours import group_colour
from delicious_assets.views.groups import group_holding
from delicious_assets.views.snapshot import Snapshot

_HOLDINGS = {
    "topic": ("tag_topics", 'SELECT topic AS "group", tag FROM t WHERE is_core ORDER BY ALL'),
    "community": (
        "communities",
        """SELECT community AS "group", tag
           FROM (SELECT community, unnest(tags) AS tag, generate_subscripts(tags, 1) AS rank FROM t)
           ORDER BY rank, community""",
    ),
}
GROUP_SUBJECTS = tuple(_HOLDINGS)


@dataclass(frozen=True)
class Group:
    """How a topic or a community is presented on its own page."""

    number: int
    name: str
    slug: str
    colour: str


def describe_group(snapshot: Snapshot, subject: Subject, number: int) -> Group:
    """Return the name, slug and colour of the group with this number."""
    rows = _named(snapshot, subject).filter(pl.col(subject) == number).select("name", "slug").rows()
    # In the middle of a run, a group's members can be published before the group is.
    name, slug = rows[0] if rows else (f"{subject.capitalize()} {number}", str(number))
    return Group(number, name, slug, group_colour(number))


def group_number(snapshot: Snapshot, subject: Subject, slug: str) -> int | None:
    """Return the number of the group that has this slug, or else of the one that now holds its tags."""
    if len(present := _named(snapshot, subject).filter(pl.col("slug") == slug)):
        return int(present[subject].item())
    table, query = _HOLDINGS[subject]
    return group_holding(slug, sql(query, t=snapshot.table(table)).pl())


def _named(snapshot: Snapshot, subject: Subject) -> pl.DataFrame:
    """Return all topics or all communities, with their names and slugs."""
    if subject == "topic":
        return named_topics(snapshot.table("topics"))
    return named_communities(snapshot.table("communities"))
