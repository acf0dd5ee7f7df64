"""Seeds for libraries that take none as an argument."""

import random
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def seeded_igraph(seed: int) -> Iterator[None]:
    """Seed igraph for one block. It has one generator for the whole process."""
    import igraph

    igraph.set_random_number_generator(random.Random(seed))
    try:
        yield
    finally:
        igraph.set_random_number_generator(random)
