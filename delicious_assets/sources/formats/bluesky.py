"""Read saved Bluesky data with the crawler's parser: API responses, records and captures of a stream."""

import json
import re
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from hashlib import sha256
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl

from delicious_assets.compute.engine import Query, file_literal, row_count, spill, sql, with_columns
from delicious_assets.errors import InputError
from delicious_assets.sources import limits, prose
from delicious_assets.sources.file import File
from delicious_assets.sources.formats.bluesky_entries import (
    AccountEntry,
    Entry,
    RecordEntry,
    find_entries,
    unix_time,
)
from delicious_assets.sources.formats.crawled_messages import messages_to_part
from delicious_assets.sources.records import FILE_NAME, MESSAGE, NotData, Part
from delicious_assets.sources.sites.bluesky import records
from delicious_assets.sources.sites.clock import to_utc_text
from delicious_assets.sources.sites.rows import Follow, replace_surrogates
from delicious_assets.sources.tables import json_rows

_FORMAT = "Bluesky"
_SIGNATURE = re.compile(
    r'"(?:\$type|py_type|collection|type)"\s*:\s*"app\.bsky\.|"subject"\s*:\s*\{\s*"did"'
    r'|"at://[^"/]+/app\.bsky\.'
)
# A crawl contacts the accounts that it meets, and so needs a stricter pattern. A file's ids are only names.
_ANY_DID = r"did:[a-z]+:[\w.:%-]+"
_RESPONSE_KEYS = {"did", "cursor", "feed", "posts", "records", "thread", "payload"}
_NOT_JSON, _NOT_BLUESKY, _UNREADABLE = "not a JSON object", "not Bluesky data", "unreadable record"
_VALUES_SAMPLED = 200
_NON_SPACE = re.compile(r"[^\s\ufeff]")
_DECODER = json.JSONDecoder(strict=False)
_COLUMNS = {
    **dict.fromkeys(["user", "bookmark", "followed", "title", "time", "fault"], "VARCHAR"),
    **dict.fromkeys(["message", "text", "repost", "reply", "key", "reposts", "operation", "kind"], "VARCHAR"),
    **dict.fromkeys(["tags", "links", "media", "mentions"], "VARCHAR[]"),
    "row": "BIGINT",
}


def read(file: File) -> list[Part]:
    """Read saved Bluesky JSON as messages, follows and handles, or return nothing if the file is not that.

    A script's flat summaries of posts hold no records, and so are left to the reader of tables.
    """
    if not (json_rows.is_json(file) and _SIGNATURE.search(file.head_text)):
        return []
    scan, path = _RecordScan(file), file.new_scratch_path()
    with path.open("w", encoding="utf-8", errors="replace") as out:
        out.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in scan.rows())
    if scan.counts["readable"] + scan.counts["other records"] <= scan.counts[_NOT_BLUESKY]:
        return []
    if not scan.counts["readable"]:
        raise NotData("holds Bluesky records, but no posts, reposts or follows")
    rows = spill(_with_accounts(_current_rows(path, file), scan.accounts()))
    follows = sql("FROM rows WHERE kind = 'follows'", rows=rows)
    parts = [_messages(rows, scan), Part(_FORMAT, "follows", follows, row_count(follows))]
    return [*(part for part in parts if part.count), _handles(rows, scan.accounts())]


