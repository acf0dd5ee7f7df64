"""This module fits the tag model on early posts, and scores it on posts that it has not seen."""

from contextvars import copy_context
from functools import partial
from operator import call
from typing import Any

import numpy as np
import polars as pl

from delicious_assets.common.baselines.comparison import MIN_TEST_USERS
from delicious_assets.compute.analysis import Result, analysis, collect_notes
from delicious_assets.compute.engine import Rows, row_count, sql
from delicious_assets.compute.kernels import thread_map
from delicious_assets.semantics.tagging import ranker
from delicious_assets.semantics.tagging.candidates import candidate_batches
from delicious_assets.semantics.tagging.cues import CuedPosts, CueModel
from delicious_assets.semantics.tagging.evaluation import (
    HeldOutPosts,
    evaluate,
    is_tag_used,
    most_popular,
    ridge_baselines,
)
from delicious_assets.semantics.tagging.evidence import TagHistory, require_tagged_posts, with_texts
from delicious_assets.semantics.tagging.settings import DEFAULTS, TaggingSettings
from delicious_assets.semantics.tagging.splits import split_posts

_MIN_TRAINING_POSTS, _MIN_REQUESTS = 200, 4000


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
        protocol: (is_tested, is_seen, history)
        for protocol, is_tested, is_seen, history in (
            ("cut_in_time", is_later, is_early, split.before_cut),
            ("latest_post", is_latest, ~is_latest, split.without_latest),
        )
        if pool["user_id"].filter(is_tested).n_unique() >= MIN_TEST_USERS and is_seen.any()
    }

    def train() -> pl.DataFrame | None:
        """Fit the ranker, with cues that were counted on neither its own posts nor those of a test."""
        if is_training.sum() < _MIN_TRAINING_POSTS:
            return None
        model = CueModel(cued.fit(is_early & ~is_latest & ~is_training))
        return _train_ranker(requests.filter(is_training), split.for_training, model, seed)

    def prepare(protocol: str) -> HeldOutPosts:
        """Find the candidates of one test's posts, and the baselines' tags for them."""
        is_tested, is_seen, history = tests[protocol]
        model, tested = CueModel(cued.fit(is_seen)), requests.filter(is_tested).with_columns(skip=0)
        baselines = {"most_popular": most_popular(model, len(tested))}
        if protocol == "cut_in_time":
            baselines |= ridge_baselines(cued, is_seen, is_tested)
        return HeldOutPosts(tested, list(candidate_batches(tested, history, model)), baselines)

    tasks: list[Any] = [
        train,
        *(partial(prepare, name) for name in tests),
        partial(cued.fit, np.ones(len(pool), bool)),
    ]
    # A task's copy of the context gives its thread the step's SQL session.
    weights, *held_out, cues = thread_map(call, [partial(copy_context().run, task) for task in tasks])
    scores = [
        group.select(pl.lit(protocol).alias("protocol"), "requests", pl.exclude("requests"))
        for protocol, test in zip(tests, held_out, strict=True)
        for group in evaluate(test, ranker.Ranker(weights))
    ]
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
    # A small study's posts are each asked several times, in different ways.
    copies = pl.int_ranges(max(1, _MIN_REQUESTS // len(posts)))
    posts = posts.with_row_index("number").with_columns(copy=copies).explode("copy")
    number = pl.col("number") + pl.col("copy")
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
        labels.append(is_tag_used(found.named(slice(None)), posts))
    if sum(part.sum() for part in labels) / posts["copy"].n_unique() < _MIN_TRAINING_POSTS / 2:
        return None
    return ranker.fit(np.concatenate(rows), np.concatenate(labels), seed=seed)
