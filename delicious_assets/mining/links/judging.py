"""Judging fitted models: on labelled pairs, and on each user's list of candidates."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from scipy.sparse import csr_array

from delicious_assets.compute.sparse import Array
from delicious_assets.mining.links.candidates import affordable
from delicious_assets.mining.links.evidence import Batch, Evidence
from delicious_assets.mining.links.graph import adjacency, holds
from delicious_assets.mining.links.known import KnownTies
from delicious_assets.mining.links.metrics import Metrics, of_answers, of_lists, of_order
from delicious_assets.mining.links.models import ADAMIC_ADAR, Fitted, Model, Scorer

PAIRS_AT_ONCE = 50_000


@dataclass(frozen=True)
class FoldScore:
    protocol: str
    model: Model
    pairs: int
    ties: int
    metrics: Metrics
    users: Array = field(default_factory=lambda: np.empty(0, int))
    by_user: Array = field(default_factory=lambda: np.empty(0))
    """For each of the `users` whose candidates were ranked, the protocol's leading metric."""


def on_pairs(protocol: str, fits: Mapping[Model, Fitted], batch: Batch, is_tie: Array) -> list[FoldScore]:
    def judged(fitted: Fitted) -> Metrics:
        scores = fitted.score(batch)
        return of_answers(is_tie, scores >= fitted.threshold) | of_order(is_tie, scores)

    return [FoldScore(protocol, model, len(is_tie), is_tie.sum(), judged(f)) for model, f in fits.items()]


@dataclass(frozen=True)
class RankingTest:
    """Models see the `known` ties, and look for the `hidden` ones (fans by users) among the members."""

    evidence: Evidence
    known: KnownTies
    hidden: csr_array
    scorers: Mapping[Model, Scorer]
    rng: np.random.Generator

    def among_all(self, protocol: str, users: Array, most: int) -> list[FoldScore]:
        """Rank every member whom a user does not yet follow."""
        seekers = self._seekers(users, most)
        pool = self.rng.permutation(self.evidence.members)[: self.evidence.settings.max_ranked_candidates]
        a, b = np.repeat(seekers, len(pool)), np.tile(pool, len(seekers))
        is_new = (a != b) & ~holds(self.known.graph.follows, a, b)
        a, b, is_tie = self._lists(seekers, a[is_new], b[is_new])
        if is_tie.all():
            return []
        scores = self._scores(a, b)
        overall = {model: of_order(is_tie, values) for model, values in scores.items()}
        return _judged(protocol, a, is_tie, scores, "recall_at_10", overall)

    def among_candidates(self, most: int) -> list[FoldScore]:
        """Under `hard` each hidden tie joins a user's candidates. Under `suggested` it must be one."""
        evidence, settings = self.evidence, self.evidence.settings
        seekers = self._seekers(evidence.members, most)
        sizes = max(settings.candidates, settings.suggestions), affordable(self.hidden.shape[0], settings)
        found = {n: evidence.candidates(self.known, seekers, self.known.graph.follows, n) for n in set(sizes)}
        hard, offered = (adjacency(*found[n], self.hidden.shape[0]) for n in sizes)
        a, b = (hard + offered).nonzero()
        # Only members' ties are hidden, so a model could win by telling members from the others.
        is_member = np.isin(b, evidence.members)
        a, b, is_tie = self._lists(seekers, a[is_member], b[is_member])
        if is_tie.all():
            return []
        scores, is_hard, is_offered = self._scores(a, b), holds(hard, a, b), holds(offered, a, b)
        ranked = {model: np.where(is_hard | is_tie, values, np.nan) for model, values in scores.items()}
        # The baseline keeps its full list where a large study cuts the others' short.
        suggested = {
            model: np.where(is_hard if model == ADAMIC_ADAR else is_offered, values, np.nan)
            for model, values in scores.items()
        }
        return [
            *_judged("hard", a, is_tie, ranked, "mrr"),
            *_judged("suggested", a, is_tie, suggested, "recall_at_10"),
        ]

    def _seekers(self, users: Array, most: int) -> Array:
        return np.sort(self.rng.permutation(users[np.diff(self.hidden.indptr)[users] > 0])[:most])

    def _lists(self, seekers: Array, a: Array, b: Array) -> tuple[Array, Array, Array]:
        """These pairs and the seekers' hidden ties, in order of seeker, and which of them are hidden ties."""
        rows, b = (adjacency(a, b, self.hidden.shape[0]) + self.hidden)[seekers].nonzero()
        return seekers[rows], b, holds(self.hidden, seekers[rows], b)

    def _scores(self, a: Array, b: Array) -> dict[Model, Array]:
        scores = {model: np.empty(len(a)) for model in self.scorers}
        for start in range(0, len(a), PAIRS_AT_ONCE):
            block = slice(start, start + PAIRS_AT_ONCE)
            batch = self.evidence.batch(a[block], b[block]).given(self.known)
            for model, score in self.scorers.items():
                scores[model][block] = score(batch)
        return scores


def _judged(
    protocol: str,
    seekers: Array,
    is_tie: Array,
    scores: Mapping[Model, Array],
    lead: str,
    overall: Mapping[Model, Metrics] | None = None,
) -> list[FoldScore]:
    users, starts = np.unique(seekers, return_index=True)
    lists = {model: of_lists(np.append(starts, len(seekers)), is_tie, s) for model, s in scores.items()}
    return [
        FoldScore(
            protocol,
            model,
            len(is_tie),
            is_tie.sum(),
            {name: values.mean() for name, values in by_user.items()} | (overall[model] if overall else {}),
            users,
            by_user[lead],
        )
        for model, by_user in lists.items()
    ]
