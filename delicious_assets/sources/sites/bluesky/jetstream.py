"""Reads hashtags from Jetstream, which relays all changes to Bluesky's records and replays recent ones.

`atproto`'s client for it reconnects by itself, outside the request budget, so this uses a plain WebSocket.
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

from delicious_assets.sources.sites.bluesky.accounts import Accounts
from delicious_assets.sources.sites.bluesky.api import RATE
from delicious_assets.sources.sites.bluesky.records import (
    FOLLOW,
    POST,
    PROFILE,
    REPOST,
    UnreadableRecord,
    has_login_only_label,
    parse_record,
    record_uri,
)
from delicious_assets.sources.sites.failures import Refusal, TransientError
from delicious_assets.sources.sites.rows import Follow, Message
from delicious_assets.sources.sites.session import CrawlSession
from delicious_assets.sources.sites.settings import DID

_log = logging.getLogger(__name__)
_EVENTS_PER_REQUEST = 100_000
_EVENTS_PER_SAVE = 5_000
_MAX_EVENT_BYTES = 2**22
# The network makes hundreds of records a second, so a pause this long means that events are missing.
_SILENCE_SECONDS = 10


class Jetstream:
    """Reads the stream from where the last crawl stopped.

    Cursors are values of `time_us`. `jetstream` is the latest event ever applied. Each hashtag has a cursor
    of its own, so that one added later is replayed from the start. The event at a cursor comes again, which
    does no harm.
    """

    def __init__(self, session: CrawlSession, accounts: Accounts, hashtags: list[str]) -> None:
        self._session, self._journal, self._accounts = session, session.journal, accounts
        self._url = httpx.URL(f"{session.crawl.servers['stream'].removesuffix('/subscribe')}/subscribe")
        self._until = int(session.clock.now() * 1e6)
        first = self._until - int(session.settings.replay_hours * 3600e6)
        self._applied_until: int = self._journal.cursor("jetstream", first)
        self._tag_cursors: dict[str, int] = {
            tag: self._journal.cursor(f"jetstream:#{tag}", min(first, self._applied_until))
            for tag in map(_normalize_tag, hashtags)
        }
        self._quoted_tags = [_normalize_tag(repr(tag)) for tag in self._tag_cursors]
        self._cursor = min(self._tag_cursors.values())
        self._requests_left = max(session.client.requests_left // 2, 1)
        self._is_silent = False

    def catch_up(self) -> None:
        """Apply the stream's events from the cursor to the start of this crawl, reconnecting as needed.

        Stop early, with a note, if the stream falls silent or has used its half of the request budget.
        """
        self._save()
        while self._cursor < self._until:
            if self._is_silent:
                self._session.notes.append(
                    f"the stream sent nothing after {_format_time(self._cursor)}; "
                    "the next crawl goes on from there"
                )
                return
            if self._requests_left <= 0:
                self._session.notes.append(
                    "the stream has used half of crawl.requests; the next crawl goes on"
                )
                return
            self._session.client.call_with_retries(self._read_connection, (RATE,), self._url)

    def _read_connection(self) -> None:
        """Open one WebSocket connection, apply its events, and save the cursors.

        The connection counts as one request, and as one more for every `_EVENTS_PER_REQUEST` events.
        """
        client, start = self._session.client, self._cursor
        query: dict[str, Any] = {"wantedCollections": [POST, REPOST, FOLLOW, PROFILE], "cursor": start}
        http_url = self._url.copy_with(scheme=self._url.scheme.replace("ws", "http"))
        try:
            with client.request_slot(http_url, client.check_robots(http_url, (RATE,))):
                self._requests_left -= 1
                socket = connect(
                    str(self._url.copy_merge_params(query)),
                    user_agent_header=client.user_agent,
                    open_timeout=self._session.settings.timeout_seconds,
                    close_timeout=1,
                    max_size=_MAX_EVENT_BYTES,
                )
            with socket:
                for count, event in enumerate(self._receive_events(socket), 1):
                    self._apply_event(event)
                    if count % _EVENTS_PER_SAVE == 0:
                        self._save()
                    if count % _EVENTS_PER_REQUEST == 0:
                        _log.info("Jetstream: %.1f hours to go.", (self._until - self._cursor) / 3600e6)
                        if not self._requests_left:
                            return
                        with client.request_slot(http_url, ()):
                            self._requests_left -= 1
        except InvalidStatus as refusal:
            status = refusal.response.status_code
            error_class = TransientError if status in (408, 429) or status >= 500 else Refusal
            raise error_class(f"{self._url.host} answered {status}", status) from None
        except (WebSocketException, OSError) as error:
            # Jetstream drops a reader that falls behind, so a connection that made progress has not failed.
            if self._cursor == start:
                raise TransientError(f"no answer from {self._url.host} ({error})") from None
        finally:
            self._save()

    def _receive_events(self, socket: ClientConnection) -> Iterator[dict[str, Any]]:
        """Yield a connection's events, and move the cursor past each once it has been applied."""
        start, is_first = self._cursor, True
        while self._cursor < self._until:
            try:
                text = socket.recv(min(self._session.settings.timeout_seconds, _SILENCE_SECONDS))
            except TimeoutError:
                # A connection that stalls after some progress is opened again.
                self._is_silent = self._cursor == start
                return
            try:
                event = json.loads(text)
            except (ValueError, RecursionError):
                # Anyone can post a record nested too deep, and it would be replayed each time.
                self._session.unreadable.add(f"the event with hash {hash(text)}")
                continue
            time = min(int(event["time_us"]), self._until)
            if is_first:
                self._note_gap(start, time)
                is_first = False
            yield event
            self._cursor = max(self._cursor, time)

    def _note_gap(self, requested_us: int, first_us: int) -> None:
        """Add a note to the crawl if the first event came much later than the time that was requested.

        A server that no longer has the requested events begins with its oldest, and does not say so.
        """
        if first_us - requested_us > _SILENCE_SECONDS * 1e6:
            self._session.notes.append(
                f"the stream did not replay the {(first_us - requested_us) / 3600e6:,.1f} hours "
                f"from {_format_time(requested_us)} to {_format_time(first_us)}, "
                "so posts of that time may be missing"
            )

    def _apply_event(self, event: dict[str, Any]) -> None:
        """Apply one event: store or delete a record, hide a deactivated account, or recheck a changed one."""
        did, accounts, commit = event["did"], self._accounts, event.get("commit")
        if event["time_us"] < self._applied_until and (commit or {}).get("collection") not in (POST, REPOST):
            return  # This is a replay for a new hashtag. An old deactivation must not hide an account again.
        if commit:
            self._apply_commit(did, commit, event["time_us"])
        elif not (event.get("account") or {}).get("active", True):
            if accounts.is_tracked(did) or self._journal.mentions(did):
                accounts.hide(did)
        elif accounts.is_tracked(did) and (
            event.get("account") or self._journal.account_state(did) != "hidden"
        ):
            accounts.schedule_recheck(did)

    def _apply_commit(self, did: str, commit: dict[str, Any], time_us: int) -> None:
        """Apply a change to one record: save or delete a post, repost or follow, or act on a profile."""
        collection, record, accounts = commit["collection"], commit.get("record"), self._accounts
        if collection == PROFILE:
            if has_login_only_label(record) and (accounts.is_tracked(did) or self._journal.mentions(did)):
                accounts.hide(did)
            elif accounts.is_tracked(did) and self._journal.account_state(did) == "hidden":
                accounts.schedule_recheck(did)
            return
        row, key = None, record_uri(did, collection, commit["rkey"])
        if self._may_be_wanted(did, collection, record) and re.fullmatch(DID, did):
            now = self._session.clock.now()
            try:
                row = parse_record(did, collection, commit["rkey"], record, now=now, relayed_at=time_us / 1e6)
            except UnreadableRecord:
                self._session.unreadable.add(key)
        tags = self._tag_cursors.keys() & map(_normalize_tag, row.tags if isinstance(row, Message) else ())
        if tags and all(time_us < self._tag_cursors[tag] for tag in tags):
            return  # An earlier crawl applied this event, and perhaps the post's deletion too.
        if row and (tags or collection != POST) and accounts.register_author(did):
            self._save(row)
        elif commit["operation"] != "create" and accounts.is_tracked(did):
            self._journal.delete(key)

    def _may_be_wanted(self, did: str, collection: str, record: Any) -> bool:
        """Tell cheaply whether a record may be wanted, which spares nearly every event its validation.

        A post must mention a crawled hashtag, a repost must be of a stored post, and a follow must be by an
        account whose follows are tracked.
        """
        if not isinstance(record, dict):
            return False
        if collection == POST:
            text = _normalize_tag(f"{record.get('facets')} {record.get('tags')}")
            return any(tag in text for tag in self._quoted_tags)
        if collection == REPOST:
            original = str(subject.get("uri")) if isinstance(subject := record.get("subject"), dict) else ""
            return original.isascii() and self._journal.has_key(original)
        return collection == FOLLOW and self._accounts.tracks_follows(did)

    def _save(self, *rows: Message | Follow) -> None:
        """Save any rows, together with the stream position of each hashtag and of the whole crawl."""
        cursors = {f"jetstream:#{tag}": max(start, self._cursor) for tag, start in self._tag_cursors.items()}
        self._session.save(rows, cursors | {"jetstream": max(self._applied_until, self._cursor)})


def _format_time(time_us: int) -> str:
    """Format a Unix time in microseconds as a UTC date and time."""
    return f"{datetime.fromtimestamp(time_us / 1e6, UTC):%Y-%m-%d %H:%M:%S} UTC"


def _normalize_tag(tag: str) -> str:
    """Normalise a hashtag for comparison, to NFC and lower case."""
    return unicodedata.normalize("NFC", tag).lower()
