"""Converts Bluesky records to messages and follows, for crawls and for saved files.

Any client can write a record, so each field that is used is checked against its lexicon.
"""

import re
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import Any, TypeVar

from delicious_assets.sources.records import MESSAGE
from delicious_assets.sources.sites.clock import parse_time, to_utc_text
from delicious_assets.sources.sites.rows import Follow, Message
from delicious_assets.sources.sites.settings import DID, HANDLE

POST, REPOST, FOLLOW = "app.bsky.feed.post", "app.bsky.feed.repost", "app.bsky.graph.follow"
PROFILE = "app.bsky.actor.profile"

_LOGGED_IN_ONLY = "!no-unauthenticated"
_Value = TypeVar("_Value")
_FEATURE_FIELDS = {
    "app.bsky.richtext.facet#tag": "tag",
    "app.bsky.richtext.facet#link": "uri",
    "app.bsky.richtext.facet#mention": "did",
}
_EMBED_FIELDS = {
    "app.bsky.embed.recordWithMedia": "media",
    "app.bsky.embed.external": "external",
    "app.bsky.embed.images": "images",
    "app.bsky.embed.gallery": "items",
    "app.bsky.embed.video": "video",
}
_MAX_TEXT_LENGTH, _MAX_ATTACHED_TAGS = 3000, 8
_TID_DIGITS = "234567abcdefghijklmnopqrstuvwxyz"
_TID = re.compile(f"[{_TID_DIGITS}]{{13}}")
# The GIF picker attaches its picture as a link card.
_GIF = re.compile(
    r"https?://(?:(?:media\d*|c)\.tenor\.com|static\d*\.klipy\.com"
    r"|(?:www\.)?(?:tenor\.com/view|klipy\.com/gifs))/"
)
_BLUESKY_LAUNCH = datetime(2022, 11, 1, tzinfo=UTC).timestamp()
SKEW_SECONDS = 60
"""Two times that differ by no more than this confirm one another."""
_RELAY_SECONDS = 3600


class UnreadableRecord(Exception):
    """Signals that a record breaks its lexicon, or refers to something that is no account or post."""


def record_uri(did: str, collection: str, key: str = "") -> str:
    """Return the `at://` URI of a record or, without a key, the prefix of a collection's URIs."""
    return f"at://{did}/{collection}/{key}"


def author_of(uri: str) -> str:
    """Return the DID in a record's `at://` URI."""
    return uri.split("/")[2]


def has_login_only_label(profile: Any) -> bool:
    """Tell whether a profile record has the label that hides it from logged-out users.

    The record is not validated, since a profile that breaks the lexicon still says what its owner wants.
    """
    return isinstance(profile, dict) and _LOGGED_IN_ONLY in str(profile.get("labels"))


def is_login_only(labels: Iterable[Any]) -> bool:
    """Tell whether the labels that an AppView gives an account hide it from logged-out users."""
    return any(
        isinstance(label, dict) and label.get("val") == _LOGGED_IN_ONLY and not label.get("neg")
        for label in labels
    )


def is_handle(text: str) -> bool:
    """Tell whether text is a well-formed handle, other than the placeholder `handle.invalid`."""
    return bool(re.fullmatch(HANDLE, text)) and text != "handle.invalid"


def parse_record(
    did: str,
    collection: str,
    key: str,
    record: Any,
    *,
    now: float,
    relayed_at: float | None = None,
    did_pattern: str = DID,
) -> Message | Follow | None:
    """Convert a post, repost or follow record to a Message or Follow, or to None for a follow of oneself.

    Raise UnreadableRecord if it is invalid. Other accounts that it names must match `did_pattern`.
    """
    if _require(record, dict).get("$type", collection) != collection:
        raise UnreadableRecord
    own_uri = record_uri(did, collection, key)
    time = _credible_time(_require(record.get("createdAt"), str), key, now, relayed_at)
    if collection == FOLLOW:
        if not re.fullmatch(did_pattern, followed := _require(record.get("subject"), str)):
            raise UnreadableRecord
        return Follow(did, followed, time, own_uri) if followed != did else None
    if collection == REPOST:
        if not (original := _post_uri(record.get("subject"), did_pattern)):
            raise UnreadableRecord
        return Message(
            user=did,
            bookmark=MESSAGE + original,
            title=None,
            tags=[],
            time=time,
            message=own_uri,
            repost=original,
            key=own_uri,
            reposts=author_of(original),
        )
    text, attached_tags = _require(record.get("text"), str), _items(record, "tags", str)
    if len(text) > _MAX_TEXT_LENGTH or len(attached_tags) > _MAX_ATTACHED_TAGS:
        raise UnreadableRecord
    features, (embed_field, embedded) = _facet_features(record), _attachment(record.get("embed"))
    titles = _link_card(embedded) if embed_field == "external" else {}
    links = [link for link in dict.fromkeys([*titles, *features["uri"]]) if _is_web_link(link)]
    reply = record.get("reply")
    return Message(
        user=did,
        bookmark=links[0] if links else MESSAGE + own_uri,
        title=titles.get(links[0]) if links else None,
        tags=list(dict.fromkeys([*features["tag"], *attached_tags])),
        time=time,
        message=own_uri,
        text=text or None,
        links=links,
        media=list(dict.fromkeys(_blob_ids(embed_field, embedded))),
        mentions=[name for name in dict.fromkeys(features["did"]) if re.fullmatch(did_pattern, name)],
        reply=None if reply is None else _post_uri(_require(reply, dict).get("parent"), did_pattern),
        key=own_uri,
    )


