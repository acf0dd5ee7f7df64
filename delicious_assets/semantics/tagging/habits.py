"""This module computes the signals that come from the earlier posts of a request's own user."""

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from delicious_assets.compute.sparse import Array, csr_from_pairs, divide_rows, overlap, unit_rows
from delicious_assets.semantics.tagging.evidence import COMPARED_POSTS, MAX_USER_POSTS

# The time of a request is not known, so it is taken to come a week after the user's latest post.
_WEEK = 7 * 86_400


class UserHabits:
    """This class pairs each request with its user's earlier posts, and weights those in several ways."""

    def __init__(self, requests: pl.DataFrame, user_posts: pl.DataFrame) -> None:
        """Pair each request with its user's latest posts, apart from those that its `skip` hides."""
        second, depth = pl.col("second"), pl.col("place") - pl.col("skip")
        pairs = (
            requests.select("request", "user_id", "skip", asked_site="site")
            .join(
                user_posts.select("user_id", "place", "second", "site").with_row_index("post"), on="user_id"
            )
            .filter(depth.is_between(1, MAX_USER_POSTS))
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
        self._shape = len(requests), len(user_posts)
        self._request, self._post, self._age, self._order, self._is_same_site, self._is_compared = (
            column.to_numpy() for column in pairs
        )
        self.compared_posts = np.unique(self._post[self._is_compared])
        """These are the positions of the posts that `crowd_signals` compares with other users' posts."""

    def own_signals(
        self, post_tags: csr_array, request_tags: csr_array, expanded_post_tags: csr_array
    ) -> dict[str, csr_array | Array]:
        """Return, by name, the signals of how often, how recently and where the user used each tag.

        `post_tags` has a row for each earlier post, and `expanded_post_tags` adds the tags that often come
        with those. `request_tags` has the likely tags of each request's bookmark. "bll" is base-level
        learning, in which a use fades as a power of its age.
        """
        counts = csr_from_pairs(self._request, self._post, self._shape) @ post_tags
        posts = np.bincount(self._request, minlength=self._shape[0])
        uses = np.maximum(counts.sum(axis=1), 1)
        return {
            "own_posts": counts,
            "bll": self._weighted_tag_shares(post_tags, self._age**-0.5),
            "habit": self._weighted_tag_shares(post_tags, self._order**-0.5),
            "recent": self._weighted_tag_shares(post_tags, 1 / self._order),
            "on_site": self._weighted_tag_shares(post_tags, self._is_same_site, prior=1),
            "on_like_posts": self._weighted_tag_shares(
                post_tags, self._cosines(request_tags, expanded_post_tags) ** 2 + 1e-4, prior=0.1
            ),
            "posts": posts,
            "tags_a_post": uses / np.maximum(posts, 1),
            "novelty": np.diff(counts.indptr) / uses,
        }

    def crowd_signals(
        self, post_tags: csr_array, post_crowd_tags: csr_array, request_crowd_tags: csr_array, idf: csr_array
    ) -> dict[str, csr_array | Array]:
        """Return, by name, the signals of how the user's tags relate to other users' for the same bookmarks.

        `post_crowd_tags` are other users' tags for the bookmarks of the earlier posts, and
        `request_crowd_tags` those for the requested bookmarks. `idf` is a diagonal matrix that favours rare
        tags.
        """
        posts = csr_from_pairs(self._request[self._is_compared], self._post[self._is_compared], self._shape)
        offered, taken = posts @ post_crowd_tags, posts @ post_crowd_tags.multiply(post_tags)
        similarity = self._cosines(request_crowd_tags @ idf, post_crowd_tags @ idf) * self._is_compared
        return {
            "offered": offered,
            "taken": taken,
            "conformity": taken.sum(axis=1) / (offered.sum(axis=1) + 1),
            "on_like_bookmarks": self._weighted_tag_shares(post_tags, similarity**3 + 1e-4, prior=0.05),
        }

    def _cosines(self, requests: csr_array, posts: csr_array) -> Array:
        """Return the cosine between each request's row and the row of each of its earlier posts."""
        return overlap(unit_rows(requests), self._request, unit_rows(posts), self._post).product

    def _weighted_tag_shares(self, post_tags: csr_array, weights: Array, prior: float = 0) -> csr_array:
        """Return, for each request and tag, the weighted share of the earlier posts that carry the tag.

        `prior` is added to the total weight, which shrinks the shares where there is little evidence.
        """
        total = np.bincount(self._request, weights, self._shape[0])
        return divide_rows(
            csr_from_pairs(self._request, self._post, self._shape, weights) @ post_tags, total + prior
        )
