"""Reads the coded posts into the matrices from which similar users and suggested bookmarks are computed."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from delicious_assets.common.codes import CodedPosts
from delicious_assets.common.suggestions.stored_users import StoredUsers, most_recently_active
from delicious_assets.compute import engine
from delicious_assets.compute.engine import Query, Rows, row_count, spill, sql
from delicious_assets.compute.kernels import Array
from delicious_assets.compute.placeholders import is_placeholder_sql
from delicious_assets.compute.sparse import (
    column_sizes,
    csr_from_pairs,
    keep_entries,
    largest_cap_within,
    unit_rows,
    with_values,
)

SHRINKAGE = 2
"""Every profile is as long as if it also held this many items that nobody else has. Otherwise a user with
one post would be the perfect match of everyone who shares it."""

# A row takes this much memory while it is being added to a matrix.
_BYTES_PER_ROW = 64


def tick_sql(column: str = "posted_at") -> str:
    """Return SQL for a time as a tick: a positive 32-bit integer that counts pairs of seconds from 1970.

    Whole seconds would overflow in 2038. A missing time is the first tick.
    """
    return f"(least(greatest(epoch_us({column}) // 2000000, 0), {2**31 - 3}) + 1)::INTEGER"


@dataclass(frozen=True)
class Saves:
    """The coded posts and tag assignments. Users and tags are numbered in alphabetical order."""

    users: pl.Series
    shared_count: int
    """The number of bookmarks with two or more savers. They have the lowest codes."""
    tag_count: int
    ticks: csr_array
    """The users-by-bookmarks matrix of the posts' times."""
    assignments: Query
    """The columns are user, item, tick and tag."""
    sampled_assignments: Query
    """The same rows, but only a sample of the busiest users' if there are too many."""
    note: str
    """A sentence on how the tag assignments were sampled, or nothing if they were not."""

    def before(self, tick: int) -> Self:
        """Keep the posts and tag assignments that are earlier than a tick."""
        earlier = f"FROM given WHERE tick < {tick:d}"
        return replace(
            self,
            ticks=keep_entries(self.ticks, self.ticks.data < tick),
            assignments=sql(earlier, given=self.assignments),
            sampled_assignments=sql(earlier, given=self.sampled_assignments),
        )

    def follow_matrix(self, follows: Rows | None) -> csr_array:
        """Return the fans-by-users matrix of the follows among the users who have posts."""
        shape = len(self.users), len(self.users)
        if follows is None:
            return csr_array(shape, dtype=np.float32)
        pairs = sql(
            """SELECT DISTINCT fans.code AS fan, users.code AS followed
               FROM follows JOIN users fans ON fan_id::VARCHAR = fans.name
               JOIN users ON user_id::VARCHAR = users.name
               WHERE fan <> followed""",
            follows=follows,
            users=self.users.to_frame("name").with_row_index("code"),
        ).pl()
        return csr_from_pairs(pairs["fan"].to_numpy(), pairs["followed"].to_numpy(), shape)


def read_saves(coded: CodedPosts, *, max_assignments: int, seed: int, tick: str = tick_sql()) -> Saves:
    """Prepare coded posts as `Saves`, sampling the busiest users' tags beyond `max_assignments`.

    `tick` is the SQL for a post's time.
    """
    users = coded.user_codes.pl().sort("code")["user_id"].rechunk()
    bookmark_count, shared_count = (
        sql("SELECT count(*), count(*) FILTER (users > 1) FROM t", t=coded.bookmark_codes).pl().row(0)
    )
    columns = f'user_code AS "user", bookmark_code AS item, {tick} AS tick'
    ticks = csr_array((len(users), bookmark_count), dtype=np.int32)
    posts = sql(f"SELECT {columns} FROM t", t=coded.coded_posts)
    for block in posts.batches(1 + engine.block_bytes() // _BYTES_PER_ROW):
        user, item, time = (part.to_numpy() for part in block)
        ticks = ticks + csr_array((time, (user, item)), shape=ticks.shape)
    sampled = assignments = sql(f"SELECT {columns}, tag_code AS tag FROM uses", uses=coded.coded_tags)
    note = ""
    if row_count(coded.coded_tags) > max_assignments:
        sizes = sql('SELECT "user", count(*) AS size FROM uses GROUP BY ALL', uses=assignments).pl()
        cap = largest_cap_within(sizes["size"].to_numpy(), max_assignments)
        sample_sql = f"""SELECT uses.* FROM uses JOIN sizes USING ("user")
            WHERE hash(hash("user", item, {seed})) / 2 ** 64 * size <= {cap}"""
        sampled = spill(sql(sample_sql, uses=assignments, sizes=sizes))
        note = f"Users with over {cap:,} tag assignments are described by a sample of about that many."
    return Saves(users, shared_count, row_count(coded.tag_codes), ticks, assignments, sampled, note)


def choose_stored_users(coded: CodedPosts, user_count: int, limit: int | None) -> StoredUsers:
    """Return the codes of the users whose rows are stored, which is everyone's if they fit in `limit`.

    Otherwise a message with neither link nor tag does not count as activity, as it shows no interest.
    """
    if limit is None or user_count <= limit:
        return StoredUsers(pl.int_range(user_count, eager=True), "")
    bare = f"SELECT code FROM t WHERE users = 1 AND {is_placeholder_sql()}"
    activity, messages = coded.coded_posts, sql(bare, t=coded.bookmark_codes).pl()
    if len(messages):
        activity = sql(
            """SELECT user_code, posted_at FROM posts ANTI JOIN messages ON bookmark_code = code
               UNION ALL SELECT user_code, posted_at FROM uses""",
            posts=coded.coded_posts,
            uses=coded.coded_tags,
            messages=messages,
        )
    chosen = most_recently_active(activity, limit, user="user_code")
    only_note = "Rows are stored for the users who posted a link or a tag. Others' are computed on request."
    return chosen._replace(note=chosen.note or (only_note if len(chosen.users) < user_count else ""))


def as_ones(rows: csr_array) -> csr_array:
    """Return a matrix with a one in place of each entry."""
    return with_values(rows, np.ones(rows.nnz, np.float32))


def inverse_frequencies(counts: csr_array, owners: int) -> Array:
    """Return each column's inverse document frequency, among so many rows that are not empty."""
    return np.asarray(np.log1p(owners / np.maximum(column_sizes(counts), 1)), np.float32)


def tf_idf(counts: csr_array, idf: Array, owners: int, unshared: Array | int = 0) -> csr_array:
    """Turn counts into sublinear tf-idf rows of length below one.

    `unshared` is each row's number of items that have no entry. They count in its length, as does
    `SHRINKAGE`.
    """
    weights = np.log(counts.data)
    weights += 1
    weights *= idf[counts.indices]
    return unit_rows(with_values(counts, weights), (unshared + SHRINKAGE) * np.log1p(owners) ** 2)
