"""Synthetic posts whose tags follow from their words, and a suggester over frames."""

from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl

from delicious_assets.compute.engine import sql
from delicious_assets.semantics.tagging.requests import TagSuggester
from delicious_assets.settings.model import Settings

TOPICS = {
    "rust": "borrow checker",
    "databases": "postgres index",
    "cats": "子猫が寝る",
    "food": "อาหารอร่อย",
    "music": "новая песня",
    **{f"topic{letter}": f"{letter}{letter}thing" for letter in "abcdefghijklmno"},
}
NO_TITLES = pl.DataFrame(schema=dict.fromkeys(["bookmark", "title", "url"], pl.String))


def posts_with_titles(count=1200, seed=0):
    """Each link is posted once, by a random user. Its title has its topic's words among random others."""
    random, start = np.random.default_rng(seed), datetime(2020, 1, 1, tzinfo=UTC)
    rows = [
        (
            f"u{random.integers(60)}",
            f"https://x.org/{number}",
            [tag],
            start + timedelta(hours=3 * number),
            f"w{random.integers(40)} {TOPICS[tag]} w{random.integers(40)}",
        )
        for number, tag in enumerate(random.choice(list(TOPICS), count).tolist())
    ]
    return pl.DataFrame(rows, ["user_id", "bookmark", "tags", "posted_at", "title"], orient="row")


def titles_of(posts):
    return posts.select("bookmark", "title", url=pl.lit(None, pl.String))


def suggester(posts, cues, ranker, titles=NO_TITLES):
    posts = posts.with_columns(month=pl.col("posted_at").dt.strftime("%Y-%m"))
    tables = dict.fromkeys(["posts", "posts_by_user", "posts_by_bookmark"], posts)
    tables |= {"tag_cues": cues, "tag_ranker": ranker, "titles": titles, "bookmark_index": titles}
    return TagSuggester(lambda name: sql("FROM t", t=tables[name]), Settings())
