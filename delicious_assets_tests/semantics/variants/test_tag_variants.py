import tomllib

import numpy as np
import polars as pl
import pytest

from delicious_assets import load
from delicious_assets.errors import TooLittleData
from delicious_assets.semantics.variants.aliases import (
    add_variant_aliases,
    aliases_as_toml,
    unconfirmed_pairs,
)
from delicious_assets.semantics.variants.search import tag_variants
from delicious_assets.semantics.variants.spelling import find_look_alikes
from delicious_assets_tests.tastes import posts_with_tastes, reordered, respelt, shuffled

NAMES = {"0-t0": "hip hop", "1-t0": "library", "2-t0": "café", "3-t0": "c", "4-t0": "new", "5-t0": "news"}
SPELLINGS = {"hip hop": "hip-hop", "library": "libraries", "café": "cafe", "c": "c++"}
POSTS = respelt(
    posts_with_tastes().with_columns(pl.col("tags").list.eval(pl.element().replace(NAMES))), SPELLINGS
)


def alike(*tags):
    counts = pl.DataFrame({"tag": tags, "users": range(len(tags), 0, -1), "posts": 9})
    return find_look_alikes(counts).select("tag", "variant").rows()


@pytest.mark.parametrize(
    "family",
    [
        ("hip hop", "hip-hop", "hiphop", "hip_hop"),
        ("movies", "movie"),
        ("city", "cities"),
        ("box", "boxes"),
        ("e-books", "ebook", "ebooks"),
        ("80s", "80's"),
        ("drum and bass", "drum & bass"),
        ("web2.0", "web 2.0"),
        ("educación", "educacion"),
        ("design", "design,"),
    ],
)
def test_spellings_lead_to_the_one_with_most_users(family):
    assert alike(*family) == [(family[0], variant) for variant in family[1:]]


def test_symbols_numbers_short_words_and_other_scripts_stay_apart():
    tags = "c c++ c# c-- .net net 1.0 10 80 80s io ios css cs les less か が и й - --"
    assert alike(*tags.split()) == []


def test_planted_spellings_are_found_and_a_look_alike_of_another_use_is_not():
    found = tag_variants(POSTS)
    assert dict(found.variants.select("tag", "variant").rows()) == {
        k: v for k, v in SPELLINGS.items() if k != "c"
    }
    assert found.look_alikes.filter(~pl.col("is_variant")).select("tag", "variant").rows() in (
        [("new", "news")],
        [("news", "new")],
    )
    assert not found.look_alikes["control_passes"].any()
    assert found.variants.filter(tag="library")["reason"].item().startswith("Singular and plural")
    assert tag_variants(reordered(POSTS)).look_alikes.equals(found.look_alikes)


def test_no_variant_survives_shuffled_tags():
    found = tag_variants(shuffled(POSTS, "tags"))
    assert len(found.look_alikes) == 4
    assert found.variants.is_empty()
    assert "unrelated" in found.notes["variants"]


def test_a_limit_on_pairs_is_stated():
    assert "Of 4 look-alikes, the 2" in tag_variants(POSTS, max_pairs=2).notes["look_alikes"]


def test_without_look_alikes_there_is_a_reason():
    with pytest.raises(TooLittleData, match="spelt alike"):
        tag_variants(posts_with_tastes(users=6))


def test_aliases_are_toml_whatever_the_tags_hold_and_never_chain():
    odd = 'a "b" \\ \x1b\x7f\x9b 😀.c'
    variants = pl.DataFrame({"variant": ["hip-hop", odd], "tag": ["hip hop", "]"]})
    text = aliases_as_toml(add_variant_aliases({"rap": "hip-hop", "js": "javascript"}, variants))
    assert text.replace("\n", "").isprintable()
    assert tomllib.loads(text)["tags"]["aliases"] == {
        "rap": "hip hop",
        "js": "javascript",
        "hip-hop": "hip hop",
        odd: "]",
    }


