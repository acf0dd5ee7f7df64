"""The accounts that a crawl meets: who may be collected, their fans, and whom they follow."""

import heapq
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias
from urllib.parse import quote, unquote

from delicious_assets.sources.sites.backlog import LEADERS, Backlog
from delicious_assets.sources.sites.failures import Failure, Refusal
from delicious_assets.sources.sites.mastodon.server import Server, next_id, says_gone
from delicious_assets.sources.sites.rows import Follow, Message, count_of
from delicious_assets.sources.sites.visit import Reading, Visit

Account: TypeAlias = dict[str, Any]

_ACCOUNTS_A_PAGE = 80
_ACCOUNTS_BY_ID = 40


class Authors:
    """A list's cursor has its `owner`, how many they are said to be `following`, and while it is being read
    `began`, the entries `read` and the `max_id` of the next page.
    """

    def __init__(self, server: Server, visit: Visit) -> None:
        self._server, self._visit, self._journal = server, visit, visit.journal
        self._backlog = Backlog(visit, "list:")
        self._lists = self._backlog.cursors
        self._activity = visit.journal.activity()
        self._unsaved: set[str] = set()
        self._not_indexable: set[str] = set()
        self._continue_format_1()

    def name(self, account: Account) -> str:
        """`user@domain`, so that one person has one name whichever server was asked."""
        name: str = account["acct"].lower()
        return name if "@" in name else f"{name}@{self._server.domain}"

    def admit(self, author: Account) -> bool:
        """Tell whether an author may be collected, and count those who have opted out."""
        if _has_opted_out(author):
            self._not_indexable.add(self.name(author))
        return self._admit(author)

    def _admit(self, account: Account) -> bool:
        """Whether an account may be collected. If not, all that was stored of it goes."""
        name = self.name(account)
        if _has_opted_out(account) or account.get("suspended") or name in self._journal.erased:
            self._journal.remove(name)
            self._drop(_key(account))
            return False
        if account.get("hide_collections"):
            # From both sides, or a hidden list could be rebuilt from everybody else's.
            self._journal.remove_follows(name)
            if self._drop(_key(account)):
                self._journal.describe(name, has_whole_list=False)
        return True

    def meet(self, account: Account) -> bool:
        """Admit an author, keep the site's count of their fans, and queue their list."""
        if not self.admit(account):
            return False
        self._journal.describe(self.name(account), fans=count_of(account.get("followers_count")))
        if not account.get("hide_collections"):
            cursor = self._lists.setdefault(_key(account), {"asked": 0})
            cursor |= {"owner": self.name(account), "following": count_of(account.get("following_count"))}
            self._unsaved.add(_key(account))
        return True

    def save(self, rows: Sequence[Message | Follow], cursors: Mapping[str, Any]) -> None:
        """Save a page, and with it what was learned of its accounts."""
        self._activity.update(
            str(row.user) for row in rows if isinstance(row, Message) and not self._journal.has(row)
        )
        self._visit.save(rows, {**cursors, **{key: self._lists.get(key) for key in sorted(self._unsaved)}})
        self._unsaved.clear()

    def pages_of_leaders(self) -> int:
        """The requests that the unread lists of the most active authors will take."""
        leaders = heapq.nsmallest(LEADERS, self._wanted(), key=self._rank)
        lists = [self._lists[key] for key in leaders if self._backlog.is_unread(key)]
        return sum((one.get("following") or 0) // _ACCOUNTS_A_PAGE + 1 for one in lists)

    def read_lists(self) -> None:
        self._backlog.read(self._backlog.due(sorted(self._wanted(), key=self._rank)), self._read_list)

    def complete(self) -> Reading:
        """Ask about the authors of format 1, which kept neither their counts nor whether they opted out."""
        keys = sorted(
            (key for key, cursor in self._lists.items() if "following" not in cursor), key=self._rank
        )
        for at in range(0, len(keys), _ACCOUNTS_BY_ID):
            asked = keys[at : at + _ACCOUNTS_BY_ID]
            if (found := self._server.several("accounts", [unquote(_id(key)) for key in asked])) is None:
                return
            for key in set(asked) - set(map(_key, found)):
                self._remove(key)
            for account in found:
                self.meet(account)
            self.save([], {})
            yield

    def report(self) -> None:
        self._backlog.note_failures(self._wanted())
        if count := len(self._not_indexable):
            self._visit.remarks.append(f"authors left out because they are not indexable: {count:,}")

    def _wanted(self) -> list[str]:
        return list(self._lists) if self._visit.settings.follows else []

    def _rank(self, key: str) -> tuple[int, str]:
        owner = self._lists[key]["owner"]
        return -self._activity[owner], owner

    def _read_list(self, key: str) -> None:
        try:
            if key in self._lists and not self._lists[key].get("is_open"):
                self._begin(key)
            asked = set()
            while key in self._lists and self._lists[key]["is_open"]:
                if self._lists[key]["max_id"] in asked:
                    raise Failure("the pages of a list run in a circle")
                asked.add(self._lists[key]["max_id"])
                self._read_page(key, self._lists[key])
        except Refusal as refusal:
            if not says_gone(refusal):
                raise
            self._remove(key)
        self.save([], {})

    def _begin(self, key: str) -> None:
        cursor = self._lists[key]
        if cursor["asked"] or "following" not in cursor:
            self.meet(self._server.get(f"v1/accounts/{_id(key)}").json())
        cursor |= {"is_open": True, "began": self._journal.stamp, "read": 0, "max_id": None}

    def _read_page(self, key: str, cursor: dict[str, Any]) -> None:
        path, owner = f"v1/accounts/{_id(key)}/following", cursor["owner"]
        reply = self._server.get(path, limit=_ACCOUNTS_A_PAGE, max_id=cursor["max_id"])
        accounts, older = list(reply.json()), next_id(reply)
        shown = [self.name(one) for one in accounts if self._admit(one) and not one.get("hide_collections")]
        self.save([Follow(owner, name) for name in shown if name != owner], {})
        cursor |= {"max_id": older, "is_open": bool(older), "read": cursor["read"] + len(accounts)}
        if not older:
            self._journal.sweep("follows", cursor["began"], owner)
            self._journal.describe(owner, has_whole_list=self._is_whole(cursor))
        self.save([], {key: cursor})

    def _is_whole(self, cursor: dict[str, Any]) -> bool:
        """A server knows only some follows of other servers' accounts, and shows a hidden list as empty."""
        stated = cursor.get("following")
        is_local = cursor["owner"].endswith(f"@{self._server.domain}")
        return bool((is_local and cursor["read"]) or (stated is not None and cursor["read"] >= stated))

    def _remove(self, key: str) -> None:
        self._journal.remove(self._lists[key]["owner"])
        self._drop(key)

    def _drop(self, key: str) -> bool:
        if is_known := self._lists.pop(key, None) is not None:
            self._unsaved.add(key)
        return is_known

    def _continue_format_1(self) -> None:
        """It also read `followers`, and marked a list that had entries with its `top`."""
        for key, cursor in list(self._lists.items()):
            if key.endswith("/followers"):
                self._drop(key)
            elif "top" in cursor:
                cursor.pop("since_id", None)
                cursor |= {
                    "is_open": bool(cursor["max_id"]),
                    "began": 0,
                    "read": int(bool(cursor.pop("top"))),
                }
                self._journal.describe(
                    cursor["owner"], has_whole_list=not cursor["is_open"] and self._is_whole(cursor)
                )
                self._unsaved.add(key)
        self.save([], {})


def _has_opted_out(account: Account) -> bool:
    """`noindex` is sent for local accounts only. Before Mastodon 4.2, others have only `discoverable`."""
    stand_in = None if "noindex" in account else account.get("discoverable")
    return bool(account.get("noindex")) or account.get("indexable", stand_in) is False


def _key(account: Account) -> str:
    return f"list:{quote(str(account['id']), safe='')}/following"


def _id(key: str) -> str:
    return key.removeprefix("list:").removesuffix("/following")
