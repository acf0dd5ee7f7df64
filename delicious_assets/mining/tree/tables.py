"""Describes the tables of the popularity tree."""

from delicious_assets.store.schema import Table, flag, integer, number, text

_FEATURE_NAMES = "'posts', 'early_adoptions' or 'tag_popularity'"
_RANK_COLUMNS = (
    text("user_id", "The user.", shows="user"),
    integer("fans", "Users who follow them."),
    integer("rank", "Their rank by fans."),
)
_FEATURE_COLUMNS = (
    integer("posts", "Their posts."),
    integer("early_adoptions", "Bookmarks that they were among the first to save."),
    number("tag_popularity", "Mean posts, study-wide, of their five most used tags; 0 with no tags."),
)

TABLES = (
    Table(
        "posts_per_fan",
        "Bookmarks for each fan, in bands of the ranking by fans, over the users who have both.",
        (
            integer("first_rank", "The band's best rank. Bands end at ranks 10, 100, 1,000 and so on."),
            integer("last_rank", "Its worst rank."),
            integer("users", "Users in it."),
            number(
                "mean_ratio",
                "Their mean of posts over fans. Chen et al. (2008) have 75 for less popular users.",
            ),
            number(
                "median_ratio",
                "The median of posts over fans. Chen et al. (2008) have 2 to 8 for most of the top ten.",
            ),
            number("shuffled_ratio", "The mean to expect if posts had nothing to do with fans."),
            integer("more_fans_than_posts", "Users in the band who have more fans than posts."),
        ),
        key=("first_rank",),
        order="first_rank",
        tier="plot",
        uses_follows=True,
    ),
    Table(
        "popularity_features",
        "The most and least followed users with posts, and their features: Figures 4 to 6 of Chen et al. "
        "(2008).",
        (
            *_RANK_COLUMNS,
            flag("is_popular", "Whether they are from the top of the ranking, or else from the bottom."),
            *_FEATURE_COLUMNS,
        ),
        key=("user_id",),
        order="rank, user_id",
        uses_follows=True,
    ),
    Table(
        "unlabelled_users",
        "The columns of `popularity_features` for the users with posts in the middle of the ranking,"
        " whom Chen et al. (2008) leave out.",
        (*_RANK_COLUMNS, *_FEATURE_COLUMNS),
        key=("user_id",),
        order="rank, user_id",
        tier="internal",
    ),
    Table(
        "popularity_tree",
        "The tree fitted on all labelled users, one row a node, depth first: Figure 7 of Chen et al. (2008).",
        (
            integer("node", "The node. The root is 0."),
            integer("parent", "The node above. Null at the root.", is_nullable=True),
            integer("depth", "Steps from the root."),
            text("condition", "What leads here from the parent. Null at the root.", is_nullable=True),
            text("feature", f"What it splits on: {_FEATURE_NAMES}. Null at a leaf.", is_nullable=True),
            number("threshold", "Values up to this go to the first child. Null at a leaf.", is_nullable=True),
            integer("users", "Labelled users who reach it."),
            integer("popular", "The popular ones among them."),
            flag("is_leaf", "Whether the node is a leaf, which gives a prediction."),
            flag("is_popular", "A leaf's answer, by the cutoff that gives the best F1.", is_nullable=True),
            text("rule", "All the conditions from the root, in words."),
        ),
        key=("node",),
        order="node",
        uses_follows=True,
    ),
    Table(
        "popularity_scores",
        "Cross-validated scores for the popular class. The tree of Chen et al. (2008) has F1 0.342.",
        (
            text(
                "model",
                "'tree', the more flexible 'boosted', or the baselines 'always_popular' and 'random'.",
            ),
            number("f1", "Mean F1 over the folds, on the two ends of the ranking, as in Chen et al. (2008)."),
            number("f1_std", "The standard deviation of F1 over the folds."),
            number("precision", "Mean precision."),
            number("recall", "Mean recall."),
            number(
                "p_value",
                "The p-value of the gain in F1 over 'always_popular'. Null for a baseline.",
                is_nullable=True,
            ),
            flag("is_better", "Whether the p-value is below 0.05. Null for a baseline.", is_nullable=True),
            text("verdict", "The result of that test as a sentence. Null for a baseline.", is_nullable=True),
            number(
                "f1_all_users",
                "Mean F1 when the users in the middle of the ranking are scored too, as not popular.",
            ),
        ),
        key=("model",),
        order="f1 DESC, model",
        uses_follows=True,
    ),
    Table(
        "popularity_importance",
        "Out-of-fold permutation importance.",
        (
            text("model", "'tree' or 'boosted'."),
            text("feature", f"{_FEATURE_NAMES}."),
            number("importance", "The mean fall in held-out F1 when this feature is shuffled."),
            number("importance_std", "Its standard deviation over the folds."),
        ),
        key=("model", "feature"),
        order="model DESC, importance DESC, feature",
    ),
)
