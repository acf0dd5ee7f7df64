"""Refits the best link models, and predicts the ties of the most recently active users."""

from dataclasses import field

import numpy as np
import polars as pl

from delicious_assets.common.suggestions.stored_users import most_recently_active
from delicious_assets.compute.analysis import Result
from delicious_assets.compute.engine import Query, sql
from delicious_assets.compute.kernels import Array, thread_imap, thread_map
from delicious_assets.compute.spilling import SpillBuffer
from delicious_assets.mining.links.boosting import BoostedTrees
from delicious_assets.mining.links.candidates import candidates_per_user
from delicious_assets.mining.links.evaluation import Evaluation
from delicious_assets.mining.links.evidence import threads_within_memory
from delicious_assets.mining.links.model_names import GRAPH_TREES, Model
from delicious_assets.mining.links.models import fit_trees, rows_for_trees
from delicious_assets.mining.links.predictor import TiePredictor
from delicious_assets.mining.links.ranker import fit_ranker
from delicious_assets.mining.links.scoring import PAIRS_PER_BATCH
from delicious_assets.mining.links.stored_model import store_model


class Suggestions(Result):
    """The rows of the tables `predicted_links` and `link_model`, which is None if every user has rows."""

    links: Query
    model: Query | None = field(repr=False)


def suggest_links(evaluation: Evaluation, *, stored_users: int | None = None) -> Suggestions:
    """Refit the best validated models with every tie known, and rank each user's candidates.

    A user with no ties is served by the best model that needs none. If `stored_users` is given, only so many
    of the most recently active users get rows, and `model` predicts the same rows for anyone.
    """
    evidence, predictor = evaluation.evidence, _fit_predictor(evaluation)
    community, settings = evidence.community, evidence.settings
    most = candidates_per_user(settings)
    shared = sum(np.diff(usage.counts.indptr) for usage in (community.bookmarks, community.tags))
    users, notes = np.flatnonzero(shared + community.graph.degrees), []
    if stored_users is not None:
        limit = min(stored_users, max(settings.max_candidate_pairs // most, 1))
        activity = pl.DataFrame({"code": users, "posted_at": community.spans[users, 1]})
        if limit < min(stored_users, len(users)):
            notes.append("The stored users are fewer than were asked for (links.max_candidate_pairs).")
        stored = most_recently_active(activity, limit, user="code")
        users, notes = stored.users.to_numpy(), [stored.note, *notes] if stored.note else []

    def predict(block: Array) -> pl.DataFrame:
        a, b = evidence.candidates(predictor.graph_features, block, community.graph.follows)
        return predictor.best_ties(a, b, settings.suggestions)

    blocks = np.array_split(users, 1 + len(users) * most // PAIRS_PER_BATCH)
    links = SpillBuffer(thread_imap(predict, blocks, most=threads_within_memory(PAIRS_PER_BATCH))).rows()
    served = sql("SELECT count(*) FROM t WHERE rank = 1", t=links).value()
    note = (
        f"{served:,} of {len(community.users):,} users have rows. "
        f"Each had at most {most} candidates scored (links.candidates)."
    )
    model = store_model(predictor, evidence) if notes else None
    why_none = {} if model else {"model": "Ties were suggested for every user, so the model was not stored."}
    return Suggestions(links, model, notes={"links": " ".join([note, *notes]), **why_none})


def _fit_predictor(evaluation: Evaluation) -> TiePredictor:
    """Choose the two models by their scores, and refit those that are trees with every tie known."""
    evidence, community = evaluation.evidence, evaluation.evidence.community
    graph_features = evidence.graph_features(community.graph)

    def refit(model: Model) -> BoostedTrees:
        if model == GRAPH_TREES:
            return fit_ranker(evidence, graph_features, np.random.default_rng(evidence.seed))
        pairs = evaluation.pairs[rows_for_trees(evaluation.pairs.is_tie)]
        return fit_trees(model, evidence, evidence.batch(pairs.a, pairs.b), pairs.is_tie)

    models = evaluation.best(with_ties=False), evaluation.best(with_ties=True)
    boosted = [model for model in dict.fromkeys(models) if model.name == "boosted_trees"]
    names = {
        "bookmarks": _names(community.bookmarks.items, community.coded.bookmark_codes, "bookmark"),
        "tags": _names(community.tags.items, community.coded.tag_codes, "tag"),
    }
    return TiePredictor(
        community.users,
        evidence.posts,
        graph_features,
        lambda columns: {kind: names[kind].gather(wanted) for kind, wanted in columns.items()},
        models,
        dict(zip(boosted, thread_map(refit, boosted), strict=True)),
    )


def _names(codes: Array, table: Query, column: str) -> pl.Series:
    """Return the name of each code, in the codes' order."""
    found = sql(
        f"SELECT place, {column} FROM t JOIN wanted USING (code) WHERE code <= {codes.max(initial=0)}",
        t=table,
        wanted=pl.DataFrame({"code": codes.astype(np.int32)}).with_row_index("place"),
    )
    return found.pl().sort("place")[column].rechunk()
