"""Hashtags from Jetstream, which relays every record made or deleted on the network and replays recent ones.

`atproto`'s client for it reconnects by itself, outside the budget, so this is a plain WebSocket.
"""

import json
import logging
import re
import unicodedata
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

import httpx
from websockets.exceptions import InvalidStatus, WebSocketException
from websockets.sync.client import ClientConnection, connect

from delicious_assets.sources.sites.bluesky.network import RATE, asks_for_login
from delicious_assets.sources.sites.bluesky.people import Profiles
from delicious_assets.sources.sites.bluesky.records import FOLLOW, POST, REPOST, UnreadableRecord, row_of, uri
from delicious_assets.sources.sites.failures import Refusal, TransientError
from delicious_assets.sources.sites.rows import Follow, Message
from delicious_assets.sources.sites.settings import DID
from delicious_assets.sources.sites.visit import Visit

_log = logging.getLogger(__name__)
_PROFILE = "app.bsky.actor.profile"
_EVENTS_A_REQUEST = 100_000
_EVENTS_A_SAVE = 5_000
_EVENT_BYTES = 2**22
# The network makes hundreds of records a second, so a pause this long means that events are missing.
_SILENCE_SECONDS = 10


class Jetstream:
    """Reads the stream from where the last crawl stopped.

    Cursors are values of `time_us`. `jetstream` is the latest event ever applied. Each hashtag has a cursor
    of its own, so that one added later is replayed from the start. The event at a cursor comes again, which
    does no harm.
    """

    def __init__(self, visit: Visit, people: Profiles, hashtags: list[str]) -> None:
        self._visit, self._journal, self._people = visit, visit.journal, people
        self._url = httpx.URL(f"{visit.crawl.servers['stream'].removesuffix('/subscribe')}/subscribe")
        self._until = int(visit.clock.now() * 1e6)
        first = self._until - int(visit.settings.replay_hours * 3600e6)
        self._applied_until: int = self._journal.cursor("jetstream", first)
        self._wanted_from: dict[str, int] = {
            tag: self._journal.cursor(f"jetstream:#{tag}", min(first, self._applied_until))
            for tag in map(_folded, hashtags)
        }
        self._quoted_tags = [_folded(repr(tag)) for tag in self._wanted_from]
        self._cursor = min(self._wanted_from.values())
        self._requests = max(visit.client.left // 2, 1)
        self._is_silent = False

    def catch_up(self) -> None:
        """Read from the cursor to the time at which this crawl began."""
        self._save()
        while self._cursor < self._until:
            if self._is_silent:
                self._visit.notes.append(
                    f"the stream sent nothing after {_shown(self._cursor)}; the next crawl goes on from there"
                )
                return
            if self._requests <= 0:
                self._visit.notes.append("the stream has used half of crawl.requests; the next crawl goes on")
                return
            self._visit.client.retried(self._listen, (RATE,), self._url)

    def _listen(self) -> None:
        """One connection, which counts as a request, and as one more for every `_EVENTS_A_REQUEST`."""
        client, start = self._visit.client, self._cursor
        query: dict[str, Any] = {"wantedCollections": [POST, REPOST, FOLLOW, _PROFILE], "cursor": start}
        web = self._url.copy_with(scheme=self._url.scheme.replace("ws", "http"))
        try:
            with client.turn(web, client.admitted(web, (RATE,))):
                self._requests -= 1
                socket = connect(
                    str(self._url.copy_merge_params(query)),
                    user_agent_header=client.user_agent,
                    open_timeout=self._visit.settings.timeout_seconds,
                    close_timeout=1,
                    max_size=_EVENT_BYTES,
                )
            with socket:
                for count, event in enumerate(self._events(socket), 1):
                    self._apply(event)
                    if count % _EVENTS_A_SAVE == 0:
                        self._save()
                    if count % _EVENTS_A_REQUEST == 0:
                        _log.info("Jetstream: %.1f hours to go.", (self._until - self._cursor) / 3600e6)
                        if not self._requests:
                            return
                        with client.turn(web, ()):
                            self._requests -= 1
        except InvalidStatus as refusal:
            status = refusal.response.status_code
            kind = TransientError if status in (408, 429) or status >= 500 else Refusal
            raise kind(f"{self._url.host} answered {status}", status) from None
        except (WebSocketException, OSError) as error:
            # It drops a reader that falls behind, so a connection that got somewhere is no failure.
            if self._cursor == start:
                raise TransientError(f"no answer from {self._url.host} ({error})") from None
        finally:
            self._save()

    def _events(self, socket: ClientConnection) -> Iterator[dict[str, Any]]:
        """Yield a connection's events, and move the cursor past each once it has been applied."""
        start, is_first = self._cursor, True
        while self._cursor < self._until:
            try:
                text = socket.recv(min(self._visit.settings.timeout_seconds, _SILENCE_SECONDS))
            except TimeoutError:
                # A connection that stalls after some progress is opened again.
                self._is_silent = self._cursor == start
                return
            try:
                event = json.loads(text)
            except (ValueError, RecursionError):
                # Anyone can post a record nested too deep, and it would be replayed each time.
                self._visit.unreadable.add(f"the event with hash {hash(text)}")
                continue
            time = min(int(event["time_us"]), self._until)
            if is_first:
                self._note_gap(start, time)
                is_first = False
            yield event
            self._cursor = max(self._cursor, time)

    def _note_gap(self, asked: int, first: int) -> None:
        """A server that no longer has the events asked for begins with its oldest, and does not say so."""
        if first - asked > _SILENCE_SECONDS * 1e6:
            self._visit.notes.append(
                f"the stream did not replay the {(first - asked) / 3600e6:,.1f} hours from {_shown(asked)} "
                f"to {_shown(first)}, so posts of that time may be missing"
            )

    def _apply(self, event: dict[str, Any]) -> None:
        did, people, commit = event["did"], self._people, event.get("commit")
        if event["time_us"] < self._applied_until and (commit or {}).get("collection") not in (POST, REPOST):
            return  # This is a replay for a new hashtag. An old deactivation must not hide an account again.
        if commit:
            self._apply_commit(did, commit, event["time_us"])
        elif not (event.get("account") or {}).get("active", True):
            if people.knows(did) or self._journal.mentions(did):
                people.hide(did)
        elif people.knows(did) and (event.get("account") or self._journal.state(did) != "hidden"):
            people.doubt(did)

    def _apply_commit(self, did: str, commit: dict[str, Any], time_us: int) -> None:
        collection, record, people = commit["collection"], commit.get("record"), self._people
        if collection == _PROFILE:
            if asks_for_login(record) and (people.knows(did) or self._journal.mentions(did)):
                people.hide(did)
            elif people.knows(did) and self._journal.state(did) == "hidden":
                people.doubt(did)
            return
        row, key = None, uri(did, collection, commit["rkey"])
        if self._may_matter(did, collection, record) and re.fullmatch(DID, did):
            now = self._visit.clock.now()
            try:
                row = row_of(did, collection, commit["rkey"], record, now=now, relayed_at=time_us / 1e6)
            except UnreadableRecord:
                self._visit.unreadable.add(key)
        tags = self._wanted_from.keys() & map(_folded, row.tags if isinstance(row, Message) else ())
        if tags and all(time_us < self._wanted_from[tag] for tag in tags):
            return  # An earlier crawl applied this event, and perhaps the post's deletion too.
        if row and (tags or collection != POST) and people.meet(did):
            self._save(row)
        elif commit["operation"] != "create" and people.knows(did):
            self._journal.delete(key)

    def _may_matter(self, did: str, collection: str, record: Any) -> bool:
        """A quick look, which spares nearly every event its validation."""
        if not isinstance(record, dict):
            return False
        if collection == POST:
            text = _folded(f"{record.get('facets')} {record.get('tags')}")
            return any(tag in text for tag in self._quoted_tags)
        if collection == REPOST:
            original = str(subject.get("uri")) if isinstance(subject := record.get("subject"), dict) else ""
            return original.isascii() and self._journal.has_key(original)
        return collection == FOLLOW and self._people.has_follows(did)

    def _save(self, *rows: Message | Follow) -> None:
        cursors = {f"jetstream:#{tag}": max(start, self._cursor) for tag, start in self._wanted_from.items()}
        self._visit.save(rows, cursors | {"jetstream": max(self._applied_until, self._cursor)})


def _shown(time_us: int) -> str:
    return f"{datetime.fromtimestamp(time_us / 1e6, UTC):%Y-%m-%d %H:%M:%S} UTC"


def _folded(tag: str) -> str:
    return unicodedata.normalize("NFC", tag).lower()
