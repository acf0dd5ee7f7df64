"""A million random walks from one origin."""

import numpy as np

from benchmarks.peers.case import Case, Peer
from delicious_assets.semantics.simulation.substrates import configuration_model
from delicious_assets.semantics.simulation.walks import random_walks
from delicious_assets.settings.semantics import Scenario

ORIGIN = 0


def make(is_small):
    """The substrate and lengths of the second paper's Fig. S5."""
    nodes, walks = (2_000, 50_000) if is_small else (500_000, 1_000_000)
    chances = Scenario(min_length=4).length_probabilities()
    return configuration_model(nodes), np.random.default_rng(0).choice(len(chances), walks, p=chances)


def ours(given):
    substrate, lengths = given
    return random_walks(substrate, lengths, origin=ORIGIN)[1]


def with_numpy(given):
    """All walks step together. The longest come first, so those still going are a slice."""
    substrate, lengths = given
    rng, degrees = np.random.default_rng(0), substrate.degrees
    order = np.argsort(-lengths.astype(np.int16), kind="stable")
    places = (np.cumsum(lengths) - lengths)[order]
    steps, here = np.empty(lengths.sum(), np.int32), np.full(len(lengths), ORIGIN)
    for step, going in enumerate(len(lengths) - np.cumsum(np.bincount(lengths))[:-1]):
        here = here[:going]
        choices = (rng.random(going) * degrees[here]).astype(np.int64)
        here = substrate.neighbours[substrate.offsets[here] + choices]
        steps[places[:going] + step] = here
    return steps


def agree(mine, theirs):
    """The random streams differ, so compare the nodes reached and the visits to the ten busiest."""
    size = max(mine.max(), theirs.max()) + 1
    a, b = np.bincount(mine, minlength=size), np.bincount(theirs, minlength=size)
    busiest = np.argsort(a + b)[-10:]
    return (
        len(mine) == len(theirs)
        and np.isclose(np.count_nonzero(a), np.count_nonzero(b), rtol=0.01)
        and bool(np.all(np.abs(a - b)[busiest] < 6 * np.sqrt((a + b)[busiest])))
    )


CASES = [Case("a million walks", make, ours, (Peer("vectorised NumPy", with_numpy, target=3),), agree)]
