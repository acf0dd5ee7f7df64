"""A synthetic crawl of any size, written in the layout of the PINTS del.icio.us dump."""

from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np
import polars as pl

from delicious_assets.synthetic.people import Ints
from delicious_assets.synthetic.site import MONTHS, Site
from delicious_assets.synthetic.words import GENERAL_WORDS, TOPICS

_WORDS = pl.Series([*GENERAL_WORDS, *(word for words in TOPICS for word in words)]).unique(
    maintain_order=True
)
_FORMATTED_TIME = pl.from_epoch("time").dt.strftime("%Y-%m-%d %H:%M:%S")
# Stress cases stay out of the latest month, which may be held back.
_STRESS_MONTH = MONTHS - 2


@dataclass(frozen=True)
class SyntheticCrawl:
    """The paths of the files that `write_crawl` wrote."""

    posts: Path
    latest_month: Path | None
    stress: tuple[Path, ...]
    follows: Path
    assignments: int
    """The total number of lines, one for each tag assignment, in all the files of posts."""


def write_crawl(
    folder: Path,
    *,
    assignments: int = 1_000_000,
    seed: int = 0,
    split_latest_month: bool = False,
    stress: Collection[str] = (),
) -> SyntheticCrawl:
    """Generate a crawl: about `assignments` lines in time order in posts.tsv, and the follows in follows.csv.

    With `split_latest_month`, the last of the 47 months goes to latest-month.tsv; it repeats no earlier post.
    Each name in `stress`, from `STRESS_CASES`, adds a file of that name and changes none of the others.
    """
    if assignments < 1000:
        raise ValueError("A crawl needs at least 1,000 assignments.")
    if unknown := set(stress) - set(STRESS_CASES):
        raise ValueError(f"No stress case {min(unknown)!r}; there are {', '.join(STRESS_CASES)}.")
    folder.mkdir(parents=True, exist_ok=True)
    posts, follows = folder / "posts.tsv", folder / "follows.csv"
    latest = folder / "latest-month.tsv" if split_latest_month else None
    site = Site(assignments, seed)
    site.draw_follows().with_columns(_FORMATTED_TIME).write_csv(follows)

    lines = 0
    with ExitStack() as stack:
        posts_file = stack.enter_context(posts.open("wb"))
        latest_file = stack.enter_context(latest.open("wb")) if latest else posts_file
        # One chunk is written while the next is drawn.
        writer = stack.enter_context(ThreadPoolExecutor(1))
        written = writer.submit(lambda: 0)
        for month, time, user, bookmark in site.draw_posts():
            chunk = time, user, bookmark, *site.draw_tags(user, bookmark)
            lines += written.result()
            written = writer.submit(
                _write_assignments, latest_file if month == MONTHS - 1 else posts_file, *chunk
            )
        lines += written.result()

    stress_files = {name: folder / f"{name}.tsv" for name in STRESS_CASES if name in stress}
    for name, path in stress_files.items():
        with path.open("wb") as file:
            lines += _write_assignments(file, *STRESS_CASES[name](site))
    return SyntheticCrawl(posts, latest, tuple(stress_files.values()), follows, lines)


def _write_assignments(file: BinaryIO, time: Ints, user: Ints, bookmark: Ints, post: Ints, tag: Ints) -> int:
    """Write a line of time, user, bookmark and tag for each assignment, and return the number of lines.

    Assignment i gives `tag[i]` to the post at index `post[i]` of the first three arrays.
    """
    posts = pl.DataFrame({"time": time, "user": user, "bookmark": bookmark}).with_columns(_FORMATTED_TIME)
    number, word = np.divmod(tag, len(_WORDS))
    lines = pl.DataFrame(
        {
            "post": posts.select(pl.format("{}\t{}\t{}\t", "time", "user", "bookmark")).to_series()[post],
            "word": _WORDS[word],
            "number": pl.Series(number).replace(0, None),
        }
    )
    lines.select(pl.concat_str(pl.all(), ignore_nulls=True)).write_csv(
        file, include_header=False, quote_style="never"
    )
    return len(lines)


PostArrays = tuple[Ints, Ints, Ints, Ints, Ints]
"""The arrays that `_write_assignments` takes."""


def _viral_bookmark(site: Site) -> PostArrays:
    """Generate the posts of 30,000 users who save one new bookmark in one month."""
    user = np.arange(30_000)
    bookmark = np.full_like(user, site.bookmark_limit)
    return (
        site.random_times(np.full_like(user, _STRESS_MONTH)),
        user,
        bookmark,
        *site.draw_tags(user % site.users, bookmark),
    )


def _spam_post(site: Site) -> PostArrays:
    """Generate one post that has the 5,000 likeliest tags."""
    time, tag = site.random_times(np.array([_STRESS_MONTH])), np.arange(5000)
    return time, np.array([0]), np.array([site.bookmark_limit + 1]), np.zeros_like(tag), tag


def _prolific_user(site: Site) -> PostArrays:
    """Generate 500,000 posts by one new user over the years, on existing bookmarks as far as they suffice."""
    bookmark = site.rng.choice(max(site.bookmark_limit, 500_000), 500_000, replace=False)
    time = site.random_times(site.rng.integers(_STRESS_MONTH + 1, size=len(bookmark)))
    user = np.full_like(bookmark, max(site.users, 30_000))
    return time, user, bookmark, *site.draw_tags(user % site.users, bookmark)


STRESS_CASES: dict[str, Callable[[Site], PostArrays]] = {
    "viral-bookmark": _viral_bookmark,
    "spam-post": _spam_post,
    "prolific-user": _prolific_user,
}
