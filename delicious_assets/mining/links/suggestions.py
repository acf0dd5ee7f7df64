"""The likeliest new ties of each user, and what the two have in common."""

import numpy as np
import polars as pl
import pyarrow as pa

from delicious_assets.compute.analysis import Result
from delicious_assets.compute.engine import Query
from delicious_assets.compute.kernels import thread_imap
from delicious_assets.compute.sparse import Array, top_k_positions
from delicious_assets.compute.spilling import SpillBuffer
from delicious_assets.mining.links.candidates import affordable
from delicious_assets.mining.links.evaluation import Evaluation
from delicious_assets.mining.links.evidence import Batch, at_once
from delicious_assets.mining.links.judging import PAIRS_AT_ONCE
from delicious_assets.mining.links.models import GRAPH_TREES, Model, Scorer, fit
from delicious_assets.mining.links.overlap import rarest_shared
from delicious_assets.mining.links.ranker import fit_ranker
from delicious_assets.mining.links.threads import serial_libraries

_REASONS = 3


class Suggestions(Result):
    """`links` is the table predicted_links."""

    links: Query


def suggest_links(evaluation: Evaluation) -> Suggestions:
    """Refit the best validated models with every tie known, and rank each user's candidates.

    A user with no ties is served by the best model that needs none.
    """
    with serial_libraries():
        suggester = _Suggester(evaluation)
    users, settings = evaluation.evidence.community.users, evaluation.evidence.settings
    blocks = np.array_split(
        np.arange(len(users)), min(len(users), 1 + len(users) * suggester.most // PAIRS_AT_ONCE)
    )
    parts, served = SpillBuffer(), 0
    with serial_libraries():
        for coded in thread_imap(suggester.suggest, blocks, most=at_once(PAIRS_AT_ONCE)):
            parts.add(suggester.named(coded))
            served += coded["user_id"].n_unique()
    limit = "candidates" if suggester.most >= settings.candidates else "max_candidate_pairs"
    note = (
        f"{served:,} of {len(users):,} users share a bookmark, tag or friend with a candidate. "
        f"Each had at most {suggester.most} candidates scored (links.{limit})."
    )
    return Suggestions(parts.rows(), notes={"links": note})


class _Suggester:
    def __init__(self, evaluation: Evaluation) -> None:
        self._evidence, self._pairs = evaluation.evidence, evaluation.pairs
        community = self._evidence.community
        self.most = affordable(len(community.users), self._evidence.settings)
        self._known = self._evidence.known(community.graph)
        self._reasons = {
            "shared_friends": (self._known.friends, community.users.gather(self._known.by_degree)),
            "shared_bookmarks": (community.bookmarks.counts, community.bookmarks.names),
            "shared_tags": (community.tags.counts, community.tags.names),
        }
        self._has_ties = community.graph.degrees > 0
        self._models = {has_ties: evaluation.best(with_ties=has_ties) for has_ties in (False, True)}
        models = list(dict.fromkeys(self._models.values()))
        self._scorers = dict(zip(models, thread_imap(self._refit, models), strict=True))

    def _refit(self, model: Model) -> Scorer:
        if model == GRAPH_TREES:
            return fit_ranker(self._evidence, self._known, np.random.default_rng(self._evidence.seed))
        return fit(
            model, self._evidence, self._batch(model, self._pairs.a, self._pairs.b), self._pairs.is_tie
        ).score

    def _batch(self, model: Model, a: Array, b: Array) -> Batch:
        batch = self._evidence.batch(a, b, has_vectors=model.is_aligned)
        return batch.given(self._known) if model.uses_ties else batch

    def suggest(self, users: Array) -> pl.DataFrame:
        """These users' suggestions, with codes for names."""
        a, b = self._evidence.candidates(self._known, users, self._known.graph.follows, self.most)
        has_reason, scores = rarest_shared(self._known.friends, a, b, most=1)[:, 0] >= 0, np.zeros(len(a))
        for has_ties, model in self._models.items():
            if (chosen := self._has_ties[a] == has_ties).any():
                batch = self._batch(model, a[chosen], b[chosen])
                scores[chosen] = self._scorers[model](batch)
                has_reason[chosen] |= batch.posts["bookmarks_shared"] + batch.posts["tags_shared"] > 0
        # Equal scores keep the order in which the candidates were found, which favours rarer things.
        a, b, scores = a[has_reason], b[has_reason], scores[has_reason]
        best, rank = top_k_positions(a, scores, self._evidence.settings.suggestions)
        a, b = a[best], b[best]
        return pl.DataFrame(
            {"user_id": a, "candidate_id": b, "score": scores[best], "rank": rank}
        ).with_columns(
            **{name: rarest_shared(uses, a, b, most=_REASONS) for name, (uses, _) in self._reasons.items()}
        )

    def named(self, coded: pl.DataFrame) -> pl.DataFrame:
        """The same rows with ids, bookmarks and tags as text."""
        users = self._evidence.community.users
        has_ties = pl.Series(self._has_ties[coded["user_id"].to_numpy()])
        warm, cold = self._models[True], self._models[False]
        return coded.select(
            user_id=users.gather(coded["user_id"]),
            candidate_id=users.gather(coded["candidate_id"]),
            score="score",
            rank="rank",
            evidence=pl.when(has_ties).then(pl.lit(warm.evidence)).otherwise(pl.lit(cold.evidence)),
            model=pl.when(has_ties).then(pl.lit(warm.name)).otherwise(pl.lit(cold.name)),
            **{name: _names(names, coded[name]) for name, (_, names) in self._reasons.items()},
        )


def _names(names: pl.Series, codes: pl.Series) -> pl.Series:
    """Rows of codes, padded with -1, as lists of names."""
    places = codes.to_numpy()
    ends = np.append(0, np.cumsum((places >= 0).sum(axis=1)))
    return pl.Series(pa.LargeListArray.from_arrays(ends, names.gather(places[places >= 0]).to_arrow()))
