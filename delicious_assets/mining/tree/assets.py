"""Declares the steps that label popular users and fit the decision tree, and their checks."""

from delicious_assets.build import TableResult, Tables, table_asset, tables_of
from delicious_assets.common.coverage import fans_note
from delicious_assets.compute.engine import Query, Rows, sql
from delicious_assets.mining.tree import features, model, per_fan
from delicious_assets.mining.tree.settings import TreeSettings


def popular_users_have_more_fans(popularity_features: Query) -> Rows:
    """Every popular user has more fans than every unpopular one."""
    return sql(
        "FROM users WHERE is_popular AND fans <= (SELECT max(fans) FROM users WHERE NOT is_popular)",
        users=popularity_features,
    )


@table_asset(
    group="what_wins_fans/tree",
    tables=["popularity_features", "unlabelled_users"],
    checks=[popular_users_have_more_fans],
)
def popularity_features(
    user_popularity: Query, user_tags: Query, tag_popularity: Query, settings: TreeSettings, seed: int
) -> Tables:
    """Label the most and least followed users, and compute the features of them and of those in between."""
    rankings = user_popularity, user_tags, tag_popularity
    labelled = features.popularity_features(*rankings, settings=settings, seed=seed)
    return {
        "popularity_features": TableResult(labelled, fans_note(user_popularity)),
        "unlabelled_users": features.unlabelled_users(labelled, *rankings),
    }


@table_asset(group="what_wins_fans/tree")
def posts_per_fan(user_popularity: Query) -> Rows:
    """Compute the ratio of posts to fans in each band of the ranking by fans."""
    return per_fan.posts_per_fan(user_popularity)


def children_divide_their_parent(popularity_tree: Query) -> Rows:
    """The users of a node that splits are those of its children."""
    return sql(
        """FROM nodes LEFT JOIN (SELECT parent AS node, sum(users) AS below FROM nodes GROUP BY ALL)
           USING (node) WHERE NOT is_leaf AND users IS DISTINCT FROM below""",
        nodes=popularity_tree,
    )


def tree_beats_a_constant_answer(popularity_scores: Query) -> Rows:
    """The model of what makes a user popular is not clearly better than calling every user popular."""
    return sql("FROM scores WHERE model = 'tree' AND NOT is_better", scores=popularity_scores)


@table_asset(
    group="what_wins_fans/tree",
    tables=["popularity_tree", "popularity_scores", "popularity_importance"],
    checks=[children_divide_their_parent],
    warnings=[tree_beats_a_constant_answer],
)
def tree(popularity_features: Query, unlabelled_users: Query, settings: TreeSettings, seed: int) -> Tables:
    """Fit and cross-validate the popularity tree, and return its nodes, scores and feature importance."""
    result = model.popularity_tree(popularity_features, unlabelled_users, settings=settings, seed=seed)
    return tables_of(
        result, popularity_tree="nodes", popularity_scores="scores", popularity_importance="importance"
    )