class _RecordScan:
    """Parses a file's records one at a time, and collects what it says about accounts."""

    def __init__(self, file: File) -> None:
        self.file, self._now = file, time.time()
        self.counts: Counter[str] = Counter()
        self.cut_row: int | None = None
        self._handles: dict[str, str] = {}
        self._is_active: dict[str, bool] = {}
        self._is_login_only: dict[str, bool] = {}

    def rows(self) -> Iterator[dict[str, Any]]:
        """Yield a row for each post, repost, follow and deletion, and for each value that is rejected.

        It stops early if the first values are not Bluesky's.
        """
        number = 0
        for value in _json_values(self.file):
            first = number + 1
            try:
                entries = list(find_entries(value))
            except RecursionError:
                raise InputError(limits.TOO_DEEP) from None
            for entry in entries:
                number += isinstance(entry, RecordEntry)
                if row := self._apply(entry):
                    yield {"row": number, "kind": "posts", "operation": "create"} | row
            number = max(number, first)
            self.cut_row = number if isinstance(value, _BrokenLine) and value.is_cut else None
            if not entries and not _is_empty_response(value):
                fault = _NOT_JSON if isinstance(value, _BrokenLine) else _NOT_BLUESKY
                self.counts[fault] += 1
                yield {"row": number, "kind": "posts", "operation": "create", "fault": fault}
            if number >= _VALUES_SAMPLED and not self.counts["readable"] + self.counts["other records"]:
                return

    def accounts(self) -> pl.DataFrame:
        """Return the `name`, `handle` and `is_hidden` of each account, as the file last states them."""
        hidden = {did for did, is_active in self._is_active.items() if not is_active}
        hidden |= {did for did, is_login_only in self._is_login_only.items() if is_login_only}
        rows = [
            (replace_surrogates(did), self._handles.get(did), did in hidden)
            for did in {*self._handles, *hidden}
        ]
        return pl.DataFrame(
            rows, {"name": pl.String, "handle": pl.String, "is_hidden": pl.Boolean}, orient="row"
        )

    def _apply(self, entry: Entry) -> dict[str, Any] | None:
        """Note a fact about an account, or return the row for a record that is of a kind that we read."""
        if isinstance(entry, AccountEntry):
            if entry.handle and records.is_handle(entry.handle.lower()):
                self._handles[entry.did] = entry.handle.lower()
            if entry.is_active is not None:
                self._is_active[entry.did] = entry.is_active
            if entry.is_login_only is not None:
                self._is_login_only[entry.did] = entry.is_login_only
            return None
        if entry.collection not in (records.POST, records.REPOST, records.FOLLOW):
            self.counts["other records"] += 1
            return None
        user = entry.did or self.file.owner
        key = entry.key or sha256(json.dumps(entry.record, sort_keys=True).encode()).hexdigest()[:16]
        uri = records.record_uri(user, entry.collection, key)
        row = {
            "user": user,
            "key": uri,
            "operation": entry.operation,
            "kind": "follows" if entry.collection == records.FOLLOW else "posts",
        }
        try:
            fields = self._parse(entry, user, key) if entry.operation != "delete" else {"message": uri}
        except records.UnreadableRecord:
            return row | {"fault": _UNREADABLE}
        self.counts.update(readable=1, bare=not entry.did, with_facets="facets" in entry.record)
        return {"bookmark": MESSAGE + uri} | fields | row

    def _parse(self, entry: RecordEntry, user: str, key: str) -> dict[str, Any]:
        """Return the fields of a record's message or follow, dated as a crawl would date it.

        Its own time also counts if the AppView confirms it, or if nothing in the file contradicts it.
        """
        parsed = records.parse_record(
            user,
            entry.collection,
            key,
            entry.record,
            now=self._now,
            relayed_at=entry.relayed_at,
            did_pattern=_ANY_DID,
        ) or Follow(user, user)
        claimed = entry.record["createdAt"]
        seconds = unix_time(claimed)
        is_confirmed = (
            seconds and entry.indexed_at and abs(seconds - entry.indexed_at) <= records.SKEW_SECONDS
        )
        return vars(parsed) | ({"time": to_utc_text(claimed)} if is_confirmed or not parsed.time else {})


class _BrokenLine:
    """Stands for a line that is not valid JSON. `is_cut` says that the file ends in the middle of it."""

    def __init__(self, line: str) -> None:
        self.is_cut = not line.endswith("\n")


def _is_empty_response(value: Any) -> bool:
    """Tell whether a value with no record in it is still Bluesky's, as a last page or an `info` event is."""
    return isinstance(value, dict) and "text" not in value and not _RESPONSE_KEYS.isdisjoint(value)


