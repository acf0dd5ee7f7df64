"""Ranks users' candidate bookmarks and gives each a reason, for the stored rows and on request."""

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from delicious_assets.compute.kernels import Array, thread_imap
from delicious_assets.compute.sparse import overlap, top_k_positions
from delicious_assets.mining.interests.nearest import split_into_batches
from delicious_assets.mining.interests.reasons import ITEMS_PER_REASON, join_clauses, join_labels
from delicious_assets.mining.recommendations.histories import Histories
from delicious_assets.mining.recommendations.model import BookmarkModel, ModelNames
from delicious_assets.mining.recommendations.recommender import PRIOR_WEIGHTS, Recommender


class BookmarkRanker:
    """A recommender with its fitted weights, and the names that its rows need."""

    def __init__(
        self, model: BookmarkModel, names: ModelNames, weights: dict[str, float], neighbours: int
    ) -> None:
        self.recommender, self._names = Recommender(model, neighbours=neighbours), names
        self._weights = np.array([weights[signal] for signal in PRIOR_WEIGHTS])
        self._voters = csr_array(model.votes.T)

    def rows(self, user_ids: pl.Series, users: Histories, k: int) -> pl.DataFrame:
        """Return the rows of `suggested_bookmarks` for these users, with at most `k` for each."""
        batches = split_into_batches(np.arange(len(user_ids)))
        found = pl.concat(thread_imap(lambda batch: self._best(users, batch, k), batches))
        bookmarks, tags = self._names.bookmarks, self._names.tags["label"]
        neighbours, friends = pl.col("neighbours"), pl.col("friends")
        savers_clause = pl.concat_str(
            pl.format("saved by {} users", "savers"),
            pl.when(neighbours > 0).then(pl.format(", {} of them with like interests", neighbours)),
            pl.when(friends > 0).then(pl.format(", including {} whom they follow", friends)),
            pl.when("is_trending", neighbours == 0).then(pl.lit(", and among the most saved of late")),
            ignore_nulls=True,
        )
        return found.select(
            user_id=user_ids.gather(found["user"]),
            bookmark=bookmarks["bookmark"].gather(found["item"]),
            title=bookmarks["title"].gather(found["item"]),
            score=pl.col("score").round_sig_figs(6),
            rank="rank",
            reason=join_clauses(
                "goes with their " + join_labels(bookmarks["label"], found["goes_with"].to_numpy()[:, None]),
                savers_clause,
                "tagged " + join_labels(tags, found["tags"].to_numpy()) + ", like their own bookmarks",
            ),
        )

    def _best(self, users: Histories, batch: Array, k: int) -> pl.DataFrame:
        """Return a batch of users' top candidates with their scores and supporting facts, in codes."""
        model = self.recommender.model
        shortlist = self.recommender.candidates(users.take(batch))
        scores = self.recommender.scores(shortlist, self._weights)
        best, rank = top_k_positions(shortlist.row, scores, k)
        row, item = shortlist.row[best], shortlist.item[best]
        tags = overlap(shortlist.tag_profiles, row, model.tags, item, top_columns=ITEMS_PER_REASON)
        return pl.DataFrame(
            {
                "user": batch[row],
                "item": item,
                "score": scores[best],
                "rank": rank,
                "savers": model.savers[item],
                "neighbours": overlap(shortlist.neighbours, row, self._voters, item).size,
                "friends": shortlist.friends[best].astype(np.int32),
                "is_trending": np.isin(item, self.recommender.trending),
                "goes_with": shortlist.goes_with[best],
                "tags": tags.top_columns,
            }
        )
