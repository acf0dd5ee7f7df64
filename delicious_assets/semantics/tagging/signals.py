"""This module picks the candidate tags for each request, and computes the signals that the ranker reads.

A signal is a sparse matrix of requests by tags, or one number for each request. The signals' names are stored
in the table `tag_ranker`.
"""

import numpy as np
import polars as pl
from scipy.sparse import csr_array, diags_array

from delicious_assets.compute.sparse import (
    Array,
    csr_from_pairs,
    divide_rows,
    row_of_entries,
    top_k_per_row,
    values_at,
)
from delicious_assets.semantics.tagging.evidence import (
    ALL_POSTS_CUE,
    ALL_USERS_CUE,
    TagHistory,
    with_url_parts,
)
from delicious_assets.semantics.tagging.habits import UserHabits
from delicious_assets.semantics.tagging.one_hot import OneHotEncoder

# Each of these signals proposes this many candidates. The most popular tags and the URL's words are added.
_CANDIDATES_PER_SIGNAL = {
    **{"bll": 20, "recent": 15, "on_like_posts": 10, "on_like_bookmarks": 5},
    **{"crowd": 20, "with_crowd": 10, "by_words": 10, "by_site": 5},
}
_POPULAR_CANDIDATES, _TAGS_PER_REQUEST, _COOCCURRING_TAGS, _FAVOURITE_TAGS = 10, 50, 5, 10


def compute_signals(requests: pl.DataFrame, history: TagHistory) -> pl.DataFrame:
    """Return a row for each request and candidate tag, with a column for each signal.

    The column `request` is the request's position in `requests`.
    """
    requests = with_url_parts(requests).with_row_index("request")
    user_posts = history.user_posts(requests)
    habits = UserHabits(requests, user_posts)
    compared = user_posts.with_row_index("request")[habits.compared_posts]
    bookmark_posts = history.bookmark_posts(pl.concat([requests["bookmark"], compared["bookmark"]]))
    seen_tags = pl.concat([user_posts["tags"], bookmark_posts["tags"]]).explode().unique()
    words, sites = requests["words"].list.eval("word:" + pl.element()), "site:" + requests["site"]
    cue_rows = history.cue_rows(
        pl.concat([pl.Series([ALL_POSTS_CUE, ALL_USERS_CUE]), "tag:" + seen_tags, words.explode(), sites])
    )

    tags, cues = OneHotEncoder(pl.concat([seen_tags, cue_rows["tag"]])), OneHotEncoder(cue_rows["cue"])
    cue_shares = csr_from_pairs(
        cues.columns(cue_rows["cue"]),
        tags.columns(cue_rows["tag"]),
        (len(cues), len(tags)),
        cue_rows["share"].to_numpy(),
    )
    cooccurring = cues.one_hot("tag:" + tags.names) @ cue_shares
    by_posts, by_users = (cues.one_hot(pl.Series([ALL_POSTS_CUE, ALL_USERS_CUE])) @ cue_shares).toarray()
    user_post_tags, bookmark_post_tags = (
        tags.multi_hot(user_posts["tags"]),
        tags.multi_hot(bookmark_posts["tags"]),
    )
    crowd, savers = _crowd_tag_shares(requests, len(requests), bookmark_posts, bookmark_post_tags)
    signals: dict[str, csr_array | Array] = {"crowd": crowd, "savers": savers}
    signals["with_crowd"] = crowd @ cooccurring
    signals["by_words"], signals["by_site"] = (
        cues.multi_hot(words) @ cue_shares.power(2),
        cues.one_hot(sites) @ cue_shares,
    )
    signals["in_address"] = in_address = tags.multi_hot(requests["words"])
    request_tags = top_k_per_row(crowd + 0.3 * signals["with_crowd"] + signals["by_words"], _TAGS_PER_REQUEST)
    signals |= habits.own_signals(
        user_post_tags,
        request_tags,
        user_post_tags + 0.5 * user_post_tags @ top_k_per_row(cooccurring, _COOCCURRING_TAGS),
    )
    signals["with_own"] = top_k_per_row(signals["habit"], _FAVOURITE_TAGS) @ cooccurring
    post_crowd_tags, _ = _crowd_tag_shares(compared, len(user_posts), bookmark_posts, bookmark_post_tags)
    signals |= habits.crowd_signals(
        user_post_tags, post_crowd_tags, crowd, diags_array(-np.log((by_posts + 1e-3) / 1.001), format="csr")
    )

    proposed = csr_array(np.ones((len(requests), 1))) @ top_k_per_row(
        csr_array(by_posts[None]), _POPULAR_CANDIDATES
    )
    proposed += csr_array(in_address.multiply(by_posts))
    for name, count in _CANDIDATES_PER_SIGNAL.items():
        proposed += top_k_per_row(signals[name], count)
    proposed.sort_indices()
    request, tag = row_of_entries(proposed), proposed.indices
    columns = {
        name: (values_at(signal, request, tag) if signal.ndim == 2 else signal[request]).astype(np.float32)
        for name, signal in signals.items()
    }
    for name, shares in {"popular": by_posts, "widespread": by_users}.items():
        columns[name] = 10 * shares[tag] / (shares.max(initial=0) or 1)
    return pl.DataFrame({"request": request, "tag": tags.names.gather(tag), **columns})


def _crowd_tag_shares(
    requests: pl.DataFrame, height: int, posts: pl.DataFrame, tags: csr_array
) -> tuple[csr_array, Array]:
    """Return the share of a bookmark's other savers who used each tag, and the number of those savers.

    Both have `height` rows, indexed by `request`. `tags` has a row for each of the bookmarks' `posts`.
    """
    pairs = (
        requests.select("request", "bookmark", asker="user_id")
        .join(posts.select("bookmark", "user_id").with_row_index("post"), on="bookmark")
        .filter(pl.col("user_id") != pl.col("asker"))
    )
    others = csr_from_pairs(pairs["request"].to_numpy(), pairs["post"].to_numpy(), (height, len(posts)))
    savers = np.diff(others.indptr)
    return divide_rows(others @ tags, savers), savers
