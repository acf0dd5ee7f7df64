"""Builds CSR matrices, and finds the top k entries of rows and the overlap between rows."""

from delicious_assets.compute.sparse.intersections import overlap
from delicious_assets.compute.sparse.lists import csr_from_lists, row_lists
from delicious_assets.compute.sparse.rows import (
    column_sizes,
    count_packed_pairs,
    csr_from_pairs,
    divide_rows,
    drop_entries,
    keep_entries,
    largest_cap_within,
    row_of_entries,
    unit_rows,
    values_at,
    with_values,
)
from delicious_assets.compute.sparse.topk import (
    in_rank_order,
    top_k_of_product,
    top_k_per_row,
    top_k_positions,
)

__all__ = [
    "column_sizes",
    "count_packed_pairs",
    "csr_from_lists",
    "csr_from_pairs",
    "divide_rows",
    "drop_entries",
    "in_rank_order",
    "keep_entries",
    "largest_cap_within",
    "overlap",
    "row_lists",
    "row_of_entries",
    "top_k_of_product",
    "top_k_per_row",
    "top_k_positions",
    "unit_rows",
    "values_at",
    "with_values",
]
