"""This module scores suggested tags against the tags that users went on to choose."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from delicious_assets.common.baselines.comparison import MIN_TEST_USERS, compare_with_baselines
from delicious_assets.compute.sparse import Array
from delicious_assets.semantics.tagging import ranker
from delicious_assets.semantics.tagging.evidence import TagHistory
from delicious_assets.semantics.tagging.suggest import candidate_batches, rank_candidates

_F1_AT, _NDCG_AT = 5, 10
_DISCOUNTS = 1 / np.log2(np.arange(2, _NDCG_AT + 2))
_BASELINES = {"most_popular": pl.col("popular"), "bll": ranker.BLL}
_REQUEST_GROUPS = {
    "all": pl.lit(True),
    "new_user": pl.col("posts") == 0,
    "new_bookmark": pl.col("savers") == 0,
}


def is_tag_used(rows: pl.DataFrame, posts: pl.DataFrame) -> Array:
    """Return whether each row's tag is on its post. A row's `request` is the post's position in `posts`."""
    truth = posts.select(request=pl.int_range(pl.len(), dtype=pl.Int32), tag="tags", is_used=True).explode(
        "tag"
    )
    matched = rows.select("request", "tag").join(
        truth.unique(), on=["request", "tag"], how="left", maintain_order="left"
    )
    return matched["is_used"].fill_null(False).to_numpy()


def evaluate(posts: pl.DataFrame, history: TagHistory, weights: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """Score the ranker and the baselines on held-out posts, and yield rows of `tag_suggestion_scores`.

    One frame comes for each group of requests (all, new user, new bookmark) that has enough users.
    """
    rankings: dict[str, list[pl.DataFrame]] = {model: [] for model in ("suggested", *_BASELINES)}
    group_flags = []
    for candidates in candidate_batches(posts, history):
        rankings["suggested"].append(rank_candidates(candidates, weights, _NDCG_AT))
        for model, score in _BASELINES.items():
            rankings[model].append(ranker.top_tags(candidates, score, _NDCG_AT))
        group_flags.append(
            candidates.filter(pl.col("request").is_first_distinct()).select("request", **_REQUEST_GROUPS)
        )
    measures = {model: metrics_per_post(pl.concat(ranks), posts) for model, ranks in rankings.items()}
    groups = pl.concat(group_flags)
    for group in _REQUEST_GROUPS:
        requests = groups.filter(group)["request"].to_numpy()
        _, user, sizes = np.unique(posts["user_id"].gather(requests), return_inverse=True, return_counts=True)
        if len(sizes) >= MIN_TEST_USERS:
            by_user = {
                model: {name: np.bincount(user, values[requests]) / sizes for name, values in measure.items()}
                for model, measure in measures.items()
            }
            yield _compare_models(by_user).with_columns(requests=pl.lit(group), posts=len(requests))


def metrics_per_post(ranks: pl.DataFrame, posts: pl.DataFrame) -> dict[str, Array]:
    """Return each post's precision, recall and F1 at 5 and its nDCG at 10, given the ranked tags."""
    hits, sizes = ranks.filter(is_tag_used(ranks, posts)), posts["tags"].list.len().to_numpy()
    request, rank = hits["request"].to_numpy(), hits["rank"].to_numpy()
    hits_in_top = np.bincount(request[rank <= _F1_AT], minlength=len(posts))
    gain = np.bincount(request, _DISCOUNTS[rank - 1], len(posts))
    return {
        "precision_at_5": hits_in_top / _F1_AT,
        "recall_at_5": hits_in_top / sizes,
        "mean_f1_at_5": 2 * hits_in_top / (_F1_AT + sizes),
        "ndcg_at_10": gain / _DISCOUNTS.cumsum()[np.minimum(sizes, _NDCG_AT) - 1],
    }


def _compare_models(by_user: dict[str, dict[str, Array]]) -> pl.DataFrame:
    """Return a row for each model, with its mean metrics and how its F1 compares with the ranker's."""
    f1 = {
        model: _linearized_f1(metrics["precision_at_5"], metrics["recall_at_5"])
        for model, metrics in by_user.items()
    }
    means = pl.DataFrame(
        {name: values.mean() for name, values in metrics.items()} for metrics in by_user.values()
    )
    return compare_with_baselines(f1, "f1_at_5").hstack(means)


def _linearized_f1(precision: Array, recall: Array) -> Array:
    """Return a term for each user, such that the terms' mean is the F1 of mean precision and recall.

    This is the delta method: the spread of the terms gives the standard error of that F1.
    """
    p, r = precision.mean(), recall.mean()
    return np.asarray(2 * (r**2 * precision + p**2 * recall) / ((p + r) ** 2 or 1))
