import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from delicious_assets.semantics.focus.settings import NetworkSettings
from delicious_assets.semantics.measures.measured import measure
from delicious_assets.semantics.measures.reference_graphs import compare_similarities
from delicious_assets.semantics.simulation.null_models import zipf_posts
from delicious_assets_tests.semantics.made import coded

POSTS = zipf_posts(np.full(400, 3), tags=2_000, exponent=1.0)


def test_ordinary_networks_of_the_same_size_peak_at_zero_and_a_tags_does_only_without_its_focus():
    rows = compare_similarities(POSTS)
    peaks = dict(rows.sort("share").group_by("graph").agg(pl.last("similarity")).rows())
    assert peaks.pop("tag") > 0.1
    assert list(peaks.values()) == [0.01] * 5
    tag, random = (rows.filter(graph=graph).row(0, named=True) for graph in ("tag", "erdos_renyi"))
    assert random["nodes"] == tag["nodes"]
    assert random["edges"] == pytest.approx(tag["edges"], rel=0.1)
    without = measure(POSTS, include_focus=False).similarity.shares
    assert rows.filter(graph="tag_without_focus")["share"].to_list() == without.tolist()


def test_a_star_of_follows_has_alike_fans_and_an_unlike_centre():
    follows = pl.DataFrame({"fan_id": [*"abcd", "z"], "user_id": [*"zzzz", "a"]})
    rows = compare_similarities(POSTS, follows).filter(pl.col("share") > 0, graph="follows")
    assert rows.select("nodes", "edges", "similarity", "share").rows() == [
        (5, 4, 0.01, 0.4),
        (5, 4, 0.99, 0.6),
    ]


def test_sampled_pairs_do_not_depend_on_the_order_of_follows():
    ends = np.random.default_rng(0).integers(80, size=(2, 400)).astype(str)
    follows = pl.DataFrame({"fan_id": ends[0], "user_id": ends[1]})
    options = NetworkSettings(exact_nodes=2, sampled_pairs=500)
    assert_frame_equal(
        *(compare_similarities(POSTS, some, settings=options) for some in (follows, follows.reverse()))
    )


def test_breadth_and_the_strength_of_low_degrees_are_as_worked_out_by_hand():
    # Cliques of 2, 3, 4 and 9 tags, each posted twice: every weight is 2, so strength is twice the degree.
    cliques = [range(0, 2), range(2, 5), range(5, 9), range(9, 18)]
    summary = measure(coded([list(tags) for tags in cliques] * 2), include_focus=False).summary()
    degrees = np.repeat([1, 2, 3, 8], [2, 3, 4, 9])
    found = summary.select(
        "degree_variation", "strength_variation", "weight_variation", "low_strength_exponent"
    )
    assert found.row(0) == pytest.approx((degrees.std() / degrees.mean(),) * 2 + (0, 1))
