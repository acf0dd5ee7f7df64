"""This module scores suggested tags against the tags that users went on to choose."""

from collections.abc import Iterator, Mapping

import numpy as np
import polars as pl
from scipy.sparse import hstack

from delicious_assets.common.baselines.comparison import MIN_TEST_USERS, compare_with_baselines
from delicious_assets.compute.kernels import thread_map
from delicious_assets.compute.sparse import Array, column_sizes
from delicious_assets.semantics.tagging.cues import CuedPosts, CueModel
from delicious_assets.semantics.tagging.evidence import TagHistory
from delicious_assets.semantics.tagging.ranker import Ranker, best_rows
from delicious_assets.semantics.tagging.ridge import fit_ridge, inverse_frequency, tf_idf
from delicious_assets.semantics.tagging.signals import candidate_batches

_F1_AT, _NDCG_AT, _CALIBRATION_BINS = 5, 10, 10
_DISCOUNTS = 1 / np.log2(np.arange(2, _NDCG_AT + 2))


def is_tag_used(requests: Array, tags: pl.Series, posts: pl.DataFrame) -> Array:
    """Return whether each tag is on its post. A request is the post's position in `posts`."""
    return np.asarray(posts["tags"].gather(requests).list.contains(tags))


def evaluate(
    posts: pl.DataFrame,
    history: TagHistory,
    model: CueModel,
    ranker: Ranker,
    baselines: Mapping[str, pl.DataFrame],
) -> Iterator[pl.DataFrame]:
    """Score the ranker and the baselines on held-out posts, and yield rows of `tag_suggestion_scores`.

    One frame comes for each group of requests (all, new user, new bookmark) that has enough users. Further
    `baselines` are given by their request, tag and rank.
    """
    suggested, bll = [], []
    is_new_user, is_new_bookmark = np.ones((2, len(posts)), bool)
    for rows, names in candidate_batches(posts, history, model):
        is_new_user[rows["request"]], is_new_bookmark[rows["request"]] = (
            rows["posts"] == 0,
            rows["savers"] == 0,
        )
        rule = rows["bll_baseline"] + 1e-4 * rows["popular"].astype(float)
        for ranked, (best, ranks, scores) in (
            (suggested, ranker.top_tags(rows, _NDCG_AT)),
            (bll, (*best_rows(rows["request"], rule, _NDCG_AT), 0)),
        ):
            columns = {"request": rows["request"][best], "tag": names.gather(rows["tag"][best])}
            ranked.append(pl.DataFrame(columns | {"rank": ranks, "score": scores}))
    popular = np.tile(model.arrays.popular_tags[:_NDCG_AT], (len(posts), 1))
    rankings = {
        "suggested": pl.concat(suggested),
        "most_popular": _as_ranks(popular, model.tags.names),
        "bll": pl.concat(bll),
        **baselines,
    }
    measures = {name: metrics_per_post(ranks, posts) for name, ranks in rankings.items()}
    groups = {"all": np.ones(len(posts), bool), "new_user": is_new_user, "new_bookmark": is_new_bookmark}
    for group, is_member in groups.items():
        _, user, sizes = np.unique(
            posts["user_id"].filter(is_member).rank("dense"), return_inverse=True, return_counts=True
        )
        if len(sizes) >= MIN_TEST_USERS:
            by_user = {
                name: {
                    metric: np.bincount(user, values[is_member]) / sizes for metric, values in measure.items()
                }
                for name, measure in measures.items()
            }
            shown = rankings["suggested"].filter(
                is_member[rankings["suggested"]["request"]], pl.col("rank") <= _F1_AT
            )
            error = calibration_error(
                shown["score"].to_numpy(), is_tag_used(shown["request"].to_numpy(), shown["tag"], posts)
            )
            yield _compare_models(by_user).with_columns(
                requests=pl.lit(group),
                posts=int(is_member.sum()),
                calibration_error=pl.when(model="suggested").then(error),
            )


def ridge_baselines(cued: CuedPosts, is_seen: Array, is_tested: Array) -> dict[str, pl.DataFrame]:
    """Rank tags by ridge regression on the user and the address, and with the text too if posts have any."""
    words = {"ridge": cued.address_words}
    if cued.words.nnz > cued.address_words.nnz:
        words["ridge_with_title"] = cued.words

    def rank(name: str) -> pl.DataFrame:
        """Fit one regression on the posts that are seen, and rank the tags of those that are tested."""
        features = hstack([words[name], cued.users], "csr")
        features = tf_idf(features, inverse_frequency(column_sizes(features[is_seen]), is_seen.sum()))
        tested = features[is_tested]
        tags, scores = zip(
            *(
                (block, tested @ weights)
                for block, weights in fit_ridge(features[is_seen], cued.tags[is_seen])
            ),
            strict=True,
        )
        best = np.argsort(-np.hstack(scores), axis=1, kind="stable")[:, :_NDCG_AT]
        return _as_ranks(np.concatenate(tags)[best], cued.tag_names)

    return dict(zip(words, thread_map(rank, list(words)), strict=True))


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
        ranks.filter(is_tag_used(ranks["request"].to_numpy(), ranks["tag"], posts)),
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
