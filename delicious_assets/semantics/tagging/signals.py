"""This module adds up each request's evidence for each tag, in the signals that the ranker reads."""

from typing import Any, NamedTuple

import numpy as np

from delicious_assets.compute.kernels import Array, kernel
from delicious_assets.semantics.tagging.cues import CueArrays

SIGNALS = {
    "crowd": "The share of the bookmark's other savers who used the tag.",
    "with_crowd": "How often it comes with their tags.",
    "regression": "The ridge regression's output, where that is positive.",
    "against": "The same, where it is negative.",
    "with_words": "How often it comes with the tags that the regression predicts.",
    "by_words": "The sum of the squares of the cues' shares for it.",
    "best_share": "The highest of those shares.",
    "in_title": "Whether the title or text mentions it.",
    "in_address": "Whether the address mentions it.",
    "early": "One over its position in the title.",
    "is_word": "Whether one word spells it exactly.",
    "word_share": "The share of that word's posts that have it.",
    "word_posts": "The number of that word's posts.",
    "own_posts": "The number of the user's posts that have it.",
    "bll": "Their share, with posts weighted by a power of their age (base-level learning).",
    "session": "The same, with much more weight on the last few hours.",
    "habit": "The same, with posts weighted by one over the root of their position, counted from the latest.",
    "recent": "The same, without the root.",
    "last": "One over the position of the latest post that has it.",
    "streaks": "How often the user put it on two posts in a row.",
    "on_site": "Its share of the user's posts from this site.",
    "affinity": "How well it goes with the tags that the bookmark and the words make likely.",
    "on_like_posts": "Its share of the user's posts, weighted by the affinity of their tags.",
    "with_own": "How often it comes with the user's tags.",
    "offered": "How much others used it for the user's latest bookmarks.",
    "taken": "How much of that use the user shared.",
    "on_like_bookmarks": "Its share of the user's posts of bookmarks that others tagged like this one.",
    "popular": "Its share of all posts.",
    "widespread": "Its share of all users.",
    "lately": "Its share of the latest posts.",
    "rough": "A weighted sum of signals, by which the candidates are chosen.",
    "place": "Its rank by that sum.",
    # The rest describe the request, and so are the same for all of its candidates.
    "best_rough": "The highest such sum.",
    "savers": "The number of the bookmark's other savers.",
    "posts": "The number of the user's posts.",
    "tags_a_post": "Their mean number of tags.",
    "novelty": "The share of the user's uses of tags that were first uses.",
    "repeats": "The share that repeated the post before.",
    "mainstream": "How widespread those tags are.",
    "conformity": "The share of others' tags for the same bookmarks that the user shared.",
    "cues": "The number of the request's cues that the model knows.",
    "title_words": "The number of words in its title or text.",
}
CANDIDATE = np.dtype(
    [(name, np.float32) for name in (*SIGNALS, "bll_baseline", "best_cue_share")]
    + [(name, np.int32) for name in ("request", "tag", "best_cue")]
)
"""This is the record of a candidate. A reason names `best_cue`, and the tag's share of its posts."""

_BLANK = np.zeros(1, CANDIDATE)
_COMPARED_POSTS = 30
# The time of a request is not known. For `bll` it comes a week after the user's latest post, and for
# `session` ten minutes after.
_WEEK, _TEN_MINUTES = 7 * 86_400, 600


class Ranges(NamedTuple):
    """Each request's items are the positions from its `starts` up to its `ends`."""

    starts: Array
    ends: Array


class EarlierPosts(NamedTuple):
    """These are the earlier posts of the requests' users or bookmarks, the latest first."""

    of_request: Ranges
    tag_starts: Array
    tags: Array
    seconds: Array
    keys: Array
    """These are hashes of each post's site or user, to compare with the request's own in `request_keys`."""
    request_keys: Array


class Mentions(NamedTuple):
    """These are the tags that a word or a run of words of a request spells."""

    of_request: Ranges
    tags: Array
    is_text: Array
    places: Array
    is_word: Array
    cues: Array


