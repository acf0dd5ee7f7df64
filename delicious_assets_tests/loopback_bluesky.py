"""Bluesky on loopback: a directory, a data server and an AppView in one, and a Jetstream.

The Jetstream follows pkg/server of bluesky-social/jetstream: a cursor is a `time_us`, replay begins at it
or `hours_kept` back, and account and identity events pass any filter of collections. The network is never
silent, so a stranger's event stands at each end of a replay.
"""

import json
import threading
from base64 import b32encode
from contextlib import suppress
from datetime import UTC, datetime
from hashlib import sha256
from urllib.parse import parse_qs, urlsplit

from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from delicious_assets.sources.sites.settings import Crawl
from delicious_assets_tests.loopback import Server

POST, REPOST, FOLLOW = "app.bsky.feed.post", "app.bsky.feed.repost", "app.bsky.graph.follow"
PROFILE = "app.bsky.actor.profile"
CID = "bafyreidc6sydkkbchcyg62v77wbhzvb2mvytlmsychqgwf2xojjtirmzj4"
FOR_MEMBERS = {
    "labels": {"$type": "com.atproto.label.defs#selfLabels", "values": [{"val": "!no-unauthenticated"}]}
}


def did(name):
    return "did:plc:" + b32encode(sha256(name.encode()).digest()).decode().lower()[:24]


def tid(seconds):
    number = round(seconds * 1e6) << 10
    return "".join("234567abcdefghijklmnopqrstuvwxyz"[number >> shift & 31] for shift in range(60, -1, -5))


def moment(seconds):
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="microseconds")


def post_record(tags=(), link=None, card=None):
    features = [{"$type": "app.bsky.richtext.facet#tag", "tag": tag} for tag in tags]
    features += [{"$type": "app.bsky.richtext.facet#link", "uri": link}] if link else []
    facets = [{"index": {"byteStart": 0, "byteEnd": 1}, "features": [feature]} for feature in features]
    external = {"uri": card, "title": "A page", "description": ""}
    embed = {"embed": {"$type": "app.bsky.embed.external", "external": external}} if card else {}
    return {"text": "Text", "facets": facets} | embed


