"""This module describes how a tag is used by its context: the other tags and the words of its bookmarks."""

import numpy as np
import polars as pl
from scipy.sparse import csr_array, hstack

from delicious_assets.compute.engine import Query, Rows, sql
from delicious_assets.compute.kernels import Array
from delicious_assets.compute.sparse import (
    column_sizes,
    csr_from_pairs,
    drop_entries,
    overlap,
    row_of_entries,
    top_k_per_row,
    unit_rows,
    with_values,
)

_POSTS_PER_TAG, _POSTS_IN_ALL = 150, 1_000_000
_FEATURES_PER_BOOKMARK, _TEXTS_PER_BOOKMARK = 20, 3
# A tag with fewer users cannot show whether its users agree, so each of its posts counts as a user.
_MIN_USERS = 3
_LINK_OR_HASHTAG = r"https?://\S+|[#＃][\pL\pM\pN_]+"
# Chinese and Japanese put no spaces between words, so each of their ideographs counts as a word.
_WORD = r"\p{Han}|[^\p{Han}\pP\pS\pZ\pC]+"


class TagContexts:
    """This class holds a context vector for each of some tags, to compare how they are used.

    Each user of a tag has one vote: the unit TF-IDF vector of the bookmarks that they gave it to. The tag's
    context is the mean of its votes, less the mean of all tags' votes.
    """

    def __init__(self, posts: Rows, texts: Rows, tags: pl.DataFrame, wanted: Array, seed: int) -> None:
        """Build the contexts of the `wanted` rows of `tags`, from a sample of each one's posts.

        `tags` has each tag's `posts` and `users`, and in `family` the row of its most used spelling. `texts`
        has the columns bookmark and text.
        """
        self._family = tags["family"].to_numpy()
        votes, tag, user = _votes(posts, texts, tags.with_row_index("code"), wanted, seed)
        self._users = csr_from_pairs(tag, user, (len(tags), user.max(initial=0) + 1))
        self._user_counts = np.diff(self._users.indptr).astype(float)
        vote = row_of_entries(votes)
        self._sums = csr_from_pairs(tag[vote], votes.indices, (len(tags), votes.shape[1]), votes.data)
        # With a column for each user and feature, a dot product pairs only the votes of the same user.
        column = pl.Series(user[vote] * votes.shape[1] + votes.indices).rank("dense").to_numpy()
        self._by_user = csr_from_pairs(tag[vote], column, (len(tags), column.max(initial=0) + 1), votes.data)

        sums, counts = self._sums.astype(float), self._user_counts.clip(1)
        average = sums.sum(axis=0) / max(len(tag), 1)
        squares = sums.power(2).sum(axis=1) / counts**2
        # Subtracting the average would make the vectors dense, so it is taken off their dot products instead.
        self._offsets = sums @ average / counts - average @ average / 2
        self._own_offsets = average[self._family] ** 2
        self._squares = (squares - 2 * self._offsets - self._own_offsets).clip(1e-6)
        self._noise = (1 - squares).clip(0) / (counts - 1).clip(1)

    def similarity(self, variants: Array, tags: Array) -> Array:
        """Return the cosine of each variant's context with its tag's, or 0 if they share no feature.

        A user's vote is never compared with their own. Two tags on one post, or under one user's habitual
        tags, have the same context without being one tag.
        """
        order = np.argsort(tags, kind="stable")
        both, same_user, users = (
            overlap(rows, tags[order], rows, variants[order])
            for rows in (self._sums, self._by_user, self._users)
        )
        back = np.argsort(order)
        shared = (both.product - same_user.product)[back]
        vote_pairs = self._user_counts[variants] * self._user_counts[tags] - users.size[back]
        product = shared / vote_pairs.clip(1) - self._offsets[variants] - self._offsets[tags]
        # Two spellings both lack their own feature, which must not make them alike.
        product -= self._own_offsets[tags] * (self._family[variants] == self._family[tags])
        cosine = product / np.sqrt(self._squares[variants] * self._squares[tags])
        return np.where(shared > 1e-6 * both.product[back], cosine.clip(0, 1).round(5), 0)

    def reliability(self, tags: Array) -> Array:
        """Return the share of each context's squared length that is not sampling error."""
        return np.where(self._user_counts[tags] > 1, 1 - self._noise[tags] / self._squares[tags], 0).clip(0)

    def sampling_scale(self, variants: Array, tags: Array) -> Array:
        """Return the factor by which the error of each pair's similarity depends on its numbers of users."""
        return np.asarray(np.sqrt(sum(1 / self._user_counts[side].clip(1) for side in (variants, tags))))


