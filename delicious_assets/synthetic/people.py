"""The demo's users: their interests, how much they post in each month, and whom they follow."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from delicious_assets.synthetic.words import TOPICS

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]

# Each shape maps months since joining to expected posts, after the six clusters of Chen et al. 2008, Fig. 3.
ACTIVITY_SHAPES: dict[str, Callable[[Floats], Floats]] = {
    "early burst": lambda age: 0.6 + 60 * np.exp(-age / 1.5),
    "fading": lambda age: 0.3 + 17 * np.exp(-age / 7),
    "levelling off": lambda age: 5 * (1 - np.exp(-age / 3)),
    "growing": lambda age: 17 * (age / age[-1]) ** 2,
    "steady": lambda age: np.full_like(age, 12),
    "quiet": lambda age: np.full_like(age, 0.4),
}
LONG_HISTORY_MONTHS = 30
RING_SIZE = 5


@dataclass(frozen=True)
class People:
    """The demo's users as arrays by user number. `early_adopters` and `ring` are lists of user numbers."""

    shape: list[str | None]
    activity: Ints
    """The number of posts, with a row for each user and a column for each month."""
    niche: Ints
    """Each user's interest group. A niche's topic is its number modulo the number of topics."""
    promptness: Floats
    """Above 1, a user tends to save a story before others do."""
    early_adopters: Ints
    ring: Ints

    @property
    def first_month(self) -> Ints:
        """Return the month of each user's first post."""
        return np.asarray((self.activity > 0).argmax(axis=1))


def make_people(users: int, months: int, rng: np.random.Generator) -> People:
    """Generate the users: regulars with one of six activity shapes, a ring, and many short-lived visitors."""
    order = rng.permutation(users)
    regulars = max(60, users * 3 // 10)
    ring = order[regulars : regulars + RING_SIZE]
    shape: list[str | None] = [None] * users
    activity = np.zeros((users, months), np.int64)
    for position, user in enumerate(order):
        if position < regulars:
            name = shape[user] = list(ACTIVITY_SHAPES)[position % len(ACTIVITY_SHAPES)]
            age = np.arange(rng.integers(LONG_HISTORY_MONTHS, min(months, 42) + 1), dtype=float)
            rate = ACTIVITY_SHAPES[name](age) * rng.lognormal(0, 0.06)
        elif user in ring:
            rate = np.full(LONG_HISTORY_MONTHS, 0.5)
        else:
            months_active = min(rng.geometric(0.12), 24)
            rate = np.full(months_active, min(1 + 14 * rng.pareto(1.8), 600) / months_active)
        counts = rng.poisson(rate)
        counts[[0, -1]] = np.maximum(counts[[0, -1]], 1)
        start = months - len(rate) if user in ring else rng.integers(months - len(rate) + 1)
        activity[user, start : start + len(rate)] = counts

    early_adopters = np.flatnonzero([name == "steady" for name in shape])[: max(2, users // 400)]
    promptness = rng.lognormal(0, 0.4, users)
    promptness[early_adopters] = 15
    niche = rng.integers(len(TOPICS) * max(1, users // 300), size=users)
    return People(shape, activity, niche, promptness, early_adopters, np.sort(ring))


def make_follows(people: People, rng: np.random.Generator) -> tuple[Ints, Ints]:
    """Generate follows as two arrays, the fans and the users whom they follow. Pairs may repeat.

    Fans mostly follow active, prompt users of their own niche or topic. Nobody follows the early adopters.
    """
    posts = people.activity.sum(axis=1)
    appeal = posts**0.8 * people.promptness * rng.lognormal(0, 0.5, len(posts))
    appeal[people.early_adopters] = 0
    fan = np.repeat(np.arange(len(posts)), rng.poisson(1 + 0.7 * np.sqrt(posts)))
    scope = rng.choice(3, len(fan), p=[0.7, 0.15, 0.15])
    followed = fan.copy()
    for level, group in enumerate([people.niche, people.niche % len(TOPICS), np.zeros_like(people.niche)]):
        for value in np.unique(group[appeal > 0]):
            weight = appeal * (group == value)
            is_choosing = (scope == level) & (group[fan] == value)
            followed[is_choosing] = rng.choice(len(posts), is_choosing.sum(), p=weight / weight.sum())
    is_returned = (rng.random(len(fan)) < np.where(scope == 0, 0.55, 0.15)) & (appeal[fan] > 0)
    return np.append(fan, followed[is_returned]), np.append(followed, fan[is_returned])
