"""A partial crawl of a known community must give what its fully crawled users alone would."""

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import delicious_assets as da
from delicious_assets.errors import InputError, TooLittleData
from delicious_assets.mining.collusion.rings import _follows_within_rings
from delicious_assets.mining.fits import study_histograms
from delicious_assets.mining.popularity.report import leading_user
from delicious_assets.mining.tree.features import popularity_features, unlabelled_users
from delicious_assets.synthetic import community

SCHEMA = {"user_id": pl.String, "handle": pl.String, "fans": pl.Int64, "has_whole_list": pl.Boolean}
FOLLOWS = pl.DataFrame(
    [("a", "b"), ("b", "a"), ("a", "far"), ("part", "a")], ["fan_id", "user_id"], orient="row"
)
POSTS = pl.DataFrame({"user": ["a", "b", "c", "part"], "url": "x", "tags": "t", "time": "2020-01-01"})


def accounts(**fans):
    rows = [(user, None, fans.get(user), user in "abc") for user in ("a", "b", "c", "part", "far")]
    return pl.DataFrame(rows, SCHEMA, orient="row")


def fans(record, follows=FOLLOWS):
    users = da.rankings(POSTS, follows, accounts=record).users
    return {user: (fans, rank) for user, fans, rank in users["user_id", "fans", "rank"].rows() if rank}


def test_fans_are_the_sites_own_counts_and_nobody_without_one_is_ranked():
    assert fans(accounts(a=10, part=900, c=0)) == {"part": (900, 1), "a": (10, 2), "c": (0, 3)}


def test_without_the_sites_counts_fans_are_counted_among_whole_lists():
    assert fans(accounts()) == {"a": (1, 1), "b": (1, 1), "c": (0, 3)}
    assert fans(accounts().clear()) == fans(None)
    assert fans(None)["a"] == (2, 1)


def test_a_file_of_follows_beside_a_crawl_still_counts_as_whole():
    both = pl.concat([FOLLOWS, pl.DataFrame({"fan_id": ["y"], "user_id": ["z"]})])
    assert fans(accounts(a=10), both) == {"a": (10, 1), "z": (1, 2), "y": (0, 3)}


def test_the_findings_say_what_share_of_the_users_is_covered():
    record = accounts(a=10, part=900)
    *_, said = leading_user.make(da.rankings(POSTS, FOLLOWS, accounts=record).users, record)
    assert "2 of the 4 users" in said and "in full for 3 (75%)" in said


def test_a_ring_is_not_said_to_lack_follows_that_were_never_read():
    members = pl.DataFrame({"ring": [1, 1, 2, 2, 3, 3], "user_id": ["b", "c", "b", "part", "a", "part"]})
    assert _follows_within_rings(members, FOLLOWS, accounts()).pl().sort("ring")[
        "following_pairs"
    ].to_list() == [
        0,
        None,
        1,
    ]


@pytest.mark.parametrize("kind", ["parquet", "csv"])
def test_accounts_are_read_merged_and_hidden(tmp_path, kind):
    other = pl.DataFrame([("part", "part.example", 7, True), ("a", None, None, False)], SCHEMA, orient="row")
    for name, rows in {"one": accounts(a=10, part=5), "two": other}.items():
        getattr(rows, f"write_{kind}")(tmp_path / f"{name}.{kind}")
    read = da.load(tmp_path, POSTS).accounts
    assert read.filter(pl.col("fans") > 0).rows() == [
        ("a", None, 10, True),
        ("part", "part.example", 7, True),
    ]
    hidden = da.load(tmp_path, POSTS, settings={"posts.pseudonymize": True}, pseudonym_key="k")
    assert set(hidden.posts["user_id"]) < set(hidden.accounts["user_id"])
    assert "part" not in repr(hidden.accounts.rows())


@pytest.mark.parametrize("row", ["a,,1.200,true", "Total,,1207,"])
def test_a_count_or_a_mark_that_cannot_be_read_is_refused(tmp_path, row):
    (tmp_path / "a.csv").write_text(f"user_id,handle,fans,has_whole_list\nb,,7,true\n{row}\n")
    with pytest.raises(InputError, match="plain digits"):
        da.load(tmp_path / "a.csv")


@pytest.fixture(scope="module")
def crawl():
    """Two users in three have whole lists, and the others their first follow."""
    made = community(users=150, months=30)
    users = (
        pl.concat([made.posts["user_id"], made.follows["fan_id"], made.follows["user_id"]]).unique().sort()
    )
    record = users.to_frame().with_columns(
        fans=pl.lit(None, pl.Int64), has_whole_list=pl.int_range(pl.len()) % 3 > 0
    )
    whole = record.filter("has_whole_list")["user_id"].implode()
    follows = made.follows.filter(pl.col("fan_id").is_in(whole) | pl.col("fan_id").is_first_distinct())
    alone = made.posts.filter(pl.col("user_id").is_in(whole))
    return (
        made.posts,
        follows,
        record,
        alone,
        made.follows.filter(pl.all_horizontal(pl.col("fan_id", "user_id").is_in(whole))),
    )


def test_communities_the_tree_surprise_and_fits_judge_only_whole_lists_and_say_so(crawl):
    posts, follows, record, own_posts, own_follows = crawl
    judged = set(own_posts["user_id"])
    share = f"{len(judged)} of {posts['user_id'].n_unique()} ("
    found = da.find_communities(posts, follows, accounts=record, rewirings=3)
    assert_frame_equal(found.summary, da.find_communities(own_posts, own_follows, rewirings=3).summary)
    assert "crawled in full" in found.notes["summary"]

    ranked = da.rankings(posts, follows, accounts=record)
    surprise = da.surprising_users(ranked.users)
    assert set(surprise.users["user_id"]) == judged and share in surprise.notes["users"]
    tables = ranked.users, pl.DataFrame({"user_id": ["x"], "tag": "t", "posts": 1}), ranked.tags
    labelled = popularity_features(*tables)
    assert {*labelled["user_id"], *unlabelled_users(labelled, *tables)["user_id"]} == judged
    counts = study_histograms(users=ranked.users, bookmarks=ranked.bookmarks, tags=ranked.tags, posts=posts)
    assert counts["fans"].values @ counts["fans"].counts == len(own_follows)


def test_links_say_why_when_no_whole_list_meets_another():
    with pytest.raises(TooLittleData, match=r"3 of 4 \(75.0%\). None of them follows another"):
        da.evaluate_links(POSTS, FOLLOWS[2:], accounts=accounts())


@pytest.mark.slow
def test_links_are_judged_as_if_the_study_held_only_the_whole_lists(crawl):
    posts, follows, record, own_posts, own_follows = crawl
    found = da.evaluate_links(posts, follows, accounts=record, folds=3, min_ties=1)
    assert_frame_equal(found.scores, da.evaluate_links(own_posts, own_follows, folds=3, min_ties=1).scores)
    assert found.notes["scores"].startswith("Only users whose follows were crawled in full")
