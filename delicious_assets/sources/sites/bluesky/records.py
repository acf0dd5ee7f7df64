"""A record as a post or a follow. Whatever is in one was written by its owner's client."""

import re
from datetime import UTC, datetime
from typing import Any

from atproto import models
from pydantic import ValidationError

from delicious_assets.sources.records import MESSAGE
from delicious_assets.sources.sites.clock import instant, utc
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
_OPENED = datetime(2022, 11, 1, tzinfo=UTC).timestamp()
_SKEW_SECONDS = 60
_RELAY_SECONDS = 3600


class UnreadableRecord(Exception):
    """A record breaks its lexicon, or names something that is no account or post."""


def uri(did: str, collection: str, key: str = "") -> str:
    return f"at://{did}/{collection}/{key}"


def row_of(
    did: str, collection: str, key: str, record: Any, *, now: float, relayed_at: float | None = None
) -> Message | Follow | None:
    """Return a record as a row, or None for a follow of oneself. Raises UnreadableRecord."""
    model = {
        POST: models.AppBskyFeedPost,
        REPOST: models.AppBskyFeedRepost,
        FOLLOW: models.AppBskyGraphFollow,
    }
    try:
        found = model[collection].Record.model_validate(_with_current_blobs(record))
    except (ValidationError, RecursionError):
        raise UnreadableRecord from None
    own, time = uri(did, collection, key), _time(found.created_at, key, now, relayed_at)
    if collection == FOLLOW:
        if not re.fullmatch(DID, found.subject):
            raise UnreadableRecord
        return Follow(did, found.subject, time, own) if found.subject != did else None
    if collection == REPOST:
        if not (original := _POST_URI.fullmatch(found.subject.uri)):
            raise UnreadableRecord
        bookmark = MESSAGE + original[0]
        return Message(
            user=did, bookmark=bookmark, title=None, tags=[], time=time, key=own, reposts=original[1]
        )
    link, title = _link(found)
    return Message(
        user=did, bookmark=link or MESSAGE + own, title=title, tags=_tags(found), time=time, key=own
    )


def _with_current_blobs(value: Any) -> Any:
    """Rewrite each legacy blob, `{cid, mimeType}`, in the only form that `atproto` accepts."""
    if isinstance(value, list):
        return list(map(_with_current_blobs, value))
    if not isinstance(value, dict):
        return value
    if value.keys() >= {"cid", "mimeType"} and "$type" not in value:
        return {"$type": "blob", "ref": {"$link": value["cid"]}, "mimeType": value["mimeType"], "size": 0}
    return {name: _with_current_blobs(part) for name, part in value.items()}


def _features(post: Any, kind: type) -> list[Any]:
    return [one for facet in post.facets or () for one in facet.features if isinstance(one, kind)]


def _tags(post: Any) -> list[str]:
    in_text = [feature.tag for feature in _features(post, models.AppBskyRichtextFacet.Tag)]
    return list(dict.fromkeys([*in_text, *(post.tags or ())]))


def _link(post: Any) -> tuple[str | None, str | None]:
    """Return the card's address and title, unless it is a GIF, or else the first link in the text."""
    embed = (
        post.embed.media if isinstance(post.embed, models.AppBskyEmbedRecordWithMedia.Main) else post.embed
    )
    cards = [embed.external] if isinstance(embed, models.AppBskyEmbedExternal.Main) else []
    links = [(card.uri, card.title or None) for card in cards if not _GIF.match(card.uri)]
    links += [(feature.uri, None) for feature in _features(post, models.AppBskyRichtextFacet.Link)]
    return next((link for link in links if link[0].lower().startswith(("http://", "https://"))), (None, None))


def _time(claimed: str, key: str, now: float, relayed_at: float | None) -> str | None:
    """`createdAt`, if the time in the record's key bears it out and Jetstream's bears that out."""

    def plausible(seconds: float | None) -> float | None:
        return seconds if seconds and _OPENED <= seconds <= now + _SKEW_SECONDS else None

    stated = plausible(written.timestamp() if (written := instant(claimed)) else None)
    witness = plausible(_time_in(key))
    if relayed_at and not (witness and -_SKEW_SECONDS <= relayed_at - witness <= _RELAY_SECONDS):
        witness = relayed_at
    is_borne_out = stated and (not witness or abs(stated - witness) <= _SKEW_SECONDS)
    seconds = stated if is_borne_out else witness
    return utc(datetime.fromtimestamp(min(seconds, now), UTC)) if seconds else None


def _time_in(key: str) -> float | None:
    """A key is usually a TID: microseconds and then ten bits of a clock's id, in base 32."""
    if not _TID.fullmatch(key):
        return None
    return (sum(_TID_DIGITS.index(digit) << 5 * at for at, digit in enumerate(reversed(key))) >> 10) / 1e6
