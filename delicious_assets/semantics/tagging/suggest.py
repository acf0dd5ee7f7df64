"""This module turns requests into ranked tags. Evaluation and real suggestions both go through it."""

from collections.abc import Iterator

import polars as pl

from delicious_assets.compute import engine
from delicious_assets.semantics.tagging import ranker
from delicious_assets.semantics.tagging.evidence import TagHistory
from delicious_assets.semantics.tagging.signals import compute_signals

_BATCH_REQUESTS = 2000
# A request needs this much memory for its user's posts, and for other users' posts of those bookmarks.
_REQUEST_BYTES = 250_000


def candidate_batches(requests: pl.DataFrame, history: TagHistory) -> Iterator[pl.DataFrame]:
    """Yield the candidate tags and their signals, for one batch of requests at a time.

    An optional column `skip` hides that many of the user's latest posts, and a null in it hides them all.
    """
    skip = pl.col("skip") if "skip" in requests.columns else pl.lit(0, pl.Int64)
    requests = requests.select("user_id", "bookmark", skip=skip)
    batch_size = min(_BATCH_REQUESTS, 1 + engine.block_bytes() // _REQUEST_BYTES)
    if len(requests) > batch_size:
        history = history.restrict_to(requests)
    for first in range(0, len(requests), batch_size):
        yield compute_signals(requests.slice(first, batch_size), history).with_columns(
            pl.col("request") + first
        )


def rank_candidates(candidates: pl.DataFrame, weights: pl.DataFrame, top: int) -> pl.DataFrame:
    """Score the candidates with the ranker's weights. Return request, tag and rank of the `top` best."""
    return ranker.top_tags(candidates, ranker.predict(candidates, weights), top)
