"""How a tag is used: the tags that anyone gave to the bookmarks that carry it."""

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

_BOOKMARKS_A_TAG, _TAGS_A_BOOKMARK, _TAGS_A_CONTEXT = 100, 30, 100


class Usage:
    """`tags` is the whole vocabulary, with each tag's `bookmarks`. Only the `wanted` rows are described."""

    def __init__(self, posts: Rows, tags: pl.DataFrame, wanted: Array, seed: int) -> None:
        coded = tags.select("tag", "bookmarks").with_row_index("code")
        uses = sql("SELECT bookmark, unnest(tags::VARCHAR[]) AS tag FROM posts", posts=posts)
        drawn = spill(
            sql(
                f"""SELECT DISTINCT bookmark, code FROM uses JOIN wanted USING (tag)
                    WHERE hash(bookmark, {seed}) / 2 ** 64 * bookmarks <= {_BOOKMARKS_A_TAG}""",
                uses=uses,
                wanted=coded[wanted],
            )
        )
        items = spill(
            sql(
                """SELECT bookmark, (row_number() OVER (ORDER BY bookmark) - 1)::INTEGER AS item
                   FROM (SELECT DISTINCT bookmark FROM drawn)""",
                drawn=drawn,
            )
        )
        carried = sql(
            "SELECT code, item FROM drawn JOIN items USING (bookmark)", drawn=drawn, items=items
        ).pl()
        given = sql(
            f"""SELECT item, code, count(*)::INTEGER AS posts
                FROM (SELECT item, unnest(tags::VARCHAR[]) AS tag FROM posts JOIN items USING (bookmark))
                JOIN coded USING (tag) GROUP BY item, code
                QUALIFY row_number() OVER (PARTITION BY item ORDER BY count(*) DESC, hash(code), code)
                    <= {_TAGS_A_BOOKMARK}""",
            posts=posts,
            items=items,
            coded=coded.select("tag", "code"),
        ).pl()
        item, code, counts = (column.to_numpy() for column in given)
        size, reach = int(item.max(initial=0)) + 1, tags["bookmarks"].to_numpy()
        weights = (1 + np.log(counts)) * np.log1p(reach.max() / reach[code])
        bookmarks = unit_rows(csr_from_pairs(item, code, (size, len(tags)), weights))
        carriers = csr_from_pairs(carried["code"].to_numpy(), carried["item"].to_numpy(), (len(tags), size))
        contexts = divide_rows(carriers @ bookmarks, np.diff(carriers.indptr))
        # Only what exceeds the average counts, or the commonest tags would make everything alike.
        average = carriers.sum(axis=0) @ bookmarks / max(carriers.nnz, 1)
        contexts = with_values(contexts, (contexts.data - average[contexts.indices]).clip(1e-9))
        self._whole = _trimmed(contexts)
        # A rare tag would be most of its own context.
        self._company = _trimmed(drop_entries(contexts, csr_from_pairs(wanted, wanted, contexts.shape)))

    def similarity(self, variants: Array, tags: Array) -> Array:
        """The cosine of each variant's company with the tag's company and the tag itself."""
        return overlap(self._company, variants, self._whole, tags).product.round(6)


def _trimmed(contexts: csr_array) -> csr_array:
    return unit_rows(top_k_per_row(contexts, _TAGS_A_CONTEXT))
