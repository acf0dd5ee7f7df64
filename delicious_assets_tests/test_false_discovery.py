import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from delicious_assets.compute.false_discovery import q_values


@pytest.mark.parametrize("method", ["bh", "by"])
@given(st.lists(st.floats(0, 0.01) | st.floats(0, 1)), st.integers(0, 50))
def test_q_values_agree_with_scipy_given_the_unlisted_tests(method, p_values, unlisted):
    reference = stats.false_discovery_control(p_values + [1.0] * unlisted, method=method)
    tests = len(p_values) + unlisted if unlisted else 0
    found = q_values(np.array(p_values), tests=tests, are_dependent=method == "by")
    assert found == pytest.approx(np.atleast_1d(reference)[: len(p_values)])
