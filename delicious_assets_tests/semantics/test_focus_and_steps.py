import polars as pl
import pytest

from delicious_assets.errors import TooLittleData
from delicious_assets.semantics.focus import selection as focus
from delicious_assets.semantics.focus.growth_steps import find_growth_steps
from delicious_assets_tests.semantics.made import popularity, posts_frame

ORDINARY = [["web", f"t{i % 40}"] for i in range(200)]
STEP = ("kind", "user_id", "bookmark", "first_post", "last_post", "new_tags", "vocabulary")


def steps_of(posts):
    return find_growth_steps(focus.select_focus_posts(posts, ["web"])).pl().select(STEP).rows()


def test_tags_are_chosen_by_rank_or_by_name_as_typed():
    tags = popularity(posts_frame([["b", "it's"], ["b", "a"]]))
    assert focus.choose_tags(tags, ranks=[1, 2, 9]).rows() == [("tag:b", "b", 1, 2), ("tag:a", "a", 2, 1)]
    assert focus.choose_tags(tags, tags=[" IT'S", "absent"])["tag"].to_list() == ["it's"]


def test_posts_at_one_instant_are_ordered_by_user():
    posts = posts_frame([["it's", "z"], ["it's", "y"], ["x"]], users=["b", "a", "c"], hours=0)
    assert focus.tag_posts(posts, "it's").rows().rows() == [(1, "it's", ["y"]), (2, "it's", ["z"])]
    with pytest.raises(TooLittleData, match="absent"):
        focus.tag_posts(posts, "absent")


def test_ordinary_growth_has_no_steps():
    assert steps_of(posts_frame(ORDINARY)) == []


def test_a_large_post_is_named():
    posts = posts_frame([*ORDINARY, ["web", "t0", *(f"spam{i}" for i in range(60))], *ORDINARY])
    assert steps_of(posts) == [("large_post", "u200", "b200", 201, 201, 60, 100)]


def test_a_post_with_5000_tags_is_named_and_left_out():
    posts = posts_frame([*ORDINARY, ["web", "t0", *(f"spam{i}" for i in range(4_998))], ["web", "spam1"]])
    assert steps_of(posts) == [("oversized_post", "u200", "b200", 200, 200, 4_998, 40)]
    assert focus.oversized_posts(posts).pl().select("bookmark", "tags").rows() == [("b200", 5_000)]
    assert len(focus.tag_posts(posts, "web").names) == 41


def test_a_bulk_import_names_its_user():
    imported = posts_frame([["web", f"folder{i // 2}"] for i in range(80)], users=["robot"] * 80, hours=0)
    posts = pl.concat([posts_frame(ORDINARY), imported.with_columns(pl.col("posted_at").dt.offset_by("1y"))])
    assert steps_of(posts) == [("bulk_import", "robot", None, 201, 280, 40, 80)]
