"""This module fits the ranker on early posts, and scores it on posts that it has not seen."""

import polars as pl

from delicious_assets.common.baselines.comparison import MIN_TEST_USERS
from delicious_assets.compute.analysis import Result, analysis, collect_notes
from delicious_assets.compute.engine import Query, Rows, spill, sql
from delicious_assets.errors import TooLittleData
from delicious_assets.semantics.tagging import ranker
from delicious_assets.semantics.tagging.evaluation import evaluate, is_tag_used
from delicious_assets.semantics.tagging.evidence import LATEST_FIRST, TagHistory, count_cues, posts_with_tags
from delicious_assets.semantics.tagging.settings import DEFAULTS, TaggingSettings
from delicious_assets.semantics.tagging.suggest import candidate_batches

_TIME_SPLIT_QUANTILE = 0.9
_MIN_TRAINING_POSTS = 200
# Every 20th training post is treated as a new user's, because a study may have few users who are new.
_NEW_USER_EVERY = 20
# Cues are counted without the training posts, so most posts must stay out of the training set.
_MAX_TRAINING_SHARE = 1 / 3


class TagModel(Result):
    """A tag model holds the cue counts, the ranker's weights and the scores on held-out posts."""

    cues: Query
    """These are the rows of `tag_cues`."""
    ranker: pl.DataFrame | None
    """These are the rows of `tag_ranker`, or None if there was too little to learn from."""
    scores: pl.DataFrame | None
    """These are the rows of `tag_suggestion_scores`, or None if too few users could be tested."""


@analysis(posts="user_id bookmark tags posted_at")
def fit_tag_model(posts: Rows, *, settings: TaggingSettings = DEFAULTS, seed: int = 0) -> TagModel:
    """Learn to rank tags, and score that on each user's latest post and on the last tenth of all posts.

    The ranker learns from neither, so the one that is scored is the one that is kept.
    """
    posts = posts_with_tags(posts)
    if not (count := sql("SELECT count(*) FROM posts", posts=posts).value()):
        raise TooLittleData("No post has a tag.")
    sort_key = f"hash(user_id || bookmark, {seed})"
    pool = spill(sql(f"FROM posts WHERE {sort_key} / 2 ** 64 <= {settings.cue_posts / count}", posts=posts))
    cut = sql(
        f"SELECT quantile_disc(epoch_us(posted_at), {_TIME_SPLIT_QUANTILE}) FROM pool", pool=pool
    ).value()
    is_early = f"epoch_us(posted_at) < {cut}"
    if not sql(f"SELECT bool_or({is_early}) FROM pool", pool=pool).value():
        is_early = "true"
    users = sql(
        f"""SELECT user_id FROM posts GROUP BY user_id ORDER BY hash(user_id, {seed}), user_id
            LIMIT {max(settings.training_posts, settings.test_posts)}""",
        posts=posts,
    ).pl()
    sampled_users_posts = spill(sql("FROM posts SEMI JOIN users USING (user_id)", posts=posts, users=users))
    latest = _select_with_skip(
        sampled_users_posts, f"skip = 1 ORDER BY hash(user_id, {seed}), user_id LIMIT {settings.test_posts}"
    )
    later = sql(
        f"FROM pool WHERE NOT {is_early} ORDER BY {sort_key}, user_id, bookmark LIMIT {settings.test_posts}",
        pool=pool,
    ).pl()

    def history_without(condition: str, hidden: pl.DataFrame, uncounted: pl.DataFrame) -> TagHistory:
        """Return the history of the posts that meet the SQL `condition` and are not `hidden`.

        The `uncounted` posts stay in the history, but are left out of the cue counts.
        """
        cues = spill(count_cues(_visible_posts(pool, condition, pl.concat([hidden, uncounted]))))
        seen = _visible_posts(posts, condition, hidden)
        return TagHistory(seen, seen, cues)

    early, nothing = _visible_posts(sampled_users_posts, is_early, latest), latest.clear()
    training_size = min(settings.training_posts, int(count * _MAX_TRAINING_SHARE))
    training = _select_with_skip(
        early, f"true ORDER BY skip, {sort_key}, user_id, bookmark LIMIT {training_size}"
    )
    weights = _train_ranker(training, history_without(is_early, latest, training), seed)
    tests = {
        "latest_post": (latest.drop("skip"), "true", latest),
        "cut_in_time": (later, is_early, nothing),
    }
    scores = [
        rows.with_columns(protocol=pl.lit(protocol))
        for protocol, (test_posts, condition, hidden) in tests.items()
        if test_posts["user_id"].n_unique() >= MIN_TEST_USERS
        for rows in evaluate(test_posts, history_without(condition, hidden, nothing), weights)
    ]
    return TagModel(
        count_cues(pool),
        weights if len(weights) else None,
        pl.concat(scores).select("protocol", "requests", pl.exclude("protocol", "requests"))
        if scores
        else None,
        notes=collect_notes(
            cues=f"Counted on about {settings.cue_posts:,} random posts."
            if count > settings.cue_posts
            else None,
            ranker=None if len(weights) else "With so little to learn from, a fixed rule ranks the tags.",
            scores=_sampling_note(settings, latest, later)
            if scores
            else f"Fewer than {MIN_TEST_USERS} users can be tested on other posts.",
        ),
    )


def _select_with_skip(posts: Rows, sql_filter: str) -> pl.DataFrame:
    """Number each user's posts from the latest as `skip`, and load those that `sql_filter` selects.

    A request for a post must skip that many posts to see only earlier ones. `sql_filter` follows WHERE, and
    may end in ORDER BY and LIMIT.
    """
    numbered = (
        f"SELECT *, row_number() OVER (PARTITION BY user_id ORDER BY {LATEST_FIRST}) AS skip FROM posts"
    )
    return sql(f"FROM ({numbered}) WHERE {sql_filter}", posts=posts).pl()


def _visible_posts(posts: Rows, condition: str, hidden: pl.DataFrame) -> Query:
    """Select the posts that meet the SQL `condition` and are not among the `hidden` ones."""
    return sql(
        f"FROM posts ANTI JOIN hidden USING (user_id, bookmark) WHERE {condition}",
        posts=posts,
        hidden=hidden.select("user_id", "bookmark"),
    )


def _train_ranker(training: pl.DataFrame, history: TagHistory, seed: int) -> pl.DataFrame:
    """Fit the ranker on the training posts, and return its weights.

    The frame is empty if the posts are too few, or if their tags were hardly ever among the candidates.
    """
    if len(training) < _MIN_TRAINING_POSTS:
        return pl.DataFrame()
    # Sorting puts a user's requests in one batch, so that their posts are read once.
    training = training.sort("user_id", "skip")
    is_known = pl.int_range(pl.len()) % _NEW_USER_EVERY > 0
    signals = pl.concat(candidate_batches(training.with_columns(pl.when(is_known).then("skip")), history))
    labels = is_tag_used(signals, training)
    if labels.sum() < _MIN_TRAINING_POSTS / 2:
        return pl.DataFrame()
    # Precision weights all tags equally, and recall all posts. The square root is a compromise between them.
    sizes = training["tags"].list.len().to_numpy()[signals["request"].to_numpy()]
    return ranker.fit(signals, labels / sizes**0.5, seed=seed)


def _sampling_note(settings: TaggingSettings, *tests: pl.DataFrame) -> str | None:
    """Return a note if any test set was cut down to `test_posts` posts, and otherwise None."""
    is_sampled = any(len(posts) == settings.test_posts for posts in tests)
    return (
        f"A test with over {settings.test_posts:,} posts is scored on a random sample."
        if is_sampled
        else None
    )
