"""Rows of sparse matrices: their largest entries, and what two of them share."""

from delicious_assets.compute.sparse.rows import (
    Array,
    allowance,
    at,
    column_sizes,
    counted,
    divided,
    matrix,
    row_of_entries,
    unit_rows,
    with_values,
    without,
)
from delicious_assets.compute.sparse.sharing import overlap
from delicious_assets.compute.sparse.topk import in_rank_order, largest, largest_of_product, ranked

__all__ = [
    "Array",
    "allowance",
    "at",
    "column_sizes",
    "counted",
    "divided",
    "in_rank_order",
    "largest",
    "largest_of_product",
    "matrix",
    "overlap",
    "ranked",
    "row_of_entries",
    "unit_rows",
    "with_values",
    "without",
]
