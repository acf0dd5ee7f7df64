"""Coded posts say what the posts say, even where names share a key."""

from collections import Counter
from unittest.mock import patch

import polars as pl
import pytest

from delicious_assets.common.codes import code_posts
from delicious_assets.common.counts.tag_use import user_tags
from delicious_assets.compute.codes import CodeBook
from delicious_assets_tests.tastes import posts_with_tastes

POSTS = posts_with_tastes().with_columns(pl.when(pl.int_range(pl.len()) % 7 > 0).then("tags").otherwise([]))


def uses(coded):
    users, bookmarks, tags = (
        dict(t.pl()[:, :2].rows()) for t in (coded.user_codes, coded.bookmark_codes, coded.tag_codes)
    )
    assert len(coded.coded_posts.pl()) == len(POSTS)
    return sorted((users[u], bookmarks[b], time, tags[t]) for u, b, time, t in coded.coded_tags.pl().rows())


EXPECTED = sorted(
    POSTS.select("user_id", "bookmark", "posted_at", "tags").explode("tags").drop_nulls().rows()
)


def test_codes_lead_back_to_the_names_in_any_amount_of_memory(small_blocks):
    assert uses(code_posts(POSTS)) == EXPECTED
    with small_blocks(20_000):
        coded = code_posts(POSTS)
        assert uses(coded) == EXPECTED
        counted = user_tags(coded).pl().sort("user_id", "rank")
    expected = Counter((user, tag) for user, _, _, tag in EXPECTED)
    ranked = sorted(
        ((*pair, count) for pair, count in expected.items()), key=lambda row: (row[0], -row[2], row[1])
    )
    assert counted.drop("rank").rows() == ranked


def test_names_whose_keys_collide_get_other_keys():
    key = CodeBook.key

    def weak(lexicon, name):
        return key(lexicon, name) if lexicon._salt else f"hash(left({name}, 1))"

    with patch.object(CodeBook, "key", weak):
        assert uses(code_posts(POSTS)) == EXPECTED


def test_a_name_without_a_code_is_an_error():
    tags = pl.DataFrame({"tag": ["unused"], "posts": 1})
    with pytest.raises(ValueError, match="has no code"):
        code_posts(POSTS, POSTS.with_columns(posts=1), POSTS.with_columns(users=1), tags)
