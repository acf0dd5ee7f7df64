"""This module describes how a tag is used by its context: all the tags on the bookmarks that carry it."""

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from delicious_assets.compute.engine import Rows, spill, sql
from delicious_assets.compute.sparse import (
    Array,
    csr_from_pairs,
    divide_rows,
    drop_entries,
    overlap,
    top_k_per_row,
    unit_rows,
    with_values,
)

_BOOKMARKS_PER_TAG, _TAGS_PER_BOOKMARK, _TAGS_PER_CONTEXT = 100, 30, 100


class TagContexts:
    """This class holds a context vector for each of some tags, to compare how they are used.

    A context is the mean TF-IDF vector of a sample of the tag's bookmarks, less the mean of all samples.
    """

    def __init__(self, posts: Rows, tags: pl.DataFrame, wanted: Array, seed: int) -> None:
        """Build the contexts of the `wanted` rows of `tags`, which has each tag's `bookmarks` count."""
        coded = tags.select("tag", "bookmarks").with_row_index("code")
        uses = sql("SELECT bookmark, unnest(tags::VARCHAR[]) AS tag FROM posts", posts=posts)
        sampled = spill(
            sql(
                f"""SELECT DISTINCT bookmark, code FROM uses JOIN wanted USING (tag)
                    WHERE hash(bookmark, {seed}) / 2 ** 64 * bookmarks <= {_BOOKMARKS_PER_TAG}""",
                uses=uses,
                wanted=coded[wanted],
            )
        )
        items = spill(
            sql(
                """SELECT bookmark, (row_number() OVER (ORDER BY bookmark) - 1)::INTEGER AS item
                   FROM (SELECT DISTINCT bookmark FROM drawn)""",
                drawn=sampled,
            )
        )
        tag_items = sql(
            "SELECT code, item FROM drawn JOIN items USING (bookmark)", drawn=sampled, items=items
        ).pl()
        item_tags = sql(
            f"""SELECT item, code, count(*)::INTEGER AS posts
                FROM (SELECT item, unnest(tags::VARCHAR[]) AS tag FROM posts JOIN items USING (bookmark))
                JOIN coded USING (tag) GROUP BY item, code
                QUALIFY row_number() OVER (PARTITION BY item ORDER BY count(*) DESC, hash(code), code)
                    <= {_TAGS_PER_BOOKMARK}""",
            posts=posts,
            items=items,
            coded=coded.select("tag", "code"),
        ).pl()
        item, code, counts = (column.to_numpy() for column in item_tags)
        size, bookmark_counts = int(item.max(initial=0)) + 1, tags["bookmarks"].to_numpy()
        weights = (1 + np.log(counts)) * np.log1p(bookmark_counts.max() / bookmark_counts[code])
        bookmarks = unit_rows(csr_from_pairs(item, code, (size, len(tags)), weights))
        tags_by_item = csr_from_pairs(
            tag_items["code"].to_numpy(), tag_items["item"].to_numpy(), (len(tags), size)
        )
        contexts = divide_rows(tags_by_item @ bookmarks, np.diff(tags_by_item.indptr))
        # Only what exceeds the average counts, or the commonest tags would make everything alike.
        average = tags_by_item.sum(axis=0) @ bookmarks / max(tags_by_item.nnz, 1)
        contexts = with_values(contexts, (contexts.data - average[contexts.indices]).clip(1e-9))
        self._with_own_tag = _truncate_and_normalize(contexts)
        # A variant is left out of its own context, because a rare tag would make up most of it.
        self._without_own_tag = _truncate_and_normalize(
            drop_entries(contexts, csr_from_pairs(wanted, wanted, contexts.shape))
        )

    def similarity(self, variants: Array, tags: Array) -> Array:
        """Return the cosine of each variant's context, less the variant itself, with its tag's context."""
        return overlap(self._without_own_tag, variants, self._with_own_tag, tags).product.round(6)


def _truncate_and_normalize(contexts: csr_array) -> csr_array:
    """Keep the largest entries of each row, and scale the row to length 1."""
    return unit_rows(top_k_per_row(contexts, _TAGS_PER_CONTEXT))
