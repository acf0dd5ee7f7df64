"""This module chooses the posts that the tag model counts, learns from and is tested on."""

from typing import NamedTuple

import polars as pl

from delicious_assets.compute.engine import Rows, spill, sql
from delicious_assets.semantics.tagging.evidence import LATEST_FIRST, TagHistory, posts_with_tags
from delicious_assets.semantics.tagging.settings import TaggingSettings

_RECENT_QUANTILE, _CUT_QUANTILE = 0.7, 0.9
# Cues are counted without the training posts, so most posts must stay out of the training set.
_MAX_TRAINING_SHARE = 1 / 3


class PostSplit(NamedTuple):
    """A split holds a pool of posts in memory, and the history that each part of it may be shown."""

    pool: pl.DataFrame
    """These are a random sample and the chosen posts, the oldest first. `is_early` marks those before the cut
    in time; `is_training`, `is_latest` and `is_later` mark the training posts and those of the two tests. A
    training post must `skip` so many of its user's posts to see only earlier ones."""
    for_training: TagHistory
    without_latest: TagHistory
    before_cut: TagHistory
    is_sampled: bool


def split_posts(posts: Rows, settings: TaggingSettings, seed: int) -> PostSplit:
    """Hold out samples of users' latest posts and of the last tenth, and choose others for training."""
    posts, user_count = posts_with_tags(posts), max(settings.training_posts, settings.test_posts)
    users = sql(
        f"""SELECT user_id, row_number() OVER (ORDER BY hash(user_id, {seed}), user_id) AS turn,
                sum(count(*)) OVER ()::BIGINT AS total
            FROM posts GROUP BY user_id QUALIFY turn <= {user_count}""",
        posts=posts,
    ).pl()
    count = users["total"][0]
    in_sample = f"hash(tie, {seed}) / 2 ** 64 <= {settings.cue_posts / count}"
    # One pass over all posts gives both a random sample of them and every post of the sampled users.
    needed = f"FROM posts LEFT JOIN users USING (user_id) WHERE turn IS NOT NULL OR {in_sample}"
    read = spill(sql(needed, posts=posts, users=users.drop("total")))
    quantiles = f"quantile_disc(second, [0, {_RECENT_QUANTILE}, {_CUT_QUANTILE}])"
    first, recent, cut = sql(f"SELECT {quantiles} FROM read WHERE {in_sample}", read=read).value()
    is_early = f"second < {cut}" if first < cut else "true"
    training_posts = min(settings.training_posts, int(count * _MAX_TRAINING_SHARE))
    requests = _choose_requests(read, is_early, recent, training_posts, settings.test_posts, seed)
    pool = sql(
        f"""SELECT * EXCLUDE (turn), {is_early} AS is_early
            FROM read LEFT JOIN requests USING (user_id, bookmark)
            WHERE skip IS NOT NULL OR {in_sample} ORDER BY second, tie DESC, user_id""",
        read=read,
        requests=requests,
    ).pl()
    by_user = by_bookmark = sql("SELECT * EXCLUDE (turn) FROM read", read=read)
    if is_sampled := count > settings.cue_posts:
        by_bookmark = spill(sql("FROM posts SEMI JOIN t USING (bookmark)", posts=posts, t=requests))
    latest = requests.filter("is_latest").select("user_id", "bookmark")

    def history(condition: str) -> TagHistory:
        """Return the history of the posts that an SQL `condition`, which follows `FROM posts`, leaves."""
        text = f"FROM posts {condition}"
        own, crowd = (sql(text, posts=rows, latest=latest) for rows in (by_user, by_bookmark))
        return TagHistory([own], [crowd])

    not_latest = "ANTI JOIN latest USING (user_id, bookmark)"
    return PostSplit(
        pool.with_columns(pl.col(pl.Boolean).fill_null(False)),
        history(f"{not_latest} WHERE {is_early}"),
        history(not_latest),
        history(f"WHERE {is_early}"),
        is_sampled,
    )


def _choose_requests(
    read: Rows, is_early: str, recent: float, training_posts: int, test_posts: int, seed: int
) -> pl.DataFrame:
    """Choose the training and test posts among those of the sampled users, who have a `turn`.

    A third of the training posts are drawn from those since the time `recent`, where heavy users weigh most.
    The rest are each user's latest, then each user's next latest, and so on.
    """
    placed = sql(
        f"""SELECT user_id, bookmark, second, hash(tie, {seed}) AS lot, {is_early} AS is_early,
                turn <= {test_posts} AS is_tested, is_tested AND row_number() OVER latest = 1 AS is_latest,
                count(*) FILTER (is_early) OVER latest - (is_tested AND first(is_early) OVER latest)::INTEGER
                    AS skip
            FROM read WHERE turn IS NOT NULL
            WINDOW latest AS (PARTITION BY user_id ORDER BY {LATEST_FIRST})""",
        read=read,
    )
    return sql(
        f"""WITH early AS (FROM placed WHERE is_early AND NOT is_latest),
            recent AS (
                SELECT user_id, bookmark, true AS is_drawn FROM early WHERE second >= {recent}
                ORDER BY lot, user_id LIMIT {training_posts // 3}),
            training AS (
                SELECT early.* FROM early LEFT JOIN recent USING (user_id, bookmark)
                ORDER BY is_drawn NULLS LAST, skip, lot, user_id LIMIT {training_posts}),
            later AS (FROM placed WHERE NOT is_early ORDER BY lot, user_id LIMIT {test_posts})
            SELECT user_id, bookmark, skip, is_latest,
                bool_or(part = 'training') AS is_training, bool_or(part = 'later') AS is_later
            FROM (SELECT *, 'training' AS part FROM training UNION ALL SELECT *, 'later' FROM later
                  UNION ALL SELECT *, 'latest' FROM placed WHERE is_latest)
            GROUP BY ALL""",
        placed=spill(placed),
    ).pl()
