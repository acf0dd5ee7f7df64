"""What a crawl saves, beside plain posts."""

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
    """A post that the site can say has been edited or deleted."""

    key: str
    """The site's own id."""
    reposts: str | None = None
    """The author of the message that it reposts."""


@dataclass(frozen=True)
class Follow:
    fan: str
    followed: str
    time: str | None = None
    key: str | None = None


def stored(fields: Mapping[str, Any]) -> dict[str, Any]:
    """The fields of a post or a follow as a row of the journal. `user` and `other` are the people in it."""
    kind = "follows" if "fan" in fields else "posts"
    shown = {name: fields.get(name) for name in SCHEMAS[kind]}
    # Not the title: a page that was renamed has not been saved again.
    same = {name: sorted(v) if isinstance(v, list) else v for name, v in shown.items() if name != "title"}
    if is_status(same.get("bookmark")):
        # Up to version 0.2, a status was stored under its bare address, and it is still the same post.
        same["bookmark"] = fields["bookmark"].removeprefix(MESSAGE)
    return {
        "digest": sha256(json.dumps(same).encode()).digest()[:16],
        "kind": kind,
        "user": _whole(fields.get("fan") or fields["user"]),
        "other": _whole(fields.get("followed") or fields.get("reposts")),
        "key": _whole(fields.get("key")),
        "line": json.dumps(shown, ensure_ascii=False).encode(errors="replace"),
    }


def is_status(bookmark: object) -> bool:
    """Tell whether a bookmark is a message whose id is a web address, as a fediverse status's is."""
    return isinstance(bookmark, str) and bookmark.startswith(f"{MESSAGE}http")


def count_of(stated: object) -> int | None:
    """Some servers write -1 for a hidden count."""
    return stated if isinstance(stated, int) and 0 <= stated < 2**53 else None


def _whole(text: str | None) -> str | None:
    """JSON can carry half a character, which UTF-8 cannot."""
    return text and text.encode(errors="replace").decode()
