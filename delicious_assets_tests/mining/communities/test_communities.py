import igraph
import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy import stats
from sklearn.metrics import adjusted_rand_score

from delicious_assets import TooLittleData, load
from delicious_assets.mining.communities.distinctive import distinctive_tags
from delicious_assets.mining.communities.search import find_communities
from delicious_assets_tests.real import real
from delicious_assets_tests.studies import delicious

USERS = np.array([f"u{number:03}" for number in range(240)])
GROUPS = np.arange(240) % 4


def synthetic_posts(loyalty, each=16):
    """A share `loyalty` of each user's posts have the bookmarks and the tag of their group."""
    rng = np.random.default_rng(0)
    user = np.repeat(np.arange(240), each)
    group = np.where(rng.random(len(user)) < loyalty, GROUPS[user], rng.integers(4, 12, len(user)))
    marks = [f"b{g}/{rng.integers(60)}" for g in group]
    posts = pl.DataFrame(
        {"user_id": USERS[user], "bookmark": marks, "tags": [[f"t{g}", "all"] for g in group]}
    )
    return posts.unique(["user_id", "bookmark"], maintain_order=True)


def synthetic_follows(loyalty):
    rng = np.random.default_rng(1)
    fan, other = np.repeat(np.arange(240), 8), rng.integers(240, size=240 * 8)
    other = np.where(rng.random(len(fan)) < loyalty, other - other % 4 + GROUPS[fan], other)
    return pl.DataFrame({"fan_id": USERS[fan], "user_id": USERS[other]}).filter(fan != other).unique()


@pytest.mark.parametrize("graph", ["follows", "interests"])
def test_planted_groups_are_found_and_named_by_their_own_tags(graph):
    follows = synthetic_follows(0.8)
    found = find_communities(
        synthetic_posts(0.7), follows if graph == "follows" else follows.sort("*").head(3)
    )
    members = found.members.sort("user_id")
    assert found.summary["graph"].item() == graph
    assert adjusted_rand_score(GROUPS, members["community"]) > 0.95
    for community, name in found.communities.select("community", "name").rows():
        assert name == f"t{stats.mode(GROUPS[members['community'] == community]).mode}"


def test_modularity_is_that_of_the_members_and_of_the_listed_shares():
    follows = synthetic_follows(0.8)
    found = find_communities(synthetic_posts(0.7), follows)
    graph = igraph.Graph.TupleList(follows.rows()).simplify()
    community = dict(found.members.rows())
    modularity = graph.modularity([community[name] for name in graph.vs["name"]])
    inner, chance = found.communities["inner_share"], found.communities["chance_share"]
    assert found.summary.select("ties", "modularity").row(0) == (graph.ecount(), pytest.approx(modularity))
    assert (chance * (inner - chance)).sum() == pytest.approx(modularity)


def test_rewiring_stops_early_only_where_the_verdict_is_clear():
    summaries = [
        find_communities(synthetic_posts(0.7), synthetic_follows(share)).summary for share in (0.8, 0)
    ]
    assert [summary["rewirings"].item() for summary in summaries] == [4, 10]


def test_random_follows_have_no_communities():
    found = find_communities(synthetic_posts(0.7), synthetic_follows(0))
    assert found.members is None
    assert found.summary["modularity"].item() > 0.15
    assert "rewired" in found.notes["members"]


def test_posts_without_tastes_have_no_communities_though_their_neighbours_beat_the_rewired_graphs():
    found = find_communities(synthetic_posts(0, each=4))
    assert found.summary.select(pl.col("modularity") - pl.col("rewired_high")).item() > 0.03
    assert found.members is None
    assert "A test on hidden posts" in found.notes["members"]


def test_row_order_changes_nothing_and_a_sample_of_ties_is_stated():
    posts, follows = synthetic_posts(0.7), synthetic_follows(0.8)
    one, other = (find_communities(posts[::step], follows[::step], max_ties=1200) for step in (1, -1))
    assert one.summary["ties"].item() == 1200
    assert "A random 1,200" in one.notes["summary"]
    for name in ("members", "communities", "summary"):
        assert_frame_equal(getattr(one, name), getattr(other, name), check_exact=True)


def test_follows_cannot_be_asked_for_where_there_are_none():
    with pytest.raises(TooLittleData, match="no follows"):
        find_communities(synthetic_posts(0.7), graph="follows")


def test_a_user_s_lookup_gives_their_community(built):
    user, community = built.table("user_communities").row(0)
    assert (
        f'"community": [{{"community": {community},'
        in delicious("user", user, "--study", built.folder, "--json").stdout
    )


def uses(side, users, tags, seed):
    """So many users, each with so many of the same 300 tags."""
    rng, weights = np.random.default_rng(seed), 1 / np.arange(1, 301)
    rows = [
        (side, f"u{user}", f"t{tag}")
        for user in range(users)
        for tag in rng.choice(300, rng.integers(*tags), replace=False, p=weights / weights.sum())
    ]
    return pl.DataFrame(rows, ["side", "user_id", "tag"], orient="row")


def test_neither_size_nor_activity_nor_one_user_makes_a_tag_distinctive():
    hoarder = pl.DataFrame({"side": "A", "user_id": "hoarder", "tag": [f"t{tag}" for tag in range(5000)]})
    assert distinctive_tags(
        pl.concat([uses("A", 150, (1, 60), 0), uses("B", 1500, (1, 12), 1), hoarder])
    ).is_empty()


def test_a_distinctive_tag_has_the_hypergeometric_mean_and_deviation():
    counts = {("A", "x"): 30, ("A", "y"): 20, ("B", "x"): 10, ("B", "y"): 140}
    rows = [(side, f"{tag}{n}", tag) for (side, tag), count in counts.items() for n in range(count)]
    found = distinctive_tags(pl.DataFrame(rows, ["side", "user_id", "tag"], orient="row"))
    drawn = stats.hypergeom(200, 40, 50)
    assert found.select("side", "tag", "users", "other_users").rows() == [
        ("A", "x", 30, 10),
        ("B", "y", 140, 20),
    ]
    assert found.select("expected", "z").row(0) == pytest.approx(
        (drawn.mean(), (30 - drawn.mean()) / drawn.std())
    )
    assert drawn.sf(29) < found["q_value"][0] < 1e-10


@pytest.mark.slow
def test_last_fm_s_friends_divide_by_genre():
    data = load(real("data/hetrec2011-lastfm-2k.zip"))
    found = find_communities(data.posts, data.follows)
    assert found.summary.select(pl.col("modularity") - pl.col("rewired_high")).item() > 0.2
    names = found.communities.filter(pl.col("users") > len(found.members) / 10)["name"]
    assert all(names.str.contains(genre).any() for genre in ("metal", "pop"))
