"""This module splits titles, texts and addresses into words, in any script and with no dictionary."""

import polars as pl

from delicious_assets.sources.prose import LINK, MENTION, UNSPACED_LETTER

_MAX_WORDS = 80
_MAX_LETTERS, STEM_LETTERS = 1000, 5
# A letter of a script without spaces counts as a word, so that word pairs are character bigrams there.
_WORD = rf"{UNSPACED_LETTER}\pM*|[[\pL\pM\pN]--{UNSPACED_LETTER}]{{1,40}}(?:\+\+|#)?"
# This is wider than the readers' rule for hashtags: it takes any word after a hash sign, wherever it stands.
_HASHTAG = r"[#＃﹟][\w\xb7\u30fb\u05be\u05f3\u05f4\u0f0b]+"
_NOT_WORDS = f"{LINK}|{_HASHTAG}|{MENTION}"
_WEB = r"^(?i)https?://(?:[^/@]*@)?(?:www\.)?"
# The letters of a message's placeholder or of a pseudonym mean nothing.
_OPAQUE = r"^(?:message|hidden):.*"


def site_of(address: pl.Expr) -> pl.Expr:
    """Return a web address's host without "www.". It is null for any other text."""
    return address.str.extract(f"{_WEB}([^/?#]+)")


def split_words(documents: pl.DataFrame) -> pl.DataFrame:
    """Return the `row`, `word` and `is_text` of the words of each row's `text` and `address`, in order.

    Hashtags are left out, because they are the tags that the words must predict. So are links and mentions.
    """
    parts = pl.concat(
        [
            documents["text"].str.head(_MAX_LETTERS).str.replace_all(_NOT_WORDS, " "),
            documents["address"].str.head(_MAX_LETTERS).str.replace(f"{_WEB}|{_OPAQUE}", ""),
        ]
    )
    words = parts.str.normalize("NFKC").str.to_lowercase().str.extract_all(_WORD).list.head(_MAX_WORDS)
    part = pl.int_range(pl.len(), dtype=pl.Int32)
    return (
        words.to_frame("word")
        .lazy()
        .with_columns(row=part % len(documents), is_text=part < len(documents))
        .explode("word")
        .drop_nulls("word")
        .collect()
    )


def word_cue() -> pl.Expr:
    """Return the cue of each `word`, which tells a text's word from an address's."""
    return pl.when("is_text").then(pl.lit("word:")).otherwise(pl.lit("address:")) + pl.col("word")


def find_cues(documents: pl.DataFrame, words: pl.DataFrame) -> pl.DataFrame:
    """Return the `row`, `is_text` and `cue` of each word, pair of words, stem and site of the documents.

    `words` is the result of `split_words`. A stem is the start of a word, which needs no grammar.
    """
    word, row, is_text = pl.col("word"), pl.col("row"), pl.col("is_text")
    has_next = (row == row.shift(-1)) & is_text.shift(-1)
    cues = words.select(
        row,
        is_text,
        word=word_cue(),
        pair=pl.when(has_next).then("word:" + word + " " + word.shift(-1)),
        stem="stem:" + word.str.head(STEM_LETTERS),
    )
    sites = documents.select(
        row=pl.int_range(pl.len(), dtype=pl.Int32), is_text=False, cue="site:" + site_of(pl.col("address"))
    )
    parts = [cues.select(row, is_text, cue=kind) for kind in ("word", "pair", "stem")]
    return pl.concat([*parts, sites]).drop_nulls("cue")


def spelling_keys(phrases: pl.Series) -> pl.Series:
    """Hash phrases so that `machine-learning` matches "Machine Learning", and `databases` "database"."""
    letters = phrases.str.normalize("NFKC").str.replace_all(r"[\s_.\-]+", "")
    return letters.str.replace(r"(...)s$", "$1").hash()
