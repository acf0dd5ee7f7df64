from collections import defaultdict
from itertools import combinations

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from delicious_assets.compute.engine import sql
from delicious_assets.errors import InputError, TooLittleData
from delicious_assets.mining.collusion import find_collusion, monthly_jaccard

MONTHS = ["2007-10", "2007-11", "2007-12", "2008-01", "2008-02"]
USERS = ["007", "7", "O'Neil", "ä", "Z", "z"]

saves = st.sets(
    st.tuples(st.sampled_from(USERS), st.sampled_from("abcde"), st.sampled_from(MONTHS)), min_size=20
).map(lambda rows: [*rows, ("7", "both", "2007-12"), ("Z", "both", "2007-12")])


def as_posts(rows):
    posts = pl.DataFrame(rows, dict.fromkeys(["user_id", "bookmark", "month"], pl.String), orient="row")
    dated = posts.with_columns(posted_at=(pl.col("month") + "-01").str.to_datetime("%F", time_zone="UTC"))
    # A query is taken as it is, where a frame's saves of one bookmark in two months would be merged.
    return sql("FROM t", t=dated)


def as_sets(rows):
    saved = defaultdict(set)
    for user, bookmark, month in rows:
        saved[user, month].add(bookmark)
    return saved


@given(saves)
def test_monthly_rows_equal_set_arithmetic(rows):
    saved = as_sets(rows)
    expected = [
        (month, a, b, len(both), len(both) / len(saved[a, month] | saved[b, month]))
        for month in MONTHS
        for a, b in combinations(sorted(USERS), 2)
        if (both := saved[a, month] & saved[b, month])
    ]
    assert monthly_jaccard(as_posts(rows)).drop("either", "surprise").rows() == expected


@settings(max_examples=12)
@given(saves, st.integers(2, 6), st.integers(1, 15))
def test_mean_jaccard_is_exact_whatever_the_monthly_lists_leave_out(rows, crowd, limit):
    posts, saved = as_posts(rows), as_sets(rows)
    pairs = find_collusion(posts, crowd=crowd, pairs_per_month=limit).pairs
    for a, b, found in pairs.select("user_a", "user_b", "mean_jaccard").rows():
        spans = [[month for month in MONTHS if saved[user, month]] for user in (a, b)]
        common = [month for month in MONTHS if all(span[0] <= month <= span[-1] for span in spans)]
        monthly = [len(saved[a, m] & saved[b, m]) / max(len(saved[a, m] | saved[b, m]), 1) for m in common]
        assert found == pytest.approx(np.mean(monthly))


@pytest.mark.parametrize("limit", [1, 40, 700])
def test_a_short_list_is_the_top_of_the_full_one_with_ties_by_id(limit):
    cells = np.random.default_rng(0).integers(0, [200, 80], (600, 2))
    posts = as_posts([(f"u{user}", f"b{bookmark}", "2008-01") for user, bookmark in np.unique(cells, axis=0)])
    full = monthly_jaccard(posts).sort(-pl.col("surprise"), "user_a", "user_b")
    short = monthly_jaccard(sql("FROM t", t=posts.pl().reverse()), pairs_per_month=limit)
    assert len(full) > 2 * 700 + 200
    assert short.equals(full.head(limit).sort("user_a", "user_b"))
    assert monthly_jaccard(posts, min_shared=2).equals(
        full.filter(pl.col("shared") > 1).sort("user_a", "user_b")
    )


def test_thirty_thousand_savers_of_one_link_make_no_pair_but_count_in_the_others():
    viral = [(f"u{i}", "viral", "2008-01") for i in range(30_000)]
    own = [("u1", "rare", "2008-01"), ("u2", "rare", "2008-01"), ("u2", "own", "2008-01")]
    found = find_collusion(as_posts(viral + own))
    assert found.pairs.select("user_a", "user_b", "mean_jaccard", "is_flagged").rows() == [
        ("u1", "u2", 2 / 3, False)
    ]
    assert "collusion.crowd" in found.notes["pairs"]
    assert not found.summary["is_complete"].item()


def test_the_papers_figures_average_over_all_pairs_of_long_histories():
    ends = [(user, f"{user}{month}", month) for user in "abc" for month in ("2007-10", "2008-02")]
    shared = [(user, "x", "2007-12") for user in ("a", "b", "new")]
    summary = find_collusion(as_posts(ends + shared)).summary.row(0, named=True)
    assert (summary["min_history"], summary["long_histories"], summary["listed_pairs"]) == (3, 3, 3)
    assert (summary["max_jaccard"], summary["mean_jaccard"]) == pytest.approx((1 / 5, 1 / 15))


def test_one_month_lists_pairs_and_says_why_none_is_flagged():
    found = find_collusion(as_posts([("a", "x", "2008-01"), ("b", "x", "2008-01")]))
    assert found.pairs["mean_jaccard"].to_list() == [1]
    assert found.rings.is_empty()
    assert "collusion.min_months" in found.summary["verdict"].item()


@pytest.mark.parametrize(
    "rows", [[], [("a", "x", "2008-01")], [("a", "x", "2008-01"), ("b", "x", "2008-02")]]
)
def test_nothing_in_common_is_too_little_data(rows):
    assert monthly_jaccard(as_posts(rows)).is_empty()
    with pytest.raises(TooLittleData):
        find_collusion(as_posts(rows))


def test_a_repeated_post_is_refused():
    with pytest.raises(InputError, match="2008-01"):
        monthly_jaccard(as_posts([("a", "x", "2008-01")] * 2))
