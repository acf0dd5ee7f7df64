"""This module gathers what is known about a batch of requests, and finds their candidate tags."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from delicious_assets.compute import engine
from delicious_assets.compute.kernels import Array
from delicious_assets.semantics.tagging.cues import CueModel
from delicious_assets.semantics.tagging.evidence import MAX_BOOKMARK_POSTS, MAX_USER_POSTS, TagHistory
from delicious_assets.semantics.tagging.hashed_names import HashedNames, hashes_of
from delicious_assets.semantics.tagging.signals import (
    CANDIDATE,
    EarlierPosts,
    Mentions,
    Ranges,
    fill_candidates,
)
from delicious_assets.semantics.tagging.words import find_cues, site_keys, spelling_keys, split_words

CANDIDATES = 40
_MAX_PHRASE_LETTERS = 12
# A request needs about this much memory for the posts of its user and its bookmark.
_REQUEST_BYTES = 40_000


class TagCandidates(NamedTuple):
    """These are the candidates of a batch of requests, in the order of the requests."""

    rows: Array
    """These are `CANDIDATE` records."""
    tags: pl.Series
    """These are the names that the field `tag` numbers."""

    def named(self, chosen: Array | slice) -> pl.DataFrame:
        """Return the request and the tag's name of the chosen rows."""
        return pl.DataFrame(
            {"request": self.rows["request"][chosen], "tag": self.tags.gather(self.rows["tag"][chosen])}
        )


def candidate_batches(
    requests: pl.DataFrame, history: TagHistory, model: CueModel, most: int = CANDIDATES
) -> Iterator[TagCandidates]:
    """Yield the candidates of one batch of requests at a time. `request` counts through all of them."""
    size = 1 + engine.block_bytes() // (_REQUEST_BYTES + most * CANDIDATE.itemsize)
    for first in range(0, len(requests), size):
        found = find_candidates(requests.slice(first, size), history, model, most)
        found.rows["request"] += first
        yield found


def find_candidates(requests: pl.DataFrame, history: TagHistory, model: CueModel, most: int) -> TagCandidates:
    """Return up to `most` candidates for each request, which has user_id, bookmark, address, text and skip.

    `skip` hides that many of the user's latest posts.
    """
    own, crowd, words = history.user_posts(requests), history.bookmark_posts(requests), split_words(requests)
    posts, count = own.vstack(crowd), len(requests)
    # The users' posts come first, by user, and then the bookmarks' posts, by bookmark.
    keys = hashes_of(own["user_id"].append(crowd["bookmark"]))
    order = np.lexsort(
        (posts["tie"].to_numpy(), -posts["second"].to_numpy(), keys, np.arange(len(posts)) >= len(own))
    )
    posts, keys = posts[order], keys[order]
    saved, seconds = posts["bookmark"].head(len(own)), posts["second"].to_numpy(writable=True)
    tag_starts = np.append(0, posts["tags"].list.len().to_numpy().cumsum()).astype(np.int64)

    # Any word may become a tag. Tags that the model lacks are numbered after its own.
    seen = posts["tags"].explode(empty_as_null=False).append(words["word"])
    tags = model.tags.codes(hashes := hashes_of(seen))
    new_tags = HashedNames(seen.filter(pl.Series(tags < 0)))
    tags[tags < 0] = len(model.tags) + new_tags.codes(hashes[tags < 0])

    users = hashes_of(requests["user_id"])
    starts, ends = _ranges(keys[: len(own)], users)
    starts = np.minimum(starts + requests["skip"].to_numpy(), ends)
    latest, sites = (
        Ranges(starts, np.minimum(ends, starts + MAX_USER_POSTS)),
        site_keys(requests["bookmark"].append(saved)),
    )
    by_user = EarlierPosts(latest, tag_starts, tags, seconds, sites[count:], sites[:count])
    starts, ends = _ranges(keys[len(own) :], hashes_of(requests["bookmark"]))
    latest = Ranges(len(own) + starts, len(own) + np.minimum(ends, starts + MAX_BOOKMARK_POSTS))
    by_bookmark = EarlierPosts(latest, tag_starts, tags, seconds, hashes_of(posts["user_id"]), users)

    cues = find_cues(requests, words)
    codes = model.cues.codes(cues["cue"])
    pairs = np.unique((cues["row"].to_numpy().astype(np.int64) << 32 | codes)[codes >= 0])
    rows = np.empty(count * most, CANDIDATE)
    filled = fill_candidates(
        model.arrays,
        (_ranges(pairs >> 32, np.arange(count)), pairs.astype(np.int32)),
        _find_mentions(words, tags[tag_starts[-1] :], count, new_tags, model),
        by_user,
        by_bookmark,
        model.cues.codes("bookmark:" + saved),
        np.bincount(words["row"].to_numpy()[words["is_text"].to_numpy()], minlength=count),
        np.concatenate([model.tags.hashes, new_tags.hashes]),
        rows,
    )
    return TagCandidates(rows[:filled], pl.concat([model.tags.names, new_tags.names]))