def _require(value: Any, kind: type[_Value]) -> _Value:
    """Return a value if it has this type, and otherwise raise UnreadableRecord."""
    if not isinstance(value, kind):
        raise UnreadableRecord
    return value


def _items(parent: dict[str, Any], name: str, kind: type[_Value]) -> list[_Value]:
    """Return the items of an optional list, each of which must have this type."""
    return [] if parent.get(name) is None else [_require(item, kind) for item in _require(parent[name], list)]


def _post_uri(reference: Any, did_pattern: str) -> str | None:
    """Return the URI in a reference to a record, or None if that record is no post."""
    uri = _require(_require(reference, dict).get("uri"), str)
    return uri if re.fullmatch(rf"at://(?:{did_pattern})/{re.escape(POST)}/[\w.:~-]+", uri) else None


def _union_field(member: dict[str, Any], fields: dict[str, str]) -> str | None:
    """Return the field that holds the content of a union's member, or None if its type is unknown.

    Some programs drop `$type` when they save a record, and then the field itself tells the type.
    """
    if "$type" in member:
        return fields.get(str(member["$type"]))
    return next((field for field in fields.values() if field in member), None)


def _facet_features(post: dict[str, Any]) -> dict[str, list[str]]:
    """Return the hashtags, links and mentions in a post's text, under `tag`, `uri` and `did`."""
    found: dict[str, list[str]] = {field: [] for field in _FEATURE_FIELDS.values()}
    for facet in _items(post, "facets", dict):
        for feature in _items(facet, "features", dict):
            if field := _union_field(feature, _FEATURE_FIELDS):
                found[field].append(_require(feature.get(field), str))
            elif "$type" not in feature:
                raise UnreadableRecord
    return found


def _attachment(embed: Any) -> tuple[str | None, Any]:
    """Return the name and content of the field that holds a post's link card, images or video, if any."""
    if embed is not None and _union_field(_require(embed, dict), _EMBED_FIELDS) == "media":
        embed = _require(embed.get("media"), dict)
    field = embed and _union_field(embed, _EMBED_FIELDS)
    return (field, embed.get(field)) if field else (None, None)


def _link_card(card: Any) -> dict[str, str | None]:
    """Map a link card's URL to its title. A GIF gives nothing."""
    url, title = _require(_require(card, dict).get("uri"), str), _require(card.get("title") or "", str)
    return {} if _GIF.match(url) else {url: title or None}


def _is_web_link(link: str) -> bool:
    """Tell whether a link uses HTTP or HTTPS."""
    return link.lower().startswith(("http://", "https://"))


def _blob_ids(field: str | None, embedded: Any) -> Iterator[str]:
    """Yield the CID of each attached image or video. A CID is a hash, so copies of one file share it."""
    blobs = [embedded] if field == "video" else []
    if field in ("images", "items"):
        blobs = [_require(item, dict).get("image") for item in _require(embedded, list)]
    for blob in blobs:
        # Old posts have blobs of the form `{cid, mimeType}`.
        reference = blob.get("ref", blob.get("cid")) if isinstance(blob, dict) else None
        cid = reference.get("$link") if isinstance(reference, dict) else reference
        if isinstance(cid, str) and cid.isalnum():
            yield cid


def _credible_time(claimed: str, key: str, now: float, relayed_at: float | None) -> str | None:
    """Return a record's most credible creation time as UTC text, or None if it has none.

    The claimed `createdAt` is used if it agrees with the time in the record's key. Otherwise the key's time
    is used, or Jetstream's time where that contradicts the key.
    """

    def plausible(seconds: float | None) -> float | None:
        """Return the time if it lies between Bluesky's launch and now, and otherwise None."""
        return seconds if seconds and _BLUESKY_LAUNCH <= seconds <= now + SKEW_SECONDS else None

    stated = plausible(parsed.timestamp() if (parsed := parse_time(claimed)) else None)
    reference = plausible(_decode_tid_time(key))
    if relayed_at and not (reference and -SKEW_SECONDS <= relayed_at - reference <= _RELAY_SECONDS):
        reference = relayed_at
    is_confirmed = stated and (not reference or abs(stated - reference) <= SKEW_SECONDS)
    seconds = stated if is_confirmed else reference
    return to_utc_text(datetime.fromtimestamp(min(seconds, now), UTC)) if seconds else None


def _decode_tid_time(key: str) -> float | None:
    """Return the Unix time encoded in a record key, or None if the key is not a timestamp id (TID).

    A TID is a number in base 32: microseconds, and then ten bits of a clock's id.
    """
    if not _TID.fullmatch(key):
        return None
    return (
        sum(_TID_DIGITS.index(digit) << 5 * position for position, digit in enumerate(reversed(key))) >> 10
    ) / 1e6
