"""This module finds communities of users from their follows or, without those, from shared interests."""

import polars as pl

from delicious_assets.common.codes import code_posts
from delicious_assets.common.counts import tag_use
from delicious_assets.common.coverage import ACCOUNT_COLUMNS, FollowCoverage, with_note
from delicious_assets.compute.analysis import Result, analysis, collect_notes
from delicious_assets.compute.consensus import STABLE_SIMILARITY
from delicious_assets.compute.engine import Rows, sql
from delicious_assets.errors import TooLittleData
from delicious_assets.mining.communities.distinctive import distinctive_tags
from delicious_assets.mining.communities.partition import UserPartition, partition_users
from delicious_assets.mining.communities.settings import DEFAULTS, CommunitySettings
from delicious_assets.mining.interests.similar import similar_users

_MIN_FOLLOW_COVERAGE = 0.1
_MIN_STANDARD_DEVIATIONS = 3
# A margin is required, because one shuffled data set in forty beats the control by a little.
_MIN_RATIO_TO_CONTROL = 1.2
_TAGS_LISTED, _TAGS_IN_NAME, _LEADERS_LISTED = 10, 3, 5


class Communities(Result):
    """This result holds the communities, their members, and how they compare with chance."""

    members: pl.DataFrame | None
    """These are the rows of `user_communities`, or None if the division is no better than chance."""
    communities: pl.DataFrame | None
    """These are the rows of `communities`, or None in the same case."""
    summary: pl.DataFrame
    """This is the one row of `community_summary`."""


@analysis(posts="user_id bookmark tags", follows="fan_id user_id", accounts=ACCOUNT_COLUMNS)
def find_communities(
    posts: Rows,
    follows: Rows | None = None,
    *,
    accounts: Rows | None = None,
    settings: CommunitySettings = DEFAULTS,
    seed: int = 0,
) -> Communities:
    """Divide users by a consensus of Leiden runs, and name each community by its distinctive tags."""
    user_tags = tag_use.user_tags(code_posts(posts))
    if follows is None:
        follows = pl.DataFrame(schema={"fan_id": pl.String, "user_id": pl.String})
    coverage = FollowCoverage(follows, accounts)
    if should_use_follows(coverage.graph(), user_tags, settings):
        return communities_from_follows(coverage, user_tags, settings, seed)
    similar = similar_users(posts, seed=seed)
    return communities_from_interests(similar.pairs, similar.scores, user_tags, settings, seed)


def should_use_follows(follows: Rows, user_tags: Rows, settings: CommunitySettings) -> bool:
    """Return whether to divide users by follows rather than by interests.

    Unless the settings decide, the follow graph must have at least a tenth as many users as have tagged.
    """
    if settings.graph:
        return settings.graph == "follows"
    graph_users = sql(
        "SELECT count(*) FROM (SELECT fan_id FROM t UNION SELECT user_id FROM t)", t=follows
    ).value()
    tagging_users = sql("SELECT count(DISTINCT user_id) FROM t", t=user_tags).value()
    return bool(graph_users and graph_users >= _MIN_FOLLOW_COVERAGE * tagging_users)


def communities_from_follows(
    coverage: FollowCoverage, user_tags: Rows, settings: CommunitySettings, seed: int
) -> Communities:
    """Find the communities of the follow graph, ignoring the direction of each follow."""
    pairs = sql("SELECT fan_id AS a, user_id AS b FROM t", t=coverage.graph())
    if sql("FROM t WHERE a <> b LIMIT 1", t=pairs).pl().is_empty():
        raise TooLittleData("There are no follows. See communities.graph.")
    found = _accept_if_significant("follows", partition_users(pairs, settings, seed), user_tags, settings)
    return with_note(found, "summary", coverage.note(user_tags))


def communities_from_interests(
    similar: Rows, scores: Rows | None, user_tags: Rows, settings: CommunitySettings, seed: int
) -> Communities:
    """Find the communities of the graph that joins each user to their most similar users.

    `similar` and `scores` are the rows of `similar_users` and `similar_user_scores`.
    """
    pairs = sql("SELECT user_id AS a, other_id AS b FROM t", t=similar)
    if sql("FROM t LIMIT 1", t=pairs).pl().is_empty():
        raise TooLittleData("There are too few follows, and no two users share a bookmark or a tag.")
    # Nearest neighbours form clumps even among shuffled posts, so beating the rewired graphs is not enough.
    held_out = f"""
        SELECT bool_and(control.is_beaten AND nearest.score >= {_MIN_RATIO_TO_CONTROL} * control.score)
        FROM t nearest JOIN t control USING (test)
        WHERE test = 'hidden_half' AND nearest.model = 'nearest' AND control.model = 'as_active'"""
    beats_control = scores is not None and sql(held_out, t=scores).value()
    rejection = "A test on hidden posts does not show that some users share more interests than others."
    return _accept_if_significant(
        "interests",
        partition_users(pairs, settings, seed),
        user_tags,
        settings,
        None if beats_control else rejection,
    )


def _accept_if_significant(
    graph: str,
    partition: UserPartition,
    user_tags: Rows,
    settings: CommunitySettings,
    rejection: str | None = None,
) -> Communities:
    """Return the partition as communities if it clearly beats the rewired graphs, else only its summary.

    `rejection` is a reason, if one is already known, to reject the partition whatever its modularity.
    """
    members, modularity, rewired = partition.members, partition.modularity, partition.rewired
    if modularity - rewired.mean() <= max(settings.min_gain, _MIN_STANDARD_DEVIATIONS * rewired.std()):
        rejection = (
            f"The best division by {graph} has modularity {modularity:z.2f}, which is no clear gain on the "
            f"{rewired.mean():z.2f} of the same ties rewired at random."
        )
    summary = pl.DataFrame(
        {
            "graph": graph,
            "users": len(members),
            "ties": partition.ties,
            "modularity": modularity,
            "rewired_modularity": rewired.mean(),
            "rewired_low": rewired.min(),
            "rewired_high": rewired.max(),
            "rewirings": len(rewired),
            "has_communities": rejection is None,
        }
    )
    notes = collect_notes(members=rejection or partition.note, communities=rejection, summary=partition.note)
    if rejection:
        return Communities(None, None, summary, notes=notes)
    return Communities(
        members.select("user_id", "community"),
        _describe_communities(members, user_tags),
        summary,
        notes=notes,
    )


def _describe_communities(members: pl.DataFrame, user_tags: Rows) -> pl.DataFrame:
    """Return the rows of `communities`: each one's size, inner ties, leaders, distinctive tags and name."""
    uses = sql(
        "SELECT community AS side, user_id, tag FROM user_tags JOIN members USING (user_id)",
        user_tags=user_tags,
        members=members,
    )
    tags = distinctive_tags(uses).group_by(community="side").agg(tags=pl.col("tag").head(_TAGS_LISTED))
    return (
        members.sort(-pl.col("inner_ties"), "user_id")
        .group_by("community")
        .agg(
            users=pl.len(),
            inner_share=pl.col("inner_ties").sum() / pl.col("ties").sum(),
            chance_share=pl.col("ties").sum() / members["ties"].sum(),
            leaders=pl.col("user_id").head(_LEADERS_LISTED),
            stability=pl.first("stability"),
            is_stable=pl.first("stability") >= STABLE_SIMILARITY,
        )
        .join(tags, "community", how="left")
        .with_columns(
            pl.col("tags").fill_null([]), name=pl.col("tags").list.head(_TAGS_IN_NAME).list.join(", ")
        )
        .sort("community")
    )
