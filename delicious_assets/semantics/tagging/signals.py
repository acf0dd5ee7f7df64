"""This module picks the candidate tags for each request, and computes the signals that the ranker reads."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from delicious_assets.compute import engine
from delicious_assets.compute.kernels import kernel
from delicious_assets.compute.sparse import Array
from delicious_assets.semantics.tagging.cues import SHRINKAGE, CueArrays, CueModel
from delicious_assets.semantics.tagging.evidence import MAX_BOOKMARK_POSTS, MAX_USER_POSTS, TagHistory
from delicious_assets.semantics.tagging.vocabulary import Vocabulary
from delicious_assets.semantics.tagging.words import find_cues, site_of, spelling_keys, split_words

SIGNALS = (
    # The share of the bookmark's other savers who used the tag, and how often it comes with their tags.
    *("crowd", "with_crowd"),
    # The ridge regression's output, above and below zero; how often the tag comes with those that it predicts;
    # the sum of the cues' squared shares; the highest share.
    *("regression", "against", "with_words", "by_words", "best_share"),
    # Whether the title or the address names the tag, and how early; if it is one of their words, that word's
    # share for it and the word's posts.
    *("in_title", "in_address", "early", "is_word", "word_share", "word_posts"),
    # The user's posts with the tag: their number; their share, weighted by age, by order and steeply by order.
    *("own_posts", "bll", "habit", "recent"),
    # Its share of their posts on this site and of those with like tags; how well it goes with the likely tags,
    # and with the user's.
    *("on_site", "on_like_posts", "affinity", "with_own"),
    # Others' use of it for the user's latest bookmarks; how much of that the user shared; its share of the
    # user's posts of bookmarks like this one.
    *("offered", "taken", "on_like_bookmarks"),
    # Its shares of all posts, users and latest posts; the place that a rough score gives it, and that score.
    *("popular", "widespread", "lately", "place", "rough"),
    # These describe the request, and so are the same for all of its candidates.
    *(
        "savers",
        "posts",
        "tags_a_post",
        "novelty",
        "mainstream",
        "conformity",
        "cues",
        "title_words",
        "best_rough",
    ),
)
CANDIDATE = np.dtype(
    [(name, np.float32) for name in (*SIGNALS, "bll_baseline", "best_cue_share")]
    + [(name, np.int32) for name in ("request", "tag", "best_cue")]
)
"""This is the record of a candidate. `best_cue` is the cue that a reason names, with the tag's share of it."""
CANDIDATES = 40

_BLANK = np.zeros(1, CANDIDATE)
_MAX_PHRASE_LETTERS, _COMPARED_POSTS = 12, 30
# A request needs about this much memory for the posts of its user and its bookmark.
_REQUEST_BYTES = 40_000
# The time of a request is not known, so it is taken to come a week after the user's latest post.
_WEEK = 7 * 86_400


class Candidates(NamedTuple):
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


class _Lists(NamedTuple):
    """Each request's items are the positions from its `starts` up to its `ends`."""

    starts: Array
    ends: Array


class _PostArrays(NamedTuple):
    """These are the earlier posts of the requests' users or bookmarks, the latest first."""

    of_request: _Lists
    tag_starts: Array
    tags: Array
    seconds: Array
    keys: Array
    """These are hashes of each post's site or user, to compare with the request's own in `request_keys`."""
    request_keys: Array


class _Mentions(NamedTuple):
    """These are the tags that a word or a run of words of a request spells."""

    of_request: _Lists
    tags: Array
    is_text: Array
    places: Array
    is_word: Array
    cues: Array


