"""Reads one account's posts, reposts or follows from its data server (PDS)."""

from typing import Any

from delicious_assets.sources.sites.bluesky.api import BlueskyApi
from delicious_assets.sources.sites.bluesky.records import FOLLOW, UnreadableRecord, parse_record, record_uri
from delicious_assets.sources.sites.journal import Kind
from delicious_assets.sources.sites.session import CrawlSession, PageReader

_SHORT_LIST_RECORDS = 300


def read_list(
    did: str, collection: str, key: str, account: dict[str, Any], api: BlueskyApi, session: CrawlSession
) -> PageReader:
    """Fetch and save one collection of an account's records, yielding after each page.

    A complete read also deletes the stored rows that are gone. If a long list was read completely not long
    ago, only its new records are fetched. An unchanged list is skipped.

    `account` is the cursor under `key`. For each list, it has the `rev` that it was last read at, its newest
    key as `top`, its `size`, when it was last read completely (`whole_at`), and any `reading` under way.
    """
    list_cursor = account.setdefault("lists", {}).setdefault(collection, {})
    is_due = list_cursor.get("whole_at", 0) <= session.reread_cutoff
    if "reading" not in list_cursor:
        if list_cursor.get("rev") == account["rev"] and not (is_due and list_cursor["is_topped_up"]):
            return
        until = None if is_due or list_cursor["size"] <= _SHORT_LIST_RECORDS else list_cursor["top"]
        list_cursor["reading"] = {
            "began": session.journal.crawl_time,
            "rev": account["rev"],
            "until": until,
            "size": 0,
        }
    while reading := list_cursor.get("reading"):
        records, next_page = api.fetch_records(account["server"], did, collection, reading.get("page"))
        rows = []
        for record_key, record in records.items():
            try:
                rows.append(parse_record(did, collection, record_key, record, now=session.clock.now()))
            except UnreadableRecord:
                session.unreadable.add(record_uri(did, collection, record_key))
        session.save([row for row in rows if row], {})
        reading.setdefault("top", next(iter(records), None))
        reading |= {"page": next_page, "size": reading["size"] + len(records)}
        if not next_page:
            kind: Kind = "follows" if collection == FOLLOW else "posts"
            session.journal.delete_unseen(kind, reading["began"], did, record_uri(did, collection))
            list_cursor |= {"whole_at": reading["began"], "size": reading["size"]}
            if collection == FOLLOW:
                session.journal.update_account(did, has_whole_list=True)
        if not next_page or reading["until"] in records:
            list_cursor |= {"rev": reading["rev"], "top": reading["top"], "is_topped_up": bool(next_page)}
            del list_cursor["reading"]
        session.save([], {key: account})
        yield
