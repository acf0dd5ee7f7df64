"""One account's posts, reposts or follows, read from its data server."""

from typing import Any

from delicious_assets.sources.sites.bluesky.network import Network
from delicious_assets.sources.sites.bluesky.records import FOLLOW, UnreadableRecord, row_of, uri
from delicious_assets.sources.sites.journal import Kind
from delicious_assets.sources.sites.visit import Reading, Visit

_SHORT_LIST = 300


def read_list(
    did: str, collection: str, key: str, account: dict[str, Any], network: Network, visit: Visit
) -> Reading:
    """Read a list whole, which replaces the old one; or only the top of a long one that was lately so read.

    `account` is the cursor under `key`. A list's part of it has the `rev` that it was last read at, its
    newest key as `top`, its `size`, when it was last read whole, and any `reading` that is under way.
    """
    known = account.setdefault("lists", {}).setdefault(collection, {})
    is_due = known.get("whole_at", 0) <= visit.due_by
    if "reading" not in known:
        if known.get("rev") == account["rev"] and not (is_due and known["is_topped_up"]):
            return
        until = None if is_due or known["size"] <= _SHORT_LIST else known["top"]
        known["reading"] = {"began": visit.journal.stamp, "rev": account["rev"], "until": until, "size": 0}
    while reading := known.get("reading"):
        records, older = network.records(account["server"], did, collection, reading.get("page"))
        rows = []
        for record_key, record in records.items():
            try:
                rows.append(row_of(did, collection, record_key, record, now=visit.clock.now()))
            except UnreadableRecord:
                visit.unreadable.add(uri(did, collection, record_key))
        visit.save([row for row in rows if row], {})
        reading.setdefault("top", next(iter(records), None))
        reading |= {"page": older, "size": reading["size"] + len(records)}
        if not older:
            kind: Kind = "follows" if collection == FOLLOW else "posts"
            visit.journal.sweep(kind, reading["began"], did, uri(did, collection))
            known |= {"whole_at": reading["began"], "size": reading["size"]}
            if collection == FOLLOW:
                visit.journal.describe(did, has_whole_list=True)
        if not older or reading["until"] in records:
            known |= {"rev": reading["rev"], "top": reading["top"], "is_topped_up": bool(older)}
            del known["reading"]
        visit.save([], {key: account})
        yield
