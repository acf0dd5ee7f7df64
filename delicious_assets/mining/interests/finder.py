"""Finds users' most similar users and says what each pair shares, for the stored rows and on request."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from delicious_assets.compute.engine import Rows, sql
from delicious_assets.compute.kernels import Array, thread_imap
from delicious_assets.compute.placeholders import readable_sql
from delicious_assets.compute.sparse import (
    csr_from_lists,
    csr_from_pairs,
    keep_entries,
    overlap,
    row_of_entries,
    top_k_positions,
)
from delicious_assets.mining.interests.nearest import OVERSAMPLE, NeighbourIndex, split_into_batches
from delicious_assets.mining.interests.profiles import join_profiles
from delicious_assets.mining.interests.reasons import ITEMS_PER_REASON, join_clauses, join_labels, label_sql
from delicious_assets.mining.interests.saves import tf_idf
from delicious_assets.mining.interests.settings import InterestSettings

_KEY = "hash(coalesce('b' || bookmark, 't' || tag))"


@dataclass(frozen=True)
class PeopleFinder:
    """The index of all users' profiles, with the names of the users and of the features."""

    users: pl.Series
    index: NeighbourIndex
    features: pl.DataFrame
    """The rows that `read_features` returns."""
    settings: InterestSettings

    @classmethod
    def from_tables(
        cls, profiles: pl.DataFrame, features: Rows, settings: InterestSettings
    ) -> "PeopleFinder":
        """Index the rows of `interest_profiles` and `interest_features`."""
        profiles = profiles if profiles["user_id"].is_sorted() else profiles.sort("user_id")
        lists = profiles["features"]
        columns, weights = (
            profiles[n].explode(empty_as_null=False).to_numpy() for n in ("features", "weights")
        )
        rows = csr_from_lists(lists, columns, int(columns.max()) + 1, weights)
        index = NeighbourIndex(rows, steps=settings.search_steps)
        return cls(profiles["user_id"].rechunk(), index, read_features(features), settings)

    @property
    def first_tag(self) -> int:
        """Return the lowest code that is not a bookmark's."""
        bookmarks = len(self.features) - int(self.features["is_tag"].sum())
        return int(self.features["code"][bookmarks - 1]) + 1 if bookmarks else 0

    def for_members(self, users: Array, k: int) -> pl.DataFrame:
        """Return the rows of `similar_users` for the users at these positions, with at most `k` for each."""

        def search(batch: Array) -> pl.DataFrame:
            """Return the pairs of a batch of users, in codes."""
            return self._search(self.index.profiles[batch], batch, k)

        pairs = pl.concat(thread_imap(search, split_into_batches(users)))
        return self._describe(pairs, self.users.gather(pairs["user"]))

    def for_posts(self, user: str, posts: pl.DataFrame, k: int) -> pl.DataFrame:
        """Return at most `k` rows of `similar_users` for a user whose posts are newer than the index."""
        counts = sql(
            f"""SELECT {_KEY} AS key, tag IS NOT NULL AS is_tag, count(*) AS count
                FROM (SELECT bookmark, NULL AS tag FROM t UNION ALL SELECT NULL, unnest(tags) FROM t)
                GROUP BY ALL""",
            t=posts,
        ).pl()
        known = self.features.filter(pl.col("key").is_in(counts["key"].implode())).drop("is_tag")
        counts, first_tag, parts = counts.join(known, "key", how="left"), self.first_tag, []
        for is_tag, first, end in ((False, 0, first_tag), (True, first_tag, self.index.profiles.shape[1])):
            own = counts.filter(is_tag=is_tag)
            shared = own.filter(pl.col("code") < end)
            columns, idf = shared["code"].to_numpy() - first, np.zeros(max(end - first, 0), np.float32)
            idf[columns] = shared["idf"]
            row = csr_from_pairs(0 * columns, columns, (1, len(idf)), shared["count"].to_numpy())
            parts.append(tf_idf(row, idf, len(self.users), len(own) - len(shared)))
        tag_weight = self.settings.tag_weight if parts[1].shape[1] else 0
        position = self.users.index_of(user)
        users = np.array([-1 if position is None else position])
        pairs = self._search(join_profiles(parts[0], parts[1], tag_weight), users, k)
        return self._describe(pairs, pl.repeat(user, len(pairs), dtype=pl.String, eager=True))

    def _search(self, own: csr_array, users: Array, k: int) -> pl.DataFrame:
        """Return the ranked neighbours of the profiles `own`, and what each pair shares, in codes."""
        candidates = OVERSAMPLE * max(k, self.settings.neighbours)
        similarities = self.index.search(own, users, k, candidates=candidates)
        rows = row_of_entries(similarities)
        best, rank = top_k_positions(rows, similarities.data, k)
        row, other = rows[best], similarities.indices[best]
        columns = {"user": users[row], "other": other, "score": similarities.data[best], "rank": rank}
        is_tag = own.indices >= self.first_tag
        for kind, is_kind in {"bookmarks": ~is_tag, "tags": is_tag}.items():
            part = keep_entries(own, is_kind)
            shared = overlap(part, row, self.index.profiles, other, top_columns=ITEMS_PER_REASON)
            columns |= {f"{kind}_in_common": shared.size.astype(np.int64), kind: shared.top_columns}
        return pl.DataFrame(columns)

    def _describe(self, pairs: pl.DataFrame, user_ids: pl.Series) -> pl.DataFrame:
        """Replace codes with names, and add each pair's reason as a sentence."""

        def clause(opening: str, kind: str) -> pl.Expr:
            """Return the phrase that lists a pair's top shared items and counts the rest, or null if none."""
            codes, more = pairs[kind].to_numpy(), pl.col(f"{kind}_in_common") - ITEMS_PER_REASON
            positions = np.where(codes < 0, -1, np.searchsorted(self.features["code"].to_numpy(), codes))
            rest = pl.when(more > 0).then(pl.format(" and {} more", more)).otherwise(pl.lit(""))
            return pl.lit(opening) + join_labels(self.features["label"], positions) + rest

        return pairs.select(
            user_id=user_ids,
            other_id=self.users.gather(pairs["other"]),
            score=pl.col("score").cast(pl.Float64).round_sig_figs(6),
            rank="rank",
            bookmarks_in_common="bookmarks_in_common",
            tags_in_common="tags_in_common",
            reason=join_clauses(clause("both saved ", "bookmarks"), clause("both tag with ", "tags")),
        )


def read_features(features: Rows) -> pl.DataFrame:
    """Return the code, idf, is_tag, label and hashed key of each row of `interest_features`, by code.

    A short label and a hash take far less memory than whole addresses and titles.
    """
    label = label_sql(f"coalesce(tag, title, {readable_sql()})")
    text = f"SELECT code, idf, tag IS NOT NULL AS is_tag, {label} AS label, {_KEY} AS key FROM t"
    return sql(text, t=features).pl().sort("code").rechunk()
