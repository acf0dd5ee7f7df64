"""Converts Bluesky records to posts and follows. Any client can write a record, so none is trusted."""

import re
from datetime import UTC, datetime
from typing import Any

from atproto import models
from pydantic import ValidationError

from delicious_assets.sources.records import MESSAGE
from delicious_assets.sources.sites.clock import parse_time, to_utc_text
from delicious_assets.sources.sites.rows import Follow, Message
from delicious_assets.sources.sites.settings import DID

POST, REPOST, FOLLOW = "app.bsky.feed.post", "app.bsky.feed.repost", "app.bsky.graph.follow"

_POST_URI = re.compile(rf"at://({DID})/{re.escape(POST)}/[\w.:~-]+")
_TID_DIGITS = "234567abcdefghijklmnopqrstuvwxyz"
_TID = re.compile(f"[{_TID_DIGITS}]{{13}}")
# The GIF picker attaches its picture as a link card.
_GIF = re.compile(
    r"https?://(?:(?:media\d*|c)\.tenor\.com|static\d*\.klipy\.com"
    r"|(?:www\.)?(?:tenor\.com/view|klipy\.com/gifs))/"
)
_BLUESKY_LAUNCH = datetime(2022, 11, 1, tzinfo=UTC).timestamp()
_SKEW_SECONDS = 60
_RELAY_SECONDS = 3600


class UnreadableRecord(Exception):
    """Signals that a record breaks its lexicon, or refers to something that is no account or post."""


def record_uri(did: str, collection: str, key: str = "") -> str:
    """Return the `at://` URI of a record or, without a key, the prefix of a collection's URIs."""
    return f"at://{did}/{collection}/{key}"


def parse_record(
    did: str, collection: str, key: str, record: Any, *, now: float, relayed_at: float | None = None
) -> Message | Follow | None:
    """Convert a post, repost or follow record to a Message or Follow, or to None for a follow of oneself.

    Raise UnreadableRecord if it is invalid.
    """
    model = {
        POST: models.AppBskyFeedPost,
        REPOST: models.AppBskyFeedRepost,
        FOLLOW: models.AppBskyGraphFollow,
    }
    try:
        parsed = model[collection].Record.model_validate(_upgrade_legacy_blobs(record))
    except (ValidationError, RecursionError):
        raise UnreadableRecord from None
    own_uri, time = record_uri(did, collection, key), _credible_time(parsed.created_at, key, now, relayed_at)
    if collection == FOLLOW:
        if not re.fullmatch(DID, parsed.subject):
            raise UnreadableRecord
        return Follow(did, parsed.subject, time, own_uri) if parsed.subject != did else None
    if collection == REPOST:
        if not (original := _POST_URI.fullmatch(parsed.subject.uri)):
            raise UnreadableRecord
        bookmark = MESSAGE + original[0]
        return Message(
            user=did, bookmark=bookmark, title=None, tags=[], time=time, key=own_uri, reposts=original[1]
        )
    link, title = _extract_link(parsed)
    return Message(
        user=did,
        bookmark=link or MESSAGE + own_uri,
        title=title,
        tags=_extract_tags(parsed),
        time=time,
        key=own_uri,
    )


def _upgrade_legacy_blobs(value: Any) -> Any:
    """Rewrite each legacy blob, `{cid, mimeType}`, in the only form that `atproto` accepts."""
    if isinstance(value, list):
        return list(map(_upgrade_legacy_blobs, value))
    if not isinstance(value, dict):
        return value
    if value.keys() >= {"cid", "mimeType"} and "$type" not in value:
        return {"$type": "blob", "ref": {"$link": value["cid"]}, "mimeType": value["mimeType"], "size": 0}
    return {name: _upgrade_legacy_blobs(part) for name, part in value.items()}


def _facet_features(post: Any, kind: type) -> list[Any]:
    """Return a post's rich-text features of one type, such as its tags or its links."""
    return [feature for facet in post.facets or () for feature in facet.features if isinstance(feature, kind)]


def _extract_tags(post: Any) -> list[str]:
    """Return a post's distinct hashtags: those in its text, and then those attached to it."""
    in_text = [feature.tag for feature in _facet_features(post, models.AppBskyRichtextFacet.Tag)]
    return list(dict.fromkeys([*in_text, *(post.tags or ())]))


def _extract_link(post: Any) -> tuple[str | None, str | None]:
    """Return the URL and title of a post's link card, unless it is a GIF, or else its first link.

    Both are None if the post has no web link.
    """
    embed = (
        post.embed.media if isinstance(post.embed, models.AppBskyEmbedRecordWithMedia.Main) else post.embed
    )
    cards = [embed.external] if isinstance(embed, models.AppBskyEmbedExternal.Main) else []
    links = [(card.uri, card.title or None) for card in cards if not _GIF.match(card.uri)]
    links += [(feature.uri, None) for feature in _facet_features(post, models.AppBskyRichtextFacet.Link)]
    return next((link for link in links if link[0].lower().startswith(("http://", "https://"))), (None, None))


def _credible_time(claimed: str, key: str, now: float, relayed_at: float | None) -> str | None:
    """Return a record's most credible creation time as UTC text, or None if it has none.

    The claimed `createdAt` is used if it agrees with the time in the record's key. Otherwise the key's time
    is used, or Jetstream's time where that contradicts the key.
    """

    def plausible(seconds: float | None) -> float | None:
        """Return the time if it lies between Bluesky's launch and now, and otherwise None."""
        return seconds if seconds and _BLUESKY_LAUNCH <= seconds <= now + _SKEW_SECONDS else None

    stated = plausible(parsed.timestamp() if (parsed := parse_time(claimed)) else None)
    reference = plausible(_decode_tid_time(key))
    if relayed_at and not (reference and -_SKEW_SECONDS <= relayed_at - reference <= _RELAY_SECONDS):
        reference = relayed_at
    is_confirmed = stated and (not reference or abs(stated - reference) <= _SKEW_SECONDS)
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
