"""What makes a user popular."""

from delicious_assets.assets.tables import Tables, table_asset
from delicious_assets.engine import Query, Rows, sql
from delicious_assets.mining.tree import features, model
from delicious_assets.settings import Settings


def popular_users_have_more_fans(popularity_features: Query) -> Rows:
    """Every popular user has more fans than every unpopular one."""
    return sql(
        "FROM users WHERE is_popular AND fans <= (SELECT max(fans) FROM users WHERE NOT is_popular)",
        users=popularity_features,
    )


@table_asset(group="tree", checks=[popular_users_have_more_fans])
def popularity_features(
    user_popularity: Query, user_tags: Query, tag_popularity: Query, settings: Settings
) -> Rows:
    return features.popularity_features(
        user_popularity,
        user_tags,
        tag_popularity,
        max_popular=settings.tree.max_popular,
        popular_share=settings.tree.popular_share,
        unpopular_ratio=settings.tree.unpopular_ratio,
        seed=settings.seed,
    )


def children_divide_their_parent(popularity_tree: Query) -> Rows:
    """The users of a node that splits are those of its children."""
    return sql(
        """FROM nodes LEFT JOIN (SELECT parent AS node, sum(users) AS below FROM nodes GROUP BY ALL)
           USING (node) WHERE NOT is_leaf AND users IS DISTINCT FROM below""",
        nodes=popularity_tree,
    )


def tree_beats_a_constant_answer(popularity_scores: Query) -> Rows:
    """The tree's F1 is significantly above that of calling every user popular."""
    return sql("FROM scores WHERE model = 'tree' AND NOT is_better", scores=popularity_scores)


@table_asset(
    group="tree",
    tables=["popularity_tree", "popularity_scores", "popularity_importance"],
    checks=[children_divide_their_parent],
    warnings=[tree_beats_a_constant_answer],
)
def tree(popularity_features: Query, settings: Settings) -> Tables:
    found = model.popularity_tree(
        popularity_features, leaves=settings.tree.leaves, folds=settings.tree.folds, seed=settings.seed
    )
    return {
        "popularity_tree": found.nodes,
        "popularity_scores": found.scores,
        "popularity_importance": found.importance,
    }
