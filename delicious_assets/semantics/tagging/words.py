"""This module splits titles, texts and addresses into words, in any script and with no dictionary."""

import polars as pl

from delicious_assets.compute.kernels import Array
from delicious_assets.sources.prose import LINK, MENTION, UNSPACED_LETTER

_MAX_WORDS = 80
_MAX_LETTERS, STEM_LETTERS = 1000, 5
# A letter of a script without spaces counts as a word, so that word pairs are character bigrams there.
_WORD = rf"{UNSPACED_LETTER}\pM*|[[\pL\pM\pN]--{UNSPACED_LETTER}]{{1,40}}(?:\+\+|#)?"
# This is wider than the readers' rule for hashtags: it takes any word after a hash sign, wherever it stands.
_HASHTAG = r"[#＃﹟][\w\xb7\u30fb\u05be\u05f3\u05f4\u0f0b]+"
_NOT_WORDS = f"{LINK}|{_HASHTAG}|{MENTION}"
_WEB = r"^(?i:https?)://(?:[^/@]*@)?(?:www\.)?"
# The letters of a message's placeholder, a pseudonym or an id mean nothing.
_OPAQUE = r"^(?:message|hidden):.*|^[0-9A-Za-z_-]*[0-9][0-9A-Za-z_-]*$"


def site_keys(addresses: pl.Series) -> Array:
    """Return numbers that are equal for the web addresses of one site, and for no other two."""
    site = pl.first().str.splitn("/", 4).struct[2]
    keys = pl.when(site.is_null()).then(pl.int_range(pl.len(), dtype=pl.UInt64)).otherwise(site.hash())
    return addresses.to_frame().select(keys).to_series().to_numpy(writable=True)


def split_words(documents: pl.DataFrame) -> pl.DataFrame:
    """Return the words of all rows' `text` and then of their `address`, with `row`, `is_text` and `cue`.

    Hashtags are left out, because they are the tags that the words must predict. So are links and mentions.
    """
    text = pl.col("text").str.head(_MAX_LETTERS).str.replace_all(_NOT_WORDS, " ")
    address = pl.col("address").str.head(_MAX_LETTERS).str.replace(f"{_WEB}|{_OPAQUE}", "")
    words = text.append(address).str.normalize("NFKC").str.to_lowercase().str.extract_all(_WORD)
    part, count = pl.int_range(2 * pl.len(), dtype=pl.Int32), len(documents)
    found = documents.select(word=words.list.head(_MAX_WORDS), row=part % count, is_text=part < count)
    kind = pl.when("is_text").then(pl.lit("word:")).otherwise(pl.lit("address:"))
    return found.explode("word", empty_as_null=False, keep_nulls=False).with_columns(
        cue=kind + pl.col("word")
    )


def find_cues(documents: pl.DataFrame, words: pl.DataFrame) -> pl.DataFrame:
    """Return the `row`, `is_text` and `cue` of each word, pair of words, stem and site of the documents.

    `words` is the result of `split_words`. A stem is the start of a word, which needs no grammar.
    """
    word, row, is_text = pl.col("word"), pl.col("row"), pl.col("is_text")
    has_next = (row == row.shift(-1)) & is_text.shift(-1)
    more = words.with_columns(
        pair=pl.when(has_next).then(pl.col("cue") + " " + word.shift(-1)),
        stem="stem:" + word.str.head(STEM_LETTERS),
    )
    cues = documents.select(
        row=pl.int_range(pl.len(), dtype=pl.Int32),
        is_text=False,
        cue="site:" + pl.col("address").str.extract(f"{_WEB}([^/?#]+)"),
    )
    for kind in ("cue", "pair", "stem"):
        cues = cues.vstack(pl.DataFrame([more["row"], more["is_text"], more[kind].alias("cue")]))
    return cues.drop_nulls("cue")


def spelling_keys(phrases: pl.Series) -> Array:
    """Hash phrases so that `machine-learning` matches "Machine Learning", and `databases` "database"."""
    letters = pl.first().str.normalize("NFKC").str.replace_all(r"[\s_.\-]+", "")
    return phrases.to_frame().select(letters.str.replace(r"(...)s$", "$1").hash()).to_series().to_numpy()
