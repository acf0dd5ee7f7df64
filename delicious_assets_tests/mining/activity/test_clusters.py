from itertools import permutations

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.metrics import adjusted_rand_score
from threadpoolctl import threadpool_limits

from delicious_assets.common.counts.monthly import monthly_activity
from delicious_assets.compute.engine import sql
from delicious_assets.errors import TooLittleData
from delicious_assets.mining.activity.centroids import barycentre, stretched_mean
from delicious_assets.mining.activity.clusters import cluster_activity
from delicious_assets.mining.activity.dtw import dtw_matrix
from delicious_assets.mining.activity.kmeans import cluster_rows
from delicious_assets.mining.activity.report import kinds_of_user
from delicious_assets.mining.activity.series import monthly_histories, resample, shuffle_months
from delicious_assets.mining.activity.shapes import classify_shapes, cluster_names, shape_p_values
from delicious_assets.synthetic import community
from delicious_assets_tests.controls import activity_of

QUICK = {"max_k": 2, "repeats": 2, "centroid_sample": 20}
AGE = np.linspace(0, 1, 36)


@pytest.fixture(scope="module")
def demo():
    return community(users=500, months=40)


@pytest.fixture(scope="module")
def activity(demo):
    return monthly_activity(demo.posts).pl()


@pytest.fixture(scope="module")
def found(activity):
    return cluster_activity(activity, max_k=7, repeats=2, centroid_sample=20)


def recovery(clusters, demo):
    both = demo.shapes.join(clusters.members, on="user_id")
    assert len(both) == len(demo.shapes)
    return adjusted_rand_score(both["shape"], both["cluster"])


def outliers(found):
    return found.members.filter(cluster=0)["user_id"].to_list()


def said(found):
    tables = (found.summary, found.quality, found.members)
    return " ".join(kinds_of_user.make(*(sql("FROM t", t=table) for table in tables)))


def test_a_history_runs_from_first_to_last_post_across_years():
    users, series = monthly_histories(activity_of([[0] * 10 + [2, 0, 0, 5], [1, 1, 1]]), min_months=4)
    assert (users.to_list(), [one.tolist() for one in series]) == (["u000"], [[2, 0, 0, 5]])


def test_users_who_posted_before_a_month_can_be_left_out():
    users, _ = monthly_histories(activity_of([[1, 1, 1], [0, 1, 1]]), min_months=2, since="2005-02")
    assert users.to_list() == ["u001"]


def test_a_shuffle_keeps_the_months_and_posts_at_both_ends():
    rng = np.random.default_rng(0)
    orders = {tuple(shuffle_months(np.array([1, 0, 2, 3]), rng)) for _ in range(200)}
    assert orders == {order for order in permutations(range(4)) if order[0] and order[-1]}


def test_planted_shapes_are_recovered_and_named(found, demo):
    assert recovery(found, demo) >= 0.9
    named = demo.shapes.join(found.members, on="user_id").join(found.summary, on="cluster")
    assert (named["shape"].replace("steady", "busy") == named["name"]).mean() >= 0.9
    assert set(found.summary.filter(has_shape=False)["name"]) == {"busy", "quiet"}
    assert "lie well apart" in said(found)


@pytest.mark.parametrize("by", ["counts", "shape"])
def test_with_shuffled_months_no_cluster_has_a_shape(activity, by):
    rng = np.random.default_rng(0)
    series = [shuffle_months(one, rng) for one in monthly_histories(activity, min_months=30)[1]]
    found = cluster_activity(activity_of(series), by=by, **QUICK)
    assert not found.summary["has_shape"].any()
    assert found.summary["name"].str.contains("^(very busy|busy|typical|quiet)").all()
    assert "differ mostly in how much they post" in said(found)


def test_extreme_users_are_set_aside_and_take_no_cluster_from_the_shapes(activity, demo):
    extreme = activity_of([[300] * 30, [1] * 29 + [5000]])
    found = cluster_activity(pl.concat([activity, extreme], how="diagonal"), **QUICK)
    assert outliers(found) == ["u000", "u001"]
    assert recovery(found, demo) >= 0.9
    assert "157 users with a long history fall into 6 clusters and 2 outliers" in said(found)
    kept = cluster_activity(pl.concat([activity, extreme], how="diagonal"), min_share=0, **QUICK)
    assert (outliers(kept), kept.summary["users"].min()) == ([], 1)


def test_a_user_beyond_the_sample_who_is_like_an_outlier_is_one(activity):
    extreme = activity_of([[900 + level] * 30 for level in range(4)])
    found = cluster_activity(pl.concat([activity, extreme], how="diagonal"), sample=100, **QUICK)
    assert 0 < found.members.filter(cluster=0)["is_fitted"].sum() < 4
    assert outliers(found) == extreme["user_id"].unique().sort().to_list()


def test_no_two_clusters_share_a_name():
    assert cluster_names(["fading", "fading", "", "", ""], [9, 3, 10, 0.5, 0.5], [1] * 5) == [
        *("fading, 9.0 a month", "fading, 3.0 a month", "busy"),
        *("quiet, 0.5 a month (cluster 4)", "quiet, 0.5 a month (cluster 5)"),
    ]


def test_a_cluster_is_busy_or_quiet_beside_the_typical_user_of_its_own_site():
    for scale in (0.1, 1, 100):
        rates = [scale * rate for rate in (6, 2, 1, 0.4)]
        assert cluster_names([""] * 4, rates, [5, 20, 60, 30]) == ["very busy", "busy", "typical", "quiet"]


