"""This module finds related tags: those used with the same other tags (Cattuto et al. 2009, eq. s14)."""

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

# A row of the index that is fuller than this is quicker to add as a dense vector.
_DENSE_SHARE = 0.2


@analysis()
def related_tags(vocabulary: Vocabulary, *, settings: TopicSettings = DEFAULTS) -> Query:
    """Return tag, related_tag, rank and cosine for the tags whose co-occurrence profiles are most alike.

    Of equal cosines, the more used tag comes first. Only core tags with `min_posts` posts are offered,
    because two tags that were used once beside the same tag have cosine 1. If the profiles are truncated,
    tags outside the core choose among the first `anchor_tags`.
    """
    tags, profiles, top = vocabulary.tags, vocabulary.profiles, settings.related
    candidate_count = min(vocabulary.core_size, int((tags["posts"] >= settings.min_posts).sum()))
    limits = np.full(len(tags), candidate_count, np.int32)
    if not vocabulary.is_exact:
        limits[vocabulary.core_size :] = min(candidate_count, settings.anchor_tags)

    best, cosines = np.full((len(tags), top), -1, np.int32), np.zeros((len(tags), top))
    index = profiles[:candidate_count].T.tocsr()
    is_dense = np.diff(index.indptr) > _DENSE_SHARE * candidate_count
    offsets, contexts, weights = csr_arrays(profiles)
    run_on_each_thread(
        _fill_top_cosines,
        offsets,
        contexts,
        weights,
        *csr_arrays(index),
        np.where(is_dense, is_dense.cumsum() - 1, -1),
        index[np.flatnonzero(is_dense)].toarray().astype(np.int32, copy=False),
        inverse_norms(offsets, weights),
        limits,
        best,
        cosines,
    )
    nearest = pl.DataFrame({"other": best.ravel(), "cosine": cosines.ravel()}).with_row_index("place")
    return sql(
        f"""
        SELECT a.tag, b.tag AS related_tag, (place % {top:d} + 1)::BIGINT AS rank, least(cosine, 1) AS cosine
        FROM found JOIN names a ON a.code = place // {top:d} JOIN names b ON b.code = other
        """,
        found=nearest,
        names=tags.select("tag").with_row_index("code"),
    )


@kernel()
def _fill_top_cosines(
    lane: int,
    lanes: int,
    offsets: Array,
    contexts: Array,
    weights: Array,
    index_offsets: Array,
    index_tags: Array,
    index_weights: Array,
    dense_row_of: Array,
    dense_rows: Array,
    inverse_lengths: Array,
    limits: Array,
    best: Array,
    cosines: Array,
) -> None:
    """Fill each tag's row of `best` and `cosines` with its most similar tags, the most similar first.

    A tag is compared with the tags whose codes are below its limit. The profiles come as CSR arrays, and the
    `index_` arrays are their transpose, whose fullest rows are also in `dense_rows`. Unlike
    `top_k_of_product`, which sums in float32, this keeps the dot products exact, so rounding in a sum cannot
    reorder the tags.
    """
    last = best.shape[1] - 1
    dots = np.zeros(limits[0], np.float64)
    for tag in range(lane, len(limits), lanes):
        limit = limits[tag]
        for entry in range(offsets[tag], offsets[tag + 1]):
            context, weight = contexts[entry], np.float64(weights[entry])
            if dense_row_of[context] >= 0:
                row = dense_rows[dense_row_of[context]]
                for column in range(np.uint64(limit)):
                    dots[column] += weight * row[column]
                continue
            for index_entry in range(
                np.uint64(index_offsets[context]), np.uint64(index_offsets[context + 1])
            ):
                if index_tags[index_entry] >= limit:
                    break
                dots[np.uint32(index_tags[index_entry])] += weight * index_weights[index_entry]
        scale, threshold = inverse_lengths[tag], 0.0
        for column in range(np.uint64(limit)):
            dots[column] = dots[column] * inverse_lengths[column] * scale
        for other in range(limit):
            cosine = dots[np.uint32(other)]
            if cosine > threshold and other != tag:
                place = last
                while place > 0 and cosines[tag, place - 1] < cosine:
                    best[tag, place], cosines[tag, place] = best[tag, place - 1], cosines[tag, place - 1]
                    place -= 1
                best[tag, place], cosines[tag, place] = other, cosine
                threshold = cosines[tag, last]
        dots[:limit] = 0
