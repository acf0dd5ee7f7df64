"""This module learns which tags each cue predicts.

Each cue keeps the tags that most often come with it, and their shares of its posts. A word or a site also has
weights in a ridge regression, which, unlike a share, allows for the other cues of the same posts.
"""

from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.sparse import csr_array, vstack

from delicious_assets.compute.kernels import Array
from delicious_assets.compute.sparse import (
    column_sizes,
    csr_from_pairs,
    row_of_entries,
    top_k_per_row,
    with_values,
)
from delicious_assets.semantics.tagging.hashed_names import HashedNames
from delicious_assets.semantics.tagging.ridge import fit_ridge, inverse_frequency, tf_idf
from delicious_assets.semantics.tagging.words import find_cues, spelling_keys, split_words

POPULARITY_CUES = ("posts", "users", "latest")
"""These cues give a tag's share of all posts, of all users, and of the latest twentieth of the posts."""
_TAGS_PER_WORD, _TAGS_PER_TAG, _POPULAR_TAGS, _MIN_POSTS = 48, 15, 20, 2
SHRINKAGE = 2
"""This is added to each cue's number of posts, so that two posts do not give a share of 1."""


class CueArrays(NamedTuple):
    """These arrays are a cue model as kernels read it. A cue's pairs lie between two of the `starts`."""

    starts: Array
    tags: Array
    shares: Array
    weights: Array
    posts: Array
    idf: Array
    clarity: Array
    """This is lower for a cue that makes a poor reason: a stem, or a rare one."""
    tag_cues: Array
    """This has each tag's own number as a cue, or -1."""
    popularity: Array
    """This has a row of all tags' shares for each of the `POPULARITY_CUES`."""
    popular_tags: Array
    tag_idf: Array
    shrinkage: int = SHRINKAGE


class CueModel:
    """A cue model holds the rows of `tag_cues`, with their cues and tags numbered."""

    def __init__(self, rows: pl.DataFrame) -> None:
        """Take rows with cue, tag, share, weight and posts."""
        # A cue's rows are usually side by side, and then it is looked up once.
        runs = rows["cue"].rle().struct.unnest()
        self.cues, self.tags = HashedNames(runs["value"]), HashedNames(rows.filter(cue="posts")["tag"])
        keys = spelling_keys(self.tags.names)
        self.sorted_keys, self.tags_by_key = np.sort(keys), keys.argsort()
        cue, tag = np.repeat(self.cues.codes(runs["value"]), runs["len"]), self.tags.codes(rows["tag"])
        shape = len(self.cues), len(self.tags)
        pairs = csr_array((np.arange(len(rows)), (cue, tag)), shape)
        shares, weights = (
            rows[name].to_numpy().astype(np.float32)[pairs.data] for name in ("share", "weight")
        )
        posts = np.zeros(len(self.cues))
        posts[cue] = rows["posts"]
        popularity = np.zeros((len(POPULARITY_CUES), len(self.tags)), np.float32)
        found = self.cues.codes(pl.Series(POPULARITY_CUES))
        popularity[found >= 0] = with_values(pairs, shares)[found[found >= 0]].toarray()
        self.arrays = CueArrays(
            pairs.indptr.astype(np.int64),
            pairs.indices.astype(np.int32),
            shares,
            weights,
            posts,
            inverse_frequency(posts, posts.max(initial=0)),
            np.where(self.cues.names.str.starts_with("stem:"), 0.5, 1) * posts / (posts + 10),
            self.cues.codes("tag:" + self.tags.names),
            popularity,
            np.argsort(-popularity[0], kind="stable")[:_POPULAR_TAGS],
            -np.log(popularity[0] + 1e-3),
        )


