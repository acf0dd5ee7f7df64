"""The model behind the generated crawl: a growing site whose users, bookmarks and tags all have heavy tails.

The constants are set so that 140 million assignments give about the sizes of the crawl of Cattuto et al.
Bookmarks and tags are computed from numbers and hashes, so no list of either is kept.
"""

from collections.abc import Iterator

import numpy as np
import polars as pl
from numpy.typing import NDArray

from delicious_assets.synthetic.people import Floats, Ints

MONTHS = 47
_POSTS_PER_ASSIGNMENT = 1 / 3.44
_USERS_PER_ASSIGNMENT = 667_000 / 140e6
_NEW_BOOKMARK_SHARE = 0.43
_TOPIC_COUNT = 48
_POSTS_PER_CHUNK = 200_000
_MAX_BLOOM_BITS = 2**31
_MONTH_STARTS = (np.datetime64("2003-02") + np.arange(MONTHS + 1)).astype("datetime64[s]").astype(np.int64)


class Site:
    """A random model of a growing bookmarking site, whose users, bookmarks and tags are integers."""

    def __init__(self, assignments: int, seed: int) -> None:
        """Size the site for this many tag assignments, and draw each user's lifetime, rate and topic."""
        rng = self.rng = np.random.default_rng(seed)
        self.users = max(10, round(assignments * _USERS_PER_ASSIGNMENT))
        self._posts = round(assignments * _POSTS_PER_ASSIGNMENT)
        self._joined = (MONTHS * np.linspace(0, 1, self.users, endpoint=False) ** 0.45).astype(np.int64)
        self._left = self._joined + rng.geometric(1 / 24, self.users)
        self._posting_rate = rng.lognormal(0, 1.5, self.users)
        self._topic = rng.integers(_TOPIC_COUNT, size=self.users)
        self._salt = rng.integers(2**40)
        self._bookmarks_by_topic = np.zeros(_TOPIC_COUNT, np.int64)
        self._levels = max(1, int(np.log2(1 + self._posts * _NEW_BOOKMARK_SHARE / _TOPIC_COUNT)))
        self._bloom_filter = np.zeros(min(_MAX_BLOOM_BITS // 8, 4 * self._posts + 1), np.uint8)

    @property
    def bookmark_limit(self) -> int:
        """Return a number that is greater than every bookmark drawn so far."""
        return int(self._bookmarks_by_topic.max() + 1) * _TOPIC_COUNT

    def draw_posts(self) -> Iterator[tuple[int, Ints, Ints, Ints]]:
        """Yield the site's posts in time order, in chunks of a month and arrays of time, user and bookmark.

        No user saves the same bookmark twice.
        """
        totals = np.array([self._posting_rates_in(month).sum() for month in range(MONTHS)])
        quotas = self.rng.multinomial(self._posts - self.users, totals / totals.sum())
        for month, quota in enumerate(quotas):
            counts = (self._joined == month).astype(np.int64)
            if quota:
                counts += self.rng.multinomial(quota, self._posting_rates_in(month) / totals[month])
            users = self.rng.permutation(np.repeat(np.arange(self.users), counts))
            times = np.sort(self.random_times(np.full(len(users), month)))
            for start in range(0, len(users), _POSTS_PER_CHUNK):
                user, time = users[start : start + _POSTS_PER_CHUNK], times[start : start + _POSTS_PER_CHUNK]
                bookmark, undecided = np.empty_like(user), np.arange(len(user))
                while len(undecided):
                    bookmark[undecided] = self._choose_bookmarks(user[undecided])
                    undecided = np.delete(
                        undecided, self._record_new_saves(user[undecided], bookmark[undecided])
                    )
                yield month, time, user, bookmark

    def random_times(self, months: Ints) -> Ints:
        """Draw a random instant in each of these months, as epoch seconds."""
        return self.rng.integers(_MONTH_STARTS[months], _MONTH_STARTS[months + 1])

    def draw_tags(self, user: Ints, bookmark: Ints) -> tuple[Ints, Ints]:
        """Draw tags for the given posts, and return each assignment's post index and tag as two arrays.

        Each tag comes from the bookmark's own tags or from the user's.
        """
        rng = self.rng
        post = np.repeat(np.arange(len(user)), 1 + rng.poisson(rng.lognormal(0.78, 0.8, len(user))))
        is_personal = rng.random(len(post)) < 0.3
        owner = np.where(is_personal, 2 * user[post] + 1, 2 * bookmark[post])
        topic = np.where(is_personal, self._topic[user][post], (bookmark % _TOPIC_COUNT)[post])
        # An owner's first few tags are used far more than its later ones.
        slot = np.minimum(6 * rng.pareto(1.5, len(post)), 4095).astype(np.int64)
        # One hash of the owner and the slot decides both the tag's vocabulary and its heavy-tailed rank.
        bits = _hash((owner << 12) + slot + self._salt)
        uniform = ((bits >> 11) + 1) / 2.0**53
        rank = (5 * (uniform ** (-1 / 0.44) - 1) % 2**32).astype(np.int64)
        # Vocabulary 0 holds the tags that every topic uses.
        vocabulary = np.where(bits & 255 < 50, 0, topic + 1)
        # Post and tag are packed into one number, so that one sort finds the tags that a post drew twice.
        pairs = np.sort((post << 40) + rank * (_TOPIC_COUNT + 1) + vocabulary)
        pairs = pairs[np.diff(pairs, prepend=-1) > 0]
        return pairs >> 40, pairs & (2**40 - 1)

    def draw_follows(self) -> pl.DataFrame:
        """Draw the follows as fan, followed and time in epoch seconds. Most stay within a topic."""
        rng = self.rng
        fan = np.repeat(
            np.arange(self.users), rng.poisson(self._posting_rate**0.6 * rng.gamma(0.5, 4, self.users))
        )
        by_topic = np.argsort(self._topic, kind="stable")
        appeal = (self._posting_rate**0.7 * rng.lognormal(0, 1.2, self.users))[by_topic].cumsum()
        edges = np.append(0, appeal)[np.searchsorted(self._topic[by_topic], np.arange(_TOPIC_COUNT + 1))]
        is_same_topic = rng.random(len(fan)) < 0.75
        low = np.where(is_same_topic, edges[self._topic[fan]], 0)
        high = np.where(is_same_topic, edges[self._topic[fan] + 1], appeal[-1])
        followed = by_topic[np.searchsorted(appeal, rng.uniform(low, high))]
        is_returned = rng.random(len(fan)) < np.where(is_same_topic, 0.45, 0.1)
        fan, followed = np.append(fan, followed[is_returned]), np.append(followed, fan[is_returned])
        time = self.random_times(rng.integers(self._joined[np.maximum(fan, followed)], MONTHS))
        follows = pl.DataFrame({"fan": fan, "followed": followed, "time": time}).filter(fan != followed)
        return follows.group_by("fan", "followed").min().sort("fan", "followed")

    def _posting_rates_in(self, month: int) -> Floats:
        """Return each user's relative posting rate in a month, or 0 before joining and after leaving."""
        return self._posting_rate * ((self._joined <= month) & (month < self._left))

    def _choose_bookmarks(self, user: Ints) -> Ints:
        """Choose a bookmark for each user: a new one, or an older one of some topic, more often a recent one.

        An older choice is rounded down to a multiple of a random power of two. Every 2^n-th bookmark so
        gathers about 2^n times as many saves, which is Zipf's law without a table of weights.
        """
        rng, count = self.rng, len(user)
        topic = np.where(rng.random(count) < 0.6, self._topic[user], rng.integers(_TOPIC_COUNT, size=count))
        is_new = rng.random(count) < _NEW_BOOKMARK_SHARE
        added = pl.DataFrame({"topic": topic, "new": is_new}).select(pl.col("new").cum_sum().over("topic"))
        newest = self._bookmarks_by_topic[topic] + added.to_series().to_numpy()
        self._bookmarks_by_topic += np.bincount(topic[is_new], minlength=_TOPIC_COUNT)
        level = (1 + self._levels * rng.random(count) ** 1.3).astype(np.int64)
        older = (newest * (1 - rng.random(count) ** 2)).astype(np.int64) >> level << level
        return np.asarray(np.where(is_new, newest, older) * _TOPIC_COUNT + topic)

    def _record_new_saves(self, user: Ints, bookmark: Ints) -> Ints:
        """Add the (user, bookmark) pairs to a Bloom filter, and return the indices of those not seen before.

        False positives make it reject a few pairs that are new.
        """
        bit, first = np.unique(
            _hash((bookmark << 28) + user) % (8 * len(self._bloom_filter)), return_index=True
        )
        byte, mask = bit >> 3, (1 << (bit & 7)).astype(np.uint8)
        is_new = self._bloom_filter[byte] & mask == 0
        np.bitwise_or.at(self._bloom_filter, byte, mask)
        return np.asarray(first[is_new])


def _hash(keys: Ints) -> NDArray[np.uint64]:
    """Hash integers with SplitMix64's finaliser, because a library's hash could change with its version."""
    bits = keys.astype(np.uint64)
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB
    return np.asarray(bits ^ (bits >> 31), np.uint64)
