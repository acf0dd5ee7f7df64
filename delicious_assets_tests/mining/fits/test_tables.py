import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from delicious_assets.mining.fits import fit_distributions, study_histograms
from delicious_assets.mining.fits.histogram import Histogram, as_histogram


def test_each_quantity_comes_from_its_own_column():
    found = study_histograms(
        users=pl.DataFrame({"fans": [0, 7], "posts": [3, 3]}),
        bookmarks=pl.DataFrame({"users": [4]}),
        tags=pl.DataFrame({"posts": [5], "users": [1]}),
        posts=pl.DataFrame({"tags": [[], ["a", "b"]]}),
    )
    assert {name: (list(h.values), h.size, h.zeros) for name, h in found.items()} == {
        "fans": ([7], 1, 1),
        "savers": ([4], 1, 0),
        "tags": ([5], 1, 0),
        "posts_per_user": ([3], 2, 0),
        "tags_per_post": ([2], 1, 1),
    }


def test_curves_show_the_data_and_the_fit_follows_them():
    values = np.random.default_rng(0).zipf(2, 20_000)
    curves = fit_distributions({"fans": as_histogram(values)}, replicates=20).curves
    rank, ccdf = curves.filter(curve="rank"), curves.filter(curve="ccdf")
    assert list(rank["observed"]) == list(np.sort(values)[::-1][rank["x"] - 1])
    assert list(ccdf["observed"]) == [np.mean(values >= x) for x in ccdf["x"]]
    body = ccdf.drop_nulls().filter(pl.col("x") < 30)
    assert len(body) > 10
    assert list(body["fitted"]) == pytest.approx(list(body["observed"]), rel=0.1)


def test_the_mean_and_the_counts_above_it_leave_out_zeros():
    fits = fit_distributions({"tags": as_histogram([0, 1, 1, 2, 4, 12])}).fits
    assert fits.select("mean", "above_mean").rows() == [(4, 1)]


def test_a_power_law_keeps_its_slope_in_samples_as_plain_least_squares_finds():
    values = (1e6 * np.arange(1, 5001) ** -0.61).round()
    samples = fit_distributions({"fans": as_histogram(values)}, replicates=20).samples
    assert samples["observations"].to_list() == [50, 100, 250, 500, 1000, 2500, 5000]
    assert samples["exponent"].to_list() == pytest.approx([0.61] * 7, abs=0.05)
    assert (samples["exponent_high"] - samples["exponent_low"]).is_sorted(descending=True)
    rng = np.random.default_rng(1)
    drawn = np.array([np.sort(rng.choice(values, 500, replace=False))[::-1] for _ in range(400)])
    slopes = -np.polyfit(np.log(np.arange(1, 501)), np.log(drawn.T), 1)[0]
    found = samples.filter(share=0.1).select("exponent_low", "exponent", "exponent_high").row(0)
    assert found == pytest.approx(np.quantile(slopes, [0.05, 0.5, 0.95]), abs=0.02)


def test_a_quantity_without_data_is_named_and_the_others_are_fitted():
    found = fit_distributions({"fans": as_histogram([0, 0]), "tags": as_histogram([1, 2, 3])})
    assert found.fits.select("quantity", "method").rows() == [("tags", "rank_least_squares")]
    assert "Left out: fans of a user. " in found.notes["fits"]
    assert "fits.min_tail" in found.notes["fits"]


@settings(max_examples=10)
@given(
    st.dictionaries(
        st.integers(1, 9) | st.integers(1, 10**7), st.integers(1, 9) | st.integers(1, 10**4), min_size=3
    )
)
def test_any_histogram_gives_finite_figures(counts):
    values, times = np.array(sorted(counts.items())).T.copy()
    found = fit_distributions({"x": Histogram(values.astype(float), times)}, replicates=20)
    for table in (found.fits, found.rivals, found.curves, found.samples):
        assert all(table.select(pl.selectors.float().is_finite().all()).row(0))
    assert (found.fits["exponent"] > 0).all()
