"""This step finds the communities of users, and its checks test them."""

from delicious_assets.build import Tables, table_asset, tables_of
from delicious_assets.common.coverage import FollowCoverage
from delicious_assets.compute.engine import Query, Rows, sql
from delicious_assets.mining.communities import search
from delicious_assets.mining.communities.settings import CommunitySettings


def communities_count_their_members(communities: Query, user_communities: Query) -> Rows:
    """Each community has as many users as are assigned to it."""
    return sql(
        """FROM communities
           FULL JOIN (SELECT community, count(*) AS assigned FROM members GROUP BY ALL) USING (community)
           WHERE users IS DISTINCT FROM assigned""",
        communities=communities,
        members=user_communities,
    )


def communities_beat_their_baseline(community_summary: Query, user_communities: Query) -> Rows:
    """Every tied user has a community if the division beats the rewired graphs, and otherwise nobody has."""
    return sql(
        """FROM summary WHERE (has_communities AND modularity <= rewired_modularity)
           OR (SELECT count(*) FROM members) <> if(has_communities, users, 0)""",
        summary=community_summary,
        members=user_communities,
    )


@table_asset(
    group="how_users_behave/communities",
    tables=["user_communities", "communities", "community_summary"],
    checks=[communities_count_their_members, communities_beat_their_baseline],
)
def community_search(
    follows: Query,
    accounts: Query,
    similar_users: Query,
    similar_user_scores: Query,
    user_tags: Query,
    settings: CommunitySettings,
    seed: int,
) -> Tables:
    """Divide users into communities by their follows or, if those are too few, by shared interests."""
    coverage = FollowCoverage(follows, accounts)
    if search.should_use_follows(coverage.graph(), user_tags, settings):
        found = search.communities_from_follows(coverage, user_tags, settings, seed)
    else:
        found = search.communities_from_interests(
            similar_users, similar_user_scores, user_tags, settings, seed
        )
    return tables_of(
        found, user_communities="members", communities="communities", community_summary="summary"
    )
