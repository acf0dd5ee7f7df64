"""Defines the evaluation protocols that hide ties at random. Each returns trials that can run in parallel."""

from collections.abc import Callable
from functools import partial
from math import ceil

import numpy as np

from delicious_assets.compute.sparse import Array
from delicious_assets.mining.links.evidence import Batch, Evidence
from delicious_assets.mining.links.models import MODELS, PAPER_MODELS, UNTIMED_TREES, fit_all
from delicious_assets.mining.links.pairs import (
    Pairs,
    assign_folds,
    degree_matched_pairs,
    require_enough_pairs,
)
from delicious_assets.mining.links.ranker import ranking_scorers
from delicious_assets.mining.links.scoring import FoldScore, RankingTest, evaluate_on_pairs

Trial = Callable[[], list[FoldScore]]
"""A function that trains and tests the models in one fold."""

_USER_GROUPS = 3
_MIN_UNSEEN_PER_CLASS = 10


def cross_validation_trials(evidence: Evidence, pairs: Pairs, batch: Batch) -> list[Trial]:
    """Return a trial for each fold of the protocols `paper`, `ranking`, `hard` and `suggested`.

    The models see every tie outside the tested fold.
    """
    settings, graph = evidence.settings, evidence.community.graph
    folds, boosted = assign_folds(pairs.is_tie, settings.folds), min(settings.folds, settings.boosted_folds)

    def trial(fold: int) -> list[FoldScore]:
        """Train on the other folds and test on this one.

        Past `boosted_folds`, only the paper's models run.
        """
        is_tested = folds == fold
        if fold >= boosted:
            fits = fit_all(PAPER_MODELS, evidence, batch[~is_tested], pairs.is_tie[~is_tested])
            return evaluate_on_pairs("paper", fits, batch[is_tested], pairs.is_tie[is_tested])
        graph_features = evidence.graph_features(graph.without(*pairs[is_tested].ties()))
        with_graph, rng = (
            batch.with_graph_features(graph_features),
            np.random.default_rng([evidence.seed, fold]),
        )
        fits = fit_all((*MODELS, UNTIMED_TREES), evidence, with_graph[~is_tested], pairs.is_tie[~is_tested])
        scores = evaluate_on_pairs("paper", fits, with_graph[is_tested], pairs.is_tie[is_tested])
        del fits[UNTIMED_TREES]
        hidden = (graph.links - graph_features.graph.links).tocsr()
        rankings = RankingTest(
            evidence, graph_features, hidden, ranking_scorers(fits, evidence, graph_features, rng), rng
        )
        return [
            *scores,
            *rankings.rank_all_members("ranking", evidence.members, ceil(settings.ranked_users / boosted)),
            *rankings.rank_candidates(ceil(settings.hard_users / boosted)),
        ]

    return [partial(trial, fold) for fold in range(settings.folds)]


def unseen_user_trials(evidence: Evidence, pairs: Pairs, batch: Batch) -> list[Trial]:
    """Return three trials, each testing on a third of the users who are in no training pair.

    Models that use the graph are left out.
    """
    users = np.random.default_rng(evidence.seed).permutation(evidence.members)
    degrees = evidence.community.graph.degrees
    # Users are dealt out in order of degree, so that no group has more than its share of the hubs.
    groups = np.zeros(len(degrees), int)
    groups[users[np.argsort(degrees[users], kind="stable")]] = np.arange(len(users)) % _USER_GROUPS
    models = [model for model in (*MODELS, UNTIMED_TREES) if not model.uses_ties]
    ends_in_group = [np.sum(groups[[pairs.a, pairs.b]] == group, axis=0) for group in range(_USER_GROUPS)]
    for ends in ends_in_group:
        require_enough_pairs(
            np.sum(pairs.is_tie[ends == 2]), np.sum(~pairs.is_tie[ends == 2]), _MIN_UNSEEN_PER_CLASS
        )

    def trial(ends: Array) -> list[FoldScore]:
        """Train on the pairs with no user in the group, and test on those with both users in it."""
        fits = fit_all(models, evidence, batch[ends == 0], pairs.is_tie[ends == 0])
        return evaluate_on_pairs("unseen_users", fits, batch[ends == 2], pairs.is_tie[ends == 2])

    return [partial(trial, ends) for ends in ends_in_group]


def degree_matched_trials(evidence: Evidence, pairs: Pairs) -> list[Trial]:
    """Return cross-validation trials that test the ties against non-ties of users with similar degrees."""
    settings, graph = evidence.settings, evidence.community.graph
    rng = np.random.default_rng(evidence.seed)
    pairs = degree_matched_pairs(
        pairs.ties(), graph, evidence.members, linked=graph.ties, settings=settings, rng=rng
    )
    folds, batch = assign_folds(pairs.is_tie, settings.folds), evidence.batch(pairs.a, pairs.b)

    def trial(is_tested: Array) -> list[FoldScore]:
        """Hide the tested ties from the graph, train on the other pairs, and score the tested ones."""
        with_graph = batch.with_graph_features(
            evidence.graph_features(graph.without(*pairs[is_tested].ties()))
        )
        fits = fit_all(MODELS, evidence, with_graph[~is_tested], pairs.is_tie[~is_tested])
        return evaluate_on_pairs("matched", fits, with_graph[is_tested], pairs.is_tie[is_tested])

    return [partial(trial, folds == fold) for fold in range(min(settings.folds, settings.boosted_folds))]
