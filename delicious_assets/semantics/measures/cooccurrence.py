"""Construction of the weighted network of the tags that share posts."""

import numpy as np
from scipy import sparse

from delicious_assets.compute.kernels import kernel
from delicious_assets.compute.spilling import disk_backed_array
from delicious_assets.semantics.focus.settings import DEFAULTS
from delicious_assets.semantics.posts import Array, TagPosts, offsets_from_lengths


def cooccurrence_matrix(posts: TagPosts, *, include_focus: bool = DEFAULTS.include_focus) -> sparse.csr_array:
    """Count the posts that each pair of tags shares, as a symmetric CSR matrix with sorted rows.

    The focus tag, if included, is the last node. Time is proportional to the pairs of tags within posts, and
    the matrix takes 16 bytes an edge.
    """
    frequencies = posts.frequencies
    tag_offsets = offsets_from_lengths(frequencies)
    tag_posts = _posts_by_tag(posts.offsets, posts.codes, tag_offsets)
    degrees = _count_neighbours(posts.offsets, posts.codes, tag_offsets, tag_posts)
    if include_focus:
        degrees = np.append(degrees + 1, len(degrees))
    row_offsets = offsets_from_lengths(degrees)
    columns, weights = (
        disk_backed_array(row_offsets[-1], np.int32),
        disk_backed_array(row_offsets[-1], np.int32),
    )
    _fill_rows(posts.offsets, posts.codes, tag_offsets, tag_posts, row_offsets, columns, weights)
    if include_focus:
        # The focus is in every post, so it ends each tag's row with that tag's frequency.
        ends, focus_row = row_offsets[1:-1] - 1, slice(row_offsets[-2], None)
        columns[ends], weights[ends] = len(frequencies), frequencies
        columns[focus_row], weights[focus_row] = np.arange(len(frequencies)), frequencies
    # SciPy would widen the columns to the type of the offsets.
    row_offsets = row_offsets.astype(sparse.get_index_dtype(maxval=row_offsets[-1]))
    return sparse.csr_array((weights, columns, row_offsets), shape=(len(degrees), len(degrees)))


def edge_arrays(weights: sparse.csr_array) -> tuple[Array, Array, Array]:
    """Return each undirected edge once, as three arrays: the lower node, the higher node and the weight."""
    rows = np.repeat(np.arange(weights.shape[0], dtype=np.int32), np.diff(weights.indptr))
    upper = np.flatnonzero(rows < weights.indices)
    return rows[upper], weights.indices[upper], weights.data[upper]


@kernel()
def _posts_by_tag(offsets: Array, codes: Array, tag_offsets: Array) -> Array:
    """Build an inverted index: the posts that hold each tag, laid out by `tag_offsets`."""
    tag_posts, next_slot = np.empty(len(codes), np.uint32), tag_offsets.copy()
    for post in range(len(offsets) - 1):
        for index in range(offsets[post], offsets[post + 1]):
            tag_posts[next_slot[codes[index]]] = post
            next_slot[codes[index]] += 1
    return tag_posts


@kernel()
def _count_neighbours(offsets: Array, codes: Array, tag_offsets: Array, tag_posts: Array) -> Array:
    """Return each tag's degree, which is the number of other tags that share a post with it."""
    tags = len(tag_offsets) - 1
    degrees, last_counted_for = np.zeros(tags, np.int64), np.zeros(tags, np.int32)
    for tag in range(tags):
        found = 0
        for post in tag_posts[tag_offsets[tag] : tag_offsets[tag + 1]]:
            # Unsigned indices let Numba skip its check for negative ones.
            for index in range(np.uint64(offsets[post]), np.uint64(offsets[post + 1])):
                other = np.uint32(codes[index])
                found += last_counted_for[other] != tag + 1
                last_counted_for[other] = tag + 1
        degrees[tag] = found - 1  # The tag itself was counted too.
    return degrees


@kernel()
def _fill_rows(
    offsets: Array,
    codes: Array,
    tag_offsets: Array,
    tag_posts: Array,
    row_offsets: Array,
    columns: Array,
    weights: Array,
) -> None:
    """Fill in the CSR `columns` and `weights` with each tag's neighbours and the posts that they share.

    Each tag in turn is written into the rows of its neighbours, which leaves every row sorted.
    """
    next_slot = row_offsets.copy()
    shared, neighbours = np.zeros(len(tag_offsets), np.int32), np.zeros(len(tag_offsets), np.uint32)
    for tag in range(len(tag_offsets) - 1):
        found = 0
        for post in tag_posts[tag_offsets[tag] : tag_offsets[tag + 1]]:
            for index in range(np.uint64(offsets[post]), np.uint64(offsets[post + 1])):
                other = np.uint32(codes[index])
                neighbours[np.uint32(found)] = other
                found += shared[other] == 0
                shared[other] += 1
        for other in neighbours[:found]:
            if other != tag:
                entry = np.uint64(next_slot[other])
                columns[entry], weights[entry] = tag, shared[other]
                next_slot[other] += 1
            shared[other] = 0