def _json_values(file: File) -> Iterator[Any]:
    """Yield a file's JSON values, with each item of an outer list as a value of its own.

    A file with one value a line is streamed. Any other is parsed in memory, and may hold several documents.
    """
    with file.path.open(encoding=file.encoding, errors="replace") as stream:
        every_line = iter(lambda: stream.readline(limits.DOCUMENT_BYTES + 1), "")
        lines = (line for line in every_line if line.strip() and not line.startswith(("#", "//")))
        try:
            first = _parse_documents(next(lines, ""))
        except ValueError:
            try:
                yield from _parse_documents(file.read_text())
            except ValueError as error:
                raise InputError(
                    f"is not valid JSON, so may be truncated ({error}). Export it again"
                ) from None
            return
        yield from chain(first, chain.from_iterable(map(_parse_line, lines)))


def _parse_line(line: str) -> list[Any]:
    """Return the values on a line, or a `_BrokenLine` if it is not valid JSON."""
    try:
        return _parse_documents(line)
    except ValueError:
        return [_BrokenLine(line)]


def _parse_documents(text: str) -> list[Any]:
    """Parse JSON documents that follow one another, as appending pages to a file leaves them."""
    limits.check_document_size(len(text))
    values, position = [], 0
    while start := _NON_SPACE.search(text, position):
        try:
            value, position = _DECODER.raw_decode(text, start.start())
        except RecursionError:
            raise InputError(limits.TOO_DEEP) from None
        values += value if isinstance(value, list) else [value]
    return values


def _current_rows(path: Path, file: File) -> Query:
    """Return the scanned rows without those that a later event deletes or updates.

    A message's deletion stays as a private row, which withdraws the message from the study's other files.
    """
    rows = sql(f"FROM read_json({file_literal(path)}, format = 'newline_delimited', columns = {_COLUMNS})")
    return sql(
        f"""
        SELECT rows.* FROM rows LEFT JOIN (
            SELECT key, max(row) FILTER (operation IN ('update', 'delete')) AS changed, max(row) AS last
            FROM rows GROUP BY key HAVING changed IS NOT NULL
        ) USING (key)
        WHERE row >= coalesce(changed, 0) AND (operation <> 'delete'
            OR (row = last AND kind = 'posts' AND {not file.options.posts.include_private}))
        """,
        rows=rows,
    )


def _with_accounts(rows: Query, accounts: pl.DataFrame) -> Query:
    """Add each row's `handle`, and mark it private if a hidden account made it or is its subject."""
    return sql(
        """SELECT rows.*, own.handle,
               operation = 'delete' OR coalesce(own.is_hidden OR other.is_hidden, false) AS is_private
           FROM rows LEFT JOIN accounts AS own ON own.name = "user"
           LEFT JOIN accounts AS other ON other.name = coalesce(followed, reposts)""",
        rows=rows,
        accounts=accounts,
    )


def _messages(rows: Query, scan: _RecordScan) -> Part:
    """Return the part that holds the posts and reposts.

    If no record has facets, then whatever saved the file dropped them, and hashtags come from the text.
    """
    rows = sql("FROM rows WHERE kind = 'posts'", rows=rows)
    roles = {
        "user": "did",
        "bookmark": "embed, facets",
        "tags": "facets",
        "time": "createdAt",
        "text": "text",
    }
    if not scan.counts["with_facets"]:
        rows, roles["tags"] = with_columns(rows, tags=f"list_concat(tags, {prose.hashtags('text')})"), "text"
    is_named_after_file = bool(scan.counts["bare"]) and not scan.file.options.columns.user_name
    if scan.counts["bare"] == scan.counts["readable"]:
        roles["user"] = FILE_NAME if is_named_after_file else "(columns.user_name)"
    part = messages_to_part(_FORMAT, rows, row_count(rows))
    return replace(part, roles=roles, is_named_after_file=is_named_after_file, cut_row=scan.cut_row)


def _handles(rows: Query, accounts: pl.DataFrame) -> Part:
    """Return a part with the handle of each user in the public rows. It says nothing about their follows."""
    handles = sql(
        """SELECT name AS "user", handle, NULL::VARCHAR AS fans, NULL::VARCHAR AS whole FROM accounts
           WHERE handle IS NOT NULL
               AND name IN (SELECT unnest(["user", followed]) FROM rows WHERE NOT is_private)""",
        rows=rows,
        accounts=accounts,
    )
    return Part(_FORMAT, "accounts", handles)
