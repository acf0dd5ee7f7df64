"""Fetches stored statuses again, since a timeline reports no deletion or edit."""

import logging
from datetime import datetime
from urllib.parse import quote

from delicious_assets.sources.sites import texts
from delicious_assets.sources.sites.failures import CrawlError
from delicious_assets.sources.sites.mastodon.authors import Authors
from delicious_assets.sources.sites.mastodon.server import Server
from delicious_assets.sources.sites.mastodon.statuses import Status, public_messages
from delicious_assets.sources.sites.session import CrawlSession, PageReader

_log = logging.getLogger(__name__)
_STATUSES_PER_LOOKUP = 20
# By default, servers purge their copies of other servers' statuses at this age.
_PURGE_AGE_SECONDS = 90 * 86_400


class Recheck:
    """Applies edits, and deletes a stored status only on evidence that it was deleted or withdrawn."""

    def __init__(self, server: Server, authors: Authors, session: CrawlSession) -> None:
        self._server, self._authors, self._session, self._journal = server, authors, session, session.journal
        self._errors: list[str] = []

    def read(self) -> PageReader:
        """Fetch the statuses not seen for a while, apply edits and deletions, and yield per request."""
        yield from self._authors.refresh_format_1_authors()
        keys = self._journal.keys_unseen_since(self._session.reread_cutoff)
        for start in range(0, len(keys), _STATUSES_PER_LOOKUP):
            batch = keys[start : start + _STATUSES_PER_LOOKUP]
            if (page := self._server.fetch_by_ids("statuses", batch)) is None:
                _log.warning("%s does not say which statuses were deleted.", self._session.crawl.name)
                return
            self._update_statuses(page)
            yield
            listed = {str(status["id"]) for status in page}
            for key in batch:
                if key not in listed:
                    yield from self._check_omitted(key)

    def report(self) -> None:
        """Add a note to the crawl that counts the statuses that could not be rechecked."""
        if errors := self._errors:
            self._session.notes.append(f"statuses that could not be rechecked: {len(errors):,} ({errors[0]})")

    def _check_omitted(self, key: str) -> PageReader:
        """Fetch one status that the batch lookup omitted, and delete it only if the server says it is gone.

        The batch lookup also omits the statuses of limited accounts. This yields once if it made a request.
        """
        if not (post := self._journal.post_with_key(key)):
            return
        if self._may_be_purged(*post):
            # Its author may also have deleted it, and the server would never say so.
            texts.remove_stored_text(self._journal, key)
            self._mark_checked(key)
            return
        try:
            self._update_statuses([self._server.get(f"v1/statuses/{quote(key, safe='')}").json()])
        except CrawlError as failure:
            # A 404 without the API's `error` may come from a proxy.
            if failure.status == 410 or (failure.status == 404 and failure.error):
                self._journal.delete(key)
                self._authors.save([], {})
            else:
                self._errors.append(str(failure))
                self._mark_checked(key)
        yield

    def _may_be_purged(self, user: str, reposts: str | None, time: str) -> bool:
        """Tell whether the server may have dropped its copy of a remote status, and with it any boost."""
        is_local = all(name.endswith(f"@{self._server.domain}") for name in (user, reposts) if name)
        age = self._session.clock.now() - datetime.fromisoformat(time).timestamp()
        return not is_local and age >= _PURGE_AGE_SECONDS

    def _mark_checked(self, key: str) -> None:
        """Keep a stored status unchanged, and record that it was checked on this crawl."""
        self._journal.mark_seen(key)
        self._authors.save([], {})

    def _update_statuses(self, page: list[Status]) -> None:
        """Save the fetched statuses that are still public, and delete the stored copies of the others."""
        messages = public_messages(page, self._authors)
        for key in {str(status["id"]) for status in page} - {message.key for message in messages}:
            self._journal.delete(key)
        self._authors.save(messages, {})
