"""Labels the most and least followed users, and computes the paper's three features of each."""

import numpy as np
import polars as pl

from delicious_assets.compute.analysis import analysis
from delicious_assets.compute.engine import Rows, sql
from delicious_assets.errors import TooLittleData
from delicious_assets.mining.tree.settings import DEFAULTS, TreeSettings

# This maps each feature's column to its name in the tree's rules.
FEATURES = {"posts": "posts", "early_adoptions": "early adoptions", "tag_popularity": "tag popularity"}
NO_FANS_MESSAGE = "No user with a post has a fan; add follows."
_TOP_TAGS = 5
_REQUIRED_COLUMNS = {
    "user_popularity": "user_id fans rank posts early_adoptions",
    "user_tags": "user_id tag posts",
    "tag_popularity": "tag posts",
}


def find_elbow(fans: pl.Series) -> tuple[int, int]:
    """Find the elbow of the curve of fans by rank, and return the users above it and the fans at it.

    It is the point furthest below the straight line from the first user to the last (Kneedle, Satopää et al.
    2011). Users without a fan are left out, or their number alone would move it.
    """
    curve = fans.filter(fans > 0).sort(descending=True).to_numpy()
    if not len(curve):
        return 0, 0
    index = int((np.linspace(curve[0], curve[-1], len(curve)) - curve).argmax())
    return int((curve > curve[index]).sum()), int(curve[index])


@analysis(**_REQUIRED_COLUMNS)
def popularity_features(
    user_popularity: Rows,
    user_tags: Rows,
    tag_popularity: Rows,
    *,
    settings: TreeSettings = DEFAULTS,
    seed: int = 0,
) -> pl.DataFrame:
    """Label users with posts from both ends of the ranking; the seed chooses among those with equal fans.

    Returns user_id, fans, rank, is_popular and the features. Every popular user has more fans than every
    unpopular one: where too few have any, both classes shrink.
    """
    users = sql(
        "SELECT user_id, fans, rank, posts, early_adoptions FROM users "
        "WHERE posts > 0 AND fans IS NOT NULL ORDER BY user_id",
        users=user_popularity,
    ).pl()
    users = users[np.random.default_rng(seed).permutation(len(users))].sort("fans", maintain_order=True)
    fans = users["fans"].to_numpy()
    if not fans.any():
        raise TooLittleData(NO_FANS_MESSAGE)
    popular = min(
        settings.max_popular,
        find_elbow(users["fans"])[0]
        if settings.threshold == "elbow"
        else int(settings.popular_share * len(users)),
        int(len(users) / (1 + settings.unpopular_ratio)),
    )
    # Shrink both classes until every popular user has more fans than every unpopular one.
    while popular and fans[-popular] == fans[int(popular * settings.unpopular_ratio) - 1]:
        popular -= 1
    if not popular:
        raise TooLittleData(
            "No users stand out by their fans. That takes more follows, or a higher tree.popular_share."
        )
    labelled = pl.concat(
        [
            users.tail(popular).with_columns(is_popular=True),
            users.head(int(popular * settings.unpopular_ratio)).with_columns(is_popular=False),
        ]
    )
    return _with_tag_popularity(labelled, user_tags, tag_popularity)


@analysis(features="user_id", **_REQUIRED_COLUMNS)
def unlabelled_users(
    features: Rows, user_popularity: Rows, user_tags: Rows, tag_popularity: Rows
) -> pl.DataFrame:
    """Return the same features for the users with posts who are not in `features`: the ranking's middle."""
    users = sql(
        """SELECT user_id, fans, rank, posts, early_adoptions
           FROM users ANTI JOIN labelled USING (user_id) WHERE posts > 0 AND fans IS NOT NULL""",
        users=user_popularity,
        labelled=features,
    )
    return _with_tag_popularity(users.pl(), user_tags, tag_popularity)


def _with_tag_popularity(users: pl.DataFrame, user_tags: Rows, tag_popularity: Rows) -> pl.DataFrame:
    """Add tag_popularity to the users: the mean study-wide posts of their five most used tags, or 0."""
    return sql(
        f"""WITH favourites AS (
                SELECT user_id, tag FROM user_tags SEMI JOIN users USING (user_id)
                QUALIFY row_number() OVER (PARTITION BY user_id ORDER BY posts DESC, tag) <= {_TOP_TAGS}
            ), means AS (
                SELECT user_id, sum(posts) / count(*) AS mean
                FROM favourites JOIN tags USING (tag) GROUP BY ALL
            )
            SELECT users.*, coalesce(mean, 0) AS tag_popularity
            FROM users LEFT JOIN means USING (user_id) ORDER BY user_id""",
        users=users,
        user_tags=user_tags,
        tags=tag_popularity,
    ).pl()
