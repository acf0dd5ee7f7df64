"""Gives each user, bookmark and tag a code, and writes the posts in codes."""

from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np
import polars as pl

from delicious_assets.compute.codes import CodeBook
from delicious_assets.compute.engine import Query, Rows, block_bytes, has_times, spill, sql
from delicious_assets.compute.spilling import SpillBuffer

# A post with a few tags takes this much, first as hashes and then as rows of codes.
_BYTES_PER_POST = 400
_POST_SCHEMA = {"user_code": pl.Int32(), "bookmark_code": pl.Int32(), "posted_at": pl.Datetime("us", "UTC")}


@dataclass(frozen=True)
class CodedPosts:
    """The integer-coded posts and tag assignments, and the tables that give each code's name.

    Each field holds the table of the same name.
    """

    user_codes: Query
    bookmark_codes: Query
    tag_codes: Query
    coded_posts: Query
    coded_tags: Query

    def where(self, condition: str, **tables: Rows) -> Self:
        """Keep the posts and tag assignments that meet an SQL condition. The code tables stay whole."""
        filtered = f"FROM given WHERE {condition}"
        return replace(
            self,
            coded_posts=sql(filtered, given=self.coded_posts, **tables),
            coded_tags=sql(filtered, given=self.coded_tags, **tables),
        )

    def for_users(self, users: Rows) -> Self:
        """Keep the posts and tag assignments of the users whose user_id is in `users`."""
        codes = sql(
            "SELECT code FROM codes SEMI JOIN users USING (user_id)", codes=self.user_codes, users=users
        )
        return self.where("user_code IN (FROM codes)", codes=codes.pl())


CODED_TABLES = [field.name for field in fields(CodedPosts)]


def code_posts(
    posts: Rows, activity: Rows | None = None, bookmarks: Rows | None = None, tags: Rows | None = None
) -> CodedPosts:
    """Give each user, bookmark and tag an integer code, and return the posts in those codes.

    If all three tables of monthly counts are given, the names are read from them, which saves scanning the
    posts.
    """
    time = "posted_at::TIMESTAMPTZ" if has_times(posts, "posted_at") else "NULL::TIMESTAMPTZ"
    posts = sql(
        f"""SELECT user_id::VARCHAR AS user_id, bookmark::VARCHAR AS bookmark, tags::VARCHAR[] AS tags,
                {time} AS posted_at FROM posts""",
        posts=posts,
    )
    if activity is None or bookmarks is None or tags is None:
        activity = bookmarks = sql("SELECT *, 1 AS posts, 1 AS users FROM posts", posts=posts)
        tags = sql("SELECT unnest(tags) AS tag, 1 AS posts FROM posts", posts=posts)
    names = {
        "user_id": _assign_codes(activity, "user_id", "posts"),
        "bookmark": _assign_codes(bookmarks, "bookmark", "users", order_prefix="users > 1 DESC,"),
        "tag": _assign_codes(tags, "tag", "posts"),
    }
    coded_posts, coded_tags = _encode_posts(
        posts, *(CodeBook(rows, column) for column, rows in names.items())
    )
    return CodedPosts(names["user_id"], names["bookmark"], names["tag"], coded_posts, coded_tags)


def _assign_codes(counts: Rows, name: str, count: str, order_prefix: str = "") -> Query:
    """Return code, `name` and the summed `count` for each distinct name, numbered from 0 in name order.

    `order_prefix` is SQL for sort keys that come before the name.
    """
    return spill(
        sql(
            f"""SELECT row_number() OVER (ORDER BY {order_prefix} {name})::INTEGER - 1 AS code, *
                FROM (SELECT {name}, sum({count})::BIGINT AS {count} FROM counts GROUP BY ALL)""",
            counts=counts,
        )
    )


def _encode_posts(posts: Query, users: CodeBook, bookmarks: CodeBook, tags: CodeBook) -> tuple[Query, Query]:
    """Return the rows of coded_posts and of coded_tags, encoding a batch of posts at a time."""
    hashed = sql(
        f"""SELECT {users.key("user_id")} AS user_id, {bookmarks.key("bookmark")} AS bookmark, posted_at,
                list_transform(tags, lambda tag: {tags.key("tag")}) AS tags
            FROM posts""",
        posts=posts,
    )
    post_rows = SpillBuffer([pl.DataFrame(schema=_POST_SCHEMA)])
    tag_rows = SpillBuffer([pl.DataFrame(schema=_POST_SCHEMA | {"tag_code": pl.Int32()})])
    for batch in hashed.batches(1 + block_bytes() // _BYTES_PER_POST):
        columns = [users.codes(batch["user_id"]), bookmarks.codes(batch["bookmark"]), batch["posted_at"]]
        post_rows.add(coded := pl.DataFrame(dict(zip(_POST_SCHEMA, columns, strict=True)), _POST_SCHEMA))
        post_index = np.repeat(np.arange(len(batch), dtype=np.uint32), batch["tags"].list.len().to_numpy())
        keys = batch["tags"].explode(empty_as_null=False)
        tag_rows.add(coded[post_index].with_columns(tag_code=tags.codes(keys)))
    return post_rows.rows(), tag_rows.rows()
