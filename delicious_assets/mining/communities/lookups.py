"""These lookups show a user's community, and each community's page."""

from delicious_assets.views.lookups import Lookup

LOOKUPS = (
    Lookup(
        "user",
        "community",
        "Community",
        """SELECT community, users, tags
           FROM user_communities JOIN communities USING (community) WHERE user_id = $name""",
        position=25,
        form="facts",
        headings={"users": "Members", "tags": "Set apart by"},
    ),
    Lookup(
        "study",
        "communities",
        "Communities",
        "SELECT community, users, tags, leaders FROM communities",
        position=50,
        caption="Groups of users who are tied more to each other than to the rest.",
        form="unlisted",
        order="community",
        headings={"users": "Members", "tags": "Set apart by"},
        links={"leaders": "user"},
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
        """SELECT tags, leaders, round(inner_share, 2) AS inner_share, round(chance_share, 2) AS chance_share
           FROM communities WHERE community = $name""",
        position=20,
        form="facts",
        headings={"tags": "Set apart by", "leaders": "Most tied within it"}
        | {"inner_share": "Share of ties within it", "chance_share": "The same by chance"},
        links={"leaders": "user"},
    ),
)
