"""This module fits the tag model on early posts, and scores it on posts that it has not seen."""

import numpy as np
import polars as pl

from delicious_assets.common.baselines.comparison import MIN_TEST_USERS
from delicious_assets.compute.analysis import Result, analysis, collect_notes
from delicious_assets.compute.engine import Rows, row_count, spill, sql
from delicious_assets.compute.kernels import thread_imap
from delicious_assets.semantics.tagging import ranker
from delicious_assets.semantics.tagging.cues import CuedPosts, CueModel
from delicious_assets.semantics.tagging.evaluation import evaluate, is_tag_used, ridge_baselines
from delicious_assets.semantics.tagging.evidence import TagHistory, require_tagged_posts, with_texts
from delicious_assets.semantics.tagging.settings import DEFAULTS, TaggingSettings
from delicious_assets.semantics.tagging.signals import candidate_batches
from delicious_assets.semantics.tagging.splits import split_posts

_MIN_TRAINING_POSTS = 200


class TagModel(Result):
    """A tag model holds the cues, the ranker's weights and the scores on held-out posts."""

    cues: pl.DataFrame
    """These are the rows of `tag_cues`."""
    ranker: pl.DataFrame | None
    """These are the rows of `tag_ranker`, or None if there was too little to learn from."""
    scores: pl.DataFrame | None
    """These are the rows of `tag_suggestion_scores`, or None if too few users could be tested."""


@analysis(
    posts="user_id bookmark tags posted_at",
    titles="bookmark title url",
    messages="message_id user_id posted_at text repost_of bookmarks",
)
def fit_tag_model(
    posts: Rows,
    titles: Rows | None = None,
    messages: Rows | None = None,
    *,
    settings: TaggingSettings = DEFAULTS,
    seed: int = 0,
) -> TagModel:
    """Learn to suggest tags, and score that on each user's latest post and on the last tenth of all posts.

    The ranker learns from neither, so the one that is scored is the one that is kept.
    """
    if messages is not None and not row_count(messages):
        messages = None
    if messages is not None:
        # A repost's tags are copied and not chosen, and would give away those of its original.
        reposts = "SELECT user_id, unnest(bookmarks) AS bookmark FROM messages WHERE repost_of IS NOT NULL"
        posts = sql(
            f"FROM posts ANTI JOIN ({reposts}) USING (user_id, bookmark)", posts=posts, messages=messages
        )
    require_tagged_posts(posts)
    split = split_posts(posts, settings, seed)
    pool = with_texts(split.pool, titles, messages)
    cued = CuedPosts(pool)
    is_early, is_latest, is_training, is_later = (
        pool[name].to_numpy() for name in ("is_early", "is_latest", "is_training", "is_later")
    )
    requests = pool.with_columns(text=pl.concat_str("title", "text", separator=" ", ignore_nulls=True))
    tests = {
        protocol: test
        for protocol, test in {
            "latest_post": (is_latest, ~is_latest, split.without_latest),
            "cut_in_time": (is_later, is_early, split.before_cut),
        }.items()
        if pool["user_id"].filter(test[0]).n_unique() >= MIN_TEST_USERS and test[1].any()
    }
    can_train = is_training.sum() >= _MIN_TRAINING_POSTS
    counted = [is_early & ~is_latest & ~is_training] * int(can_train)
    counted += [seen for _, seen, _ in tests.values()] + [np.ones(len(pool), bool)]
    # Later fits go on in other threads while the first is used.
    fits = thread_imap(cued.fit, counted)
    weights = (
        _train_ranker(requests.filter(is_training), split.for_training, CueModel(next(fits)), seed)
        if can_train
        else None
    )
    scores = []
    for protocol, (is_tested, is_seen, history) in tests.items():
        baselines = ridge_baselines(cued, is_seen, is_tested) if protocol == "cut_in_time" else {}
        tested = requests.filter(is_tested).with_columns(skip=0)
        rows = evaluate(tested, history, CueModel(next(fits)), ranker.Ranker(weights), baselines)
        scores += [group.insert_column(0, pl.lit(protocol).alias("protocol")) for group in rows]
    (cues,) = fits
    is_sampled = settings.test_posts in (is_latest.sum(), is_later.sum())
    return TagModel(
        cues,
        weights,
        pl.concat(scores) if scores else None,
        notes=collect_notes(
            cues=f"Counted on about {settings.cue_posts:,} random posts." if split.is_sampled else None,
            ranker="With so little to learn from, a fixed rule ranks the tags." if weights is None else None,
            scores=f"Fewer than {MIN_TEST_USERS} users can be tested on other posts."
            if not scores
            else f"A test with over {settings.test_posts:,} posts is scored on a random sample."
            if is_sampled
            else None,
        ),
    )


def _train_ranker(
    posts: pl.DataFrame, history: TagHistory, model: CueModel, seed: int
) -> pl.DataFrame | None:
    """Fit the ranker, and return its weights, or None if the posts' tags were hardly ever candidates.

    Real requests often lack a user, an address or a title, and a user's latest posts may not have been read
    yet. Some training posts are made to lack the same, so that the probabilities hold there too.
    """
    number = pl.int_range(pl.len())
    kind = number % 20
    requests = posts.with_columns(
        pl.when(kind > 1).then("user_id"),
        pl.when(kind != 1).then(pl.col("bookmark", "address")),
        pl.when(kind != 2).then("text"),
        skip=pl.col("skip") + pl.when(kind >= 15).then(1 + number % 11).otherwise(0),
    )
    rows, labels = [], []
    for found in candidate_batches(requests, history, model):
        rows.append(found.rows)
        labels.append(is_tag_used(found.rows["request"], found.tags.gather(found.rows["tag"]), posts))
    if sum(part.sum() for part in labels) < _MIN_TRAINING_POSTS / 2:
        return None
    return ranker.fit(np.concatenate(rows), np.concatenate(labels), seed=seed)
