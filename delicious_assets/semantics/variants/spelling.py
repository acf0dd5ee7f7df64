"""This module finds the tags that are spelt alike.

Symbols count, so `c`, `c++`, `c#` and `c--` are all different, and so are `.net` and `net`.
"""

import re
import unicodedata

import polars as pl

_ACCENT = re.compile("(?<=[a-z])[\u0300-\u036f]+")
_AMPERSAND = re.compile(r"(?<=\w)[ _-]*&[ _-]*(?=\w)")
# A separator between two digits is kept, because 1.0 is not 10.
_WORD_SEPARATOR = re.compile(r"(?<=[^\W_])[\s_.'’`´/‐–-]+(?=[^\W\d_])|(?<=[^\W\d_])[\s_.'’`´/‐–-]+(?=\d)")
_PLURALS = [(re.compile(ending), singular) for ending, singular in {
    "(?<=[a-z]{2}[a-rt-z])s$": "", "(?<=[sxzho])es$": "", "(?<=[a-z]{2})ies$": "y"
}.items()]  # fmt: skip


def normalize_spelling(tag: str) -> str:
    """Strip a tag of Latin accents, word separators and outer commas or quotes, and spell "&" as "and"."""
    bare = _ACCENT.sub("", unicodedata.normalize("NFKD", tag)).strip('",; ')
    return _WORD_SEPARATOR.sub("", _AMPERSAND.sub("and", bare)) or tag


def find_look_alikes(tags: pl.DataFrame) -> pl.DataFrame:
    """Group the tags that differ only in spelling or as plurals, and pair each with its group's main tag.

    The main tag is the one with the most users. The columns are tag, users, variant, variant_users and kind,
    which is "spelling" or "plural".
    """
    # This coarser key is quick to compute, and leaves only a few tags for the exact rules.
    letters = pl.col("tag").str.normalize("NFKD").str.replace_all("&", "and", literal=True)
    tags = tags.filter(letters.str.replace_all(r"[^\pL\pN]", "").str.strip_chars_end("eisy").is_duplicated())
    normalized = [normalize_spelling(tag) for tag in tags["tag"]]
    known = set(normalized)

    def singular(word: str) -> str:
        """Return the word's English singular if that is also a tag, and otherwise the word."""
        stems = (ending.sub(stem, word) for ending, stem in _PLURALS) if word.endswith("s") else ()
        return next((stem for stem in stems if stem != word and stem in known), word)

    families = tags.with_columns(
        letters=pl.Series(normalized, dtype=pl.String),
        family=pl.Series(map(singular, normalized), dtype=pl.String),
    )
    main_tag = pl.col("tag", "users", "letters").first().over("family")
    return (
        families.filter(pl.col("family").is_duplicated())
        .sort("users", "posts", "tag", descending=[True, True, False])
        .select(main_tag, "family", variant="tag", variant_users="users", variant_letters="letters")
        .filter(pl.col("tag") != pl.col("variant"))
        .with_columns(
            kind=pl.when(pl.col("letters") == pl.col("variant_letters"))
            .then(pl.lit("spelling"))
            .otherwise(pl.lit("plural"))
        )
        .drop("letters", "variant_letters", "family")
    )
