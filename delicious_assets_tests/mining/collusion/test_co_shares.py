from collections import Counter
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from delicious_assets.mining.collusion import co_shares
from delicious_assets.mining.collusion.co_shares import PostStream, count_co_shares
from delicious_assets.mining.collusion.grouping import group_pairs

times = st.dictionaries(st.tuples(st.integers(0, 5), st.integers(0, 7)), st.integers(-20, 20))


@given(times, st.integers(0, 30), st.integers(1, 3), st.sampled_from([1, 7, 10**6]))
def test_counts_equal_a_comparison_of_all_posts_however_they_are_blocked(posts, window, least, block):
    expected = Counter(
        (a, b)
        for (one, a), (other, b) in combinations(sorted(posts), 2)
        if one == other and abs(posts[one, a] - posts[other, b]) <= window
    )
    item, user = np.array(list(posts), np.int32).reshape(-1, 2).T
    stream = PostStream.from_arrays(item, user, np.array(list(posts.values()), np.int64))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(co_shares, "_CO_SHARES_PER_BLOCK", block)
        rows = [
            row for rows in count_co_shares(stream, stream.spans(window), min_shared=least) for row in rows
        ]
    assert sorted(map(tuple, rows)) == sorted((*pair, n) for pair, n in expected.items() if n >= least)


def groups(*cliques):
    pairs = sorted({pair for clique in cliques for pair in combinations(sorted(clique), 2)})
    members = {}
    for pair, group in zip(pairs, group_pairs(pairs), strict=True):
        members.setdefault(group, set()).update(pair)
    return sorted("".join(sorted(group)) for group in members.values())


@pytest.mark.parametrize(
    ("cliques", "expected"),
    [
        (["abcde", "vwxyz", "ev"], ["abcde", "ev", "vwxyz"]),
        (["abcde", "exy"], ["abcde", "exy"]),
        (["abc", "cde", "efg", "ghi"], ["abc", "cde", "efg", "ghi"]),
        (["abcde", "ez"], ["abcdez"]),
        (["abcde", "bcdef"], ["abcdef"]),
        (["ab", "ac", "ad", "ae"], ["abcde"]),
    ],
    ids=["bridge", "common member", "chain", "hanger-on", "missing pair", "hub"],
)
def test_rings_are_whole_and_do_not_chain(cliques, expected):
    assert groups(*cliques) == expected
