"""Tracks the accounts that a Mastodon crawl finds: who may be collected, their fans, and whom they follow."""

import heapq
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias
from urllib.parse import quote, unquote

from delicious_assets.sources.sites.backlog import PRIORITY_ACCOUNTS, Backlog
from delicious_assets.sources.sites.failures import CrawlError, Refusal
from delicious_assets.sources.sites.mastodon.server import Server, means_deleted, next_page_id
from delicious_assets.sources.sites.rows import Follow, Message, parse_count
from delicious_assets.sources.sites.session import CrawlSession, PageReader

Account: TypeAlias = dict[str, Any]

_ACCOUNTS_PER_PAGE = 80
_ACCOUNTS_PER_LOOKUP = 40


class Authors:
    """Applies accounts' privacy choices, and reads the list of accounts that each author follows.

    A list's cursor has its `owner` and how many accounts they are said to be `following`. While it is being
    read, it also has when that `began`, the number of entries `read`, and the `max_id` of the next page.
    """

    def __init__(self, server: Server, session: CrawlSession) -> None:
        self._server, self._session, self._journal = server, session, session.journal
        self._backlog = Backlog(session, "list:")
        self._lists = self._backlog.cursors
        self._post_counts = session.journal.count_posts_by_user()
        self._unsaved: set[str] = set()
        self._not_indexable: set[str] = set()
        self._migrate_format_1_cursors()

    def user_id(self, account: Account) -> str:
        """Return an account's id as `user@domain`, which is the same whichever server was asked."""
        name: str = account["acct"].lower()
        return name if "@" in name else f"{name}@{self._server.domain}"

    def message_id(self, key: str) -> str:
        """Return the URI of the stored status with this id on the server, or else that id."""
        return self._journal.message_id(key)

    def check_consent(self, author: Account) -> bool:
        """Tell whether an author may be collected, deleting their data if not, and count opt-outs."""
        if _has_opted_out(author):
            self._not_indexable.add(self.user_id(author))
        return self._apply_privacy_choices(author)

    def _apply_privacy_choices(self, account: Account) -> bool:
        """Tell whether an account may be collected, and delete what it no longer allows to be stored.

        An account that opted out, is suspended or was erased loses all its rows. One that hides its lists
        loses its follows.
        """
        name = self.user_id(account)
        if _has_opted_out(account) or account.get("suspended") or name in self._journal.erased:
            self._journal.remove_user(name)
            self._drop_cursor(_list_key(account))
            return False
        if account.get("hide_collections"):
            # Follows go in both directions, or a hidden list could be rebuilt from everybody else's.
            self._journal.remove_follows(name)
            if self._drop_cursor(_list_key(account)):
                self._journal.update_account(name, has_whole_list=False)
        return True

    def register_author(self, account: Account) -> bool:
        """Store an author's fan count and queue their follows. Return False if they may not be collected."""
        if not self.check_consent(account):
            return False
        self._journal.update_account(self.user_id(account), fans=parse_count(account.get("followers_count")))
        if not account.get("hide_collections"):
            cursor = self._lists.setdefault(_list_key(account), {"asked": 0})
            cursor |= {
                "owner": self.user_id(account),
                "following": parse_count(account.get("following_count")),
            }
            self._unsaved.add(_list_key(account))
        return True

    def save(self, rows: Sequence[Message | Follow], cursors: Mapping[str, Any]) -> None:
        """Save a page's rows and cursors, together with the list cursors that have changed."""
        self._post_counts.update(
            str(row.user) for row in rows if isinstance(row, Message) and not self._journal.has_post(row)
        )
        self._session.save(rows, {**cursors, **{key: self._lists.get(key) for key in sorted(self._unsaved)}})
        self._unsaved.clear()

    def estimate_priority_requests(self) -> int:
        """Estimate the requests needed to read the unread follow lists of the most active authors."""
        top_keys = heapq.nsmallest(PRIORITY_ACCOUNTS, self._list_keys(), key=self._priority)
        lists = [self._lists[key] for key in top_keys if self._backlog.is_unread(key)]
        return sum((cursor.get("following") or 0) // _ACCOUNTS_PER_PAGE + 1 for cursor in lists)

    def read_lists(self) -> None:
        """Read the follow lists that are due, starting with those of the most active authors."""
        self._backlog.read(self._backlog.due(sorted(self._list_keys(), key=self._priority)), self._read_list)

    def refresh_format_1_authors(self) -> PageReader:
        """Fetch the accounts of authors stored by format 1, yielding after each request.

        That format kept neither their counts nor whether they opted out.
        """
        keys = sorted(
            (key for key, cursor in self._lists.items() if "following" not in cursor), key=self._priority
        )
        for start in range(0, len(keys), _ACCOUNTS_PER_LOOKUP):
            batch = keys[start : start + _ACCOUNTS_PER_LOOKUP]
            if (
                accounts := self._server.fetch_by_ids(
                    "accounts", [unquote(_account_id(key)) for key in batch]
                )
            ) is None:
                return
            for key in set(batch) - set(map(_list_key, accounts)):
                self._remove_owner(key)
            for account in accounts:
                self.register_author(account)
            self.save([], {})
            yield

    def report(self) -> None:
        """Add notes to the crawl that count the unreadable lists and the authors who opted out."""
        self._backlog.note_failures(self._list_keys())
        if count := len(self._not_indexable):
            self._session.remarks.append(f"authors left out because they are not indexable: {count:,}")

    def _list_keys(self) -> list[str]:
        """Return the cursor keys of all follow lists, or none if `crawl.follows` is off."""
        return list(self._lists) if self._session.settings.follows else []

    def _priority(self, key: str) -> tuple[int, str]:
        """Return a list's sort key, which puts the owners with the most posts first."""
        owner = self._lists[key]["owner"]
        return -self._post_counts[owner], owner

    def _read_list(self, key: str) -> None:
        """Read one account's follow list to its end, or remove the account if the server says it is gone."""
        try:
            if key in self._lists and not self._lists[key].get("is_open"):
                self._start_list(key)
            seen_pages = set()
            while key in self._lists and self._lists[key]["is_open"]:
                if self._lists[key]["max_id"] in seen_pages:
                    raise CrawlError("the pages of a list run in a circle")
                seen_pages.add(self._lists[key]["max_id"])
                self._read_page(key, self._lists[key])
        except Refusal as refusal:
            if not means_deleted(refusal):
                raise
            self._remove_owner(key)
        self.save([], {})

    def _start_list(self, key: str) -> None:
        """Reset a list's cursor to its first page, refetching the account if it may have changed."""
        cursor = self._lists[key]
        if cursor["asked"] or "following" not in cursor:
            self.register_author(self._server.get(f"v1/accounts/{_account_id(key)}").json())
        cursor |= {"is_open": True, "began": self._journal.crawl_time, "read": 0, "max_id": None}

    def _read_page(self, key: str, cursor: dict[str, Any]) -> None:
        """Fetch and save the next page of a follow list. After the last, delete the follows that are gone."""
        path, owner = f"v1/accounts/{_account_id(key)}/following", cursor["owner"]
        reply = self._server.get(path, limit=_ACCOUNTS_PER_PAGE, max_id=cursor["max_id"])
        accounts, next_page = list(reply.json()), next_page_id(reply)
        followed = [
            self.user_id(account)
            for account in accounts
            if self._apply_privacy_choices(account) and not account.get("hide_collections")
        ]
        self.save([Follow(owner, name) for name in followed if name != owner], {})
        cursor |= {"max_id": next_page, "is_open": bool(next_page), "read": cursor["read"] + len(accounts)}
        if not next_page:
            self._journal.delete_unseen("follows", cursor["began"], owner)
            self._journal.update_account(owner, has_whole_list=self._is_list_complete(cursor))
        self.save([], {key: cursor})

    def _is_list_complete(self, cursor: dict[str, Any]) -> bool:
        """Tell whether the entries that were read are all of the owner's follows.

        A server knows only some follows of other servers' accounts, and shows a hidden list as empty.
        """
        stated = cursor.get("following")
        is_local = cursor["owner"].endswith(f"@{self._server.domain}")
        return bool((is_local and cursor["read"]) or (stated is not None and cursor["read"] >= stated))

    def _remove_owner(self, key: str) -> None:
        """Delete all stored data of a list's owner, and the list's cursor."""
        self._journal.remove_user(self._lists[key]["owner"])
        self._drop_cursor(key)

    def _drop_cursor(self, key: str) -> bool:
        """Forget a list's cursor, which the next save deletes, and return whether there was one."""
        if is_known := self._lists.pop(key, None) is not None:
            self._unsaved.add(key)
        return is_known

    def _migrate_format_1_cursors(self) -> None:
        """Convert the list cursors of a format 1 crawl to the current form.

        Format 1 also read `followers` lists, and marked a list that had entries with its `top`.
        """
        for key, cursor in list(self._lists.items()):
            if key.endswith("/followers"):
                self._drop_cursor(key)
            elif "top" in cursor:
                cursor.pop("since_id", None)
                cursor |= {
                    "is_open": bool(cursor["max_id"]),
                    "began": 0,
                    "read": int(bool(cursor.pop("top"))),
                }
                self._journal.update_account(
                    cursor["owner"], has_whole_list=not cursor["is_open"] and self._is_list_complete(cursor)
                )
                self._unsaved.add(key)
        self.save([], {})


def _has_opted_out(account: Account) -> bool:
    """Tell whether an account has asked not to be indexed.

    `noindex` is sent for local accounts only. Before Mastodon 4.2, others have only `discoverable`.
    """
    fallback = None if "noindex" in account else account.get("discoverable")
    return bool(account.get("noindex")) or account.get("indexable", fallback) is False


def _list_key(account: Account) -> str:
    """Return the key of the cursor for an account's follow list."""
    return f"list:{quote(str(account['id']), safe='')}/following"


def _account_id(key: str) -> str:
    """Return the percent-encoded account id in a list cursor's key."""
    return key.removeprefix("list:").removesuffix("/following")
