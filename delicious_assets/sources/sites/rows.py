"""Defines the messages and follows that a crawl saves, and their form in the journal."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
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


@dataclass(frozen=True, kw_only=True)
class Message(Post):
    """Represents a post with an id from its site, by which later edits and deletions are recognised."""

    key: str
    """This is the site's own id for the message."""
    reposts: str | None = None
    """For a repost, this is the author of the original message."""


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
    the site's `key`, and the JSON `line` that is published.
    """
    kind = "follows" if "fan" in fields else "posts"
    published = {name: fields.get(name) for name in SCHEMAS[kind]}
    # The title is no part of a post's identity: a page that was renamed has not been saved again.
    identity = {
        name: sorted(v) if isinstance(v, list) else v for name, v in published.items() if name != "title"
    }
    if is_status(identity.get("bookmark")):
        # Up to version 0.2, a status was stored under its bare address, and it is still the same post.
        identity["bookmark"] = fields["bookmark"].removeprefix(MESSAGE)
    return {
        "digest": sha256(json.dumps(identity).encode()).digest()[:16],
        "kind": kind,
        "user": _replace_surrogates(fields.get("fan") or fields["user"]),
        "other": _replace_surrogates(fields.get("followed") or fields.get("reposts")),
        "key": _replace_surrogates(fields.get("key")),
        "line": json.dumps(published, ensure_ascii=False).encode(errors="replace"),
    }


def is_status(bookmark: object) -> bool:
    """Tell whether a bookmark is a message whose id is a web address, as a fediverse status's is."""
    return isinstance(bookmark, str) and bookmark.startswith(f"{MESSAGE}http")


def parse_count(stated: object) -> int | None:
    """Return a count from a site's reply, or None if it is invalid, such as -1 for a hidden count."""
    return stated if isinstance(stated, int) and 0 <= stated < 2**53 else None


def _replace_surrogates(text: str | None) -> str | None:
    """Replace lone surrogates with `?`, since JSON can carry them but UTF-8 cannot."""
    return text and text.encode(errors="replace").decode()
