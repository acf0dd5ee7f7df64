"""A synthetic network like a popular tag's: heavy-tailed, made of cliques, with one hub joined to all."""

import numpy as np
from scipy import sparse

from delicious_assets.semantics.measures.cooccurrence import cooccurrence_matrix
from delicious_assets.semantics.simulation.scenarios import PostGenerator, build_substrate
from delicious_assets.settings.semantics import Scenario


def walk_network(posts: int, *, seed: int) -> sparse.csr_array:
    """The network of so many walks, like those of the second paper's Fig. S5."""
    nodes = 500_000 if posts > 1_000 else 5_000
    scenario = Scenario(substrate="configuration", nodes=nodes, min_length=4, max_length=150)
    generator = PostGenerator(scenario, np.array(scenario.length_probabilities()), build_substrate(scenario))
    rng = np.random.default_rng(seed)
    return cooccurrence_matrix(generator.generate_posts(posts, generator.choose_origin(rng), rng))
