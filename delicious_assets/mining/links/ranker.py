"""Trains the boosted trees that rank a user's candidates, using hard negative examples."""

from collections.abc import Mapping
from functools import partial

import numpy as np

from delicious_assets.mining.links.boosting import BoostedTrees
from delicious_assets.mining.links.evidence import Evidence
from delicious_assets.mining.links.graph import has_edges
from delicious_assets.mining.links.graph_features import GraphFeatures
from delicious_assets.mining.links.model_names import ADAMIC_ADAR, GRAPH_TREES, MOST_POPULAR, Model
from delicious_assets.mining.links.models import FittedModel, Scorer, fit_trees, untrained_score

_HARD_SHARE = 0.3
_UNIFORM_PER_USER = 3


def fit_ranker(evidence: Evidence, graph_features: GraphFeatures, rng: np.random.Generator) -> BoostedTrees:
    """Train trees to tell which of the searched candidates are ties.

    The search may find existing ties here, and a few random pairs are added. A tie that it misses is left
    out. With it, the trees would learn that a pair with nothing in common must be a tie, which holds among
    hard non-ties and nowhere else.
    """
    graph, settings = graph_features.graph, evidence.settings
    users = np.sort(rng.permutation(evidence.members)[: settings.hard_users])
    a, b = evidence.candidates(graph_features, users, (graph.follows - graph.links).tocsr())
    is_kept = has_edges(graph.links, a, b) | (rng.random(len(a)) < _HARD_SHARE)
    random_a = np.repeat(users, _UNIFORM_PER_USER)
    random_b = rng.choice(evidence.members, len(random_a))
    is_non_tie = (random_a != random_b) & ~has_edges(graph.links, random_a, random_b)
    a, b = np.append(a[is_kept], random_a[is_non_tie]), np.append(b[is_kept], random_b[is_non_tie])
    batch = evidence.batch(a, b).with_graph_features(graph_features)
    return fit_trees(GRAPH_TREES, evidence, batch, has_edges(graph.links, a, b))


def ranking_scorers(
    fits: Mapping[Model, FittedModel],
    evidence: Evidence,
    graph_features: GraphFeatures,
    rng: np.random.Generator,
) -> dict[Model, Scorer]:
    """Return each fitted model's scoring function, the baselines', and that of trees from `fit_ranker`."""
    trees = fit_ranker(evidence, graph_features, rng)
    scorers: dict[Model, Scorer] = {model: fitted.score for model, fitted in fits.items()}
    scorers |= {model: partial(untrained_score, model) for model in (MOST_POPULAR, ADAMIC_ADAR)}
    return scorers | {GRAPH_TREES: lambda pairs: trees(pairs.posts | pairs.ties)}
