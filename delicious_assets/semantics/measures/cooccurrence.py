"""The weighted network of the tags that share posts."""

import numpy as np
from scipy import sparse

from delicious_assets.compute.kernels import kernel
from delicious_assets.compute.spilling import disk_backed_array
from delicious_assets.semantics.focus.settings import DEFAULTS
from delicious_assets.semantics.posts import Array, TagPosts, offsets_of


def cooccurrence(posts: TagPosts, *, include_focus: bool = DEFAULTS.include_focus) -> sparse.csr_array:
    """The symmetric matrix of the number of posts that two tags share, with sorted rows.

    The focus is the last node. Time follows the pairs of tags in posts, and room is 16 bytes an edge.
    """
    frequencies = posts.frequencies
    starts = offsets_of(frequencies)
    holders = _posts_by_tag(posts.offsets, posts.codes, starts)
    degrees = _count_neighbours(posts.offsets, posts.codes, starts, holders)
    if include_focus:
        degrees = np.append(degrees + 1, len(degrees))
    rows = offsets_of(degrees)
    columns, weights = disk_backed_array(rows[-1], np.int32), disk_backed_array(rows[-1], np.int32)
    _fill_rows(posts.offsets, posts.codes, starts, holders, rows, columns, weights)
    if include_focus:
        # It is in every post, so it ends each tag's row with that tag's frequency.
        ends, own = rows[1:-1] - 1, slice(rows[-2], None)
        columns[ends], weights[ends] = len(frequencies), frequencies
        columns[own], weights[own] = np.arange(len(frequencies)), frequencies
    # SciPy would widen the columns to the type of the offsets.
    rows = rows.astype(sparse.get_index_dtype(maxval=rows[-1]))
    return sparse.csr_array((weights, columns, rows), shape=(len(degrees), len(degrees)))


def edges_of(weights: sparse.csr_array) -> tuple[Array, Array, Array]:
    """Each edge once: its lower node, its higher node and its weight."""
    rows = np.repeat(np.arange(weights.shape[0], dtype=np.int32), np.diff(weights.indptr))
    upper = np.flatnonzero(rows < weights.indices)
    return rows[upper], weights.indices[upper], weights.data[upper]


@kernel()
def _posts_by_tag(offsets: Array, codes: Array, starts: Array) -> Array:
    """The posts that hold each tag, tag after tag."""
    holders, free = np.empty(len(codes), np.uint32), starts.copy()
    for post in range(len(offsets) - 1):
        for place in range(offsets[post], offsets[post + 1]):
            holders[free[codes[place]]] = post
            free[codes[place]] += 1
    return holders


@kernel()
def _count_neighbours(offsets: Array, codes: Array, starts: Array, holders: Array) -> Array:
    tags = len(starts) - 1
    degrees, last_met_by = np.zeros(tags, np.int64), np.zeros(tags, np.int32)
    for tag in range(tags):
        found = 0
        for post in holders[starts[tag] : starts[tag + 1]]:
            # Unsigned indices spare Numba's test for negative ones.
            for place in range(np.uint64(offsets[post]), np.uint64(offsets[post + 1])):
                other = np.uint32(codes[place])
                found += last_met_by[other] != tag + 1
                last_met_by[other] = tag + 1
        degrees[tag] = found - 1  # A tag also meets itself.
    return degrees


@kernel()
def _fill_rows(
    offsets: Array, codes: Array, starts: Array, holders: Array, rows: Array, columns: Array, weights: Array
) -> None:
    """Write each tag in turn into the rows of its neighbours, which leaves every row sorted."""
    free = rows.copy()
    shared, met = np.zeros(len(starts), np.int32), np.zeros(len(starts), np.uint32)
    for tag in range(len(starts) - 1):
        found = 0
        for post in holders[starts[tag] : starts[tag + 1]]:
            for place in range(np.uint64(offsets[post]), np.uint64(offsets[post + 1])):
                other = np.uint32(codes[place])
                met[np.uint32(found)] = other
                found += shared[other] == 0
                shared[other] += 1
        for other in met[:found]:
            if other != tag:
                entry = np.uint64(free[other])
                columns[entry], weights[entry] = tag, shared[other]
                free[other] += 1
            shared[other] = 0
