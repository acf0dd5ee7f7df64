"""Suggested tags against the tags that people went on to choose."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from delicious_assets.common.baselines.comparison import FEWEST_USERS, compared
from delicious_assets.compute.sparse import Array
from delicious_assets.semantics.tagging import ranker
from delicious_assets.semantics.tagging.evidence import TagHistory
from delicious_assets.semantics.tagging.suggest import candidates, suggested

_F1_AT, _NDCG_AT = 5, 10
_DISCOUNTS = 1 / np.log2(np.arange(2, _NDCG_AT + 2))
_BASELINES = {"most_popular": pl.col("popular"), "bll": ranker.BLL}
_CASES = {"all": pl.lit(True), "new_user": pl.col("posts") == 0, "new_bookmark": pl.col("savers") == 0}


def is_used(rows: pl.DataFrame, posts: pl.DataFrame) -> Array:
    """Whether each row's tag is on the post whose position is its request."""
    truth = posts.select(request=pl.int_range(pl.len(), dtype=pl.Int32), tag="tags", is_used=True).explode(
        "tag"
    )
    found = rows.select("request", "tag").join(
        truth.unique(), on=["request", "tag"], how="left", maintain_order="left"
    )
    return found["is_used"].fill_null(False).to_numpy()


def judged(posts: pl.DataFrame, evidence: TagHistory, weights: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """Scores on posts that evidence and ranker have not seen: on all, and where one side is new."""
    lists: dict[str, list[pl.DataFrame]] = {model: [] for model in ("suggested", *_BASELINES)}
    known = []
    for found in candidates(posts, evidence):
        lists["suggested"].append(suggested(found, weights, _NDCG_AT))
        for model, score in _BASELINES.items():
            lists[model].append(ranker.best(found, score, _NDCG_AT))
        known.append(found.filter(pl.col("request").is_first_distinct()).select("request", **_CASES))
    measures = {model: measured(pl.concat(ranks), posts) for model, ranks in lists.items()}
    cases = pl.concat(known)
    for case in _CASES:
        requests = cases.filter(case)["request"].to_numpy()
        _, user, sizes = np.unique(posts["user_id"].gather(requests), return_inverse=True, return_counts=True)
        if len(sizes) >= FEWEST_USERS:
            by_user = {
                model: {name: np.bincount(user, values[requests]) / sizes for name, values in measure.items()}
                for model, measure in measures.items()
            }
            yield _summary(by_user).with_columns(requests=pl.lit(case), posts=len(requests))


def measured(ranks: pl.DataFrame, posts: pl.DataFrame) -> dict[str, Array]:
    """For each post."""
    hits, sizes = ranks.filter(is_used(ranks, posts)), posts["tags"].list.len().to_numpy()
    request, rank = hits["request"].to_numpy(), hits["rank"].to_numpy()
    right = np.bincount(request[rank <= _F1_AT], minlength=len(posts))
    gain = np.bincount(request, _DISCOUNTS[rank - 1], len(posts))
    return {
        "precision_at_5": right / _F1_AT,
        "recall_at_5": right / sizes,
        "mean_f1_at_5": 2 * right / (_F1_AT + sizes),
        "ndcg_at_10": gain / _DISCOUNTS.cumsum()[np.minimum(sizes, _NDCG_AT) - 1],
    }


def _summary(by_user: dict[str, dict[str, Array]]) -> pl.DataFrame:
    f1 = {model: _f1_terms(own["precision_at_5"], own["recall_at_5"]) for model, own in by_user.items()}
    means = pl.DataFrame({name: values.mean() for name, values in own.items()} for own in by_user.values())
    return compared(f1, "f1_at_5").hstack(means)


def _f1_terms(precision: Array, recall: Array) -> Array:
    """Terms whose mean is the F1 of the mean precision and recall, and whose spread gives its error."""
    p, r = precision.mean(), recall.mean()
    return np.asarray(2 * (r**2 * precision + p**2 * recall) / ((p + r) ** 2 or 1))
