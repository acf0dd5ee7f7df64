"""Find the records in saved Bluesky JSON, whatever response, event or script's own object holds them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias

from delicious_assets.sources.sites.bluesky.records import (
    FOLLOW,
    POST,
    PROFILE,
    REPOST,
    has_login_only_label,
    is_login_only,
)
from delicious_assets.sources.sites.clock import parse_time

_URI = re.compile(r"at://([^/\s]+)/([\w.-]+)/([\w.:~-]+)")
# These hold the posts that an item quotes or answers, which are context and were not themselves collected.
_CONTEXT_KEYS = {"embed", "embeds", "reply", "threadgate", "viewer"}
_AUTHOR_KEYS = ("did", "repo", "author_did", "author", "author_handle", "handle")
_PYTHON_KEYS = {"py_type": "$type", "link": "$link", "created_at": "createdAt"}


@dataclass(frozen=True)
class RecordEntry:
    """This is a record as it was saved, or the event that deleted one."""

    did: str | None
    """This is the author's DID, or else their handle. It is None for a bare record, which names neither."""
    collection: str
    key: str | None
    record: Any
    operation: str = "create"
    relayed_at: float | None = None
    """This is the Unix time at which a stream relayed the record."""
    indexed_at: float | None = None
    """This is the Unix time at which Bluesky's AppView first saw the record."""


@dataclass(frozen=True)
class AccountEntry:
    """This is what a profile or an event says about an account. None means that it does not say."""

    did: str
    handle: str | None = None
    is_active: bool | None = None
    is_login_only: bool | None = None


Entry: TypeAlias = RecordEntry | AccountEntry


def find_entries(node: Any) -> Iterator[Entry]:
    """Yield the records and the facts about accounts that are anywhere in a JSON value, in order."""
    if isinstance(node, list):
        for item in node:
            yield from find_entries(item)
    elif isinstance(node, dict):
        if own := list(_record_entries(node)) or list(_account_events(node)) or list(_listed_follows(node)):
            yield from own
            return
        for name, value in node.items():
            # The Python client maps each record's URI to the record.
            if _URI.fullmatch(name) and (own := list(_record_entries({"uri": name, "value": value}))):
                yield from own
            elif name not in _CONTEXT_KEYS:
                yield from find_entries(value)
        yield from _repost_in_feed(node)


def _record_entries(node: dict[str, Any]) -> Iterator[Entry]:
    """Yield the record that an object is or wraps, if any, after what the object says about its author."""
    fields = node | _object(node, "commit")
    author = _object(fields, "author")
    uri = _URI.fullmatch(_text(fields, "uri") or "")
    record = _object(fields, "record") or _object(fields, "value")
    if not record and _type_of(fields) in (POST, REPOST, FOLLOW):
        record = fields
    collection = uri[2] if uri else _text(fields, "collection") or _type_of(record)
    operation = _text(fields, "operation", "action") or "create"
    has_content = operation == "delete" or record.keys() & {"createdAt", "created_at", "$type", "py_type"}
    if not (collection and "." in collection and has_content):
        return
    stated = [uri and uri[1], author.get("did"), *map(fields.get, _AUTHOR_KEYS), author.get("handle")]
    names = [name for name in stated if isinstance(name, str) and name]
    did = min(names, key=lambda name: not name.startswith("did:"), default=None)
    yield from _profile(author)
    if did and (handle := _text(fields, "handle", "author_handle")):
        yield AccountEntry(did, handle)
    if did and collection == PROFILE:
        yield AccountEntry(did, is_login_only=has_login_only_label(record))
    yield RecordEntry(
        did,
        collection,
        uri[3] if uri else _text(fields, "rkey"),
        _with_lexicon_keys(record) if "created_at" in record else record,
        operation,
        relayed_at=_stream_time(fields),
        indexed_at=unix_time(_text(fields, "indexedAt", "indexed_at")),
    )


def _account_events(node: dict[str, Any]) -> Iterator[AccountEntry]:
    """Yield what one of Jetstream's `account` or `identity` events says."""
    if did := _text(node, "did"):
        if isinstance(is_active := _object(node, "account").get("active"), bool):
            yield AccountEntry(did, is_active=is_active)
        elif "identity" in node:
            yield AccountEntry(did, _text(_object(node, "identity"), "handle"))


def _listed_follows(node: dict[str, Any]) -> Iterator[Entry]:
    """Yield the follows in a response of `getFollows` or `getFollowers`, which have no times."""
    for name in ("follows", "followers"):
        if isinstance(node.get(name), list) and (subject := _text(_object(node, "subject"), "did")):
            yield from _profile(node["subject"])
            for other in (account for profile in node[name] for account in _profile(profile)):
                fan, followed = (subject, other.did) if name == "follows" else (other.did, subject)
                yield other
                yield RecordEntry(fan, FOLLOW, followed, {"subject": followed, "createdAt": ""})


def _repost_in_feed(item: dict[str, Any]) -> Iterator[Entry]:
    """Yield the repost that put an item in a feed, if one did. Older responses omit the repost's URI."""
    reason, original = _object(item, "reason"), _text(_object(item, "post"), "uri")
    for reposter in _profile(reason.get("by")) if original else ():
        uri, time = _URI.fullmatch(_text(reason, "uri") or ""), _text(reason, "indexedAt", "indexed_at")
        yield reposter
        yield RecordEntry(
            reposter.did,
            REPOST,
            uri[3] if uri else None,
            {"subject": {"uri": original}, "createdAt": time},
            indexed_at=unix_time(time),
        )


def _profile(profile: Any) -> Iterator[AccountEntry]:
    """Yield the handle and the privacy choice in the AppView's profile of an account, if it is one."""
    if isinstance(profile, dict) and (did := _text(profile, "did")):
        labels = profile.get("labels")
        choice = is_login_only(labels) if isinstance(labels, list) else None
        yield AccountEntry(did, _text(profile, "handle"), is_login_only=choice)


def _with_lexicon_keys(value: Any) -> Any:
    """Give the keys that the parser reads their own spelling again, after Python's `model_dump`."""
    if isinstance(value, list):
        return list(map(_with_lexicon_keys, value))
    if isinstance(value, dict):
        return {_PYTHON_KEYS.get(name, name): _with_lexicon_keys(part) for name, part in value.items()}
    return value


def _stream_time(fields: dict[str, Any]) -> float | None:
    """Return the Unix time of an event from Jetstream or the firehose, or None if this is no event."""
    if isinstance(time_us := fields.get("time_us"), int | float) and 0 < time_us < 1e18:
        return time_us / 1e6
    return unix_time(_text(fields, "time", "commit_time")) if "seq" in fields else None


def unix_time(text: str | None) -> float | None:
    """Return a written time as Unix seconds, or None if there is none that can be read."""
    return parsed.timestamp() if text and (parsed := parse_time(text)) else None


def _type_of(record: dict[str, Any]) -> str | None:
    """Return the name of an object's lexicon, if it states one."""
    return _text(record, "$type", "py_type")


def _object(parent: dict[str, Any], name: str) -> dict[str, Any]:
    """Return the object under a key, or an empty one if the value is anything else."""
    return value if isinstance(value := parent.get(name), dict) else {}


def _text(parent: dict[str, Any], *names: str) -> str | None:
    """Return the first non-empty text under any of these keys."""
    return next((value for name in names if isinstance(value := parent.get(name), str) and value), None)
