import polars as pl
import pytest

from delicious_assets.compute.engine import sql
from delicious_assets.semantics.tagging.words import find_cues, site_keys, spelling_keys, split_words
from delicious_assets.sources import prose


def document(text=None, address=None):
    return pl.DataFrame({"text": [text], "address": [address]}, {"text": pl.String, "address": pl.String})


def words(text=None, address=None):
    return split_words(document(text, address))["word"].to_list()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("C++ and C#, in ２０２０", ["c++", "and", "c#", "in", "2020"]),
        ("Größe ПРИВЕТ", ["größe", "привет"]),
        ("हिन्दी भाषा", ["हिन्दी", "भाषा"]),
        ("Rustで猫", ["rust", "で", "猫"]),
        ("น้ำ", ["น้ํ", "า"]),
        ("see https://t.co/x1 by @ann@a.social", ["see", "by"]),
    ],
)
def test_words_are_the_worked_values(text, expected):
    assert words(text) == expected


@pytest.mark.parametrize(
    "text",
    ["x #Rust_lang", "x #a#b", "x ＃猫・犬", "x ﹟می\u200cروم", "x #col·lecció", "x (#צה״ל)", "x #हिन्दी"],
)
def test_no_letter_of_a_hashtag_that_the_readers_find_is_left(text):
    found = sql(f"SELECT {prose.hashtags('text')} FROM t", t=pl.DataFrame({"text": [text]})).value()
    assert len(found)
    assert words(text) == ["x"]


def test_cues_are_the_worked_values():
    rows = document("Tuning #db Go", "https://www.a.org/b")
    assert set(find_cues(rows, split_words(rows))["cue"]) == {
        *("word:tuning", "word:go", "word:tuning go", "address:a", "address:org", "address:b", "site:a.org"),
        *("stem:tunin", "stem:go", "stem:a", "stem:org", "stem:b"),
    }


def test_ids_and_pseudonyms_have_no_words_but_a_name_has():
    assert [
        words(address=name) for name in ("message:at://x/y", "hidden:abcd", "9f86d08", "Pulp Fiction")
    ] == [
        *([], [], []),
        ["pulp", "fiction"],
    ]


def test_spellings_of_one_phrase_share_a_key():
    keys = spelling_keys(pl.Series(["machine-learning", "machinelearning", "maps", "map", "ios", "io"]))
    assert (keys[::2] == keys[1::2]).tolist() == [True, True, False]


def test_bookmarks_without_a_site_are_not_of_one_site():
    keys = site_keys(pl.Series(["https://a.org/1", "https://a.org", "1", "2", None, None]))
    assert (keys[::2] == keys[1::2]).tolist() == [True, False, False]
