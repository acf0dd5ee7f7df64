"""This module scores suggested tags against the tags that users went on to choose."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.sparse import hstack

from delicious_assets.common.baselines.comparison import MIN_TEST_USERS, compare_with_baselines
from delicious_assets.compute.kernels import Array
from delicious_assets.compute.sparse import column_sizes
from delicious_assets.semantics.tagging.candidates import TagCandidates
from delicious_assets.semantics.tagging.cues import CuedPosts, CueModel
from delicious_assets.semantics.tagging.ranker import Ranker, best_rows
from delicious_assets.semantics.tagging.ridge import fit_ridge, inverse_frequency, tf_idf

_F1_AT, _NDCG_AT, _CALIBRATION_BINS = 5, 10, 10
_DISCOUNTS = 1 / np.log2(np.arange(2, _NDCG_AT + 2))


class HeldOutPosts(NamedTuple):
    """These are the posts of one test, their candidates, and by baseline its request, tag and rank."""

    posts: pl.DataFrame
    candidates: list[TagCandidates]
    baselines: dict[str, pl.DataFrame]


def is_tag_used(rows: pl.DataFrame, posts: pl.DataFrame) -> Array:
    """Return whether each row's tag is on its post. A row's `request` is the post's position in `posts`."""
    return posts["tags"].gather(rows["request"]).list.contains(rows["tag"]).to_numpy()


def evaluate(test: HeldOutPosts, ranker: Ranker) -> Iterator[pl.DataFrame]:
    """Score the ranker and the baselines on held-out posts, and yield rows of `tag_suggestion_scores`.

    One frame comes for each group of requests (all, new user, new bookmark) that has enough users.
    """
    posts, suggested, bll = test.posts, [], []
    groups = {group: np.ones(len(posts), bool) for group in ("all", "new_user", "new_bookmark")}
    for found in test.candidates:
        rows, request = found.rows, found.rows["request"]
        groups["new_user"][request], groups["new_bookmark"][request] = rows["posts"] == 0, rows["savers"] == 0
        best, ranks, scores = ranker.top_tags(rows, _NDCG_AT)
        suggested.append(found.named(best).with_columns(rank=ranks, score=scores))
        best, ranks = best_rows(
            request, rows["bll_baseline"] + 1e-4 * rows["popular"].astype(float), _NDCG_AT
        )
        bll.append(found.named(best).with_columns(rank=ranks))
    rankings = {"suggested": pl.concat(suggested), "bll": pl.concat(bll), **test.baselines}
    measures = {name: metrics_per_post(ranks, posts) for name, ranks in rankings.items()}
    shown = rankings["suggested"].filter(pl.col("rank") <= _F1_AT)
    is_used, users = is_tag_used(shown, posts), posts["user_id"].rank("dense").to_numpy()
    for group, is_member in groups.items():
        _, user, sizes = np.unique(users[is_member], return_inverse=True, return_counts=True)
        if len(sizes) >= MIN_TEST_USERS:
            by_user = {
                model: {
                    name: np.bincount(user, values[is_member]) / sizes for name, values in measure.items()
                }
                for model, measure in measures.items()
            }
            kept = is_member[shown["request"]]
            error = calibration_error(shown["score"].to_numpy()[kept], is_used[kept])
            yield _compare_models(by_user).with_columns(
                requests=pl.lit(group),
                posts=sizes.sum(),
                calibration_error=pl.when(model="suggested").then(error),
            )


def most_popular(model: CueModel, requests: int) -> pl.DataFrame:
    """Rank the same most popular tags for every request."""
    return _as_ranks(np.tile(model.arrays.popular_tags[:_NDCG_AT], (requests, 1)), model.tags.names)


def ridge_baselines(cued: CuedPosts, is_seen: Array, is_tested: Array) -> dict[str, pl.DataFrame]:
    """Rank tags by ridge regression on the user and the address, and with the text too if posts have any."""
    words = {"ridge": cued.address_words}
    if cued.words.nnz > cued.address_words.nnz:
        words["ridge_with_title"] = cued.words

    rankings = {}
    for name, columns in words.items():
        features = hstack([columns, cued.users], "csr")
        features = tf_idf(features, inverse_frequency(column_sizes(features[is_seen]), is_seen.sum()))
        fitted = fit_ridge(features[is_seen], cued.tags[is_seen])
        tags, scores = zip(
            *((block, features[is_tested] @ weights) for block, weights in fitted), strict=True
        )
        best = np.argsort(-np.hstack(scores), axis=1, kind="stable")[:, :_NDCG_AT]
        rankings[name] = _as_ranks(np.concatenate(tags)[best], cued.tag_names)
    return rankings


def calibration_error(scores: Array, is_used: Array) -> float:
    """Return the expected calibration error: the mean gap between score and outcome, in ten bins of score."""
    bins = np.minimum((scores * _CALIBRATION_BINS).astype(int), _CALIBRATION_BINS - 1)
    return float(np.abs(np.bincount(bins, scores - is_used)).sum() / len(scores))


def _as_ranks(tags: Array, names: pl.Series) -> pl.DataFrame:
    """Turn a matrix with each request's tag numbers, the best first, into request, tag and rank."""
    request, place = np.indices(tags.shape).reshape(2, -1)
    return pl.DataFrame({"request": request, "tag": names.gather(tags.ravel()), "rank": place + 1})


def metrics_per_post(ranks: pl.DataFrame, posts: pl.DataFrame) -> dict[str, Array]:
    """Return each post's precision, recall and F1 at 5 and its nDCG at 10, given the ranked tags."""
    hits, sizes = (
        ranks.filter(is_tag_used(ranks, posts)),
        posts["tags"].list.len().to_numpy(),
    )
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
