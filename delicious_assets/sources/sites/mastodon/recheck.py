"""Fetches stored statuses again, since a timeline reports no deletion or edit."""

from datetime import datetime
from urllib.parse import quote

from delicious_assets.sources.sites import texts
from delicious_assets.sources.sites.failures import CrawlError
from delicious_assets.sources.sites.mastodon.authors import Authors
from delicious_assets.sources.sites.mastodon.server import Server
from delicious_assets.sources.sites.mastodon.statuses import Status, public_messages
from delicious_assets.sources.sites.session import CrawlSession, PageReader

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
                # Before Mastodon 4.3, each status takes a request of its own.
                for key in keys[start:]:
                    yield from self._check_alone(key, is_omitted=False)
                return
            self._update_statuses(page)
            yield
            listed = {str(status["id"]) for status in page}
            for key in batch:
                if key not in listed:
                    yield from self._check_alone(key, is_omitted=True)

    def report(self) -> None:
        """Add a note to the crawl that counts the statuses that could not be rechecked."""
        if errors := self._errors:
            self._session.notes.append(f"statuses that could not be rechecked: {len(errors):,} ({errors[0]})")

    def _check_alone(self, key: str, *, is_omitted: bool) -> PageReader:
        """Fetch one status, and delete it only if the server says it is gone. Yield once after a request.

        is_omitted: the batch lookup left it out, as it also does with the statuses of limited accounts.
        """
        if not (post := self._journal.post_with_key(key)):
            return
        may_be_purged = self._may_be_purged(*post)
        if may_be_purged and is_omitted:
            self._keep_without_text(key)
            return
        try:
            self._update_statuses([self._server.get(f"v1/statuses/{quote(key, safe='')}").json()])
        except CrawlError as failure:
            # A 404 without the API's `error` may come from a proxy.
            if not (failure.status == 410 or (failure.status == 404 and failure.error)):
                self._errors.append(str(failure))
                self._mark_checked(key)
            elif may_be_purged:
                self._keep_without_text(key)
            else:
                self._journal.delete(key)
                self._authors.save([], {})
        yield

    def _keep_without_text(self, key: str) -> None:
        """Keep a status that the server may have purged, but not its text, which may have been deleted."""
        texts.remove_stored_text(self._journal, key)
        self._mark_checked(key)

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
