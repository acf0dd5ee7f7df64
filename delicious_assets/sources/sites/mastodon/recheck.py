"""Asking again for stored statuses, since a timeline reports no deletion or edit."""

import logging
from datetime import datetime
from urllib.parse import quote

from delicious_assets.sources.sites.failures import Failure
from delicious_assets.sources.sites.mastodon.authors import Authors
from delicious_assets.sources.sites.mastodon.server import Server
from delicious_assets.sources.sites.mastodon.statuses import Status, public_messages
from delicious_assets.sources.sites.visit import Reading, Visit

_log = logging.getLogger(__name__)
_STATUSES_BY_ID = 20
# By default, servers purge their copies of other servers' statuses at this age.
_PURGE_AGE_SECONDS = 90 * 86_400


class Recheck:
    """Applies edits, and deletes a stored status only on evidence that it was deleted or withdrawn."""

    def __init__(self, server: Server, authors: Authors, visit: Visit) -> None:
        self._server, self._authors, self._visit, self._journal = server, authors, visit, visit.journal
        self._errors: list[str] = []

    def read(self) -> Reading:
        """Ask for the statuses that have not been seen for a while, and yield after each request."""
        yield from self._authors.complete()
        keys = self._journal.keys_last_seen(self._visit.due_by)
        for at in range(0, len(keys), _STATUSES_BY_ID):
            asked = keys[at : at + _STATUSES_BY_ID]
            if (page := self._server.several("statuses", asked)) is None:
                _log.warning("%s does not say which statuses were deleted.", self._visit.crawl.name)
                return
            self._apply(page)
            yield
            listed = {str(status["id"]) for status in page}
            for key in asked:
                if key not in listed:
                    yield from self._check_omitted(key)

    def report(self) -> None:
        if errors := self._errors:
            self._visit.notes.append(f"statuses that could not be rechecked: {len(errors):,} ({errors[0]})")

    def _check_omitted(self, key: str) -> Reading:
        """Ask for one status by itself, because the batch lookup also omits those of limited accounts."""
        if not (post := self._journal.post_with_key(key)):
            return
        if self._may_be_purged(*post):
            self._keep(key)
            return
        try:
            self._apply([self._server.get(f"v1/statuses/{quote(key, safe='')}").json()])
        except Failure as failure:
            # A 404 without the API's `error` may come from a proxy.
            if failure.status == 410 or (failure.status == 404 and failure.error):
                self._journal.delete(key)
                self._authors.save([], {})
            else:
                self._errors.append(str(failure))
                self._keep(key)
        yield

    def _may_be_purged(self, user: str, reposts: str | None, time: str) -> bool:
        """Tell whether the server may have dropped its copy of a remote status, and with it any boost."""
        is_local = all(name.endswith(f"@{self._server.domain}") for name in (user, reposts) if name)
        age = self._visit.clock.now() - datetime.fromisoformat(time).timestamp()
        return not is_local and age >= _PURGE_AGE_SECONDS

    def _keep(self, key: str) -> None:
        self._journal.mark_seen(key)
        self._authors.save([], {})

    def _apply(self, page: list[Status]) -> None:
        messages = public_messages(page, self._authors)
        for key in {str(status["id"]) for status in page} - {message.key for message in messages}:
            self._journal.delete(key)
        self._authors.save(messages, {})
