import igraph
import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, special, stats

from delicious_assets.errors import TooLittleData
from delicious_assets.mining.fits import assess_power_law, power_law_fit
from delicious_assets.mining.fits.bootstrap import exponent_interval, goodness_of_fit, law_sampler
from delicious_assets.mining.fits.histogram import as_histogram
from delicious_assets.mining.fits.rivals import compare_rivals
from delicious_assets.mining.fits.scan import zeta


def tail_on_a_flat_head(exponent, seed=0):
    random = np.random.default_rng(seed)
    tail = random.zipf(exponent, 400_000)
    return np.append(tail[tail >= 5][:1500], random.integers(1, 5, 1000))


def lognormal(size=20_000):
    return np.ceil(np.random.default_rng(0).lognormal(3, 1, size))


@given(st.floats(1.01, 60), st.integers(1, 10_000))
def test_zeta_and_its_derivative_agree_with_scipy(exponent, start):
    def reference(exponent):
        return special.zeta(exponent, start) * float(start) ** exponent

    total, moment = zeta(exponent, float(start), float(start))
    assert total == pytest.approx(reference(exponent), rel=1e-9)
    slope = (reference(exponent + 1e-5) - reference(exponent - 1e-5)) / 2e-5
    assert moment == pytest.approx(-slope, rel=1e-4, abs=1e-8)


@pytest.mark.parametrize("values", [*map(tail_on_a_flat_head, [1.7, 2.5, 3.5]), lognormal()])
def test_x_min_exponent_and_distance_agree_with_igraph(values):
    law = power_law_fit(values)
    reference = igraph.power_law_fit(values.tolist(), method="discrete", p_precision=0.5)
    assert law.x_min == reference.xmin
    assert (law.exponent, law.ks_distance) == pytest.approx((reference.alpha, reference.D), abs=1e-4)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("exponent", [2.5, 3.5])
def test_the_fit_and_the_exponential_ratio_agree_with_powerlaw(exponent):
    import powerlaw

    values = tail_on_a_flat_head(exponent)
    law = power_law_fit(values)
    reference = powerlaw.Fit(
        values, discrete=True, estimate_discrete=False, parameter_ranges={"alpha": [1, 10]}, verbose=0
    )
    assert (law.x_min, law.exponent) == pytest.approx((reference.xmin, reference.alpha), abs=1e-3)
    exponential = compare_rivals(values, law)[1]
    ratio, p_value = reference.distribution_compare("power_law", "exponential")
    assert exponential.log_ratio == pytest.approx(ratio, rel=1e-3)
    assert exponential.p_value == pytest.approx(p_value, rel=0.02)


@pytest.mark.parametrize("exponent", [1.5, 2, 2.5, 3, 3.5, 4])
def test_a_planted_exponent_is_recovered(exponent):
    values = np.random.default_rng(1).zipf(exponent, 20_000)
    assert power_law_fit(values).exponent == pytest.approx(exponent, rel=0.02)


def test_intervals_are_narrow_and_cover_the_planted_exponent():
    samples = np.random.default_rng(0).zipf(2.5, (60, 3000))
    low, high = np.array([exponent_interval(x, power_law_fit(x), replicates=100) for x in samples]).T
    assert np.mean((low < 2.5) & (high > 2.5)) >= 0.9
    assert np.median(high - low) < 0.3


def test_replicates_follow_the_data_below_x_min_and_the_law_above():
    counts = as_histogram(tail_on_a_flat_head(1.5))
    law = power_law_fit(counts)
    draw, random = law_sampler(counts, law), np.random.default_rng(0)
    drawn = np.concatenate([np.repeat(*draw(random)) for _ in range(200)])
    assert len(drawn) == 200 * counts.size
    assert np.mean(drawn == 1) == pytest.approx(counts.counts[0] / counts.size, rel=0.02)
    for value in (law.x_min, 100, 1100, 50_000):
        share = special.zeta(law.exponent, value) / special.zeta(law.exponent, law.x_min)
        assert np.mean(drawn >= value) == pytest.approx(share * law.tail_size / counts.size, rel=0.06)


def test_p_values_of_true_power_laws_are_uniform():
    samples = np.random.default_rng(0).zipf(2.2, (40, 1000))
    p_values = [goodness_of_fit(x, power_law_fit(x), replicates=50, seed=i) for i, x in enumerate(samples)]
    assert stats.kstest(p_values, "uniform").pvalue > 0.05


@pytest.mark.parametrize(
    ("rival", "bend"), [("lognormal", lambda x: np.log(x) ** 2), ("truncated_power_law", lambda x: x / 100)]
)
def test_bent_rivals_agree_with_a_direct_maximisation(rival, bend):
    values = lognormal(5000)
    law = power_law_fit(values, min_tail=2000)
    tail, support = values[values >= law.x_min], np.arange(law.x_min, 50_000.0)

    def loss(p):
        normaliser = special.logsumexp(-p[0] * np.log(support) - p[1] * bend(support))
        return np.sum(p[0] * np.log(tail) + p[1] * bend(tail) + normaliser)

    best = optimize.minimize(loss, [1, 0.3], method="Nelder-Mead")
    plain = -law.exponent * np.log(tail).sum() - len(tail) * np.log(special.zeta(law.exponent, law.x_min))
    found = next(c for c in compare_rivals(values, law) if c.rival == rival)
    assert found.log_ratio == pytest.approx(plain + best.fun, abs=0.01)
    assert found.p_value < 0.001


def test_a_planted_power_law_is_called_plausible():
    found = assess_power_law(tail_on_a_flat_head(2.5), replicates=100)
    assert found.is_power_law
    assert found.verdict.startswith("A power law is plausible")


@pytest.mark.parametrize("mean", [2, 10, 100])
@pytest.mark.parametrize("size", [1000, 100_000])
def test_a_planted_exponential_is_rejected(mean, size):
    found = assess_power_law(np.random.default_rng(0).geometric(1 / mean, size), replicates=100)
    assert not found.is_power_law
    assert found.verdict.startswith("No")


def test_threads_and_order_change_nothing():
    values = tail_on_a_flat_head(2.5)
    threads = numba.get_num_threads()
    numba.set_num_threads(1)
    try:
        alone = assess_power_law(values[::-1], replicates=120)
    finally:
        numba.set_num_threads(threads)
    assert assess_power_law(values, replicates=120) == alone


@pytest.mark.parametrize("values", [[], [1, 2, 3], [1, 2] * 500])
def test_too_little_data_gives_no_exponent(values):
    with pytest.raises(TooLittleData):
        power_law_fit(values)


def test_counts_of_one_to_four_are_no_power_law_however_well_they_fit():
    found = assess_power_law(np.repeat([1, 2, 3, 4], [79_200, 694, 44, 6]))
    assert (found.p_value > 0.1, found.is_power_law) == (True, False)
    assert "less than a factor of ten" in found.verdict


def test_a_p_value_far_from_the_level_is_settled_early_and_one_near_it_is_not():
    x = np.random.default_rng(0).geometric(0.2, 20_000)
    law = power_law_fit(x, min_tail=19_000)
    assert goodness_of_fit(x, law, replicates=400, level=0.1) == 1 / 201
    x = np.random.default_rng(0).zipf(2.5, 2_000)
    law = power_law_fit(x)
    whole = goodness_of_fit(x, law, replicates=400)
    assert goodness_of_fit(x, law, replicates=400, level=whole) == whole
