"""From requests to ranked tags: the one path that both the scores and a study's suggestions take."""

from collections.abc import Iterator

import polars as pl

from delicious_assets.compute import engine
from delicious_assets.semantics.tagging import ranker
from delicious_assets.semantics.tagging.evidence import TagHistory
from delicious_assets.semantics.tagging.signals import signals

_BATCH_REQUESTS = 2000
# A request's own posts, and other users' posts of their bookmarks.
_REQUEST_BYTES = 250_000


def candidates(requests: pl.DataFrame, evidence: TagHistory) -> Iterator[pl.DataFrame]:
    """The signals, a batch at a time. A `skip` hides so many of the user's latest posts; a null, all."""
    skip = pl.col("skip") if "skip" in requests.columns else pl.lit(0, pl.Int64)
    requests = requests.select("user_id", "bookmark", skip=skip)
    most = min(_BATCH_REQUESTS, 1 + engine.block_bytes() // _REQUEST_BYTES)
    if len(requests) > most:
        evidence = evidence.narrowed(requests)
    for first in range(0, len(requests), most):
        yield signals(requests.slice(first, most), evidence).with_columns(pl.col("request") + first)


def suggested(candidates: pl.DataFrame, weights: pl.DataFrame, most: int) -> pl.DataFrame:
    return ranker.best(candidates, ranker.scores(candidates, weights), most)