def find_candidates(requests: pl.DataFrame, history: TagHistory, model: CueModel, most: int) -> Candidates:
    """Return up to `most` candidates for each request, which has user_id, bookmark, address, text and skip.

    `skip` hides that many of the user's latest posts.
    """
    own, crowd = history.user_posts(requests), history.bookmark_posts(requests)
    words = split_words(requests)
    own_tags, crowd_tags = (posts["tags"].explode(empty_as_null=False) for posts in (own, crowd))
    seen = pl.concat([own_tags, crowd_tags, words["word"]]).unique()
    new_tags = Vocabulary(seen.filter(model.tags.codes(seen) < 0))
    names = pl.concat([model.tags.names, new_tags.names])

    def post_arrays(
        posts: pl.DataFrame, tags: pl.Series, of_request: _Lists, keys: list[pl.Series]
    ) -> _PostArrays:
        """Number the posts' tags. Tags that the model lacks come after its own."""
        known = model.tags.codes(tags)
        known[known < 0] = len(model.tags) + new_tags.codes(tags.filter(known < 0))
        starts = np.append(0, posts["tags"].list.len().to_numpy().cumsum()).astype(np.int64)
        return _PostArrays(
            of_request,
            starts,
            known,
            posts["second"].to_numpy(writable=True),
            *(key.hash().to_numpy(writable=True) for key in keys),
        )

    starts, ends = _ranges(own["key"], requests["user_id"].hash())
    starts = np.minimum(starts + requests["skip"].to_numpy(), ends)
    sites = [
        own.select(site_of(pl.col("bookmark")).fill_null("")).to_series(),
        requests.select(site_of(pl.col("bookmark"))).to_series(),
    ]
    by_user = post_arrays(own, own_tags, _Lists(starts, np.minimum(ends, starts + MAX_USER_POSTS)), sites)
    starts, ends = _ranges(crowd["key"], requests["bookmark"].hash())
    savers = _Lists(starts, np.minimum(ends, starts + MAX_BOOKMARK_POSTS))
    by_bookmark = post_arrays(crowd, crowd_tags, savers, [crowd["user_id"], requests["user_id"]])

    cues = find_cues(requests, words)
    codes = model.cues.codes(cues["cue"])
    pairs = np.unique((cues["row"].to_numpy().astype(np.int64) << 32 | codes)[codes >= 0])
    rows = np.empty(len(requests) * most, CANDIDATE)
    count = _fill_candidates(
        model.arrays,
        (_ranges(pairs >> 32, np.arange(len(requests))), pairs.astype(np.int32)),
        _find_mentions(words, len(requests), names, model),
        by_user,
        by_bookmark,
        model.cues.codes("bookmark:" + own["bookmark"]),
        np.bincount(words.filter("is_text")["row"], minlength=len(requests)),
        np.concatenate([model.tags.hashes, new_tags.hashes]),
        np.empty(len(names), CANDIDATE),
        rows,
    )
    return Candidates(rows[:count], names)


def candidate_batches(
    requests: pl.DataFrame, history: TagHistory, model: CueModel, most: int = CANDIDATES
) -> Iterator[Candidates]:
    """Yield the candidates of one batch of requests at a time. `request` counts through all of them."""
    size = 1 + engine.block_bytes() // (_REQUEST_BYTES + most * CANDIDATE.itemsize)
    for first in range(0, len(requests), size):
        found = find_candidates(requests.slice(first, size), history, model, most)
        found.rows["request"] += first
        yield found


def _ranges(keys: Any, wanted: Any) -> _Lists:
    """Return where each wanted value starts and ends among the sorted keys."""
    keys, wanted = np.asarray(keys), np.asarray(wanted)
    return _Lists(keys.searchsorted(wanted, "left"), keys.searchsorted(wanted, "right"))


