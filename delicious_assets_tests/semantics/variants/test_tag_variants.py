import tomllib

import polars as pl
import pytest

from delicious_assets.errors import TooLittleData
from delicious_assets.semantics.variants.aliases import add_variant_aliases, aliases_as_toml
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
