"""Suggests each user's likeliest new ties, with what the two users have in common."""

import numpy as np
import polars as pl
import pyarrow as pa

from delicious_assets.compute.analysis import Result
from delicious_assets.compute.engine import Query
from delicious_assets.compute.kernels import thread_imap
from delicious_assets.compute.sparse import Array, top_k_positions
from delicious_assets.compute.spilling import SpillBuffer
from delicious_assets.mining.links.candidates import candidates_per_user
from delicious_assets.mining.links.evaluation import Evaluation
from delicious_assets.mining.links.evidence import Batch, threads_within_memory
from delicious_assets.mining.links.models import GRAPH_TREES, Model, Scorer, fit_model
from delicious_assets.mining.links.overlap import rarest_shared_items
from delicious_assets.mining.links.ranker import fit_ranker
from delicious_assets.mining.links.scoring import PAIRS_PER_BATCH
from delicious_assets.mining.links.threads import single_threaded_libraries

_ITEMS_PER_REASON = 3


class Suggestions(Result):
    """The suggested ties. `links` holds the rows of the table `predicted_links`."""

    links: Query


def suggest_links(evaluation: Evaluation) -> Suggestions:
    """Refit the best validated models with every tie known, and rank each user's candidates.

    A user with no ties is served by the best model that needs none.
    """
    with single_threaded_libraries():
        suggester = _Suggester(evaluation)
    users, settings = evaluation.evidence.community.users, evaluation.evidence.settings
    blocks = np.array_split(
        np.arange(len(users)), min(len(users), 1 + len(users) * suggester.max_candidates // PAIRS_PER_BATCH)
    )
    parts, users_served = SpillBuffer(), 0
    with single_threaded_libraries():
        for coded in thread_imap(suggester.suggest, blocks, most=threads_within_memory(PAIRS_PER_BATCH)):
            parts.add(suggester.decode(coded))
            users_served += coded["user_id"].n_unique()
    limit = "candidates" if suggester.max_candidates >= settings.candidates else "max_candidate_pairs"
    note = (
        f"{users_served:,} of {len(users):,} users share a bookmark, tag or friend with a candidate. "
        f"Each had at most {suggester.max_candidates} candidates scored (links.{limit})."
    )
    return Suggestions(parts.rows(), notes={"links": note})


class _Suggester:
    """Ranks candidates with the best model for users who have ties, and the best for those who have none."""

    def __init__(self, evaluation: Evaluation) -> None:
        """Choose the two models by their evaluation scores, and refit them on the whole graph."""
        self._evidence, self._pairs = evaluation.evidence, evaluation.pairs
        community = self._evidence.community
        self.max_candidates = candidates_per_user(len(community.users), self._evidence.settings)
        self._graph_features = self._evidence.graph_features(community.graph)
        self._shared_items = {
            "shared_friends": (
                self._graph_features.friends,
                community.users.gather(self._graph_features.by_degree),
            ),
            "shared_bookmarks": (community.bookmarks.counts, community.bookmarks.names),
            "shared_tags": (community.tags.counts, community.tags.names),
        }
        self._has_ties = community.graph.degrees > 0
        self._models = {has_ties: evaluation.best(with_ties=has_ties) for has_ties in (False, True)}
        models = list(dict.fromkeys(self._models.values()))
        self._scorers = dict(zip(models, thread_imap(self._refit, models), strict=True))

    def _refit(self, model: Model) -> Scorer:
        """Train a model with every tie known, and return its scoring function."""
        if model == GRAPH_TREES:
            return fit_ranker(
                self._evidence, self._graph_features, np.random.default_rng(self._evidence.seed)
            )
        return fit_model(
            model,
            self._evidence,
            self._batch_for_model(model, self._pairs.a, self._pairs.b),
            self._pairs.is_tie,
        ).score

    def _batch_for_model(self, model: Model, a: Array, b: Array) -> Batch:
        """Return the pairs (a, b) with only the features that this model needs."""
        batch = self._evidence.batch(a, b, has_vectors=model.is_aligned)
        return batch.with_graph_features(self._graph_features) if model.uses_ties else batch

    def suggest(self, users: Array) -> pl.DataFrame:
        """Return these users' top candidates with score, rank and shared items, all in codes.

        A candidate who shares no friend, bookmark or tag with the user is dropped.
        """
        a, b = self._evidence.candidates(
            self._graph_features, users, self._graph_features.graph.follows, self.max_candidates
        )
        has_reason, scores = (
            rarest_shared_items(self._graph_features.friends, a, b, most=1)[:, 0] >= 0,
            np.zeros(len(a)),
        )
        for has_ties, model in self._models.items():
            if (chosen := self._has_ties[a] == has_ties).any():
                batch = self._batch_for_model(model, a[chosen], b[chosen])
                scores[chosen] = self._scorers[model](batch)
                has_reason[chosen] |= batch.posts["bookmarks_shared"] + batch.posts["tags_shared"] > 0
        # Equal scores keep the order in which the candidates were found, which favours rarer things.
        a, b, scores = a[has_reason], b[has_reason], scores[has_reason]
        best, rank = top_k_positions(a, scores, self._evidence.settings.suggestions)
        a, b = a[best], b[best]
        return pl.DataFrame(
            {"user_id": a, "candidate_id": b, "score": scores[best], "rank": rank}
        ).with_columns(
            **{
                name: rarest_shared_items(uses, a, b, most=_ITEMS_PER_REASON)
                for name, (uses, _) in self._shared_items.items()
            }
        )

    def decode(self, coded: pl.DataFrame) -> pl.DataFrame:
        """Replace the codes in suggestions with names, and add which model scored each."""
        users = self._evidence.community.users
        has_ties = pl.Series(self._has_ties[coded["user_id"].to_numpy()])
        with_ties, without_ties = self._models[True], self._models[False]
        return coded.select(
            user_id=users.gather(coded["user_id"]),
            candidate_id=users.gather(coded["candidate_id"]),
            score="score",
            rank="rank",
            evidence=pl.when(has_ties)
            .then(pl.lit(with_ties.evidence))
            .otherwise(pl.lit(without_ties.evidence)),
            model=pl.when(has_ties).then(pl.lit(with_ties.name)).otherwise(pl.lit(without_ties.name)),
            **{name: _decode_lists(names, coded[name]) for name, (_, names) in self._shared_items.items()},
        )


def _decode_lists(names: pl.Series, codes: pl.Series) -> pl.Series:
    """Turn arrays of codes, padded with -1, into lists of names."""
    padded = codes.to_numpy()
    ends = np.append(0, np.cumsum((padded >= 0).sum(axis=1)))
    return pl.Series(pa.LargeListArray.from_arrays(ends, names.gather(padded[padded >= 0]).to_arrow()))