class Bluesky(Server):
    site = "bluesky"

    def __init__(self, clock=None):
        super().__init__(clock)
        self.people, self.events, self.has_app_view = {}, [], True
        self.cursors, self.drop_after, self.stream_status = [], None, None
        self.hours_kept, self.stall_at = 36, None
        self._stream = serve(self._replay, "127.0.0.1", 0, process_request=self._refuse, close_timeout=0.1)
        self.stream = f"ws://127.0.0.1:{self._stream.socket.getsockname()[1]}"

    def __enter__(self):
        threading.Thread(target=self._stream.serve_forever, daemon=True).start()
        return super().__enter__()

    def __exit__(self, *_):
        self._stream.shutdown()
        super().__exit__()

    def entry(self, *targets):
        servers = {"address": self.address, "directory": self.address, "stream": self.stream}
        return Crawl(site="bluesky", targets=targets, **servers)

    def person(self, name):
        new = {"handle": f"{name}.test", "server": self.address, "active": True, "records": {}, "rev": 0}
        return self.people.setdefault(did(name), new | {"name": name})

    def put(self, name, collection, record, key=None):
        """Make a record a second after the last, and return its address."""
        self.clock.sleep(1)
        key, person = key or tid(self.clock.now()), self.person(name)
        record = {"$type": collection, "createdAt": moment(self.clock.now())} | record
        operation = "update" if (collection, key) in person["records"] else "create"
        person["records"][collection, key] = record
        self._commit(name, operation=operation, collection=collection, rkey=key, record=record, cid=CID)
        return f"at://{did(name)}/{collection}/{key}"

    def post(self, name, *tags, link=None, card=None, **fields):
        return self.put(name, POST, post_record(tags, link, card) | fields)

    def follow(self, name, other):
        self.person(other)
        return self.put(name, FOLLOW, {"subject": did(other)})

    def repost(self, name, uri):
        return self.put(name, REPOST, {"subject": {"uri": uri, "cid": CID}})

    def delete(self, uri):
        owner, collection, key = uri.split("/")[2:]
        del self.people[owner]["records"][collection, key]
        self._commit(self.people[owner]["name"], operation="delete", collection=collection, rkey=key)

    def set_active(self, name, is_active):
        self.person(name)["active"] = is_active
        self.emit(name, "account", {"did": did(name), "active": is_active, "seq": 1})

    def emit(self, name, kind, body):
        event = {"did": did(name), "time_us": round(self.clock.now() * 1e6), "kind": kind, kind: body}
        self.events.append(event)
        self.clock.sleep(0.5)

    def _commit(self, name, **commit):
        self.person(name)["rev"] += 1
        self.emit(name, "commit", commit)

    def answer(self, request):
        query, method = request.query, request.path.rpartition(".")[2]
        person = self.people.get(query.get("repo") or query.get("did") or request.path[1:])
        if method == "resolveHandle":
            found = [id for id, one in self.people.items() if query["handle"] == f"{one['name']}.test"]
            return (200, {"did": found[0]}) if found else (400, {"error": "HandleNotFound"})
        if method == "getProfiles":
            if not self.has_app_view or len(request.lists["actors"]) > 25:
                return 401, {"error": "AuthMissing"}
            shown = [id for id in request.lists["actors"] if self.people.get(id, {}).get("active")]
            return 200, {"profiles": list(map(self._profile, shown))}
        if not person:
            return (400, {"error": "RepoNotFound"}) if "xrpc" in request.path else (404, {})
        if method == "getRepoStatus":
            return 200, {"did": query["did"], "active": person["active"], "rev": str(person["rev"])}
        if method == "listRecords":
            return 200, self._records(person, query)
        service = {
            "id": "#atproto_pds",
            "type": "AtprotoPersonalDataServer",
            "serviceEndpoint": person["server"],
        }
        return 200, {
            "id": request.path[1:],
            "alsoKnownAs": [f"at://{person['handle']}"],
            "service": [service],
        }

    def _profile(self, id):
        person = self.people[id]
        label = {"src": id, "uri": f"at://{id}", "val": "!no-unauthenticated", "cts": moment(0)}
        return {
            "did": id,
            "handle": person["handle"] if person["handle"] == f"{person['name']}.test" else "handle.invalid",
            "followersCount": 1000 + len(person["name"]),
            "labels": [label] * ("labels" in person["records"].get((PROFILE, "self"), {})),
        }

    def _records(self, person, query):
        collection, below = query["collection"], query.get("cursor", "~")
        keys = sorted(
            (key for kind, key in person["records"] if kind == collection and key < below), reverse=True
        )
        keys = keys[: min(int(query["limit"]), 100)]
        records = [
            {
                "uri": f"at://{query['repo']}/{collection}/{key}",
                "cid": CID,
                "value": person["records"][collection, key],
            }
            for key in keys
        ]
        return {"records": records} | ({"cursor": keys[-1]} if keys else {})

    def _refuse(self, connection, request):
        status = self.stream_status if urlsplit(request.path).path == "/subscribe" else 404
        return status and connection.respond(status, "")

    def _replay(self, connection):
        query, now = parse_qs(urlsplit(connection.request.path).query), round(self.clock.now() * 1e6)
        self.cursors.append(int(query["cursor"][0]))
        start = max(self.cursors[-1], now - self.hours_kept * 3600 * 10**6)
        wanted = [None, *query["wantedCollections"]]
        live = {"did": did("stranger"), "time_us": now + 1, "kind": "identity", "identity": {}}
        events = [
            e
            for e in self.events
            if e["time_us"] >= start and e.get("commit", {}).get("collection") in wanted
        ]
        events = [live | {"time_us": start}, *events, live][: self.drop_after]
        with suppress(ConnectionClosed):
            for event in events:
                if self.stall_at and event["time_us"] > self.stall_at * 1e6:
                    connection.recv()
                connection.send(event.get("text") or json.dumps(event))
