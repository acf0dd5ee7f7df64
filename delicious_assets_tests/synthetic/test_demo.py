import polars as pl
import pytest

from delicious_assets.synthetic import community
from delicious_assets.synthetic.messages import COPIED_TEXT


@pytest.fixture(scope="module")
def small():
    return community(users=150, months=36)


def test_a_seed_gives_the_same_bytes_and_another_seed_does_not(small, tmp_path):
    small.write(tmp_path / "first")
    community(150, 36).write(tmp_path / "again")
    community(150, 36, seed=1).write(tmp_path / "other")
    for name in ("posts.csv.gz", "messages.csv.gz", "follows.csv.gz"):
        first, again, other = ((tmp_path / run / name).read_bytes() for run in ("first", "again", "other"))
        assert first == again != other


def test_posts_keep_the_rules_of_the_posts_table(small):
    posts = small.posts
    assert posts.select("user_id", "bookmark").is_unique().all()
    assert posts["tags"].equals(posts["tags"].list.unique().list.sort())
    assert (posts["user_id"].n_unique(), posts["month"].n_unique()) == (150, 36)
    assert posts["bookmark"].str.contains(r"^https://\w+\.example/").all()


def test_follows_are_directed_partly_returned_and_miss_the_early_adopters(small):
    follows = set(small.follows.select("fan_id", "user_id").rows())
    returned = {pair for pair in follows if pair[::-1] in follows}
    assert len(follows) == len(small.follows)
    assert 0.3 < len(returned) / len(follows) < 0.8
    assert not any(fan == user or user in small.early_adopters for fan, user in follows)


def test_the_ring_shares_three_bookmarks_a_month(small):
    savers = small.posts.group_by("month", "bookmark").agg(pl.col("user_id").sort())
    shared = savers.filter(pl.col("user_id") == list(small.ring))
    assert shared["month"].value_counts()["count"].to_list() == [3] * 30


def test_messages_change_no_planted_post_and_only_the_ring_copies_a_text(small, built):
    columns = ["user_id", "bookmark", "tags", "posted_at"]
    read = built.table("posts").filter(~pl.col("bookmark").str.starts_with("message:"))
    assert sorted(read[columns].rows()) == sorted(small.posts[columns].rows())
    messages = built.table("messages")
    assert len(messages) == len(small.messages)
    assert messages["repost_of"].count() > 1 and messages["reply_to"].count() > 1
    words = pl.col("text").str.replace(" https://.*", "")
    posters = messages.drop_nulls("text").group_by(words).agg(pl.col("user_id").unique().sort())
    assert posters.filter(pl.col("user_id").list.len() > 1).rows() == [(COPIED_TEXT, sorted(small.ring))]
    assert built.table("site_popularity").height == 4


def test_too_small_a_community_is_refused():
    with pytest.raises(ValueError, match="at least 100 users"):
        community(users=10)
