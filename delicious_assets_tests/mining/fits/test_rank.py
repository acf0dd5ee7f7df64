import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import linregress

from delicious_assets.errors import InputError, TooLittleData
from delicious_assets.mining.fits import rank_fit
from delicious_assets.mining.fits.histogram import column_histogram
from delicious_assets.sources import load
from delicious_assets_tests.real import real


def test_an_exact_zipf_law_is_recovered_and_zeros_are_counted():
    line = rank_fit([0, 60, 12, 20, 0, 30, 15, 10])
    assert (line.exponent, line.scale, line.r_squared) == pytest.approx((1, 60, 1))
    assert (line.observations, line.zeros) == (6, 2)


@given(st.lists(st.integers(0, 30), max_size=200))
def test_the_fit_from_a_histogram_equals_a_regression_on_every_rank(values):
    values = [*values, 1, 2, 3]
    y = np.log10(sorted(filter(None, values), reverse=True))
    x = np.log10(np.arange(1, len(y) + 1))
    reference = linregress(x, y)
    line = rank_fit(column_histogram(pl.DataFrame({"fans": values}), "fans"))
    assert line.exponent == pytest.approx(-reference.slope)
    assert line.scale == pytest.approx(10**reference.intercept)
    assert line.r_squared == pytest.approx(reference.rvalue**2)
    assert line.rmse == pytest.approx(np.std(y - reference.slope * x))


@pytest.mark.parametrize("values", [[], [0, 0], [4], [1, 1, 2, 2]])
def test_too_few_distinct_values_give_no_exponent(values):
    with pytest.raises(TooLittleData):
        rank_fit(values)


@pytest.mark.parametrize("value", [-1, 0.5, np.nan, np.inf])
def test_what_is_not_a_count_is_refused(value):
    with pytest.raises(InputError):
        rank_fit([1, 2, 3, value])


@pytest.mark.parametrize(
    ("name", "exponent"),
    [("hetrec2011-lastfm-2k.zip", 1.0859), ("delicious-subset", 0.7556), ("ciao", 1.1736)],
)
def test_slopes_of_fans_in_the_real_sets(name, exponent):
    fans = load(real(f"data/{name}")).follows["user_id"].value_counts()["count"]
    assert round(rank_fit(fans).exponent, 4) == exponent
