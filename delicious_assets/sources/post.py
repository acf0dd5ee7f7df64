"""Represent single posts, as documents and sites give them. Tables go through DuckDB instead."""

from dataclasses import dataclass, field, replace
from typing import Self

import polars as pl

from delicious_assets.compute.engine import sql
from delicious_assets.sources.file import File
from delicious_assets.sources.records import FILE_NAME, Part

SCHEMA = pl.Schema(
    {
        "user": pl.String(),
        "bookmark": pl.String(),
        "title": pl.String(),
        "tags": pl.List(pl.String),
        "time": pl.String(),
        "private": pl.Boolean(),
        "private_tags": pl.List(pl.String),
    }
)


@dataclass(frozen=True, kw_only=True)
class Post:
    """This is a post as it was written, before validation and cleaning."""

    user: str | None
    bookmark: str | None
    title: str | None
    tags: list[str]
    time: str | None
    private: bool = False
    private_tags: list[str] = field(default_factory=list)

    def with_dotted_tags_private(self) -> Self:
        """Return a copy in which tags that start with a dot are moved to `private_tags`, as on Pinboard."""
        shown: list[str] = []
        dotted: list[str] = []
        for tag in self.tags:
            (dotted if tag.lstrip().startswith(".") else shown).append(tag)
        return replace(self, tags=shown, private_tags=dotted)


def posts_to_part(file: File, format: str, posts: list[Post], **roles: str) -> Part:
    """Build a Part from a list of posts. Posts with no user are given to the file's owner."""
    frame = pl.DataFrame([vars(post) | {"user": post.user or file.owner} for post in posts], schema=SCHEMA)
    rows = sql("FROM posts", posts=frame.rename({"private": "is_private"}))
    is_named_after_file = not file.options.columns.user_name and not all(post.user for post in posts)
    if not any(post.user for post in posts):
        roles["user"] = FILE_NAME if is_named_after_file else "(columns.user_name)"
    return Part(format, "posts", rows, len(posts), is_named_after_file=is_named_after_file, roles=roles)
