from collections import Counter
from itertools import combinations, permutations

import numpy as np
import pytest
from hypothesis import given, settings
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.pairwise import cosine_similarity

from delicious_assets.errors import TooLittleData
from delicious_assets.semantics.focus.selection import tag_posts
from delicious_assets.semantics.measures.measured import measure, network_tables
from delicious_assets.semantics.topics.leiden import find_topics
from delicious_assets.semantics.topics.pairs import count_pairs, tag_pairs
from delicious_assets.semantics.topics.related import related_tags
from delicious_assets.semantics.topics.tag_map import neighbourhood_map
from delicious_assets.semantics.topics.vocabulary import tag_profiles
from delicious_assets_tests.semantics.made import draws, popularity, posts_frame, small_pair_blocks

CUT_DOWN = {"core_tags": 40, "exact_pairs": 10, "profile_tags": 6}


@pytest.fixture(scope="module")
def planted():
    """Four topics a to d of 30 tags each. One post in ten strays into another."""
    rng, chances = np.random.default_rng(0), 1 / np.arange(1, 31)
    lists = [
        [f"{'abcd'[i % 4]}{n}" for n in rng.choice(30, 3, p=chances / chances.sum())]
        + [f"{rng.choice(list('abcd'))}0"] * (i % 10 == 0)
        for i in range(2_000)
    ]
    return posts_frame(lists)


def merged(posts, **options):
    return tag_profiles(posts, popularity(posts), max_tags=100, **options)


@settings(max_examples=10)
@given(draws)
def test_monthly_pairs_are_those_counted_one_post_at_a_time(lists):
    posts = posts_frame([map(str, labels) for labels in lists], hours=100)
    small = [(month, tags) for month, tags in posts.select("month", "tags").rows() if len(tags) <= 5]
    expected = Counter((month, *pair) for month, tags in small for pair in combinations(tags, 2))
    assert {row[:3]: row[3] for row in tag_pairs(posts, max_tags=5).pl().rows()} == expected


@settings(max_examples=10)
@given(draws)
def test_shared_posts_and_first_months_are_those_counted_one_post_at_a_time(lists):
    posts = posts_frame([map(str, labels) for labels in lists], hours=100)
    tags, expected = popularity(posts), {}
    for month, own in posts.select("month", "tags").rows():
        for pair in permutations(own if len(own) <= 5 else (), 2):
            count, first = expected.get(pair, (0, int(month[:4]) * 12 + int(month[5:])))
            expected[pair] = count + 1, first
    found, names = {}, tags["tag"].to_list()
    for block in count_pairs(posts.reverse(), tags, lambda block: block, max_tags=5):
        entries = block.shared.tocoo()
        for row, column, *values in zip(*entries.coords, entries.data, block.first_months, strict=True):
            found[names[block.first_tag + row], names[column]] = tuple(values)
    assert found == expected


@pytest.mark.parametrize("options", [{}, CUT_DOWN])
def test_related_tags_agree_with_scikit_learn(planted, options):
    vocabulary = merged(planted, **options)
    place = {tag: code for code, tag in enumerate(vocabulary.tags["tag"])}
    weights = np.zeros((len(place), len(place)))
    for tags in planted["tags"].to_list():
        weights[np.ix_(*[[place[tag] for tag in tags]] * 2)] += 1
    np.fill_diagonal(weights, 0)
    if options:
        weights[:, 40:] = 0
        np.put_along_axis(weights, np.argsort(-weights, kind="stable")[:, 6:], 0, axis=1)
    cosines = cosine_similarity(weights)
    np.fill_diagonal(cosines, 0)
    cosines[:, vocabulary.tags["posts"].to_numpy() < 20] = 0
    if options:
        cosines[:, 40:] = cosines[40:, 25:] = 0

    found = related_tags(vocabulary, related=3, min_posts=20, anchor_tags=25).pl()
    assert len(found) == 3 * len(place)
    for tag, other, rank, cosine in found.rows():
        assert cosine == pytest.approx(cosines[place[tag], place[other]])
        assert cosine == pytest.approx(np.sort(cosines[place[tag]])[-rank])


@pytest.mark.parametrize("options", [{}, CUT_DOWN])
def test_planted_topics_are_recovered_whatever_the_row_order(planted, options):
    found = find_topics(merged(planted, **options))
    assert len(found.members) == 120
    assert adjusted_rand_score(found.members["tag"].str.head(1), found.members["topic"]) == 1
    assert found.topics["assignments"].is_sorted(descending=True)
    assert find_topics(merged(planted.reverse(), **options)).members.equals(found.members)


@pytest.mark.parametrize("options", [{}, CUT_DOWN])
def test_profiles_are_the_same_in_any_amount_of_memory(planted, options):
    whole = merged(planted, **options).profiles
    with small_pair_blocks(10_000):
        assert (merged(planted, **options).profiles != whole).nnz == 0


def test_cosines_are_exact_up_to_the_stated_number_of_distinct_pairs():
    posts = posts_frame([["a", "b"], ["a", "b"], ["a", "c"]], hours=1000)
    assert [merged(posts, exact_pairs=most).is_exact for most in (1, 2)] == [False, True]


def test_tags_that_never_meet_have_no_topic():
    assert set(find_topics(merged(posts_frame([["a", "b"], ["c"]]))).members["tag"]) == {"a", "b"}
    with pytest.raises(TooLittleData, match="two or more tags"):
        merged(posts_frame([["a"], []]))


def test_the_map_puts_a_topics_tags_together(planted):
    named = tag_posts(posts_frame([["all", *tags] for tags in planted["tags"].to_list()]), "all")
    tables, members = network_tables(named, measure(named.posts)), find_topics(merged(planted)).members
    places = neighbourhood_map(tables["nodes"], tables["edges"], members, tags=40).places
    xy, topic = places.select("x", "y").to_numpy(), places["topic"].to_numpy()
    apart, is_same = np.linalg.norm(xy[:, None] - xy, axis=2), topic[:, None] == topic
    assert len(places) == 40 and "all" not in places["tag"]
    assert apart[is_same].mean() < apart[~is_same].mean() / 2
