import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from delicious_assets.mining.activity.dtw import LANES, dtw_matrix

many_series = st.lists(
    st.lists(st.floats(-1e3, 1e3), min_size=1, max_size=9).map(np.array), min_size=1, max_size=5
)


def textbook(x, y):
    cost = np.full((len(x) + 1, len(y) + 1), np.inf)
    cost[0, 0] = 0
    for i, j in np.ndindex(len(x), len(y)):
        cost[i + 1, j + 1] = (x[i] - y[j]) ** 2 + min(cost[i, j], cost[i + 1, j], cost[i, j + 1])
    return np.sqrt(cost[-1, -1])


@pytest.fixture(scope="module")
def series():
    rng = np.random.default_rng(0)
    return [rng.gamma(1, 5, rng.integers(1, 45)) for _ in range(2 * LANES + 7)]


def test_a_stretched_copy_is_at_distance_zero():
    distances = dtw_matrix([np.array(one, float) for one in ([1, 2, 3], [1, 1, 2, 3, 3], [1, 2, 7])])
    assert distances[0].tolist() == [0, 0, 4]


@given(many_series, many_series)
def test_agrees_with_the_definition(rows, columns):
    np.testing.assert_allclose(
        dtw_matrix(rows, columns), [[textbook(x, y) for y in columns] for x in rows], atol=1e-12
    )


@pytest.mark.filterwarnings("ignore:h5py")
def test_agrees_with_tslearn_across_blocks(series):
    from tslearn.metrics import dtw_path

    expected = [[dtw_path(x, y)[1] for y in series] for x in series[::6]]
    np.testing.assert_allclose(dtw_matrix(series)[::6], expected, rtol=1e-12)


def test_threads_order_and_blocks_change_no_bit(series, monkeypatch):
    square = dtw_matrix(series)
    assert np.array_equal(square, square.T)
    for threads in (1, 5):
        monkeypatch.setattr("numba.get_num_threads", lambda threads=threads: threads)
        assert np.array_equal(dtw_matrix(series[::-1]), square[::-1, ::-1])
        assert np.array_equal(dtw_matrix(series[:40], series[9:]), square[:40, 9:])


@pytest.mark.parametrize("bad", [[], [1, np.nan], [np.inf]])
def test_empty_and_non_finite_series_are_refused(bad):
    with pytest.raises(ValueError, match="finite"):
        dtw_matrix([np.ones(3), np.array(bad)])