@kernel(error_model="numpy")
def fill_candidates(
    model: CueArrays,
    cues: tuple[Ranges, Array],
    mentions: Mentions,
    own: EarlierPosts,
    crowd: EarlierPosts,
    bookmark_cues: Array,
    title_words: Array,
    tag_hashes: Array,
    rows: Array,
) -> int:
    """Fill `rows` with an equal number, at most, of each request's best candidates. Return how many it holds.

    `bookmark_cues` has the cue of the bookmark of each of the users' `own` posts, or -1.
    """
    # `slots` gives each tag's row of `table`, and its last element is the number of rows in use.
    table, slots = np.empty(len(tag_hashes), CANDIDATE), np.full(len(tag_hashes) + 1, -1)
    filled, most = 0, len(rows) // len(title_words)
    for request in range(len(title_words)):
        slots[-1] = 0
        request_cues = cues[1][cues[0].starts[request] : cues[0].ends[request]]
        savers = _add_crowd(table, slots, crowd, request, model)
        _add_cues(table, slots, request_cues, model)
        _add_habits(table, slots, own, request)
        _add_mentions(table, slots, mentions, request, model)
        _add_like_posts(table, slots, own, request, model)
        conformity = _add_like_bookmarks(table, slots, own, request, model, bookmark_cues)
        for tag in model.popular_tags:
            _row(table, slots, tag)
        found, order = table[: slots[-1]], np.empty(slots[-1], np.int64)
        uses = distinct = repeats = mainstream = crowd_uses = 0.0
        for slot, row in enumerate(found):
            slots[row.tag] = -1
            _add_rough_score(row, model)
            # The bits of a positive float sort as it does, and the tag's hash breaks ties.
            bits, tie = np.float32(row.rough).view(np.int32), tag_hashes[row.tag] >> np.uint64(32)
            order[slot] = -(np.int64(bits) << 32 | np.int64(tie))
            uses, distinct, repeats = (
                uses + row.own_posts,
                distinct + (row.own_posts > 0),
                repeats + row.streaks,
            )
            mainstream, crowd_uses = mainstream + row.own_posts * row.widespread, crowd_uses + row.crowd
        best = np.flatnonzero(order <= np.partition(order, min(most, len(order)) - 1)[:most].max())
        best, uses = best[np.argsort(order[best])][:most], max(uses, 1)
        posts = own.of_request.ends[request] - own.of_request.starts[request]
        for place, chosen in enumerate(best):
            rows[filled] = found[chosen]
            row, filled = rows[filled], filled + 1
            row.request, row.place, row.best_rough = request, place + 1, found[best[0]].rough
            row.savers, row.posts, row.tags_a_post = savers, posts, uses / max(posts, 1)
            row.novelty, row.repeats, row.mainstream = distinct / uses, repeats / uses, mainstream / uses
            row.conformity, row.cues, row.title_words = conformity, len(request_cues), title_words[request]
            row.bll_baseline = row.bll / row.tags_a_post + row.crowd / max(crowd_uses, 1)
    return filled


@kernel(error_model="numpy", inline="always")
def _add_rough_score(row: Any, model: CueArrays) -> None:
    """Add a tag's popularity, and the sum by which it may become a candidate."""
    if row.tag < len(model.tag_cues):
        row.popular, row.widespread = model.popularity[0, row.tag], model.popularity[1, row.tag]
        row.lately = model.popularity[2, row.tag]
    is_tag = row.popular + row.own_posts + row.crowd > 0
    if_mentioned = 0.15 + 0.2 * (row.own_posts > 0) if is_tag else 0.05 / (1 + row.word_posts)
    row.rough = row.crowd + 0.1 * (row.with_crowd + row.popular + row.lately)
    row.rough += row.regression + 0.3 * row.best_share + row.word_share
    row.rough += 0.5 * (row.bll + row.recent + row.on_like_posts + row.on_site)
    row.rough += if_mentioned * (row.in_title + 0.3 * row.in_address)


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
def _add_crowd(table: Array, slots: Array, crowd: EarlierPosts, request: int, model: CueArrays) -> int:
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
            if share * model.clarity[cue] > row.best_cue_share * model.clarity[row.best_cue]:
                row.best_cue_share, row.best_cue = share, cue
    for row in table[: slots[-1]]:
        row.against, row.regression = max(-row.regression, 0), max(row.regression, 0)
        if row.regression > 0.05:
            for pair in _cooccurring(model, row.tag):
                _row(table, slots, model.tags[pair]).with_words += row.regression * model.shares[pair]


@kernel(error_model="numpy")
def _add_habits(table: Array, slots: Array, own: EarlierPosts, request: int) -> None:
    """Add the signals of how often, how recently and where the user used each tag."""
    first, end = own.of_request.starts[request], own.of_request.ends[request]
    ages = own.seconds[first] - own.seconds[first:end] if end > first else np.zeros(0)
    # Posts of one instant share their mean position.
    positions = (np.searchsorted(ages, ages) + np.searchsorted(ages, ages, "right") + 1) / 2
    bll, session = _shares(ages + _WEEK), _shares(ages + _TEN_MINUTES)
    habit, recent = _shares(positions), _shares(positions * positions)
    on_site = own.keys[first:end] == own.request_keys[request]
    site_posts = on_site.sum()
    for n, post in enumerate(range(first, end)):
        before = own.tags[own.tag_starts[post + 1] : own.tag_starts[min(post + 2, end)]]
        for entry in range(own.tag_starts[post], own.tag_starts[post + 1]):
            row = _row(table, slots, own.tags[entry])
            row.own_posts, row.last = row.own_posts + 1, max(row.last, 1 / positions[n])
            row.bll, row.session = row.bll + bll[n], row.session + session[n]
            row.habit, row.recent = row.habit + habit[n], row.recent + recent[n]
            row.on_site += on_site[n] / (site_posts + 1)
            row.streaks += row.tag in before


@kernel(error_model="numpy")
def _shares(distances: Array) -> Array:
    """Return weights that fall with the root of the distance, and sum to one."""
    weights: Array = 1 / np.sqrt(distances)
    weights /= weights.sum()
    return weights


@kernel(error_model="numpy")
def _add_mentions(table: Array, slots: Array, mentions: Mentions, request: int, model: CueArrays) -> None:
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
def _add_like_posts(table: Array, slots: Array, own: EarlierPosts, request: int, model: CueArrays) -> None:
    """Add the signals of how the user's tags and posts go with the tags that the rest makes likely."""
    found = table[: slots[-1]]
    likely = np.empty(len(found))
    for slot, row in enumerate(found):
        likely[slot] = row.crowd + row.regression + row.word_share + 0.3 * (row.with_crowd + row.by_words)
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
    table: Array, slots: Array, own: EarlierPosts, request: int, model: CueArrays, bookmark_cues: Array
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
            # The user's own post is among the counted ones.
            share = max(model.shares[pair] * (savers + model.shrinkage) - is_used, 0) / (savers - 1)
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
