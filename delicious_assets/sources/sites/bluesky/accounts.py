"""Crawls Bluesky accounts: those named as targets, those reached along follows, and a hashtag's authors."""

from collections import Counter
from itertools import chain, islice
from typing import Any

from delicious_assets.sources.sites.backlog import Backlog
from delicious_assets.sources.sites.bluesky.api import PROFILES_PER_REQUEST, BlueskyApi
from delicious_assets.sources.sites.bluesky.lists import read_list
from delicious_assets.sources.sites.bluesky.records import FOLLOW, POST, REPOST
from delicious_assets.sources.sites.failures import CrawlError
from delicious_assets.sources.sites.session import CrawlSession

_PREFIX = "account:"
_MIN_PAGE_LIMIT = 20


class Accounts:
    """Decides which Bluesky accounts may be collected, and reads their profiles, posts and follows.

    An account's cursor has its data `server` and the handle that it `claims`, as of `resolved_at`; the `rev`
    of its records; when its profile was last fetched (`described_at`); and its `lists`.
    """

    def __init__(self, session: CrawlSession) -> None:
        self._session, self._journal, self._api = session, session.journal, BlueskyApi(session)
        self._backlog = Backlog(session, _PREFIX)
        self._target_of_did: dict[str, str] = {}
        self._read_in_full: dict[str, None] = {}
        """These accounts' posts are read too. For a hashtag's other authors, only the follows are read."""

    def is_tracked(self, did: str) -> bool:
        """Tell whether the crawl has a cursor for this account."""
        return _PREFIX + did in self._backlog.cursors

    def tracks_follows(self, did: str) -> bool:
        """Tell whether the crawl has at least begun to read this account's follows."""
        return FOLLOW in self._backlog.cursors.get(_PREFIX + did, {}).get("lists", {})

    def register_author(self, did: str) -> bool:
        """Register the author of a streamed record, and tell whether the record may be stored.

        A new author's rows are not published until their profile has been checked.
        """
        is_hidden = self._journal.account_state(did) == "hidden"
        if did in self._journal.erased or (
            is_hidden and self._cursor(did).get("asked", 0) > self._session.reread_cutoff
        ):
            return False
        if is_hidden:
            self.schedule_recheck(did)  # The event of their return may have been missed.
        if not self.is_tracked(did):
            self._journal.update_account(did, state="unchecked")
            self._save_cursor(did)
        return True

    def hide(self, did: str) -> None:
        """Delete the rows of an account that is gone or not public, mark it hidden, and reset its cursor."""
        self._journal.hide(did)
        self._backlog.cursors[_PREFIX + did] = {"asked": self._journal.crawl_time}
        self._save_cursor(did)

    def schedule_recheck(self, did: str) -> None:
        """Mark an account to be fetched again, because its identity or status may have changed."""
        if self._journal.account_state(did) == "hidden":
            self._journal.update_account(did, state="unchecked")
        self._save_cursor(did, asked=0, resolved_at=0, described_at=0)

    def crawl(self) -> None:
        """Resolve the targets, fetch profiles, read the accounts that are due, and report problems."""
        self._resolve_targets()
        try:
            # Without their profiles, the posts of a hashtag's new authors cannot be published.
            authors = [did for did in self._rank_accounts() if did not in self._read_in_full]
            self._refresh_profiles(authors, max_requests=self._session.client.requests_left // 2)
            # Accounts are taken a few at a time, since each list that is read may widen the crawl.
            while keys := self._due_keys()[:PROFILES_PER_REQUEST]:
                self._refresh_profiles([key.removeprefix(_PREFIX) for key in keys], max_requests=1)
                self._backlog.read(keys, self._read_account)
        finally:
            self._report()

    def _due_keys(self) -> list[str]:
        """Return the cursor keys of the accounts to read now, in order."""
        ranked, reads_follows = self._rank_accounts(), self._session.settings.follows
        wanted = [
            did
            for did in ranked
            if reads_follows or did in self._read_in_full or self._journal.account_state(did)
        ]
        return self._backlog.due(
            [_PREFIX + did for did in wanted], {_PREFIX + did for did in self._read_in_full}
        )

    def _resolve_targets(self) -> None:
        """Find the DID of each account that is named as a target, leaving out erased people.

        A handle is resolved only once, so the crawl stays with the person if the handle changes hands.
        """
        for target in (target for target in self._session.crawl.targets if not target.startswith("#")):
            try:
                did = target if target.startswith("did:") else self._journal.cursor(f"handle:{target}")
                did = did or self._api.resolve_handle(target[1:])
            except CrawlError as failure:
                self._session.problems.append(f"{target}: {failure}")
                continue
            if did in self._journal.erased or target[1:] in self._journal.erased:
                self._session.notes.append("a target was erased from this study, and is left out")
            else:
                self._target_of_did[did] = target
                self._journal.save([], {f"handle:{target}": did})

    def _rank_accounts(self) -> list[str]:
        """Return all DIDs in order of priority, and update the set of accounts that are read in full.

        The named accounts come first; then those reached hop by hop, the most followed first; and then the
        other authors, by their number of posts.
        """
        self._read_in_full = level = dict.fromkeys(self._target_of_did)
        for _ in range(self._session.settings.hops):
            fans = Counter(chain.from_iterable(map(self._journal.followed_by, level)))
            level = dict.fromkeys(sorted(fans.keys() - self._read_in_full, key=lambda did: (-fans[did], did)))
            self._read_in_full = self._read_in_full | level
        posts = self._journal.count_posts_by_user()
        return [
            *self._read_in_full,
            *sorted(posts.keys() - self._read_in_full, key=lambda did: (-posts[did], did)),
        ]

    def _refresh_profiles(self, dids: list[str], *, max_requests: int) -> None:
        """Fetch and store the handles and fan counts that are out of date, in at most `max_requests`.

        An account is hidden if it was erased, or is a hashtag's author whom the AppView does not show.
        """
        due = [did for did in dids if self._cursor(did).get("described_at", 0) <= self._session.reread_cutoff]
        due.sort(key=lambda did: self._cursor(did).get("described_at", 0))
        for start in range(0, len(due), PROFILES_PER_REQUEST)[:max_requests]:
            batch = due[start : start + PROFILES_PER_REQUEST]
            try:
                profiles = self._api.fetch_profiles(batch)
            except CrawlError as failure:
                self._session.problems.append(str(failure))
                self._api.has_profiles, profiles = False, None
            for did in batch if profiles is not None else ():
                handle, fans = (profiles or {}).get(did, (None, None))
                # For an account that is read in full, its own data server decides whether it is shown.
                if handle in self._journal.erased or not (
                    did in (profiles or {}) or did in self._read_in_full
                ):
                    self.hide(did)
                else:
                    state_change = {} if did in self._read_in_full else {"state": None}
                    self._journal.update_account(did, handle=handle, fans=fans, **state_change)
                    self._save_cursor(did, described_at=self._journal.crawl_time)

    def _read_account(self, key: str) -> None:
        """Read an account's follows and, if it is read in full, its posts and reposts, up to a page limit.

        An account that is no longer public is hidden instead.
        """
        did = key.removeprefix(_PREFIX)
        is_read_in_full, settings = did in self._read_in_full, self._session.settings
        if not is_read_in_full and self._journal.account_state(did) == "hidden":
            return
        if not self._check_is_public(did):
            return self.hide(did)
        account = self._cursor(did)
        if account.get("described_at", 0) <= self._session.reread_cutoff and not self._api.has_profiles:
            is_verified = self._api.verify_handle(account["claims"], did)
            self._journal.update_account(did, handle=account["claims"] if is_verified else None)
            account["described_at"] = self._journal.crawl_time
        self._journal.update_account(did, state=None)
        self._save_cursor(did, is_open=True)
        collections = [FOLLOW] if settings.follows or (is_read_in_full and settings.hops) else []
        collections += [POST, REPOST] if is_read_in_full else []
        pages = chain.from_iterable(
            read_list(did, collection, key, account, self._api, self._session) for collection in collections
        )
        # One account with a million posts must leave some requests to the others.
        list(islice(pages, max(settings.requests // 5, _MIN_PAGE_LIMIT)))
        lists = account.get("lists", {})
        account["is_open"] = any("reading" in lists.get(name, ["reading"]) for name in collections)

    def _check_is_public(self, did: str) -> bool:
        """Ask whether an account is active and shown to everyone, and update its server and revision."""
        account, rev = self._cursor(did), None
        if account.get("resolved_at", 0) > self._session.reread_cutoff:
            rev = self._api.fetch_revision(account["server"], did)
        if not rev:
            # To its old server, an account that has moved looks deactivated.
            if not (identity := self._api.resolve_did(did)) or identity[1] in self._journal.erased:
                return False
            self._save_cursor(
                did, server=identity[0], claims=identity[1], resolved_at=self._journal.crawl_time
            )
            rev = self._api.fetch_revision(identity[0], did)
        if not rev or (rev != account.get("rev") and self._api.requires_login(account["server"], did)):
            return False
        account["rev"] = rev
        return True

    def _report(self) -> None:
        """Add problems and notes to the crawl about accounts that failed, are hidden or are unfinished."""
        ranked = self._rank_accounts()
        for did, target in self._target_of_did.items():
            if error := self._backlog.errors.get(_PREFIX + did):
                self._session.problems.append(f"{target}: {error}")
            elif self._journal.account_state(did) == "hidden":
                self._session.notes.append(f"{target} is inactive or asks not to be shown, and was left out")
        self._backlog.note_failures(_PREFIX + did for did in ranked if did not in self._target_of_did)
        cursors = [self._backlog.cursors.get(_PREFIX + did, {}) for did in ranked]
        if unfinished := sum(
            bool(cursor.get("is_open") and not cursor.get("failures")) for cursor in cursors
        ):
            self._session.notes.append(f"accounts that the next crawl will finish: {unfinished:,}")
        if waiting := sum(self._journal.account_state(did) == "unchecked" for did in ranked):
            self._session.notes.append(f"authors held back until their profiles are read: {waiting:,}")

    def _cursor(self, did: str) -> dict[str, Any]:
        """Return an account's cursor, creating an empty one if it has none."""
        return self._backlog.cursors.setdefault(_PREFIX + did, {})

    def _save_cursor(self, did: str, **changes: object) -> None:
        """Apply changes to an account's cursor, and save it in the journal."""
        self._cursor(did).update(changes)
        self._journal.save([], {_PREFIX + did: self._cursor(did)})
