"""Scores fitted models on labelled pairs, and on each user's ranked list of candidates."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from scipy.sparse import csr_array

from delicious_assets.compute.kernels import Array
from delicious_assets.mining.links.evidence import Batch, Evidence
from delicious_assets.mining.links.graph import adjacency, has_edges
from delicious_assets.mining.links.graph_features import GraphFeatures
from delicious_assets.mining.links.metrics import (
    Metrics,
    classification_metrics,
    curve_metrics,
    f1_standard_error,
    ranking_metrics,
)
from delicious_assets.mining.links.model_names import Model
from delicious_assets.mining.links.models import FittedModel, Scorer

PAIRS_PER_BATCH = 50_000


@dataclass(frozen=True)
class FoldScore:
    """One model's metrics in one fold of a protocol, with the numbers of pairs and ties tested."""

    protocol: str
    model: Model
    pairs: int
    ties: int
    metrics: Metrics
    users: Array = field(default_factory=lambda: np.empty(0, int))
    by_user: Array = field(default_factory=lambda: np.empty(0))
    """The protocol's main metric for each of the `users` whose candidates were ranked."""
    errors: Metrics = field(default_factory=dict)
    """The standard errors of some of the metrics, estimated within the fold."""


def evaluate_on_pairs(
    protocol: str, fits: Mapping[Model, FittedModel], batch: Batch, is_tie: Array
) -> list[FoldScore]:
    """Return each fitted model's classification and ranking metrics on a batch of labelled pairs."""

    def measure(model: Model, fitted: FittedModel) -> FoldScore:
        """Return one model's F1, precision, recall, ROC-AUC and average precision."""
        is_predicted = (scores := fitted.score(batch)) >= fitted.threshold
        metrics = classification_metrics(is_tie, is_predicted) | curve_metrics(is_tie, scores)
        errors = {"f1": f1_standard_error(is_tie, is_predicted)}
        return FoldScore(protocol, model, len(is_tie), is_tie.sum(), metrics, errors=errors)

    return [measure(model, fitted) for model, fitted in fits.items()]


@dataclass(frozen=True)
class RankingTest:
    """Measures how high models rank the `hidden` ties (fans by users), given the rest of the graph."""

    evidence: Evidence
    graph_features: GraphFeatures
    hidden: csr_array
    scorers: Mapping[Model, Scorer]
    rng: np.random.Generator

    def rank_all_members(self, protocol: str, users: Array, max_users: int) -> list[FoldScore]:
        """Score the models on ranking, for up to `max_users` users, all members whom they do not follow.

        Beyond `max_ranked_candidates` members, a random sample of them is ranked.
        """
        query_users = self._sample_query_users(users, max_users)
        pool = self.rng.permutation(self.evidence.members)[: self.evidence.settings.max_ranked_candidates]
        a, b = np.repeat(query_users, len(pool)), np.tile(pool, len(query_users))
        is_new = (a != b) & ~has_edges(self.graph_features.graph.follows, a, b)
        a, b, is_tie = self._add_hidden_ties(query_users, a[is_new], b[is_new])
        if is_tie.all():
            return []
        scores = self._score_pairs(a, b)
        overall = {model: curve_metrics(is_tie, values) for model, values in scores.items()}
        return _ranking_fold_scores(protocol, a, is_tie, scores, "recall_at_10", overall)

    def rank_candidates(self, max_users: int) -> list[FoldScore]:
        """Score the models on ranking the searched candidates of up to `max_users` users, in two protocols.

        Under `hard`, each hidden tie is added to its user's candidates. Under `suggested`, a hidden tie that
        the search does not find is a miss.
        """
        evidence, graph = self.evidence, self.graph_features.graph
        query_users = self._sample_query_users(evidence.members, max_users)
        a, b = evidence.candidates(self.graph_features, query_users, graph.follows)
        offered = adjacency(a, b, self.hidden.shape[0])
        # Only members' ties are hidden, so a model could win by telling members from the others.
        is_member = np.isin(b, evidence.members)
        a, b, is_tie = self._add_hidden_ties(query_users, a[is_member], b[is_member])
        if is_tie.all():
            return []
        scores, is_offered = self._score_pairs(a, b), has_edges(offered, a, b)
        suggested = {model: np.where(is_offered, values, np.nan) for model, values in scores.items()}
        return [
            *_ranking_fold_scores("hard", a, is_tie, scores, "mrr"),
            *_ranking_fold_scores("suggested", a, is_tie, suggested, "recall_at_10"),
        ]

    def _sample_query_users(self, users: Array, max_users: int) -> Array:
        """Return a sorted random sample of those users who have a hidden tie."""
        return np.sort(self.rng.permutation(users[np.diff(self.hidden.indptr)[users] > 0])[:max_users])

    def _add_hidden_ties(self, query_users: Array, a: Array, b: Array) -> tuple[Array, Array, Array]:
        """Add the query users' hidden ties to the pairs, and return (a, b, is_tie) grouped by user."""
        rows, b = (adjacency(a, b, self.hidden.shape[0]) + self.hidden)[query_users].nonzero()
        return query_users[rows], b, has_edges(self.hidden, query_users[rows], b)

    def _score_pairs(self, a: Array, b: Array) -> dict[Model, Array]:
        """Return each model's scores for the pairs, computing their features a batch at a time."""
        scores = {model: np.empty(len(a)) for model in self.scorers}
        for start in range(0, len(a), PAIRS_PER_BATCH):
            block = slice(start, start + PAIRS_PER_BATCH)
            batch = self.evidence.batch(a[block], b[block]).with_graph_features(self.graph_features)
            for model, score in self.scorers.items():
                scores[model][block] = score(batch)
        return scores


def _ranking_fold_scores(
    protocol: str,
    query_users: Array,
    is_tie: Array,
    scores: Mapping[Model, Array],
    main_metric: str,
    overall: Mapping[Model, Metrics] | None = None,
) -> list[FoldScore]:
    """Return a `FoldScore` for each model, with its mean recall at 10 and reciprocal rank over the users.

    The pairs must be sorted by user. `main_metric` is also kept for each user, and `overall` adds further
    metrics.
    """
    users, starts = np.unique(query_users, return_index=True)
    lists = {
        model: ranking_metrics(np.append(starts, len(query_users)), is_tie, s) for model, s in scores.items()
    }
    return [
        FoldScore(
            protocol,
            model,
            len(is_tie),
            is_tie.sum(),
            {name: values.mean() for name, values in by_user.items()} | (overall[model] if overall else {}),
            users,
            by_user[main_metric],
            {
                name: values.std(ddof=1) / len(users) ** 0.5
                for name, values in by_user.items()
                if len(users) > 1
            },
        )
        for model, by_user in lists.items()
    ]
