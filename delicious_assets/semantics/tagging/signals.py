"""The tags worth considering for each request, and what speaks for each.

A signal is a sparse matrix of requests by tags, or one number for each request.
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
from delicious_assets.semantics.tagging.codes import Codes
from delicious_assets.semantics.tagging.evidence import POSTS, USERS, TagHistory, with_address
from delicious_assets.semantics.tagging.habits import Habits

# How many candidates each signal proposes. The most popular tags and the address's own words join them.
_PROPOSALS = {
    **{"bll": 20, "recent": 15, "on_like_posts": 10, "on_like_bookmarks": 5},
    **{"crowd": 20, "with_crowd": 10, "by_words": 10, "by_site": 5},
}
_POPULAR, _SUBJECT_TAGS, _COMPANIONS, _FAVOURITES = 10, 50, 5, 10


def signals(requests: pl.DataFrame, evidence: TagHistory) -> pl.DataFrame:
    """For each request, by its position, a row for each candidate tag and a column for each signal."""
    requests = with_address(requests).with_row_index("request")
    own = evidence.of_users(requests)
    habits = Habits(requests, own)
    compared = own.with_row_index("request")[habits.compared]
    others = evidence.of_bookmarks(pl.concat([requests["bookmark"], compared["bookmark"]]))
    seen = pl.concat([own["tags"], others["tags"]]).explode().unique()
    words, sites = requests["words"].list.eval("word:" + pl.element()), "site:" + requests["site"]
    rows = evidence.of_cues(pl.concat([pl.Series([POSTS, USERS]), "tag:" + seen, words.explode(), sites]))

    tags, cues = Codes(pl.concat([seen, rows["tag"]])), Codes(rows["cue"])
    leads = csr_from_pairs(
        cues.of(rows["cue"]), tags.of(rows["tag"]), (len(cues), len(tags)), rows["share"].to_numpy()
    )
    companions = cues.each("tag:" + tags.names) @ leads
    by_posts, by_users = (cues.each(pl.Series([POSTS, USERS])) @ leads).toarray()
    used, theirs = tags.lists(own["tags"]), tags.lists(others["tags"])
    crowd, savers = _crowd(requests, len(requests), others, theirs)
    found: dict[str, csr_array | Array] = {"crowd": crowd, "savers": savers}
    found["with_crowd"] = crowd @ companions
    found["by_words"], found["by_site"] = cues.lists(words) @ leads.power(2), cues.each(sites) @ leads
    found["in_address"] = in_address = tags.lists(requests["words"])
    subject = top_k_per_row(crowd + 0.3 * found["with_crowd"] + found["by_words"], _SUBJECT_TAGS)
    found |= habits.alone(used, subject, used + 0.5 * used @ top_k_per_row(companions, _COMPANIONS))
    found["with_own"] = top_k_per_row(found["habit"], _FAVOURITES) @ companions
    offered, _ = _crowd(compared, len(own), others, theirs)
    found |= habits.beside_crowd(
        used, offered, crowd, diags_array(-np.log((by_posts + 1e-3) / 1.001), format="csr")
    )

    proposed = csr_array(np.ones((len(requests), 1))) @ top_k_per_row(csr_array(by_posts[None]), _POPULAR)
    proposed += csr_array(in_address.multiply(by_posts))
    for name, most in _PROPOSALS.items():
        proposed += top_k_per_row(found[name], most)
    proposed.sort_indices()
    request, tag = row_of_entries(proposed), proposed.indices
    columns = {
        name: (values_at(signal, request, tag) if signal.ndim == 2 else signal[request]).astype(np.float32)
        for name, signal in found.items()
    }
    for name, shares in {"popular": by_posts, "widespread": by_users}.items():
        columns[name] = 10 * shares[tag] / (shares.max(initial=0) or 1)
    return pl.DataFrame({"request": request, "tag": tags.names.gather(tag), **columns})


def _crowd(asked: pl.DataFrame, height: int, posts: pl.DataFrame, tags: csr_array) -> tuple[csr_array, Array]:
    """For each tag, the share of the bookmark's other savers who used it; and how many those are."""
    pairs = (
        asked.select("request", "bookmark", asker="user_id")
        .join(posts.select("bookmark", "user_id").with_row_index("post"), on="bookmark")
        .filter(pl.col("user_id") != pl.col("asker"))
    )
    others = csr_from_pairs(pairs["request"].to_numpy(), pairs["post"].to_numpy(), (height, len(posts)))
    savers = np.diff(others.indptr)
    return divide_rows(others @ tags, savers), savers
