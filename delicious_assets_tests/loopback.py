"""Loopback servers that keep to the documented paging, limits and errors of the crawled sites."""

import json
import sys
import threading
from base64 import b64encode
from collections import Counter
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, parse_qsl, unquote, urlsplit
from xml.sax.saxutils import escape

import polars as pl

from delicious_assets.compute import engine
from delicious_assets.sources.sites import crawl_all
from delicious_assets.sources.sites.clock import Clock
from delicious_assets.sources.sites.settings import Crawl, CrawlSettings

SECRET = "S3CRET0123456789"
START = 1_600_000_000


def iso(seconds):
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%dT%H:%M:%SZ}"


def saved(folder, kind="posts"):
    """Every row that the crawls under `folder` have published."""
    return [row for path in folder.glob(f"*/{kind}-*") for row in pl.read_parquet(path).to_dicts()]


def bookmarks(folder):
    return sorted(row["bookmark"] for row in saved(folder))


def urls(numbers):
    return sorted(f"https://example.org/{n}" for n in numbers)


def files_with(text, folder):
    return [path for path in folder.rglob("*") if path.is_file() and text.encode() in path.read_bytes()]


def traces(text, folder):
    """The files that hold a text, also within Parquet files, which are compressed."""
    packed = [file for file in folder.rglob("*.parquet") if text in repr(engine.parquet([file]).pl().rows())]
    return files_with(text, folder) + packed


class FakeClock(Clock):
    def __init__(self):
        self.time = 1_700_000_000.0

    def now(self):
        return self.time

    def sleep(self, seconds):
        self.time += seconds


@dataclass
class Request:
    path: str
    query: dict
    headers: dict
    time: float
    lists: dict
    """Each parameter with all of its values."""
    status: int = 0


class Server:
    """Answers with `answer`, unless `intercept` does first. An answer is (status, body[, headers])."""

    site = "feed"
    has_permission = False

    def __init__(self, clock=None):
        self.clock = clock or FakeClock()
        self.log = []
        self.robots, self.robots_log = (404, b""), []
        self.intercept = lambda request: None
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.owner = self
        self._http.handle_error = lambda *_: None
        self.address = f"http://127.0.0.1:{self._http.server_port}"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._http.shutdown()
        self._http.server_close()

    def answer(self, request):
        return 404, {"error": "Record not found"}

    def entry(self, *targets):
        return Crawl(
            site=self.site, address=self.address, targets=targets, has_permission=self.has_permission
        )

    @property
    def token_variable(self):
        return f"{self.site.upper()}_TOKEN_127_0_0_1_{self._http.server_port}"

    def crawl(self, folder, *targets, **settings):
        """Crawl this server, and return its row."""
        settings = CrawlSettings(sites=(self.entry(*targets),), **settings)
        return crawl_all(settings, folder, clock=self.clock).row(0, named=True)

    def statuses(self):
        return [request.status for request in self.log]


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, url = self.server.owner, urlsplit(self.path)
        request = Request(
            unquote(url.path),
            dict(parse_qsl(url.query, True)),
            dict(self.headers),
            server.clock.now(),
            parse_qs(url.query),
        )
        is_robots = request.path == "/robots.txt"
        (server.robots_log if is_robots else server.log).append(request)
        answer = server.robots if is_robots else server.intercept(request) or server.answer(request)
        request.status, body, *extra = answer
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        headers = {"Content-Length": len(body), "Date": formatdate(request.time, usegmt=True)} | dict(*extra)
        self.send_response_only(request.status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)


