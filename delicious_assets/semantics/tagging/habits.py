"""What a user's own posts say about the tags of their next."""

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from delicious_assets.compute.sparse import Array, csr_from_pairs, divide_rows, overlap, unit_rows
from delicious_assets.semantics.tagging.evidence import COMPARED_POSTS, USER_POSTS

# The time of a request is not known. Ages count from this long after the user's latest post.
_WEEK = 7 * 86_400


class Habits:
    """Each request's earlier posts, to be weighted in several ways."""

    def __init__(self, requests: pl.DataFrame, own: pl.DataFrame) -> None:
        second, depth = pl.col("second"), pl.col("place") - pl.col("skip")
        pairs = (
            requests.select("request", "user_id", "skip", asked_site="site")
            .join(own.select("user_id", "place", "second", "site").with_row_index("post"), on="user_id")
            .filter(depth.is_between(1, USER_POSTS))
            .sort("request", "post")
            .select(
                "request",
                "post",
                age=second.max().over("request") - second + _WEEK,
                order=second.rank(descending=True).over("request"),
                is_same_site=(pl.col("site") == pl.col("asked_site")).fill_null(False),
                is_compared=depth <= COMPARED_POSTS,
            )
        )
        self._shape = len(requests), len(own)
        self._request, self._post, self._age, self._order, self._is_same_site, self._is_compared = (
            column.to_numpy() for column in pairs
        )
        self.compared = np.unique(self._post[self._is_compared])
        """The posts that `beside_crowd` sets beside what others called their bookmarks."""

    def alone(self, used: csr_array, subject: csr_array, widened: csr_array) -> dict[str, csr_array | Array]:
        """`used` are the posts' tags, `widened` the same with their companions, `subject` the requests'."""
        counts = csr_from_pairs(self._request, self._post, self._shape) @ used
        posts = np.bincount(self._request, minlength=self._shape[0])
        uses = np.maximum(counts.sum(axis=1), 1)
        return {
            "own_posts": counts,
            "bll": self._share(used, self._age**-0.5),
            "habit": self._share(used, self._order**-0.5),
            "recent": self._share(used, 1 / self._order),
            "on_site": self._share(used, self._is_same_site, prior=1),
            "on_like_posts": self._share(used, self._likeness(subject, widened) ** 2 + 1e-4, prior=0.1),
            "posts": posts,
            "tags_a_post": uses / np.maximum(posts, 1),
            "novelty": np.diff(counts.indptr) / uses,
        }

    def beside_crowd(
        self, used: csr_array, offered: csr_array, crowd: csr_array, rarity: csr_array
    ) -> dict[str, csr_array | Array]:
        """`offered` are other users' tags for the posts' bookmarks, and `crowd` those for the requests'."""
        posts = csr_from_pairs(self._request[self._is_compared], self._post[self._is_compared], self._shape)
        met, taken = posts @ offered, posts @ offered.multiply(used)
        likeness = self._likeness(crowd @ rarity, offered @ rarity) * self._is_compared
        return {
            "offered": met,
            "taken": taken,
            "conformity": taken.sum(axis=1) / (met.sum(axis=1) + 1),
            "on_like_bookmarks": self._share(used, likeness**3 + 1e-4, prior=0.05),
        }

    def _likeness(self, requests: csr_array, posts: csr_array) -> Array:
        return overlap(unit_rows(requests), self._request, unit_rows(posts), self._post).product

    def _share(self, used: csr_array, weights: Array, prior: float = 0) -> csr_array:
        """For each tag, the weighted share of the posts that carry it."""
        total = np.bincount(self._request, weights, self._shape[0])
        return divide_rows(
            csr_from_pairs(self._request, self._post, self._shape, weights) @ used, total + prior
        )