class CuedPosts:
    """This class holds posts as sparse matrices of their cues and tags, so that any subset can be fitted."""

    def __init__(self, posts: pl.DataFrame) -> None:
        """Take posts as `with_texts` returns them, the oldest first."""
        # A bookmark's words are found once, however many users saved it.
        documents = pl.concat(
            [
                posts.select("address", name="bookmark", text="title"),
                posts.select(address=pl.lit(None, pl.String), name="message", text="text"),
            ]
        ).with_columns(post=pl.int_range(pl.len()) % len(posts))
        documents = documents.drop_nulls("name").group_by("name", "address", "text").agg("post").sort("name")
        found = find_cues(documents, split_words(documents))
        found = found.with_columns(posts=documents["post"].list.len().gather(found["row"]))
        found = found.filter(pl.col("posts").sum().over("cue") >= _MIN_POSTS)
        cues, tags = HashedNames(found["cue"].unique()), HashedNames(posts["tags"].explode().unique())
        cue, row = cues.codes(found["cue"]), found["row"].to_numpy()
        first_document = np.full(len(cues), len(documents))
        np.minimum.at(first_document, cue, row)
        bookmarks = HashedNames(posts["bookmark"].filter(posts["bookmark"].is_duplicated()))
        self.tag_names = tags.names
        self._cues = pl.DataFrame(
            {
                "cue": pl.concat(
                    [
                        cues.names,
                        "tag:" + tags.names,
                        "bookmark:" + bookmarks.names,
                        pl.Series(POPULARITY_CUES),
                    ]
                ),
                "seen_in": pl.concat(
                    [
                        documents["name"].gather(first_document),
                        tags.names,
                        bookmarks.names,
                        pl.Series([""] * 3),
                    ]
                ),
            }
        )
        of_post = _list_matrix(
            documents["post"], documents["post"].explode().to_numpy(), len(posts)
        ).T.tocsr()
        self.words, self.address_words = (
            (of_post @ csr_from_pairs(row[kept], cue[kept], (len(documents), len(cues))))
            .sorted_indices()
            .sign()
            for kept in (slice(None), ~found["is_text"].to_numpy())
        )
        self.tags = _list_matrix(posts["tags"], tags.codes(posts["tags"].explode()), len(tags))
        self._bookmarks = _one_hot(posts["bookmark"], bookmarks)
        self.users = _one_hot(posts["user_id"], HashedNames(posts["user_id"]))

    def fit(self, is_counted: Array) -> pl.DataFrame:
        """Count the cues of some of the posts and fit their weights. Return the rows of `tag_cues`."""
        words, tags, users = self.words[is_counted], self.tags[is_counted], self.users[is_counted]
        word_posts = column_sizes(words)
        words.data *= word_posts[words.indices] >= _MIN_POSTS
        words.eliminate_zeros()
        latest = tags[-max(_MIN_POSTS, tags.shape[0] // 20) :]
        user_tags = (users.T.tocsr() @ tags).sign()
        with_tags = tags.T.tocsr() @ tags
        with_tags.setdiag(0)
        with_tags.eliminate_zeros()
        popularity = np.stack([column_sizes(rows) for rows in (tags, user_tags, latest)])
        # In a rare cue, all but the first few tags are there by chance.
        by_word = top_k_per_row(words.T.tocsr() @ tags, np.minimum(_TAGS_PER_WORD, 6 + word_posts // 3))
        by_tag = top_k_per_row(with_tags, _TAGS_PER_TAG * (popularity[0] >= _MIN_POSTS))
        bookmarks = self._bookmarks[is_counted]
        savers = column_sizes(bookmarks)
        by_bookmark = top_k_per_row(bookmarks.T.tocsr() @ tags, _TAGS_PER_TAG * (savers >= _MIN_POSTS))
        uses = vstack([by_word, by_tag, by_bookmark, csr_array(popularity)], "csr")
        totals = [tags.shape[0], np.count_nonzero(np.diff(user_tags.indptr)), latest.shape[0]]
        posts = np.concatenate([word_posts, popularity[0], savers, totals])
        cue, weights = row_of_entries(uses), np.zeros(uses.nnz, np.float32)
        for block, fitted in fit_ridge(tf_idf(words, inverse_frequency(posts, tags.shape[0])), tags):
            places = np.full(tags.shape[1], -1)
            places[block] = np.arange(len(block))
            pairs = np.flatnonzero(places[by_word.indices] >= 0)
            weights[pairs] = fitted[cue[pairs], places[by_word.indices[pairs]]]
        return self._cues[cue].with_columns(
            tag=self.tag_names.gather(uses.indices),
            share=uses.data / (posts[cue] + SHRINKAGE),
            weight=weights.astype(float),
            posts=posts[cue],
        )


def _one_hot(names: pl.Series, vocabulary: HashedNames) -> csr_array:
    """Return a matrix with a row for each name, and a 1 in its column if the vocabulary has it."""
    codes = vocabulary.codes(names)
    return csr_from_pairs(np.flatnonzero(codes >= 0), codes[codes >= 0], (len(names), len(vocabulary)))


def _list_matrix(lists: pl.Series, codes: Array, width: int) -> csr_array:
    """Return a matrix with a row for each list, and a 1 in the column of each of its items' `codes`."""
    return csr_from_pairs(np.repeat(np.arange(len(lists)), lists.list.len()), codes, (len(lists), width))
