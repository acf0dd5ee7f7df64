"""The cost of synthetic messages with text, at two sizes: `python -m benchmarks.messages [--sizes A B]`.

Ten times the messages should cost at most twelve times the time.
"""

import argparse
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from benchmarks.measuring import header, measure, row

_START, _DAY, _DAYS = 1_600_000_000, 86_400, 365
_WORDS_PER_TEXT, _VOCABULARY = 14, 50_000
_LINKED, _COPIED, _REPOSTED = 0.3, 0.02, 0.1


def synthetic_messages(count: int) -> pl.DataFrame:
    """Draw a year of messages in order of time. Users, words, tags and links all have heavy tails."""
    rng = np.random.default_rng(0)

    def heavy_tailed(exponent: float, values: int, size: int = count) -> np.ndarray:
        return rng.zipf(exponent, size) % values

    # Fingerprints leave out numbers, so a word is its rank with letters for digits.
    ranks = pl.Series(np.arange(_VOCABULARY)).cast(pl.String)
    vocabulary = "w" + ranks.str.replace_many(list("0123456789"), list("abcdefghij"))
    words = [vocabulary.gather(heavy_tailed(1.1, _VOCABULARY)) for _ in range(_WORDS_PER_TEXT)]
    texts = pl.select(pl.concat_str(words, separator=" ")).to_series()
    ids, chance = np.arange(count), rng.random((3, count))
    earlier = np.maximum(ids - heavy_tailed(1.1, count) - 1, 0)
    drawn = {
        "tweet_id": ids + 1,
        "user": heavy_tailed(1.05, count // 20),
        "time": _START + np.sort(rng.integers(0, _DAYS * _DAY, count)),
        "words": texts.gather(np.where(chance[0] < _COPIED, earlier, ids)),
        "tag": heavy_tailed(1.3, 5000),
        "link": heavy_tailed(1.1, count // 2),
        "has_link": chance[1] < _LINKED,
        "original": np.where(chance[2] < _REPOSTED, earlier + 1, 0),
    }
    link = pl.format(" https://s{}.example/{}", pl.col("link") % 3000, "link")
    return pl.DataFrame(drawn).select(
        "tweet_id",
        pl.format("u{}", "user").alias("user"),
        "time",
        text=pl.format("{} #t{}{}", "words", "tag", pl.when("has_link").then(link).otherwise(pl.lit(""))),
        retweet_id=pl.when(pl.col("original") > 0).then("original"),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs=2, default=[500_000, 5_000_000])
    parser.add_argument("--only", help="the tables to build, such as `live`; by default all")
    given = parser.parse_args()
    header("synthetic messages", "run", "s", "CPU s", "GB")
    builds = []
    for count in given.sizes:
        with TemporaryDirectory() as folder:
            messages, first, last = synthetic_messages(count), Path(folder, "1.csv"), Path(folder, "2.csv")
            is_last_day = pl.col("time") >= _START + (_DAYS - 1) * _DAY
            messages.filter(~is_last_day).write_csv(first)
            messages.filter(is_last_day).write_csv(last)
            del messages
            run = [Path(sys.executable).with_name("delicious"), "run", "--study", Path(folder, "study")]
            builds.append(measure([*run, first, *(["--only", given.only] if given.only else [])]))
            new_day = measure([*run, last, "--only", "live"])
            for name, cost in (("build", builds[-1]), ("a new day, live", new_day)):
                row(f"{count:,}", name, cost.wall, cost.cpu, cost.gigabytes)
    small, large = builds
    times = given.sizes[1] / given.sizes[0]
    print(f"\n{times:g} times the messages took {large.wall / small.wall:.1f} times as long to build.")


if __name__ == "__main__":
    main()
