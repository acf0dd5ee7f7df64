"""Gives each user, bookmark and tag a code, and writes the posts in codes."""

from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np
import polars as pl

from delicious_assets.compute.codes import CodeBook
from delicious_assets.compute.engine import Query, Rows, block_bytes, has_times, spill, sql
from delicious_assets.compute.spilling import SpillBuffer

# With a few tags, as keys and then as rows of codes.
_BYTES_A_POST = 400
_POST = {"user_code": pl.Int32(), "bookmark_code": pl.Int32(), "posted_at": pl.Datetime("us", "UTC")}


@dataclass(frozen=True)
class Coded:
    """The tables of the same names."""

    user_codes: Query
    bookmark_codes: Query
    tag_codes: Query
    coded_posts: Query
    coded_tags: Query

    def where(self, condition: str, **tables: Rows) -> Self:
        """Some of the posts. The codes, and the counts beside them, stay those of all."""
        kept = f"FROM given WHERE {condition}"
        return replace(
            self,
            coded_posts=sql(kept, given=self.coded_posts, **tables),
            coded_tags=sql(kept, given=self.coded_tags, **tables),
        )

    def of_users(self, users: Rows) -> Self:
        """The posts of those with a `user_id` in `users`."""
        codes = sql(
            "SELECT code FROM codes SEMI JOIN users USING (user_id)", codes=self.user_codes, users=users
        )
        return self.where("user_code IN (FROM codes)", codes=codes.pl())


CODED = [field.name for field in fields(Coded)]


def code_posts(
    posts: Rows, activity: Rows | None = None, bookmarks: Rows | None = None, tags: Rows | None = None
) -> Coded:
    """The other three are the posts' monthly counts, which spare reading them for their names."""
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
        "user_id": _numbered(activity, "user_id", "posts"),
        "bookmark": _numbered(bookmarks, "bookmark", "users", first="users > 1 DESC,"),
        "tag": _numbered(tags, "tag", "posts"),
    }
    coded_posts, coded_tags = _in_codes(posts, *(CodeBook(rows, column) for column, rows in names.items()))
    return Coded(names["user_id"], names["bookmark"], names["tag"], coded_posts, coded_tags)


def _numbered(counts: Rows, name: str, count: str, first: str = "") -> Query:
    return spill(
        sql(
            f"""SELECT row_number() OVER (ORDER BY {first} {name})::INTEGER - 1 AS code, *
                FROM (SELECT {name}, sum({count})::BIGINT AS {count} FROM counts GROUP BY ALL)""",
            counts=counts,
        )
    )


def _in_codes(posts: Query, users: CodeBook, bookmarks: CodeBook, tags: CodeBook) -> tuple[Query, Query]:
    keyed = sql(
        f"""SELECT {users.key("user_id")} AS user_id, {bookmarks.key("bookmark")} AS bookmark, posted_at,
                list_transform(tags, lambda tag: {tags.key("tag")}) AS tags
            FROM posts""",
        posts=posts,
    )
    saves = SpillBuffer([pl.DataFrame(schema=_POST)])
    uses = SpillBuffer([pl.DataFrame(schema=_POST | {"tag_code": pl.Int32()})])
    for batch in keyed.batches(1 + block_bytes() // _BYTES_A_POST):
        columns = [users.codes(batch["user_id"]), bookmarks.codes(batch["bookmark"]), batch["posted_at"]]
        saves.add(coded := pl.DataFrame(dict(zip(_POST, columns, strict=True)), _POST))
        post = np.repeat(np.arange(len(batch), dtype=np.uint32), batch["tags"].list.len().to_numpy())
        keys = batch["tags"].explode(empty_as_null=False)
        uses.add(coded[post].with_columns(tag_code=tags.codes(keys)))
    return saves.rows(), uses.rows()
