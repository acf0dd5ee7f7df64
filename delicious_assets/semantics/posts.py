"""The posts around one tag, as integers: the form in which real and simulated posts are measured."""

from dataclasses import dataclass
from typing import Any, Self, TypeAlias

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray

from delicious_assets.compute.engine import Rows, block_bytes, sql
from delicious_assets.compute.kernels import kernel

Array: TypeAlias = NDArray[Any]

# While its tags are still text.
_BYTES_PER_POST = 1024


@dataclass(frozen=True)
class TagPosts:
    """Posts in order. Each holds the focus tag, which is not stored, and `codes[offsets[i]:offsets[i + 1]]`.

    Tags are numbered from 0 as they first appear. Tag `c` was `labels[c]` in the draws it was made from.
    """

    offsets: Array
    codes: Array
    labels: Array
    users: Array | None = None
    """A number for each post's user, where that is known."""

    @classmethod
    def from_draws(cls, offsets: Array, draws: Array, *, skip: int = -1, users: Array | None = None) -> Self:
        """Posts from labelled draws. A label counts once a post; negative ones and `skip` do not count."""
        size = int(draws.max(initial=0)) + 1
        return cls(*_renumber(offsets, draws.astype(np.int32, copy=False), skip, size), users)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def lengths(self) -> Array:
        """Each post's number of tags beside the focus."""
        return np.diff(self.offsets)

    @property
    def frequencies(self) -> Array:
        """Each tag's number of posts."""
        return np.bincount(self.codes)

    def vocabulary(self, posts: Array) -> Array:
        """The number of distinct tags beside the focus after each given number of posts."""
        seen = np.concatenate([[0], np.maximum.accumulate(self.codes) + 1])
        return np.asarray(seen[self.offsets[posts]], dtype=np.int64)

    def take(self, rows: Array) -> "TagPosts":
        """The posts at the given places."""
        lengths = self.lengths[rows]
        offsets = offsets_of(lengths)
        places = np.repeat(self.offsets[rows] - offsets[:-1], lengths) + np.arange(offsets[-1])
        users = None if self.users is None else self.users[rows]
        return TagPosts.from_draws(offsets, self.labels[self.codes[places]], users=users)

    def first(self, count: int) -> "TagPosts":
        """The history as it stood after so many posts."""
        codes = self.codes[: self.offsets[count]]
        users = None if self.users is None else self.users[:count]
        return TagPosts(self.offsets[: count + 1], codes, self.labels[: codes.max(initial=-1) + 1], users)

    def thinned(self, count: int) -> "TagPosts":
        """At most so many posts, evenly spread."""
        return self.take(np.linspace(0, len(self) - 1, min(len(self), count)).round().astype(np.int64))


@dataclass(frozen=True)
class NamedPosts:
    """Posts with the name of their focus and of each tag, by code."""

    posts: TagPosts
    focus: str
    names: pl.Series

    @classmethod
    def read(cls, rows: Rows) -> Self:
        """From one network's rows: position, focus, tags (without the focus) and perhaps user_id.

        There must be a row.
        """
        ordered = sql("SELECT COLUMNS('^(focus|tags|user_id)$') FROM rows ORDER BY position", rows=rows)
        lengths, tags, users = [], [], []
        for batch in ordered.batches(block_bytes() // _BYTES_PER_POST):
            focus = batch["focus"][0]
            lengths.append(batch["tags"].list.len().to_numpy())
            tags.append(batch["tags"].to_arrow().flatten().dictionary_encode())
            if "user_id" in batch.columns:
                users.append(batch["user_id"].to_arrow().dictionary_encode())
        draws, names = _numbered(tags)
        posts = TagPosts.from_draws(
            offsets_of(np.concatenate(lengths)), draws, users=_numbered(users)[0] if users else None
        )
        return cls(posts, focus, pl.Series("tag", names).gather(posts.labels))

    def rows(self) -> pl.DataFrame:
        """The rows that `read` takes."""
        tags = pa.LargeListArray.from_arrays(
            self.posts.offsets, self.names.gather(self.posts.codes).to_arrow()
        )
        position = np.arange(1, len(self.posts) + 1)
        return pl.DataFrame({"position": position, "focus": self.focus, "tags": pl.Series(tags)})


def offsets_of(lengths: Array) -> Array:
    """Where each of some consecutive runs starts, and where the last ends."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def _numbered(chunks: list[pa.DictionaryArray]) -> tuple[Array, pa.Array]:
    """Each value's number, in order of first appearance, and the value of each number."""
    coded = pa.chunked_array(chunks).unify_dictionaries().combine_chunks()
    return coded.indices.to_numpy(writable=True, zero_copy_only=False), coded.dictionary


@kernel()
def _renumber(offsets: Array, draws: Array, skip: int, size: int) -> tuple[Array, Array, Array]:
    code_of = np.zeros(size, np.int32)
    last_post = np.zeros(size, np.int32)
    labels = np.empty(size, np.int32)
    codes = np.empty(len(draws), np.int32)
    ends = np.zeros(len(offsets), np.int64)
    tags = kept = 0
    for post in range(1, len(offsets)):
        for place in range(offsets[post - 1], offsets[post]):
            label = draws[place]
            if label < 0 or label == skip or last_post[label] == post:
                continue
            if last_post[label] == 0:
                code_of[label], labels[tags] = tags, label
                tags += 1
            last_post[label] = post
            codes[kept] = code_of[label]
            kept += 1
        ends[post] = kept
    return ends, codes[:kept], labels[:tags]