class Mastodon(Server):
    """Status and follow number n is the nth oldest. Their ids sort in no useful order.

    To delete one, set it to None. The limits are those of Mastodon's rack_attack.rb and API controllers.
    """

    site = "mastodon"

    def __init__(self, clock=None):
        super().__init__(clock)
        self.accounts, self.posts, self.follows = {}, [], []
        self.token, self.is_feed_disabled, self.link_address = None, False, None
        self.calls_used, self._window = 0, self.clock.now() // 300
        self._pages = Counter()

    def account(self, name, **fields):
        return self.accounts.setdefault(name, {"id": f"u{len(self.accounts)}", "acct": name}) | fields

    def shown(self, name):
        """An account as it now stands."""
        counts = {"followers_count": 0, "following_count": len(self.following(name))}
        return counts | {"indexable": True} | ({} if "@" in name else {"noindex": False}) | self.account(name)

    def following(self, name):
        """The numbers of an account's follows, and whom they lead to."""
        return {n: follow[1] for n, follow in enumerate(self.follows) if follow and follow[0] == name}

    def post(self, count=1, by="ann", tag="python", **fields):
        for n in range(len(self.posts), len(self.posts) + count):
            status = {
                "id": _opaque(n),
                "uri": f"https://social.example/statuses/{n}",
                "created_at": iso(START + n),
                "visibility": "public",
                "reblog": None,
                "account": self.account(by),
                "content": "<p>Text</p>",
                "card": {"url": f"https://example.org/{n}", "title": f"Page {n}"},
                "tags": [{"name": tag}],
            }
            self.posts.append(status | fields)

    def answer(self, request):
        if request.time // 300 != self._window:
            self.calls_used, self._window = 0, request.time // 300
        self.calls_used += 1
        headers = {
            "X-RateLimit-Remaining": max(300 - self.calls_used, 0),
            "X-RateLimit-Reset": iso((self._window + 1) * 300),
        }
        if self.calls_used > 300:
            return 429, {"error": "Too many requests"}, headers
        if request.query.keys() & {"max_id", "min_id", "since_id"}:
            self._pages[window := request.time // 900] += 1
            if self._pages[window] > 300:
                limit = {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": iso((window + 1) * 900)}
                return 429, {"error": "Too many requests"}, limit
        if len(request.lists.get("id[]", ())) > (20 if "statuses" in request.path else 40):
            return 422, {"error": "Validation failed"}, headers
        if self.token and request.headers.get("Authorization") != f"Bearer {self.token}":
            return 401, {"error": "This method requires an authenticated user"}, headers
        body = self._route(request, headers)
        return (404, {"error": "Record not found"}, headers) if body is None else (200, body, headers)

    def _route(self, request, headers):
        names = {account["id"]: name for name, account in self.accounts.items()}
        match request.path.split("/")[2:]:
            case ["v2", "instance"]:
                return {"domain": "social.example"}
            case ["v1", "timelines", "tag", tag] if any({"name": tag} in s["tags"] for s in self.posts if s):
                return self._timeline(
                    request, lambda s: {"name": tag} in s["tags"] and not self.is_feed_disabled
                )
            case ["v1", "accounts", "lookup"]:
                return self.shown(name) if (name := request.query["acct"]) in self.accounts else None
            case ["v1", "accounts"]:
                return [self.shown(names[id]) for id in request.lists["id[]"] if id in names]
            case ["v1", "accounts", id] if id in names:
                return self.shown(names[id])
            case ["v1", "statuses"]:
                found = [self._status(s) for s in self.posts if s and s["id"] in request.lists["id[]"]]
                return [s for s in found if not s["account"].get("limited")]
            case ["v1", "statuses", id]:
                return next((self._status(s) for s in self.posts if s and s["id"] == id), None)
            case ["v1", "accounts", id, "statuses"] if id in names:
                return self._timeline(request, lambda s: s["account"]["id"] == id)
            case ["v1", "accounts", id, "following"] if id in names:
                return self._list(request, headers, names[id])

    def _status(self, status):
        original = status["reblog"] and self._status(status["reblog"])
        return status | {"account": self.shown(status["account"]["acct"]), "reblog": original}

    def _timeline(self, request, wanted):
        limit = min(int(request.query.get("limit", 20)), 40)
        found = [self.posts[n] for n in _between(request, len(self.posts)) if self.posts[n]]
        found = list(filter(wanted, found))
        return [
            self._status(s) for s in (found[:limit] if "min_id" in request.query else found[-limit:])[::-1]
        ]

    def _list(self, request, headers, name):
        limit = min(int(request.query.get("limit", 40)), 80)
        following, wanted = self.following(name), _between(request, sys.maxsize)
        found = [n for n in following if n in wanted][::-1][:limit]
        if self.accounts[name].get("hide_collections") or not found:
            return []
        url = f"{self.link_address or self.address}{request.path}?limit={limit}"
        headers["Link"] = f'<{url}&since_id={_opaque(found[0])}>; rel="prev"'
        if len(found) == limit:
            headers["Link"] += f', <{url}&max_id={_opaque(found[-1])}>; rel="next"'
        return [self.shown(following[n]) for n in found]


def _opaque(n):
    return f"x{str(n)[::-1]}"


def _between(request, count):
    bounds = {name: int(id[:0:-1]) for name, id in request.query.items() if name.endswith("_id")}
    return range(bounds.get("min_id", bounds.get("since_id", -1)) + 1, bounds.get("max_id", count))


class Pinboard(Server):
    site = "pinboard"

    def __init__(self, clock=None):
        super().__init__(clock)
        self.posts = []

    def post(self, count=1, by="ann", **fields):
        for n in range(len(self.posts), len(self.posts) + count):
            post = {"href": f"https://example.org/{n}", "description": f"Page {n}", "tags": "python web"}
            self.posts.append(post | {"time": iso(START + n), "shared": "yes", "by": by} | fields)

    def answer(self, request):
        gaps = [(request.time - earlier.time, earlier.path) for earlier in self.log[:-1]]
        if any(gap < (300 if path == request.path == "/v1/posts/all" else 3) for gap, path in gaps):
            return 429, b"Too Many Requests"
        if request.path.startswith("/json/"):
            return 200, self._feed(request.path.split("/")[2])[
                : min(int(request.query.get("count", 50)), 400)
            ]
        if request.query.get("auth_token") != f"ann:{SECRET}":
            return 401, b"API requires authentication"
        if request.query.get("format") != "json":
            return 200, b"<posts/>"
        if request.path == "/v1/posts/update":
            return 200, {"update_time": iso(START + len(self.posts))}
        return 200, b"\xef\xbb\xbf" + json.dumps(self.posts[::-1]).encode()

    def _feed(self, target):
        return [
            {
                "u": p["href"],
                "d": p["description"],
                "n": "",
                "dt": p["time"],
                "a": p["by"],
                "t": p["tags"].split(" "),
            }
            for p in self.posts[::-1]
            if target in ("recent", "popular", f"u:{p['by']}", *(f"t:{tag}" for tag in p["tags"].split()))
        ]


class BibSonomy(Server):
    site = "bibsonomy"

    def __init__(self, clock=None):
        super().__init__(clock)
        self.posts, self._made, self.deepest = [], 0, 100_000

    def post(self, count=1, by="ann", tag="python", **fields):
        for n in range(self._made, self._made + count):
            post = {
                "user": {"name": by},
                "tag": [{"name": tag}],
                "group": [{"name": "public"}],
                "bookmark": {"url": f"https://example.org/{n}", "title": f"Page {n}"},
                "postingdate": iso(START + n),
            }
            self.posts.append({name: value for name, value in (post | fields).items() if value})
        self._made += count

    def answer(self, request):
        query = request.query
        start, end = int(query.get("start", 0)), int(query.get("end", 20))
        if request.headers.get("Authorization") != "Basic " + b64encode(f"ann:{SECRET}".encode()).decode():
            return 401, {"stat": "fail", "error": "Please authenticate yourself."}
        if (request.path, query["resourcetype"], query["format"]) != ("/api/posts", "bookmark", "json"):
            return 400, {"stat": "fail", "error": "Bad request."}
        if end - start > 1000 or (end > self.deepest and "user" not in query):
            return 403, {"stat": "fail", "error": "You are not authorized to retrieve that many posts."}
        found = [
            post
            for post in self.posts[::-1]
            if query.get("user") in (None, post["user"]["name"])
            and ("tags" not in query or {"name": query["tags"]} in post.get("tag", []))
        ][start:end]
        return 200, {"stat": "ok", "posts": {"start": start, "end": end} | ({"post": found} if found else {})}


class Feed(Server):
    """An Atom feed of ten entries a page, newest first."""

    def __init__(self, clock=None):
        super().__init__(clock)
        self.count, self.is_paged, self.link_address = 0, True, ""

    def answer(self, request):
        if request.headers.get("If-None-Match") == f'"{self.count}"':
            return 304, b""
        page = int(request.query.get("page", 0))
        numbers = range(self.count)[::-1][page * 10 :]
        link = f'<link rel="next" href="{escape(self.link_address)}/?page={page + 1}"/>'
        entries = "".join(
            f'<entry><title>Page {n}</title><link href="https://example.org/{n}"/><id>urn:{n}</id>'
            f'<author><name>ann</name></author><category term="python"/>'
            f"<updated>{iso(START + n)}</updated></entry>"
            for n in numbers[:10]
        )
        head = link if self.is_paged and len(numbers) > 10 else ""
        body = f'<feed xmlns="http://www.w3.org/2005/Atom"><title>Links</title>{head}{entries}</feed>'
        return 200, body.encode(), {"ETag": f'"{self.count}"'}


class Linkding(Server):
    """As bookmarks/feeds.py: no authors, and 100 entries unless `limit` is given empty."""

    def __init__(self, clock=None):
        super().__init__(clock)
        self.posts = {}
        """Each bookmark's number and owner. An owner's key is their name, repeated."""

    def answer(self, request):
        *key, kind = request.path.split("/")[2:]
        owner = key[0][:3] if kind == "all" else None if key else request.query.get("user")
        title = "All bookmarks" if kind == "all" else "Shared bookmarks" if key else "Public shared bookmarks"
        numbers = [n for n, by in self.posts.items() if owner in (None, by)][::-1]
        limit = request.query.get("limit", 100)
        items = "".join(
            f"<item><link>https://example.org/{n}</link><pubDate>{formatdate(START + n)}</pubDate></item>"
            for n in numbers[: int(limit) if limit else None]
        )
        return 200, f"<rss><channel><title>{title}</title>{items}</channel></rss>".encode()
