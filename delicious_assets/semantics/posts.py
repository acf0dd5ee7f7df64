"""The posts of one tag as integer arrays, the form in which real and simulated posts are measured."""

from dataclasses import dataclass
from typing import Any, Self, TypeAlias

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray

from delicious_assets.compute.engine import Rows, block_bytes, sql
from delicious_assets.compute.kernels import kernel

Array: TypeAlias = NDArray[Any]

# A post takes about this much memory while its tags are still text.
_BYTES_PER_POST = 1024


@dataclass(frozen=True)
class TagPosts:
    """The posts of one focus tag, in order, with their other tags as integer codes in CSR layout.

    Post i holds `codes[offsets[i]:offsets[i + 1]]` and the focus tag, which is not stored. Codes count from 0
    in order of first appearance. `labels[c]` is the number that tag `c` had in the input to `from_draws`.
    """

    offsets: Array
    codes: Array
    labels: Array
    users: Array | None = None
    """Each post's user as an integer, or None if users are unknown."""

    @classmethod
    def from_draws(cls, offsets: Array, draws: Array, *, skip: int = -1, users: Array | None = None) -> Self:
        """Build posts from integer tag labels, where post i drew `draws[offsets[i]:offsets[i + 1]]`.

        Repeats within a post, negative labels and the label `skip` are dropped.
        """
        size = int(draws.max(initial=0)) + 1
        return cls(*_renumber_tags(offsets, draws.astype(np.int32, copy=False), skip, size), users)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def lengths(self) -> Array:
        """Return each post's number of tags, not counting the focus tag."""
        return np.diff(self.offsets)

    @property
    def frequencies(self) -> Array:
        """Return the number of posts that hold each tag, by code."""
        return np.bincount(self.codes)

    def vocabulary(self, posts: Array) -> Array:
        """Count the distinct tags, other than the focus, in the first n posts, for each n in `posts`."""
        seen = np.concatenate([[0], np.maximum.accumulate(self.codes) + 1])
        return np.asarray(seen[self.offsets[posts]], dtype=np.int64)

    def take(self, rows: Array) -> "TagPosts":
        """Return the posts at the given indices, with their tags renumbered."""
        lengths = self.lengths[rows]
        offsets = offsets_from_lengths(lengths)
        positions = np.repeat(self.offsets[rows] - offsets[:-1], lengths) + np.arange(offsets[-1])
        users = None if self.users is None else self.users[rows]
        return TagPosts.from_draws(offsets, self.labels[self.codes[positions]], users=users)

    def first(self, count: int) -> "TagPosts":
        """Return the first `count` posts."""
        codes = self.codes[: self.offsets[count]]
        users = None if self.users is None else self.users[:count]
        return TagPosts(self.offsets[: count + 1], codes, self.labels[: codes.max(initial=-1) + 1], users)

    def thinned(self, count: int) -> "TagPosts":
        """Return at most `count` posts, evenly spaced from the first to the last."""
        return self.take(np.linspace(0, len(self) - 1, min(len(self), count)).round().astype(np.int64))


@dataclass(frozen=True)
class NamedPosts:
    """Integer-coded posts, together with the name of the focus tag and the name of each tag code."""

    posts: TagPosts
    focus: str
    names: pl.Series

    @classmethod
    def read(cls, rows: Rows) -> Self:
        """Load and encode one network's rows: position, focus, tags (without the focus), optionally user_id.

        There must be at least one row.
        """
        ordered = sql("SELECT COLUMNS('^(focus|tags|user_id)$') FROM rows ORDER BY position", rows=rows)
        lengths, tags, users = [], [], []
        for batch in ordered.batches(block_bytes() // _BYTES_PER_POST):
            focus = batch["focus"][0]
            lengths.append(batch["tags"].list.len().to_numpy())
            tags.append(batch["tags"].to_arrow().flatten().dictionary_encode())
            if "user_id" in batch.columns:
                users.append(batch["user_id"].to_arrow().dictionary_encode())
        draws, names = _merge_encoded_batches(tags)
        posts = TagPosts.from_draws(
            offsets_from_lengths(np.concatenate(lengths)),
            draws,
            users=_merge_encoded_batches(users)[0] if users else None,
        )
        return cls(posts, focus, pl.Series("tag", names).gather(posts.labels))

    def rows(self) -> pl.DataFrame:
        """Decode the posts into a frame of position, focus and tags. This is the inverse of `read`."""
        tags = pa.LargeListArray.from_arrays(
            pl.Series(self.posts.offsets).to_arrow(), self.names.gather(self.posts.codes).to_arrow()
        )
        position = np.arange(1, len(self.posts) + 1)
        return pl.DataFrame({"position": position, "focus": self.focus, "tags": pl.Series(tags)})


def offsets_from_lengths(lengths: Array) -> Array:
    """Return the CSR offsets of rows with the given lengths: 0, followed by the cumulative sums."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def _merge_encoded_batches(chunks: list[pa.DictionaryArray]) -> tuple[Array, pa.Array]:
    """Merge separately dictionary-encoded batches, and return every value's code and every code's value.

    Codes follow the order of first appearance. `compute.codes` is not used, because it needs all the text in
    memory at once, and because the noise floor's random splits depend on this order of the users.
    """
    merged = pa.chunked_array(chunks).unify_dictionaries().combine_chunks()
    return pl.Series(merged.indices).to_numpy(writable=True), merged.dictionary


@kernel()
def _renumber_tags(offsets: Array, draws: Array, skip: int, label_count: int) -> tuple[Array, Array, Array]:
    """Number the labels in order of first appearance, and return the offsets, codes and labels of `TagPosts`.

    Repeats within a post, negative labels and the label `skip` are dropped.
    """
    code_of = np.zeros(label_count, np.int32)
    last_post = np.zeros(label_count, np.int32)
    labels = np.empty(label_count, np.int32)
    codes = np.empty(len(draws), np.int32)
    new_offsets = np.zeros(len(offsets), np.int64)
    tag_count = kept = 0
    for post in range(1, len(offsets)):
        for index in range(offsets[post - 1], offsets[post]):
            label = draws[index]
            if label < 0 or label == skip or last_post[label] == post:
                continue
            if last_post[label] == 0:
                code_of[label], labels[tag_count] = tag_count, label
                tag_count += 1
            last_post[label] = post
            codes[kept] = code_of[label]
            kept += 1
        new_offsets[post] = kept
    return new_offsets, codes[:kept], labels[:tag_count]
