"""The demo's users: their interests, how much they post in each month, and whom they follow."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from delicious_assets.synthetic.words import TOPICS

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]

# Expected posts a month by months since joining, after the six clusters of Chen et al. 2008, figure 3.
SHAPES: dict[str, Callable[[Floats], Floats]] = {
    "early burst": lambda age: 0.6 + 60 * np.exp(-age / 1.5),
    "fading": lambda age: 0.3 + 17 * np.exp(-age / 7),
    "levelling off": lambda age: 5 * (1 - np.exp(-age / 3)),
    "growing": lambda age: 17 * (age / age[-1]) ** 2,
    "steady": lambda age: np.full_like(age, 12),
    "quiet": lambda age: np.full_like(age, 0.4),
}
LONG_HISTORY = 30
RING_SIZE = 5


@dataclass(frozen=True)
class People:
    """Arrays by user number."""

    shape: list[str | None]
    activity: Ints
    """Posts by user and month."""
    niche: Ints
    """A circle of shared interest. Its topic is its number modulo the number of topics."""
    promptness: Floats
    """Above 1, a user tends to save a story before others do."""
    scouts: Ints
    ring: Ints

    @property
    def joined(self) -> Ints:
        return np.asarray((self.activity > 0).argmax(axis=1))


def make_people(users: int, months: int, rng: np.random.Generator) -> People:
    """Regulars of the six shapes, a ring, and a majority of visitors who leave within two years."""
    order = rng.permutation(users)
    regulars = max(60, users * 3 // 10)
    ring = order[regulars : regulars + RING_SIZE]
    shape: list[str | None] = [None] * users
    activity = np.zeros((users, months), np.int64)
    for place, user in enumerate(order):
        if place < regulars:
            name = shape[user] = list(SHAPES)[place % len(SHAPES)]
            age = np.arange(rng.integers(LONG_HISTORY, min(months, 42) + 1), dtype=float)
            rate = SHAPES[name](age) * rng.lognormal(0, 0.06)
        elif user in ring:
            rate = np.full(LONG_HISTORY, 0.5)
        else:
            stay = min(rng.geometric(0.12), 24)
            rate = np.full(stay, min(1 + 14 * rng.pareto(1.8), 600) / stay)
        counts = rng.poisson(rate)
        counts[[0, -1]] = np.maximum(counts[[0, -1]], 1)
        start = months - len(rate) if user in ring else rng.integers(months - len(rate) + 1)
        activity[user, start : start + len(rate)] = counts

    scouts = np.flatnonzero([name == "steady" for name in shape])[: max(2, users // 400)]
    promptness = rng.lognormal(0, 0.4, users)
    promptness[scouts] = 15
    niche = rng.integers(len(TOPICS) * max(1, users // 300), size=users)
    return People(shape, activity, niche, promptness, scouts, np.sort(ring))


def make_follows(people: People, rng: np.random.Generator) -> tuple[Ints, Ints]:
    """Fans and whom they follow, with repeats: mostly active, prompt users of their own niche or topic."""
    posts = people.activity.sum(axis=1)
    appeal = posts**0.8 * people.promptness * rng.lognormal(0, 0.5, len(posts))
    appeal[people.scouts] = 0
    fan = np.repeat(np.arange(len(posts)), rng.poisson(1 + 0.7 * np.sqrt(posts)))
    reach = rng.choice(3, len(fan), p=[0.7, 0.15, 0.15])
    followed = fan.copy()
    for level, group in enumerate([people.niche, people.niche % len(TOPICS), np.zeros_like(people.niche)]):
        for value in np.unique(group[appeal > 0]):
            weight = appeal * (group == value)
            choosing = (reach == level) & (group[fan] == value)
            followed[choosing] = rng.choice(len(posts), choosing.sum(), p=weight / weight.sum())
    is_returned = (rng.random(len(fan)) < np.where(reach == 0, 0.55, 0.15)) & (appeal[fan] > 0)
    return np.append(fan, followed[is_returned]), np.append(followed, fan[is_returned])
