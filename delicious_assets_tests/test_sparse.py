import numpy as np
from scipy.sparse import csr_array

from delicious_assets.compute import kernels
from delicious_assets.compute.sparse import (
    count_packed_pairs,
    in_rank_order,
    largest_cap_within,
    overlap,
    top_k_of_product,
    top_k_per_row,
)


def small_matrix(seed):
    random = np.random.default_rng(seed)
    dense = random.integers(1, 4, (30, 80)) * (random.random((30, 80)) < random.random((30, 1)) ** 2)
    return dense.astype(np.float32)


def test_the_largest_entries_are_those_of_a_stable_sort():
    dense = small_matrix(0)
    expected = np.zeros_like(dense)
    best = np.argsort(-dense, axis=1, kind="stable")[:, :7]
    np.put_along_axis(expected, best, np.take_along_axis(dense, best, 1), 1)
    assert (top_k_per_row(csr_array(dense), 7).toarray() == expected).all()


def test_overlaps_agree_with_dense_rows():
    left, right = small_matrix(1), small_matrix(2)
    a, b = np.indices((30, 30)).reshape(2, -1)
    found, terms = overlap(csr_array(left), a, csr_array(right), b, top_columns=3), left[a] * right[b]
    best = np.argsort(-terms, axis=1, kind="stable")[:, :3]
    assert (found.product == terms.sum(axis=1)).all()
    assert (found.size == (terms > 0).sum(axis=1)).all()
    assert (found.top_columns == np.where(np.take_along_axis(terms, best, 1) > 0, best, -1)).all()


def test_a_short_row_meets_a_very_long_one():
    random = np.random.default_rng(0)
    left, right = ((random.random((20, 3000)) < share).astype(np.float32) for share in (0.003, 0.6))
    a, b = np.indices((20, 20)).reshape(2, -1)
    assert (overlap(csr_array(left), a, csr_array(right), b).size == (left @ right.T).ravel()).all()


def test_the_largest_of_a_product_are_those_of_the_whole_product():
    left, right, barred = small_matrix(3), small_matrix(4).T, small_matrix(5)[:, :30]
    expected = top_k_per_row(csr_array(left @ right * (barred == 0)), 4)
    found = top_k_of_product(csr_array(left), csr_array(right), 4, barred=csr_array(barred))
    assert (found.toarray() == expected.toarray()).all()


def test_counting_and_ranking_agree_with_plain_sorts_on_any_number_of_threads(monkeypatch):
    monkeypatch.setattr(kernels, "_VALUES_PER_SORT_THREAD", 10)
    random = np.random.default_rng(0)
    rows, columns = random.integers(1, 4, 5000), random.zipf(1.3, 5000) % 900
    dense = np.zeros((6, 900))
    np.add.at(dense, (rows, columns), 1)
    counts = count_packed_pairs(rows << 32 | columns, dense.shape)
    assert (counts.toarray() == dense).all()
    expected = sorted((row, -dense[row, column], column) for row, column in np.argwhere(dense))
    row, column, value, rank = in_rank_order(counts)
    assert list(zip(row, -value, column, strict=True)) == expected
    assert (rank == np.arange(len(row)) - counts.indptr[row] + 1).all()


def test_the_allowance_is_the_largest_cap_within_the_total():
    assert [largest_cap_within(np.array([1, 5, 9]), total) for total in (0, 8, 9, 15, 99)] == [1, 3, 4, 9, 9]
