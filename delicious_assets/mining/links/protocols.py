"""Defines the harder protocols that hide ties at random, and runs their folds until each has a verdict."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from math import ceil
from typing import NamedTuple

import numpy as np

from delicious_assets.compute.kernels import thread_imap
from delicious_assets.mining.links.evidence import Batch, Evidence
from delicious_assets.mining.links.model_names import (
    MODELS,
    PAPER_MODELS,
    POST_TREES,
    RANDOM_TRAITS,
    UNTIMED_TREES,
)
from delicious_assets.mining.links.models import fit_all
from delicious_assets.mining.links.pairs import (
    Pairs,
    assign_folds,
    degree_matched_pairs,
    require_enough_pairs,
)
from delicious_assets.mining.links.ranker import ranking_scorers
from delicious_assets.mining.links.scoring import FoldScore, RankingTest, evaluate_on_pairs
from delicious_assets.mining.links.settings import LinkSettings
from delicious_assets.mining.links.summary import is_settled

Trial = Callable[[], list[FoldScore]]
"""A function that trains and tests some models in one fold."""

_USER_GROUPS = 3
_MIN_UNSEEN_PER_CLASS = 10
_MOST_FOLDS_FOR_A_VERDICT = 3


class FoldSeries(NamedTuple):
    """A trial for each fold, and the protocols whose verdicts decide how many of the trials run."""

    trials: list[Trial]
    decided_by: Sequence[str] = ()


def run_until_settled(
    series: Iterable[FoldSeries], settings: LinkSettings, *, threads: int
) -> list[FoldScore]:
    """Run the first fold of every series on threads, and then the next fold of those that are not settled.

    If `boosted_folds` is set, every fold runs. A series is prepared while the earlier ones run.
    """
    results: list[FoldScore] = []
    unfinished: list[FoldSeries] = []

    def next_trials(waiting: Iterable[FoldSeries]) -> Iterator[Trial]:
        for trials, decided_by in waiting:
            count = len(trials) if settings.boosted_folds else 1
            if trials[count:]:
                unfinished.append(FoldSeries(trials[count:], decided_by))
            yield from trials[:count]

    while series:
        for scores in thread_imap(lambda trial: trial(), next_trials(series), most=threads):
            results += scores
        series = [one for one in unfinished if not all(is_settled(name, results) for name in one.decided_by)]
        unfinished.clear()
    return results


def cross_validation_trials(evidence: Evidence, pairs: Pairs, batch: Batch) -> list[FoldSeries]:
    """Return the folds of the protocols `paper`, `ranking`, `hard` and `suggested`.

    The models see every tie outside the tested fold. A fold is two trials, so that two cores can share it.
    """
    settings, graph = evidence.settings, evidence.community.graph
    folds, certain_folds = (
        assign_folds(pairs.is_tie, settings.folds),
        min(settings.folds, settings.boosted_folds or 1),
    )
    ranking_models = (*PAPER_MODELS, RANDOM_TRAITS, POST_TREES)
    other_models = [model for model in (*MODELS, UNTIMED_TREES) if model not in ranking_models]

    def ranking_trial(fold: int) -> list[FoldScore]:
        """Test the models that also rank on this fold's pairs, and then rank its ties."""
        is_tested, rng = folds == fold, np.random.default_rng([evidence.seed, fold])
        graph_features = evidence.graph_features(graph.without(*pairs[is_tested].ties()))
        fits = fit_all(ranking_models, evidence, batch[~is_tested], pairs.is_tie[~is_tested])
        # The paper's own models are scored on these pairs by `run_paper_protocol`.
        ours = {model: fitted for model, fitted in fits.items() if model not in PAPER_MODELS}
        scores = evaluate_on_pairs("paper", ours, batch[is_tested], pairs.is_tie[is_tested])
        hidden = (graph.links - graph_features.graph.links).tocsr()
        scorers = ranking_scorers(fits, evidence, graph_features, rng)
        test = RankingTest(evidence, graph_features, hidden, scorers, rng)
        if fold < certain_folds:
            scores += test.rank_all_members(
                "ranking", evidence.members, ceil(settings.ranked_users / certain_folds)
            )
        return scores + test.rank_candidates(ceil(settings.hard_users / certain_folds))

    def pair_trial(fold: int) -> list[FoldScore]:
        """Test the other models on this fold's pairs."""
        is_tested = folds == fold
        with_graph = batch.with_graph_features(
            evidence.graph_features(graph.without(*pairs[is_tested].ties()))
        )
        fits = fit_all(other_models, evidence, with_graph[~is_tested], pairs.is_tie[~is_tested])
        return evaluate_on_pairs("paper", fits, with_graph[is_tested], pairs.is_tie[is_tested])

    return [
        FoldSeries([partial(trial, fold) for fold in _boosted_folds(settings)], ("hard", "suggested"))
        for trial in (ranking_trial, pair_trial)
    ]


def unseen_user_trials(evidence: Evidence, pairs: Pairs, batch: Batch) -> list[FoldSeries]:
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

    def trial(group: int) -> list[FoldScore]:
        """Train on the pairs with no user in the group, and test on those with both users in it."""
        ends = ends_in_group[group]
        fits = fit_all(models, evidence, batch[ends == 0], pairs.is_tie[ends == 0])
        return evaluate_on_pairs("unseen_users", fits, batch[ends == 2], pairs.is_tie[ends == 2])

    return [FoldSeries([partial(trial, group) for group in range(_USER_GROUPS)], ["unseen_users"])]


def degree_matched_trials(evidence: Evidence, pairs: Pairs) -> list[FoldSeries]:
    """Return cross-validation trials that test the ties against non-ties of users with similar degrees."""
    settings, graph = evidence.settings, evidence.community.graph
    rng = np.random.default_rng(evidence.seed)
    pairs = degree_matched_pairs(
        pairs.ties(), graph, evidence.members, linked=graph.ties, settings=settings, rng=rng
    )
    folds, batch = assign_folds(pairs.is_tie, settings.folds), cache(lambda: evidence.batch(pairs.a, pairs.b))

    def trial(fold: int) -> list[FoldScore]:
        """Hide the tested ties from the graph, train on the other pairs, and score the tested ones."""
        is_tested = folds == fold
        with_graph = batch().with_graph_features(
            evidence.graph_features(graph.without(*pairs[is_tested].ties()))
        )
        fits = fit_all(MODELS, evidence, with_graph[~is_tested], pairs.is_tie[~is_tested])
        return evaluate_on_pairs("matched", fits, with_graph[is_tested], pairs.is_tie[is_tested])

    return [FoldSeries([partial(trial, fold) for fold in _boosted_folds(settings)], ["matched"])]


def _boosted_folds(settings: LinkSettings) -> range:
    """Return the folds in which the trees may run."""
    return range(min(settings.folds, settings.boosted_folds or _MOST_FOLDS_FOR_A_VERDICT))