def test_clusters_are_numbered_from_the_most_active(found):
    assert found.summary["cluster"].to_list() == [1, 2, 3, 4, 5, 6]
    assert found.summary["posts_a_month"].is_sorted(descending=True)
    assert found.summary["users"].sum() == len(found.members)
    assert "members" not in found.notes


def test_silhouette_peaks_at_the_planted_number(found):
    assert found.quality["k"].to_list() == [2, 3, 4, 5, 6, 7]
    best = found.quality.sort("silhouette").row(-1, named=True)
    assert (best["k"], best["is_chosen"]) == (6, True)
    assert best["stability"] > 0.9


def test_by_shape_ignores_the_volume_that_counts_sort_by():
    rng = np.random.default_rng(0)
    planted = np.arange(90) % 3
    rates = [0.1 + AGE, 1.1 - AGE, 0.1 + np.sin(np.pi * AGE) ** 4]
    activity = activity_of([1 + rng.poisson(rates[shape] * rng.lognormal(3.5, 1)) for shape in planted])
    by_shape = cluster_activity(activity, k=3, by="shape", **QUICK)
    assert adjusted_rand_score(planted, by_shape.members["cluster"]) >= 0.9
    assert set(by_shape.summary["name"]) == {"growing", "fading", "peaking midway"}
    assert adjusted_rand_score(planted, cluster_activity(activity, k=3, **QUICK).members["cluster"]) < 0.3


def test_users_beyond_the_sample_are_all_assigned_whatever_the_memory(activity, demo, monkeypatch):
    sampled = cluster_activity(activity, sample=70, landmarks=30, **QUICK)
    assert sampled.members["is_fitted"].sum() == 70
    assert "70 of 155 users" in sampled.notes["members"]
    assert recovery(sampled, demo) >= 0.9
    monkeypatch.setattr("delicious_assets.mining.activity.clusters.block_bytes", lambda: 2000)
    assert_frame_equal(cluster_activity(activity, sample=70, landmarks=30, **QUICK).members, sampled.members)


def test_row_order_and_threads_change_no_bit(activity, found):
    with threadpool_limits(3):
        again = cluster_activity(activity.reverse(), max_k=7, repeats=2, centroid_sample=20)
    for table in ("members", "centroids", "summary", "quality"):
        assert_frame_equal(getattr(again, table), getattr(found, table), check_exact=True)


def test_the_partition_is_a_fixed_point_of_k_means_on_the_whole_matrix():
    distances = dtw_matrix(list(np.random.default_rng(0).gamma(1, 5, (120, 30))))
    labels = cluster_rows(distances, k=5, max_k=2, repeats=2, seed=0).labels
    centres = np.array([distances[labels == label].mean(axis=0) for label in range(5)])
    assert np.array_equal(((distances[:, None] - centres) ** 2).sum(axis=2).argmin(axis=1), labels)


def test_a_barycentre_keeps_the_peak_that_a_plain_mean_smears():
    members = [9 * np.exp(-((np.arange(20) - peak) ** 2) / 4) for peak in (7, 9, 10, 11, 13)]
    mean, centre = stretched_mean(members), barycentre(members)
    assert 9 - centre.max() < (9 - mean.max()) / 2
    assert (dtw_matrix([centre], members) ** 2).sum() < (dtw_matrix([mean], members) ** 2).sum() / 2


def test_a_barycentre_is_that_of_tslearn():
    members = [np.random.default_rng(size).gamma(1, 5, size) for size in range(20, 30)]
    ours = barycentre(members)
    from tslearn.barycenters import dtw_barycenter_averaging

    theirs = dtw_barycenter_averaging(members, init_barycenter=stretched_mean(members)[:, None], max_iter=5)
    assert ours == pytest.approx(theirs.ravel())


def test_resampling_worked_by_hand():
    rows = resample([np.array([3.0, 6, 0]), np.array([5.0]), np.array([1.0, 3, 0, 8])], 2)
    assert rows.tolist() == [[4, 2], [5, 5], [2, 4]]


def test_a_plain_shape_is_settled_by_three_shuffles():
    calls, rng = [], np.random.default_rng(0)

    def assign(histories):
        calls.append(len(histories))
        return np.zeros(len(histories), int)

    p_values = shape_p_values([1 + rng.poisson(20 * AGE) for _ in range(50)], ["growing", ""], assign, rng)
    assert p_values[0] < 1e-6 and p_values[1] == 1
    assert len(calls) == 1 + 3


@pytest.mark.parametrize(
    ("name", "centroid"),
    [
        ("late burst", 1 + 99 * (AGE > 0.95)),
        ("pausing midway", 2 + 9 * (abs(AGE - 0.5) > 0.2)),
        ("", np.full(2, 3.0)),
    ],
)
def test_names_of_shapes_that_the_demo_lacks(name, centroid):
    assert classify_shapes([centroid]).tolist() == [name]


@pytest.mark.parametrize("series", [[], [[1] * 40], [[3]] * 50])
def test_too_few_long_histories_names_the_setting(series):
    with pytest.raises(TooLittleData, match=r"clusters\.min_months"):
        cluster_activity(activity_of(series))


def test_identical_shapes_are_not_split_into_invented_clusters():
    with pytest.raises(TooLittleData, match="distinct histories, and the study has 1;"):
        cluster_activity(activity_of([[level] * (30 + level) for level in range(1, 20)]), by="shape")