def _find_mentions(words: pl.DataFrame, requests: int, names: pl.Series, model: CueModel) -> _Mentions:
    """Match each word, and each short run of words, with the tags that are spelt like it."""
    rows, is_text, word = words["row"].to_numpy(), words["is_text"].to_numpy(), words["word"].to_list()
    # All texts come before all addresses, so these numbers of the parts are in order.
    parts = rows + requests * ~is_text
    part = _ranges(parts, parts)
    # A tag may be spelt by three words, or by a dozen letters of a script without spaces.
    costs = np.where(words["word"].str.len_chars().to_numpy() == 1, 1, _MAX_PHRASE_LETTERS // 3)
    ends = costs.cumsum().searchsorted(costs.cumsum() - costs + _MAX_PHRASE_LETTERS, "right")
    first, last = _expand(_Lists(np.arange(len(word)), np.minimum(ends, part.ends)))
    phrases = [
        "".join(word[start:end]) for start, end in zip(first.tolist(), (last + 1).tolist(), strict=True)
    ]
    keys = spelling_keys(pl.concat([pl.Series(phrases, dtype=pl.String), names[len(model.tags) :]]))
    keys, new_keys = np.split(keys, [len(phrases)])
    # The model's keys are sorted once, as it may have many more tags than a request has words.
    (known, tag), (new, new_tag) = (
        _expand(_ranges(of_tags, keys)) for of_tags in (model.sorted_keys, np.sort(new_keys))
    )
    tags = np.concatenate([model.tags_by_key[tag], len(model.tags) + new_keys.argsort()[new_tag]])
    phrase = np.concatenate([known, new])
    order = rows[first[phrase]].argsort()
    tags, phrase = tags[order], phrase[order]
    first, is_single = first[phrase], first[phrase] == last[phrase]
    return _Mentions(
        _ranges(rows[first], np.arange(requests)),
        tags.astype(np.int32),
        is_text[first],
        first - part.starts[first],
        is_single & (names.gather(tags).hash().to_numpy() == words["word"].hash().to_numpy()[first]),
        np.where(is_single, model.cues.codes(words["cue"])[first], -1),
    )


def _expand(lists: _Lists) -> tuple[Array, Array]:
    """Return the number of the list and the position of every item of the lists."""
    sizes = lists.ends - lists.starts
    owners = np.repeat(np.arange(len(sizes)), sizes)
    return owners, np.arange(len(owners)) + (lists.ends - sizes.cumsum())[owners]


@kernel(error_model="numpy")
def _fill_candidates(
    model: CueArrays,
    cues: tuple[_Lists, Array],
    mentions: _Mentions,
    own: _PostArrays,
    crowd: _PostArrays,
    bookmark_cues: Array,
    title_words: Array,
    tag_hashes: Array,
    table: Array,
    rows: Array,
) -> int:
    """Add up each request's evidence in `table`, and copy its best tags to `rows`. Return their number."""
    tag_cues, popularity = model.tag_cues, model.popularity
    # `slots` gives each tag's row of `table`, and its last element is the number of rows in use.
    slots, filled, most = np.full(len(table) + 1, -1), 0, len(rows) // len(title_words)
    for request in range(len(title_words)):
        slots[-1] = 0
        savers = _add_crowd(table, slots, crowd, request, model)
        request_cues = cues[1][cues[0].starts[request] : cues[0].ends[request]]
        _add_cues(table, slots, request_cues, model)
        _add_habits(table, slots, own, request)
        _add_mentions(table, slots, mentions, request, model)
        _add_like_posts(table, slots, own, request, model)
        conformity = _add_like_bookmarks(table, slots, own, request, model, bookmark_cues)
        for tag in model.popular_tags:
            _row(table, slots, tag)
        found = table[: slots[-1]]
        uses, distinct, mainstream, crowd_uses = 0.0, 0, 0.0, 0.0
        for row in found:
            if row.tag < len(tag_cues):
                row.popular, row.widespread, row.lately = (
                    popularity[0, row.tag],
                    popularity[1, row.tag],
                    popularity[2, row.tag],
                )
            uses, distinct = uses + row.own_posts, distinct + (row.own_posts > 0)
            mainstream, crowd_uses = mainstream + row.own_posts * row.widespread, crowd_uses + row.crowd
        posts = own.of_request.ends[request] - own.of_request.starts[request]
        tags_a_post, order = max(uses, 1) / max(posts, 1), np.empty(len(found), np.int64)
        for slot, row in enumerate(found):
            row.bll_baseline = row.bll / tags_a_post + row.crowd / max(crowd_uses, 1)
            is_known = row.popular + row.own_posts + row.crowd > 0
            row.rough = (
                row.crowd
                + 0.1 * row.with_crowd
                + row.regression
                + 0.3 * row.best_share
                + row.word_share
                + 0.5 * (row.bll + row.recent + row.on_like_posts + row.on_site)
                + 0.1 * (row.popular + row.lately)
                + (row.in_title + 0.3 * row.in_address)
                * ((0.15 + 0.2 * (row.own_posts > 0)) if is_known else 0.05 / (1 + row.word_posts))
            )
            # The bits of a positive float sort as it does, and the tag's hash breaks ties.
            order[slot] = -(
                np.int64(np.float32(row.rough).view(np.int32)) << 32
                | np.int64(tag_hashes[row.tag] >> np.uint64(32))
            )
        best = np.argsort(order)[:most]
        for place, slot in enumerate(best):
            rows[filled] = found[slot]
            row, filled = rows[filled], filled + 1
            row.request, row.place, row.best_rough = request, place + 1, found[best[0]].rough
            row.conformity = conformity
            row.savers, row.posts, row.tags_a_post = savers, posts, tags_a_post
            row.novelty, row.mainstream = distinct / max(uses, 1), mainstream / max(uses, 1)
            row.cues, row.title_words = len(request_cues), title_words[request]
        for row in found:
            slots[row.tag] = -1
    return filled


@kernel()
def _row(table: Array, slots: Array, tag: int) -> Any:
    """Return a tag's record, which starts blank."""
    if slots[tag] < 0:
        slots[tag] = slots[-1]
        slots[-1] += 1
        table[slots[tag]] = _BLANK[0]
        table[slots[tag]].tag = tag
    return table[slots[tag]]


@kernel()
def _cooccurring(model: CueArrays, tag: int) -> range:
    """Return the positions in `shares` of the tags that most often come with a tag."""
    cue = model.tag_cues[tag] if tag < len(model.tag_cues) else -1
    return range(model.starts[cue], model.starts[cue + 1]) if cue >= 0 else range(0)


@kernel(error_model="numpy")
def _add_crowd(table: Array, slots: Array, crowd: _PostArrays, request: int, model: CueArrays) -> int:
    """Add the signals from the bookmark's other savers, and return their number."""
    savers = 0
    for post in range(crowd.of_request.starts[request], crowd.of_request.ends[request]):
        if crowd.keys[post] != crowd.request_keys[request]:
            savers += 1
            for entry in range(crowd.tag_starts[post], crowd.tag_starts[post + 1]):
                _row(table, slots, crowd.tags[entry]).crowd += 1
    for row in table[: slots[-1]]:
        row.crowd /= savers
        for pair in _cooccurring(model, row.tag):
            _row(table, slots, model.tags[pair]).with_crowd += row.crowd * model.shares[pair]
    return savers


@kernel(error_model="numpy")
def _add_cues(table: Array, slots: Array, cues: Array, model: CueArrays) -> None:
    """Add the signals from the request's words and site."""
    length = np.sqrt((model.idf[cues] ** 2).sum())
    for cue in cues:
        for pair in range(model.starts[cue], model.starts[cue + 1]):
            row, share = _row(table, slots, model.tags[pair]), model.shares[pair]
            row.regression += model.weights[pair] * model.idf[cue] / length
            row.by_words += share * share
            row.best_share = max(row.best_share, share)
            # A whole word makes a clearer reason than a stem.
            if share * model.clarity[cue] > row.best_cue_share * model.clarity[row.best_cue]:
                row.best_cue_share, row.best_cue = share, cue
    for row in table[: slots[-1]]:
        row.against, row.regression = max(-row.regression, 0), max(row.regression, 0)
    for row in table[: slots[-1]]:
        if row.regression > 0.05:
            for pair in _cooccurring(model, row.tag):
                _row(table, slots, model.tags[pair]).with_words += row.regression * model.shares[pair]


@kernel(error_model="numpy")
def _add_habits(table: Array, slots: Array, own: _PostArrays, request: int) -> None:
    """Add the signals of how often, how recently and where the user used each tag.

    `bll` is base-level learning, in which a use fades as a power of its age.
    """
    first, end = own.of_request.starts[request], own.of_request.ends[request]
    weights, post = np.empty((end - first, 4)), first
    while post < end:
        # Posts of one instant share their mean place in the order.
        after = post + 1
        while after < end and own.seconds[after] == own.seconds[post]:
            after += 1
        order, age = (post + after + 1) / 2 - first, own.seconds[first] - own.seconds[post] + _WEEK
        for same in range(post, after):
            weight = weights[same - first]
            weight[0], weight[1], weight[2] = 1 / np.sqrt(age), 1 / np.sqrt(order), 1 / order
            weight[3] = own.keys[same] == own.request_keys[request]
        post = after
    bll, habit, recent, on_site = (
        weights[:, 0].sum(),
        weights[:, 1].sum(),
        weights[:, 2].sum(),
        weights[:, 3].sum() + 1,
    )
    for post in range(first, end):
        for entry in range(own.tag_starts[post], own.tag_starts[post + 1]):
            row = _row(table, slots, own.tags[entry])
            row.own_posts += 1
            row.bll += weights[post - first, 0] / bll
            row.habit += weights[post - first, 1] / habit
            row.recent += weights[post - first, 2] / recent
            row.on_site += weights[post - first, 3] / on_site


@kernel(error_model="numpy")
def _add_mentions(table: Array, slots: Array, mentions: _Mentions, request: int, model: CueArrays) -> None:
    """Add the signals of the tags that the title or the address names."""
    for mention in range(mentions.of_request.starts[request], mentions.of_request.ends[request]):
        tag, cue = mentions.tags[mention], mentions.cues[mention]
        # Any other tag is known only from another request of the batch.
        if tag < len(model.tag_cues) or slots[tag] >= 0 or mentions.is_word[mention]:
            row = _row(table, slots, tag)
            if mentions.is_text[mention]:
                row.in_title, row.early = 1, max(row.early, 1 / (1 + mentions.places[mention]))
            else:
                row.in_address = 1
            row.is_word = max(row.is_word, mentions.is_word[mention])
            if cue >= 0:
                row.word_posts = max(row.word_posts, model.posts[cue])
                for pair in range(model.starts[cue], model.starts[cue + 1]):
                    if model.tags[pair] == tag:
                        row.word_share = max(row.word_share, model.shares[pair])


@kernel(error_model="numpy")
def _add_like_posts(table: Array, slots: Array, own: _PostArrays, request: int, model: CueArrays) -> None:
    """Add the signals of how the user's tags and posts go with the tags that the rest makes likely."""
    found = table[: slots[-1]]
    likely = np.array(
        [
            row.crowd + 0.3 * row.with_crowd + row.regression + 0.3 * row.by_words + row.word_share
            for row in found
        ]
    )
    likely /= np.sqrt((likely**2).sum()) + 1e-6
    for slot, row in enumerate(found):
        if row.own_posts:
            row.affinity = likely[slot]
            for pair in _cooccurring(model, row.tag):
                other = slots[model.tags[pair]]
                if other >= 0:
                    row.affinity += 0.5 * model.shares[pair] * likely[other]
                    found[other].with_own += row.habit * model.shares[pair]
    total = 0.1
    for post in range(own.of_request.starts[request], own.of_request.ends[request]):
        first, end, affinity = own.tag_starts[post], own.tag_starts[post + 1], 0.0
        for entry in range(first, end):
            affinity += found[slots[own.tags[entry]]].affinity
        weight = affinity**2 / (end - first) + 1e-4
        total += weight
        for entry in range(first, end):
            found[slots[own.tags[entry]]].on_like_posts += weight
    for row in found:
        row.on_like_posts /= total


@kernel(error_model="numpy")
def _add_like_bookmarks(
    table: Array, slots: Array, own: _PostArrays, request: int, model: CueArrays, bookmark_cues: Array
) -> float:
    """Add the signals of how the user's tags relate to others' for the same bookmarks.

    Return the share of others' tags that the user took up too.
    """
    found, first = table[: slots[-1]], own.of_request.starts[request]
    length = 1e-6
    for row in found:
        if row.crowd and row.tag < len(model.tag_cues):
            length += (row.crowd * model.tag_idf[row.tag]) ** 2
    offered, taken, total = 1.0, 0.0, 0.05
    for post in range(first, min(first + _COMPARED_POSTS, own.of_request.ends[request])):
        cue, used = bookmark_cues[post], own.tags[own.tag_starts[post] : own.tag_starts[post + 1]]
        if cue < 0:
            continue
        product, square, savers = 0.0, 1e-6, model.posts[cue]
        for pair in range(model.starts[cue], model.starts[cue + 1]):
            tag = model.tags[pair]
            is_used = tag in used
            share = max(model.shares[pair] * (savers + SHRINKAGE) - is_used, 0) / (savers - 1)
            offered, taken = offered + share, taken + share * is_used
            rarity = model.tag_idf[tag] ** 2
            square += share * share * rarity
            if slots[tag] >= 0:
                row = found[slots[tag]]
                row.offered += share
                row.taken += share * is_used
                product += share * row.crowd * rarity
        weight = (product / np.sqrt(square * length)) ** 3 + 1e-4
        total += weight
        for tag in used:
            found[slots[tag]].on_like_bookmarks += weight
    for row in found:
        row.on_like_bookmarks /= total
    return taken / offered
