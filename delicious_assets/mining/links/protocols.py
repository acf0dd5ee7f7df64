"""The ways that ties are hidden from the models at random. Each gives trials, which can run side by side."""

from collections.abc import Callable
from functools import partial
from math import ceil

import numpy as np

from delicious_assets.compute.sparse import Array
from delicious_assets.mining.links.evidence import Batch, Evidence
from delicious_assets.mining.links.judging import FoldScore, RankingTest, on_pairs
from delicious_assets.mining.links.models import MODELS, PAPER_MODELS, UNTIMED_TREES, fit_all
from delicious_assets.mining.links.pairs import Pairs, assign_folds, match_pairs, require
from delicious_assets.mining.links.ranker import for_ranking

Trial = Callable[[], list[FoldScore]]

_USER_GROUPS = 3
_FEWEST_UNSEEN = 10


def cross_validate(evidence: Evidence, pairs: Pairs, batch: Batch) -> list[Trial]:
    """`paper`, `ranking`, `hard` and `suggested`. Every tie outside the tested fold is known."""
    settings, graph = evidence.settings, evidence.community.graph
    folds, boosted = assign_folds(pairs.is_tie, settings.folds), min(settings.folds, settings.boosted_folds)

    def trial(fold: int) -> list[FoldScore]:
        is_tested = folds == fold
        if fold >= boosted:
            fits = fit_all(PAPER_MODELS, evidence, batch[~is_tested], pairs.is_tie[~is_tested])
            return on_pairs("paper", fits, batch[is_tested], pairs.is_tie[is_tested])
        known = evidence.known(graph.without(*pairs[is_tested].ties()))
        seen, rng = batch.given(known), np.random.default_rng([evidence.seed, fold])
        fits = fit_all((*MODELS, UNTIMED_TREES), evidence, seen[~is_tested], pairs.is_tie[~is_tested])
        scores = on_pairs("paper", fits, seen[is_tested], pairs.is_tie[is_tested])
        del fits[UNTIMED_TREES]
        hidden = (graph.links - known.graph.links).tocsr()
        rankings = RankingTest(evidence, known, hidden, for_ranking(fits, evidence, known, rng), rng)
        return [
            *scores,
            *rankings.among_all("ranking", evidence.members, ceil(settings.ranked_users / boosted)),
            *rankings.among_candidates(ceil(settings.hard_users / boosted)),
        ]

    return [partial(trial, fold) for fold in range(settings.folds)]


def unseen_users(evidence: Evidence, pairs: Pairs, batch: Batch) -> list[Trial]:
    """Each third of the users is judged by models that saw no pair with any of them in it, and no graph."""
    users = np.random.default_rng(evidence.seed).permutation(evidence.members)
    degrees = evidence.community.graph.degrees
    # Dealt in order of degree, so that no group has more than its share of the hubs.
    groups = np.zeros(len(degrees), int)
    groups[users[np.argsort(degrees[users], kind="stable")]] = np.arange(len(users)) % _USER_GROUPS
    models = [model for model in (*MODELS, UNTIMED_TREES) if not model.uses_ties]
    inside = [np.sum(groups[[pairs.a, pairs.b]] == group, axis=0) for group in range(_USER_GROUPS)]
    for ends in inside:
        require(np.sum(pairs.is_tie[ends == 2]), np.sum(~pairs.is_tie[ends == 2]), _FEWEST_UNSEEN)

    def trial(ends: Array) -> list[FoldScore]:
        fits = fit_all(models, evidence, batch[ends == 0], pairs.is_tie[ends == 0])
        return on_pairs("unseen_users", fits, batch[ends == 2], pairs.is_tie[ends == 2])

    return [partial(trial, ends) for ends in inside]


def matched(evidence: Evidence, pairs: Pairs) -> list[Trial]:
    """The same ties, against non-ties between users who have about as many ties."""
    settings, graph = evidence.settings, evidence.community.graph
    rng = np.random.default_rng(evidence.seed)
    pairs = match_pairs(pairs.ties(), graph, evidence.members, linked=graph.ties, settings=settings, rng=rng)
    folds, batch = assign_folds(pairs.is_tie, settings.folds), evidence.batch(pairs.a, pairs.b)

    def trial(is_tested: Array) -> list[FoldScore]:
        seen = batch.given(evidence.known(graph.without(*pairs[is_tested].ties())))
        fits = fit_all(MODELS, evidence, seen[~is_tested], pairs.is_tie[~is_tested])
        return on_pairs("matched", fits, seen[is_tested], pairs.is_tie[is_tested])

    return [partial(trial, folds == fold) for fold in range(min(settings.folds, settings.boosted_folds))]
