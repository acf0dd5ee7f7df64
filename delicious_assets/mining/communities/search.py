"""Communities of users: on follows or, without them, on shared interests."""

import polars as pl

from delicious_assets.common.codes import code_posts
from delicious_assets.common.counts import tag_use
from delicious_assets.common.coverage import ACCOUNT_COLUMNS, Coverage, with_note
from delicious_assets.compute.analysis import Result, analysis, collect_notes
from delicious_assets.compute.engine import Rows, sql
from delicious_assets.errors import TooLittleData
from delicious_assets.mining.communities.distinctive import distinctive_tags
from delicious_assets.mining.communities.division import Division, divide
from delicious_assets.mining.communities.settings import DEFAULTS, CommunitySettings
from delicious_assets.mining.interests.similar import similar_users

_MIN_REACH = 0.1
_DEVIATIONS = 3
# Beating the control is not enough: one shuffle in forty may, by a little.
_MIN_LIKENESS = 1.2
_TAGS, _NAMING_TAGS, _LEADERS = 10, 3, 5


class Communities(Result):
    members: pl.DataFrame | None
    """As the table `user_communities`. None if the division is no better than chance."""
    communities: pl.DataFrame | None
    """As `communities`."""
    summary: pl.DataFrame
    """As `community_summary`."""


@analysis(posts="user_id bookmark tags", follows="fan_id user_id", accounts=ACCOUNT_COLUMNS)
def find_communities(
    posts: Rows,
    follows: Rows | None = None,
    *,
    accounts: Rows | None = None,
    settings: CommunitySettings = DEFAULTS,
    seed: int = 0,
) -> Communities:
    """Divide users by Leiden's method, and name each community by its distinctive tags."""
    user_tags = tag_use.user_tags(code_posts(posts))
    if follows is None:
        follows = pl.DataFrame(schema={"fan_id": pl.String, "user_id": pl.String})
    coverage = Coverage(follows, accounts)
    if uses_follows(coverage.graph(), user_tags, settings):
        return by_follows(coverage, user_tags, settings, seed)
    similar = similar_users(posts, seed=seed)
    return by_interests(similar.pairs, similar.scores, user_tags, settings, seed)


def uses_follows(follows: Rows, user_tags: Rows, settings: CommunitySettings) -> bool:
    if settings.graph:
        return settings.graph == "follows"
    reached = sql(
        "SELECT count(*) FROM (SELECT fan_id FROM t UNION SELECT user_id FROM t)", t=follows
    ).value()
    tagging = sql("SELECT count(DISTINCT user_id) FROM t", t=user_tags).value()
    return bool(reached and reached >= _MIN_REACH * tagging)


def by_follows(coverage: Coverage, user_tags: Rows, settings: CommunitySettings, seed: int) -> Communities:
    pairs = sql("SELECT fan_id AS a, user_id AS b FROM t", t=coverage.graph())
    if sql("FROM t WHERE a <> b LIMIT 1", t=pairs).pl().is_empty():
        raise TooLittleData("There are no follows. See communities.graph.")
    found = _judged("follows", divide(pairs, settings, seed), user_tags, settings)
    return with_note(found, "summary", coverage.note(user_tags))


def by_interests(
    similar: Rows, scores: Rows | None, user_tags: Rows, settings: CommunitySettings, seed: int
) -> Communities:
    """From the rows of `similar_users` and `similar_user_scores`."""
    pairs = sql("SELECT user_id AS a, other_id AS b FROM t", t=similar)
    if sql("FROM t LIMIT 1", t=pairs).pl().is_empty():
        raise TooLittleData("There are too few follows, and no two users share a bookmark or a tag.")
    # Nearest neighbours form clumps even among shuffled posts, so beating the rewired graphs is not enough.
    held_out = f"""
        SELECT bool_and(control.is_beaten AND nearest.score >= {_MIN_LIKENESS} * control.score)
        FROM t nearest JOIN t control USING (test)
        WHERE test = 'hidden_half' AND nearest.model = 'nearest' AND control.model = 'as_active'"""
    is_real = scores is not None and sql(held_out, t=scores).value()
    doubt = "Hidden posts do not show that users' nearest are more like them than others are."
    return _judged(
        "interests", divide(pairs, settings, seed), user_tags, settings, None if is_real else doubt
    )


def _judged(
    graph: str, division: Division, user_tags: Rows, settings: CommunitySettings, doubt: str | None = None
) -> Communities:
    members, modularity, rewired = division.members, division.modularity, division.rewired
    if modularity - rewired.mean() <= max(settings.min_gain, _DEVIATIONS * rewired.std()):
        doubt = (
            f"The best division by {graph} has modularity {modularity:z.2f}, which is no clear gain on the "
            f"{rewired.mean():z.2f} of the same ties rewired at random."
        )
    summary = pl.DataFrame(
        {
            "graph": graph,
            "users": len(members),
            "ties": division.ties,
            "modularity": modularity,
            "rewired_modularity": rewired.mean(),
            "rewired_low": rewired.min(),
            "rewired_high": rewired.max(),
            "rewirings": len(rewired),
            "has_communities": doubt is None,
        }
    )
    said = collect_notes(members=doubt or division.note, communities=doubt, summary=division.note)
    if doubt:
        return Communities(None, None, summary, notes=said)
    return Communities(
        members.select("user_id", "community"), _named(members, user_tags), summary, notes=said
    )


def _named(members: pl.DataFrame, user_tags: Rows) -> pl.DataFrame:
    uses = sql(
        "SELECT community AS side, user_id, tag FROM user_tags JOIN members USING (user_id)",
        user_tags=user_tags,
        members=members,
    )
    tags = distinctive_tags(uses).group_by(community="side").agg(tags=pl.col("tag").head(_TAGS))
    return (
        members.sort(-pl.col("inner_ties"), "user_id")
        .group_by("community")
        .agg(
            users=pl.len(),
            inner_share=pl.col("inner_ties").sum() / pl.col("ties").sum(),
            chance_share=pl.col("ties").sum() / members["ties"].sum(),
            leaders=pl.col("user_id").head(_LEADERS),
        )
        .join(tags, "community", how="left")
        .with_columns(
            pl.col("tags").fill_null([]), name=pl.col("tags").list.head(_NAMING_TAGS).list.join(", ")
        )
        .sort("community")
    )
