"""Compute a fingerprint of each message's text, in which near-identical texts largely agree.

It is MinHash over the set of a text's words, in the bands of locality-sensitive hashing. Two texts whose
words have a Jaccard similarity J agree in each band with probability J to the power of `ROWS_PER_BAND`. Only
a hash of each band is kept, because a dictionary would tell which word a single minimum stands for.

A crawl may store a fingerprint in place of a text, so the function must never change between releases.
"""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from delicious_assets.compute.kernels import kernel, run_on_each_thread
from delicious_assets.sources import prose

BANDS, ROWS_PER_BAND = 32, 4
FEWEST_WORDS = 6
"""A shorter text has no fingerprint, since strangers write the same few words all the time."""
FINGERPRINT = pl.List(pl.UInt32)

# This byte marks a letter of a script without spaces. Each pair of such letters stands for a word.
_LETTER_MARK = 1
_SPACE = 32


def fingerprints(texts: pl.Series) -> pl.Series:
    """Return each text's `BANDS` band hashes. A text that is null, short or a retweet's copy gives null."""
    words = texts.to_frame("text").select(_normalized(pl.col("text")).fill_null("")).to_series()
    ends = np.cumsum(words.str.len_bytes().to_numpy(), dtype=np.int64)
    letters = np.frombuffer(words.str.join("").item().encode(), np.uint8)
    bands, is_long = np.empty((len(texts), BANDS), np.uint32), np.zeros(len(texts), np.bool_)
    run_on_each_thread(_hash_bands, letters, ends, bands, is_long)
    lists = pl.Series(bands, dtype=pl.Array(pl.UInt32, BANDS)).cast(FINGERPRINT)
    return pl.select(fingerprint=pl.when(pl.Series(is_long)).then(lists)).to_series()


def _normalized(text: pl.Expr) -> pl.Expr:
    """Reduce a text to its words in lower case, without links, mentions and punctuation."""
    words = (
        text.str.normalize("NFKC")
        .str.replace_all(rf"{prose.LINK}|{prose.MENTION}|&#?\w+;", " ")
        .str.to_lowercase()
        .str.replace_all(r"['’\p{Cf}]", "")
        .str.replace_all(r"[^\pL\pN\pM]+|\x{fe0f}", " ")
        .str.replace_all(prose.UNSPACED_LETTER, f" {chr(_LETTER_MARK)}$0 ")
    )
    return pl.when(~text.str.contains(prose.RETWEET_PREFIX)).then(words + " ")


@kernel()
def _mix(value: np.uint64) -> np.uint64:
    """Scramble 64 bits, with the finalizer of SplitMix64."""
    value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return value ^ (value >> np.uint64(31))


@kernel()
def _hash_bands(
    thread: int,
    threads: int,
    letters: NDArray[np.uint8],
    ends: NDArray[np.int64],
    bands: NDArray[np.uint32],
    is_long: NDArray[np.bool_],
) -> None:
    """Fill in `bands` and `is_long` for one thread's texts, whose words each end with a space."""
    count = BANDS * ROWS_PER_BAND
    factors = np.array([_mix(np.uint64(n + 1)) | np.uint64(1) for n in range(count)])
    minima = np.empty(count, np.uint64)
    for text in range(len(ends) * thread // threads, len(ends) * (thread + 1) // threads):
        minima[:] = np.uint64(2**64 - 1)
        word, previous_letter, half_words = np.uint64(0), np.uint64(0), 0
        start = ends[text - 1] if text else 0
        for at in range(start, ends[text]):
            if letters[at] != _SPACE:
                word = (word ^ np.uint64(letters[at])) * np.uint64(0x100000001B3)
                continue
            if at > start:
                is_letter = letters[start] == _LETTER_MARK
                token = _mix(word + _mix(previous_letter) if is_letter else word)
                previous_letter = word if is_letter else np.uint64(0)
                half_words += 1 if is_letter else 2
                for n in range(count):
                    minima[n] = min(minima[n], token * factors[n])
            word, start = np.uint64(0), at + 1
        is_long[text] = half_words >= 2 * FEWEST_WORDS
        for band in range(BANDS):
            value = np.uint64(band)
            for n in range(band * ROWS_PER_BAND, (band + 1) * ROWS_PER_BAND):
                value = _mix(value ^ minima[n])
            bands[text, band] = np.uint32(value >> np.uint64(32))
