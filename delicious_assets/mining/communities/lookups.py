"""These lookups show a user's community, and each community's page."""

import polars as pl

from delicious_assets.compute.engine import Query, literal, sql
from delicious_assets.views.groups import STABILITY_CAPTION, STABILITY_SQL, group_link, with_names
from delicious_assets.views.lookups import Lookup

_HEADINGS = {"community": "", "slug": "", "name": "Community", "users": "Members", "tags": "Set apart by"}


def named_communities(communities: Query) -> pl.DataFrame:
    """Return the communities with the names and slugs that their distinctive tags give them."""
    query = f"SELECT community, users, tags, leaders, {STABILITY_SQL} AS stability FROM t"
    named = with_names(sql(query, t=communities).pl(), "community", "tags")
    return named.select("community", "name", "users", "stability", "tags", "leaders", "slug")


def _community_of_user(name: str, user_communities: Query, communities: Query) -> Query:
    """Select the community of the user `name`."""
    return sql(
        f"""SELECT named.* EXCLUDE (leaders) FROM named JOIN members USING (community)
            WHERE user_id = {literal(name)}""",
        named=named_communities(communities),
        members=user_communities,
    )


LOOKUPS = (
    Lookup(
        "user",
        "community",
        "Community",
        _community_of_user,
        position=25,
        form="facts",
        headings=_HEADINGS | {"name": "Name"},
        links={"name": group_link("community")},
    ),
    Lookup(
        "study",
        "communities",
        "Communities",
        named_communities,
        position=50,
        caption=f"Groups of users who are tied more to each other than to the rest. {STABILITY_CAPTION}",
        form="unlisted",
        order="community",
        headings=_HEADINGS,
        links={"leaders": "user", "name": group_link("community")},
    ),
    Lookup(
        "community",
        "size",
        "Size",
        "SELECT users AS members FROM communities WHERE community::VARCHAR = $name",
        position=0,
        form="totals",
    ),
    Lookup(
        "community",
        "members",
        "Members",
        """SELECT user_id, posts, fans, top_tags FROM user_communities JOIN user_popularity USING (user_id)
           WHERE community = $name""",
        position=10,
        order="posts DESC, user_id",
        first_rows=25,
        headings={"top_tags": "Tags"},
    ),
    Lookup(
        "community",
        "character",
        "In brief",
        f"""SELECT tags, leaders, round(inner_share, 2) AS inner_share,
                round(chance_share, 2) AS chance_share, {STABILITY_SQL} AS stability
            FROM communities WHERE community = $name""",
        position=20,
        caption=STABILITY_CAPTION,
        form="facts",
        headings={"tags": "Set apart by", "leaders": "Most tied within it"}
        | {"inner_share": "Share of ties within it", "chance_share": "The same by chance"},
        links={"leaders": "user"},
    ),
)
