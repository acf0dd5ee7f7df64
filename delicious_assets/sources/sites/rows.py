"""Defines the messages and follows that a crawl saves, and their form in the journal."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Any

import polars as pl

from delicious_assets.sources import post
from delicious_assets.sources.post import Post
from delicious_assets.sources.records import MESSAGE

SCHEMAS = {
    "posts": post.SCHEMA,
    "follows": pl.Schema(dict.fromkeys(["fan", "followed", "time"], pl.String())),
}
MESSAGE_SCHEMA = pl.Schema(
    {
        **post.SCHEMA,
        **dict.fromkeys(["message", "text", "repost", "reply", "replied"], pl.String()),
        "fingerprint": pl.List(pl.UInt32),
        **dict.fromkeys(["links", "media", "mentions"], pl.List(pl.String)),
        # With these, a journal that is rebuilt from its batches still finds what the site deletes.
        **dict.fromkeys(["key", "reposts", "reply_key"], pl.String()),
    }
)
"""A post that is a message has these columns. Up to version 0.2, it had only those of any other post."""


@dataclass(frozen=True, kw_only=True)
class Message(Post):
    """Represents a status or a Bluesky post: what it says, and the one post that it gives its user.

    A repost has its original's `links` where the site sends them, and never its original's text.
    """

    message: str | None
    """This is the message's URI, which is the same on every server."""
    text: str | None = None
    fingerprint: list[int] | None = None
    """This stands in for a text that is not kept."""
    links: list[str] = field(default_factory=list)
    media: list[str] = field(default_factory=list)
    mentions: list[str] = field(default_factory=list)
    repost: str | None = None
    """This is the URI of the message that it reposts."""
    reply: str | None = None
    """This is the URI of the message that it answers, or else that message's `reply_key`."""
    replied: str | None = None
    """This is the author of the message that it answers, where `reply` may not tell."""
    key: str
    """This is the id by which the crawled server reports edits and deletions."""
    reposts: str | None = None
    """For a repost, this is the author of the original message."""
    reply_key: str | None = None
    """This is the `key` of the message that it answers, on a site that does not send that message's URI."""


@dataclass(frozen=True)
class Follow:
    """Records that `fan` follows `followed`, with the time and the site's id for it where known."""

    fan: str
    followed: str
    time: str | None = None
    key: str | None = None


def to_journal_row(fields: Mapping[str, Any]) -> dict[str, Any]:
    """Convert the fields of a post or follow to a row of the journal.

    The row has an identifying `digest`, its `kind`, its `user`, the `other` user who is followed or reposted,
    the site's `key`, and the JSON `line` that is published. A message is identified by its URI, and its
    `post_digest` finds the row that stored it as a bare post.
    """
    kind = "follows" if "fan" in fields else "posts"
    is_message = bool(fields.get("message"))
    published = {name: fields.get(name) for name in (MESSAGE_SCHEMA if is_message else SCHEMAS[kind])}
    # The title is no part of a post's identity: a page that was renamed has not been saved again.
    identity = {
        name: sorted(value) if isinstance(value := published[name], list) else value
        for name in SCHEMAS[kind]
        if name != "title"
    }
    if is_status(identity.get("bookmark")):
        # Up to version 0.2, a status was stored under its bare address, and it is still the same post.
        identity["bookmark"] = fields["bookmark"].removeprefix(MESSAGE)
    return {
        "digest": _digest([fields["user"], fields["message"], fields["time"]] if is_message else identity),
        "post_digest": _digest(identity),
        "kind": kind,
        "user": replace_surrogates(fields.get("fan") or fields["user"]),
        "other": replace_surrogates(fields.get("followed") or fields.get("reposts")),
        "key": replace_surrogates(fields.get("key")),
        "line": json.dumps(published, ensure_ascii=False).encode(errors="replace"),
    }


def field_sql(name: str, line: str = "line") -> str:
    """Return SQLite's expression for one field of a journal row's JSON `line`."""
    return f"json_extract(CAST({line} AS TEXT), '$.{name}')"


def _digest(identity: object) -> bytes:
    """Return a 16-byte hash of a JSON value."""
    return sha256(json.dumps(identity).encode()).digest()[:16]


def is_status(bookmark: object) -> bool:
    """Tell whether a bookmark is a message whose id is a web address, as a fediverse status's is."""
    return isinstance(bookmark, str) and bookmark.startswith(f"{MESSAGE}http")


def parse_count(stated: object) -> int | None:
    """Return a count from a site's reply, or None if it is invalid, such as -1 for a hidden count."""
    return stated if isinstance(stated, int) and 0 <= stated < 2**53 else None


def replace_surrogates(text: str | None) -> str | None:
    """Replace lone surrogates with `?`, since JSON can carry them but UTF-8 cannot."""
    return text and text.encode(errors="replace").decode()
