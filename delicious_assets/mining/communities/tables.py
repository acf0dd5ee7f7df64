"""These tables hold the communities of users."""

from delicious_assets.store.schema import (
    CONSENSUS,
    LEIDEN,
    STABILITY,
    USER,
    Table,
    flag,
    integer,
    number,
    text,
    texts,
)

_COMMUNITY = integer("community", "The community, numbered from 1 by its size.")

TABLES = (
    Table(
        "user_communities",
        "The community of each user who has a tie. Empty if the division is no better than chance.",
        (USER, _COMMUNITY),
        key=("user_id",),
        order="community, user_id",
        uses_follows=True,
        cites=CONSENSUS,
    ),
    Table(
        "communities",
        "Communities of users by a consensus of Leiden runs, with the tags that set each apart.",
        (
            _COMMUNITY,
            text(
                "name",
                "Its three most distinctive tags; null if no tag sets it apart.",
                is_nullable=True,
                shows="prose",
            ),
            integer("users", "The number of its members."),
            number("inner_share", "The share of its members' ties that lead to other members."),
            number("chance_share", "What `inner_share` would be if ties were made at random."),
            texts(
                "tags",
                "Up to ten tags that its members use more often than other users with as many tags do.",
                shows="tag",
            ),
            texts("leaders", "The five members with the most ties inside it.", shows="user"),
            *STABILITY,
        ),
        key=("community",),
        order="community",
        uses_follows=True,
    ),
    Table(
        "community_summary",
        "The division into communities in one row, beside its baseline.",
        (
            text("graph", "'follows', in either direction, or 'interests': the pairs of `similar_users`."),
            integer("users", "Users with a tie."),
            integer("ties", "Pairs of users that are tied."),
            number("modularity", "The modularity of the division found, at `communities.resolution`."),
            number(
                "rewired_modularity",
                "The mean modularity of rewired graphs, in which each user has as many ties.",
            ),
            number("rewired_low", "The lowest modularity of a rewired graph."),
            number("rewired_high", "The highest modularity of a rewired graph."),
            integer("rewirings", "The number of rewired graphs."),
            flag("has_communities", "Whether the division beats chance, so that communities are listed."),
        ),
        cites=LEIDEN,
        uses_follows=True,
    ),
)
