"""Seeds libraries that take no seed as an argument."""

import random
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def seeded_igraph(seed: int) -> Iterator[None]:
    """Seed igraph inside a `with` block. It has one random generator for the whole process."""
    import igraph

    igraph.set_random_number_generator(random.Random(seed))
    try:
        yield
    finally:
        igraph.set_random_number_generator(random)
