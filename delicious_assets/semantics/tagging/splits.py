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
    """Hold out a sample of users' latest posts and of the last tenth, and choose training posts from the rest.

    Two in three training posts are their user's latest, so that light users count, and one is recent.
    """
    posts = posts_with_tags(posts)
    users = sql(
        f"""SELECT user_id, row_number() OVER (ORDER BY hash(user_id, {seed}), user_id) AS turn,
                sum(count(*)) OVER ()::BIGINT AS total
            FROM posts GROUP BY user_id QUALIFY turn <= {max(settings.training_posts, settings.test_posts)}""",
        posts=posts,
    ).pl()
    count, lot = users["total"][0], f"hash(tie, {seed})"
    in_sample = f"{lot} / 2 ** 64 <= {settings.cue_posts / count}"
    read = spill(
        sql(
            f"FROM posts LEFT JOIN users USING (user_id) WHERE turn IS NOT NULL OR {in_sample}",
            posts=posts,
            users=users.drop("total"),
        )
    )
    first, recent, cut = sql(
        f"SELECT quantile_disc(second, [0, {_RECENT_QUANTILE}, {_CUT_QUANTILE}]) FROM t WHERE {in_sample}",
        t=read,
    ).value()
    is_early = f"second < {cut}" if first < cut else "true"
    chosen = sql(
        f"""WITH placed AS (
                SELECT user_id, bookmark, second, {lot} AS lot, {is_early} AS is_early,
                    row_number() OVER latest = 1 AND turn <= {settings.test_posts} AS is_latest,
                    count(*) FILTER (is_early) OVER latest AS place,
                    turn <= {settings.test_posts} AND first(is_early) OVER latest AS hides_one
                FROM read WHERE turn IS NOT NULL WINDOW latest AS (PARTITION BY user_id ORDER BY {LATEST_FIRST})
            ) SELECT *, place - hides_one::INTEGER AS skip FROM placed""",
        read=read,
    )
    chosen = spill(chosen)
    size = min(settings.training_posts, int(count * _MAX_TRAINING_SHARE))
    requests = sql(
        f"""WITH early AS (FROM chosen WHERE is_early AND NOT is_latest),
            recent AS (FROM early WHERE second >= {recent} ORDER BY lot, user_id LIMIT {size // 3}),
            training AS (
                FROM early ORDER BY (user_id, bookmark) IN (SELECT (user_id, bookmark) FROM recent) DESC, skip, lot, user_id
                LIMIT {size}),
            later AS (FROM chosen WHERE NOT is_early ORDER BY lot, user_id LIMIT {settings.test_posts})
            SELECT user_id, bookmark, any_value(skip) AS skip, bool_or(is_latest) AS is_latest,
                bool_or(part = 'training') AS is_training, bool_or(part = 'later') AS is_later
            FROM (SELECT *, 'training' AS part FROM training UNION ALL SELECT *, 'later' FROM later
                  UNION ALL SELECT *, 'latest' FROM chosen WHERE is_latest)
            GROUP BY user_id, bookmark""",
        chosen=chosen,
    ).pl()
    pool = sql(
        f"""SELECT * EXCLUDE (turn), {is_early} AS is_early FROM read LEFT JOIN requests USING (user_id, bookmark)
            WHERE skip IS NOT NULL OR {in_sample} ORDER BY second, tie DESC, user_id""",
        read=read,
        requests=requests,
    ).pl()
    by_user = sql("SELECT * EXCLUDE (turn) FROM t", t=read)
    is_sampled = count > settings.cue_posts
    savers = sql(
        "FROM posts SEMI JOIN requests USING (bookmark)", posts=posts, requests=requests.select("bookmark")
    )
    by_bookmark = spill(savers) if is_sampled else by_user
    latest = requests.filter("is_latest").select("user_id", "bookmark")

    def history(condition: str) -> TagHistory:
        """Return the history of the posts that an SQL `condition`, which follows `FROM posts`, leaves."""
        own, crowd = (
            sql(f"FROM posts {condition}", posts=rows, latest=latest) for rows in (by_user, by_bookmark)
        )
        return TagHistory([own], [crowd])

    not_latest = "ANTI JOIN latest USING (user_id, bookmark)"
    return PostSplit(
        pool.with_columns(pl.col(pl.Boolean).fill_null(False)),
        history(f"{not_latest} WHERE {is_early}"),
        history(not_latest),
        history(f"WHERE {is_early}"),
        is_sampled,
    )
