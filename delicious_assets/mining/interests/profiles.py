"""Describes each user by a tf-idf vector of their bookmarks and another of their tags."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from delicious_assets.common.codes.counting import count_matrix
from delicious_assets.compute.kernels import Array
from delicious_assets.compute.sparse import column_sizes, keep_entries
from delicious_assets.mining.interests.saves import Saves, as_ones, inverse_frequencies, tf_idf


class InterestCounts(NamedTuple):
    """What each user saved, and how often they used each tag."""

    bookmarks: csr_array
    """The users-by-bookmarks matrix of ones, for the bookmarks that have two or more savers in it."""
    posts: Array
    """Each user's number of posts, whoever else saved the bookmarks."""
    tags: csr_array


class Profiles(NamedTuple):
    """The users' joined vectors. The columns, or features, are the shared bookmarks and then the tags."""

    rows: csr_array
    idf: Array
    """Each feature's inverse document frequency."""


def count_interests(saves: Saves) -> Iterator[InterestCounts]:
    """Yield the counts of all the posts, and then those of each half of the bookmarks."""
    users, ticks = len(saves.users), saves.ticks
    # One pass counts both halves, since the column of a tag says which half it was used in.
    by_half = count_matrix(
        saves.sampled_assignments, '"user"', "2 * tag + item % 2", (users, 2 * saves.tag_count)
    )

    def counts(posts: csr_array, uses: csr_array) -> InterestCounts:
        """Return the counts of some posts, whose tags are given by half."""
        shared = keep_entries(posts, (column_sizes(posts) > 1)[posts.indices])
        shared.resize(users, saves.shared_count)
        tags = csr_array((uses.data.copy(), uses.indices >> 1, uses.indptr.copy()), (users, saves.tag_count))
        tags.sum_duplicates()
        return InterestCounts(as_ones(shared), np.diff(posts.indptr), tags)

    yield counts(ticks, by_half)
    for half in (0, 1):
        yield counts(*(keep_entries(rows, rows.indices & 1 == half) for rows in (ticks, by_half)))


def interest_profiles(counts: InterestCounts, tag_weight: float) -> Profiles:
    """Return the users' profiles, without the features that only one user has, which no pair can share."""
    # Empty rows do not count, so that a half knows nothing of what lies outside it.
    savers, taggers = (int(np.count_nonzero(sizes)) for sizes in (counts.posts, np.diff(counts.tags.indptr)))
    bookmark_idf, tag_idf = (
        inverse_frequencies(counts.bookmarks, savers),
        inverse_frequencies(counts.tags, taggers),
    )
    bookmarks = tf_idf(
        counts.bookmarks, bookmark_idf, savers, counts.posts - np.diff(counts.bookmarks.indptr)
    )
    tags = tf_idf(counts.tags, tag_idf, taggers)
    tags.data *= (tag_idf < tag_idf.dtype.type(np.log1p(taggers)))[tags.indices]
    joined = join_profiles(bookmarks, tags, tag_weight if tags.nnz else 0)
    return Profiles(joined, np.concatenate([bookmark_idf, tag_idf]))


def join_profiles(bookmarks: csr_array, tags: csr_array, tag_weight: float) -> csr_array:
    """Join both kinds of vector, so that two rows' dot product is the weighted mean of their cosines."""
    first_tag = bookmarks.shape[1]
    shape = bookmarks.shape[0], first_tag + tags.shape[1]
    left = bookmarks.data * (1 - tag_weight) ** 0.5, bookmarks.indices, bookmarks.indptr
    right = tags.data * tag_weight**0.5, tags.indices + first_tag, tags.indptr
    # Unlike `hstack`, a sum leaves out zeros.
    return csr_array(left, shape) + csr_array(right, shape)
