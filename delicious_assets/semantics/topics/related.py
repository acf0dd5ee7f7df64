"""Each tag's most related tags: those used in the same company (eq. s14)."""

import numpy as np
import polars as pl

from delicious_assets.compute.analysis import analysis
from delicious_assets.compute.engine import Query, sql
from delicious_assets.compute.kernels import kernel, run_on_each_thread
from delicious_assets.semantics.measures.network import csr_arrays
from delicious_assets.semantics.measures.similarity import inverse_norms
from delicious_assets.semantics.posts import Array
from delicious_assets.semantics.topics.settings import DEFAULTS, TopicSettings
from delicious_assets.semantics.topics.vocabulary import Vocabulary


@analysis()
def related_tags(vocabulary: Vocabulary, *, settings: TopicSettings = DEFAULTS) -> Query:
    """Tag, related_tag, rank and cosine. Of equal cosines the more used tag comes first.

    Only core tags with `min_posts` posts are offered: two tags used once beside the same tag have cosine 1.
    In an inexact vocabulary, tags outside the core choose among the first `anchor_tags`.
    """
    tags, profiles, top = vocabulary.tags, vocabulary.profiles, settings.related
    offered = min(vocabulary.core, int((tags["posts"] >= settings.min_posts).sum()))
    limits = np.full(len(tags), offered, np.int32)
    if not vocabulary.is_exact:
        limits[vocabulary.core :] = min(offered, settings.anchor_tags)

    best, cosines = np.full((len(tags), top), -1, np.int32), np.zeros((len(tags), top))
    index = csr_arrays(profiles[:offered].T.tocsr())
    run_on_each_thread(
        _nearest,
        *csr_arrays(profiles),
        *index,
        inverse_norms(profiles),
        limits,
        best,
        cosines,
    )
    found = pl.DataFrame({"other": best.ravel(), "cosine": cosines.ravel()}).with_row_index("place")
    return sql(
        f"""
        SELECT a.tag, b.tag AS related_tag, (place % {top:d} + 1)::BIGINT AS rank, least(cosine, 1) AS cosine
        FROM found JOIN names a ON a.code = place // {top:d} JOIN names b ON b.code = other
        """,
        found=found,
        names=tags.select("tag").with_row_index("code"),
    )


@kernel()
def _nearest(
    lane: int,
    lanes: int,
    offsets: Array,
    contexts: Array,
    weights: Array,
    index_offsets: Array,
    index_tags: Array,
    index_weights: Array,
    inverse: Array,
    limits: Array,
    best: Array,
    cosines: Array,
) -> None:
    """Fill each row of `best` and `cosines` from the tags below its limit. The index is the transpose."""
    last = best.shape[1] - 1
    dots = np.zeros(limits[0], np.int64)
    for tag in range(lane, len(limits), lanes):
        limit = limits[tag]
        for entry in range(offsets[tag], offsets[tag + 1]):
            via, weight = contexts[entry], np.int64(weights[entry])
            for far in range(np.uint64(index_offsets[via]), np.uint64(index_offsets[via + 1])):
                if index_tags[far] >= limit:
                    break
                dots[np.uint32(index_tags[far])] += weight * index_weights[far]
        scale, bar = inverse[tag], 0.0
        for other in range(limit):
            cosine = dots[other] * inverse[other] * scale
            dots[other] = 0
            if cosine > bar and other != tag:
                place = last
                while place > 0 and cosines[tag, place - 1] < cosine:
                    best[tag, place], cosines[tag, place] = best[tag, place - 1], cosines[tag, place - 1]
                    place -= 1
                best[tag, place], cosines[tag, place] = other, cosine
                bar = cosines[tag, last]