def _find_mentions(
    words: pl.DataFrame, as_tags: Array, requests: int, new_tags: HashedNames, model: CueModel
) -> Mentions:
    """Match each word, and each short run of words, with the tags that are spelt like it.

    `as_tags` has the number of the tag that each word spells exactly.
    """
    rows, is_text, word = words["row"].to_numpy(), words["is_text"].to_numpy(), words["word"].to_list()
    # All texts come before all addresses, so these numbers of the parts are in order.
    parts = rows + requests * ~is_text
    part = _ranges(parts, parts)
    # A tag may be spelt by three words, or by a dozen letters of a script without spaces.
    costs = np.where(np.fromiter(map(len, word), int) == 1, 1, _MAX_PHRASE_LETTERS // 3)
    ends = costs.cumsum().searchsorted(costs.cumsum() - costs + _MAX_PHRASE_LETTERS, "right")
    first, last = _expand(Ranges(np.arange(len(word)), np.minimum(ends, part.ends)))
    phrases = [
        "".join(word[start:end]) for start, end in zip(first.tolist(), (last + 1).tolist(), strict=True)
    ]
    keys = spelling_keys(pl.Series(phrases, dtype=pl.String).append(new_tags.names))
    keys, new_keys = np.split(keys, [len(phrases)])
    # The model's keys are sorted once, as it may have many more tags than a request has words.
    (known, tag), (new, new_tag) = (
        _expand(_ranges(of_tags, keys)) for of_tags in (model.sorted_keys, np.sort(new_keys))
    )
    tags = np.concatenate([model.tags_by_key[tag], len(model.tags) + new_keys.argsort(stable=True)[new_tag]])
    phrase = np.concatenate([known, new])
    order = rows[first[phrase]].argsort(stable=True)
    tags, phrase = tags[order], phrase[order]
    first, is_single = first[phrase], first[phrase] == last[phrase]
    return Mentions(
        _ranges(rows[first], np.arange(requests)),
        tags.astype(np.int32),
        is_text[first],
        first - part.starts[first],
        is_single & (tags == as_tags[first]),
        np.where(is_single, model.cues.codes(words["cue"])[first], -1),
    )


def _expand(lists: Ranges) -> tuple[Array, Array]:
    """Return the number of the list and the position of every item of the lists."""
    sizes = lists.ends - lists.starts
    owners = np.repeat(np.arange(len(sizes)), sizes)
    return owners, np.arange(len(owners)) + (lists.ends - sizes.cumsum())[owners]


def _ranges(keys: Array, wanted: Array) -> Ranges:
    """Return where each wanted value starts and ends among the sorted keys."""
    return Ranges(keys.searchsorted(wanted, "left"), keys.searchsorted(wanted, "right"))