def test_unconfirmed_look_alikes_are_comments_that_can_be_switched_on():
    odd = 'a\n"b" = "c" \x1b\x9b'
    pairs = pl.DataFrame(
        {"variant": ["news", odd, "cafe"], "tag": ["new", "]", "café"], "is_variant": [False, False, True]}
    ).with_columns(variant_users=pl.Series([2, 3, 4]), users=9, similarity=0.125)
    text = aliases_as_toml({"cafe": "café"}, unconfirmed_pairs(pairs))
    assert text.replace("\n", "").isprintable()
    assert text.endswith('\n# "news" = "new"  # users: 2 and 9; similarity in use: 0.12')
    assert tomllib.loads(text)["tags"]["aliases"] == {"cafe": "café"}
    switched_on = tomllib.loads(text.replace('\n# "', '\n"'))["tags"]["aliases"]
    assert switched_on == {"cafe": "café", odd: "]", "news": "new"}


def stories(tags, users=30, each=60):
    """Links that are posted once. `tags` maps a tag to the topics from whose words its titles are drawn."""
    random = np.random.default_rng(0)
    rows = [
        (
            f"u{random.integers(users)}",
            f"https://example.org/{number}/{n}",
            [tag],
            " ".join(["the", *(f"{random.choice(topics)}{word}" for word in random.choice(12, 4))]),
        )
        for number, (tag, topics) in enumerate(tags.items())
        for n in range(each)
    ]
    return pl.DataFrame(rows, ["user_id", "bookmark", "tags", "title"], orient="row")


def confirmed(posts, **texts):
    return {frozenset(pair) for pair in tag_variants(posts, **texts).variants.select("tag", "variant").rows()}


TOPICS = {"formalmethods": ["proof"], "formal-methods": ["proof"], "window": ["glass"], "windows": ["pc"]}
PAIR = {frozenset({"formalmethods", "formal-methods"})}


@pytest.mark.parametrize("users", [30, 1])
def test_titles_confirm_a_variant_where_each_link_has_one_post_and_one_tag(users):
    posts = stories(TOPICS, users)
    assert confirmed(posts, titles=posts) == PAIR
    assert confirmed(posts) == set()
    assert confirmed(posts, titles=shuffled(posts, "title")) == set()


def test_other_tags_confirm_a_variant_where_each_link_has_one_post():
    posts = stories(TOPICS).with_columns(
        tags=pl.concat_list("tags", pl.col("title").str.split(" ")).list.unique()
    )
    assert confirmed(posts) == PAIR
    assert confirmed(shuffled(posts.explode("tags"), "tags").with_columns(pl.concat_list("tags"))) == set()


def test_look_alikes_that_only_share_a_topic_are_not_one_tag():
    """`blues` is nearer to `blue` than any other tag is, and far nearer than chance."""
    related = {"blue": ["sad", "sad", "sky"], "blues": ["sad", "sad", "guitar"], "grief": ["sad", "loss"]}
    posts = stories(related | {f"other{n}": [f"topic{n}x"] for n in range(30)})
    found = tag_variants(posts, titles=posts)
    assert found.look_alikes["q_value"].item() < 0.05
    assert found.variants.is_empty()


def test_two_tags_that_one_user_always_gives_together_are_not_confirmed_by_that():
    posts = stories({f"other{n}": [f"topic{n}x"] for n in range(30)}, each=10)
    tags = pl.concat_list("tags", pl.lit("new"), pl.lit("news"))
    posts = posts.with_columns(tags=pl.when(pl.int_range(pl.len()) == 0).then(tags).otherwise("tags"))
    assert confirmed(posts, titles=posts) == set()


def test_the_text_of_tweets_confirms_a_hashtag_but_the_hashtags_in_it_do_not():
    hashtags = {"covid19": ["virus"], "covid_19": ["virus"], "jazz": ["horn"], "football": ["goal"]}
    tweets = stories(hashtags | {"new_york": ["city"], "newyork": ["cake"]}).select(
        user="user_id",
        id=pl.int_range(pl.len()),
        created_at=pl.lit("2020-04-01 12:00"),
        text=pl.format("{} #{}", "title", pl.col("tags").list.first()),
    )
    community = load(tweets)
    assert confirmed(community.posts, messages=community.messages) == {frozenset({"covid19", "covid_19"})}
    bare = community.messages.with_columns(text=pl.col("text").str.extract("(#.*)").str.replace("_", ""))
    assert confirmed(community.posts, messages=bare) == set()