def _votes(
    posts: Rows, texts: Rows, tags: pl.DataFrame, wanted: Array, seed: int
) -> tuple[csr_array, Array, Array]:
    """Return the votes that are not empty, with the tag and the user of each. Tags and words weigh alike."""
    uses = sql(
        f"""SELECT code, bookmark, dense_rank() OVER (ORDER BY bookmark) - 1 AS item,
                dense_rank() OVER (ORDER BY user_id, if(is_by_post, bookmark, '')) - 1 AS user
            FROM (SELECT user_id, bookmark, unnest(tags::VARCHAR[]) AS tag FROM all_posts)
            JOIN wanted USING (tag)
            WHERE hash(user_id || bookmark, {seed}) / 2 ** 64 * posts
                <= {min(_POSTS_PER_TAG, _POSTS_IN_ALL / len(wanted))}""",
        all_posts=posts,
        wanted=tags.with_columns(is_by_post=pl.col("users").gather("family") < _MIN_USERS)[wanted],
    ).pl()
    items = uses.select("bookmark", "item").unique()
    code, user, item = (uses[name].to_numpy().astype(np.int64) for name in ("code", "user", "item"))
    keys, vote = np.unique(code << 32 | user, return_inverse=True)
    tag, user = keys >> 32, keys & 0xFFFFFFFF
    saved = csr_from_pairs(vote, item, (len(keys), len(items)))
    by_tags = saved @ _tf_idf(_tag_counts(posts, items, tags), len(items), len(tags))
    by_words = saved @ _tf_idf(_word_counts(texts, items), len(items))
    # No spelling is evidence for its own tag: a link that is posted once has only one of the spellings.
    own = csr_from_pairs(np.arange(len(keys)), tags["family"].to_numpy()[tag], by_tags.shape)
    votes = unit_rows(hstack([unit_rows(drop_entries(by_tags, own)), unit_rows(by_words)], format="csr"))
    kept = np.flatnonzero(np.diff(votes.indptr))
    return votes[kept], tag[kept], user[kept]


def _tag_counts(posts: Rows, items: pl.DataFrame, tags: pl.DataFrame) -> Query:
    """Count the posts that give each item each tag. All spellings of a tag count as one feature."""
    return sql(
        """SELECT item::INTEGER, family::INTEGER, count(*)::INTEGER
           FROM (SELECT item, unnest(tags::VARCHAR[]) AS tag FROM posts JOIN items USING (bookmark))
           JOIN families USING (tag) GROUP BY ALL""",
        posts=posts,
        items=items,
        families=tags.select("tag", "family"),
    )


def _word_counts(texts: Rows, items: pl.DataFrame) -> Query:
    """Count the words in a few of each item's texts. Hashtags are left out, since they are the tags."""
    words = f"regexp_extract_all(regexp_replace(lower(text), '{_LINK_OR_HASHTAG}', ' ', 'g'), '{_WORD}')"
    return sql(
        f"""SELECT item::INTEGER, (dense_rank() OVER (ORDER BY hash(word)) - 1)::INTEGER, count(*)::INTEGER
            FROM (SELECT item, unnest({words}) AS word FROM chosen) GROUP BY item, word""",
        chosen=sql(
            f"""SELECT DISTINCT item, text FROM texts JOIN items USING (bookmark) WHERE text <> ''
                QUALIFY dense_rank() OVER (PARTITION BY item ORDER BY hash(text)) <= {_TEXTS_PER_BOOKMARK}""",
            texts=texts,
            items=items,
        ),
    )


def _tf_idf(counts: Query, items: int, features: int = 0) -> csr_array:
    """Return a unit vector for each item, of its heaviest features that some other item has too.

    `counts` has an item, a feature and a count in each row.
    """
    item, feature, count = (column.to_numpy() for column in counts.pl())
    rows = csr_from_pairs(item, feature, (items, features or int(feature.max(initial=0)) + 1), count)
    holders = column_sizes(rows)[rows.indices]
    rows = with_values(rows, (1 + np.log(rows.data)) * np.log1p(items / holders) * (holders > 1))
    rows.eliminate_zeros()
    return unit_rows(top_k_per_row(rows, _FEATURES_PER_BOOKMARK))
