"""Tracks the accounts whose lists of follows or posts are still to be read, and the order to read them in."""

import sqlite3
from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import chain, zip_longest
from typing import Any

from delicious_assets.sources.sites.failures import CrawlPaused
from delicious_assets.sources.sites.session import CrawlSession, describe_error

PRIORITY_ACCOUNTS = 50
"""This many of the top-ranked accounts are read before any other."""
_MAX_CONSECUTIVE_FAILURES = 10


class Backlog:
    """Schedules the reading of accounts' lists, and records the failures.

    An account's cursor has `asked`, when it was last read; `is_open`, true while that read is unfinished; and
    `failures`, how many times in a row it has failed.
    """

    def __init__(self, session: CrawlSession, prefix: str) -> None:
        self._session = session
        self.cursors: dict[str, dict[str, Any]] = session.journal.cursors(prefix)
        self.errors: dict[str, str] = {}
        self._tried: set[str] = set()
        self._consecutive_failures = 0

    def is_unread(self, key: str) -> bool:
        """Tell whether an account is not yet fully read, has not failed, and is untried this run."""
        cursor = self.cursors.get(key, {})
        is_waiting = not cursor.get("asked") or cursor.get("is_open")
        return bool(is_waiting) and not cursor.get("failures") and key not in self._tried

    def due(self, ranked: Sequence[str], always: Collection[str] = ()) -> list[str]:
        """Return the keys of the accounts to read now, in order, given all of them ranked best first.

        Unread top-ranked and unfinished accounts come first. Then new accounts and those due for a reread
        alternate, so that neither kind waits for ever. The accounts in `always` are read on every crawl.
        """
        urgent: list[str] = []
        new: list[str] = []
        rereads = []
        for rank, key in enumerate(ranked):
            cursor = self.cursors.get(key, {})
            if self.is_unread(key):
                (urgent if rank < PRIORITY_ACCOUNTS or cursor.get("is_open") else new).append(key)
            elif key not in self._tried and (
                key in always or cursor.get("failures") == 1 or cursor["asked"] <= self._session.reread_cutoff
            ):
                rereads.append(key)
        rereads.sort(key=lambda key: self.cursors[key]["asked"])
        return [*urgent, *filter(None, chain(*zip_longest(new, rereads)))]

    def read(self, keys: Iterable[str], read_account: Callable[[str], None]) -> None:
        """Call `read_account` for each key, and save when it was read and whether it failed.

        One account's failure does not stop the rest, but many in a row raise CrawlPaused: the site seems
        down.
        """
        for key in keys:
            self._tried.add(key)
            try:
                read_account(key)
                self._consecutive_failures, failures = 0, 0
            except (CrawlPaused, OSError, sqlite3.Error):
                raise
            except Exception as error:
                # Go back to the saved cursor, since a page that failed half-way has not been read.
                self.cursors[key] = self._session.journal.cursor(key, {})
                failures = self.cursors[key].get("failures", 0) + 1
                self.errors[key] = describe_error(error, self._session.crawl)
                self._consecutive_failures += failures == 1
            if key in self.cursors:
                self.cursors[key] |= {"asked": self._session.journal.crawl_time, "failures": failures}
                self._session.save([], {key: self.cursors[key]})
            if self._consecutive_failures == _MAX_CONSECUTIVE_FAILURES:
                self._session.problems.append(
                    f"{_MAX_CONSECUTIVE_FAILURES} accounts in a row failed: {self.errors[key]}"
                )
                raise CrawlPaused("the site seems to be down")

    def note_failures(self, keys: Iterable[str]) -> None:
        """Add a note to the crawl that counts these accounts whose last read failed, with one error."""
        if failing := [key for key in keys if self.cursors.get(key, {}).get("failures")]:
            example = next((f" ({self.errors[key]})" for key in failing if key in self.errors), "")
            self._session.notes.append(f"accounts whose lists could not be read: {len(failing):,}{example}")
