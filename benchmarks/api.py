"""How soon the API suggests: python -m benchmarks.api STUDY

It serves a built study, and four clients ask over loopback HTTP, each as soon as its last answer came. The
requests are drawn from the study's posts, so a user comes up as often as they post. One in ten is for a new
user and a new link, and two in ten for a user who is drawn evenly, and so may have no stored rows.
"""

import argparse
import json
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlencode, urlsplit

import numpy as np

from benchmarks.explorer import serving
from benchmarks.measuring import header, row
from delicious_assets.compute.engine import sql
from delicious_assets.explorer.api.suggestions import MAX_CHARACTERS
from delicious_assets.views.snapshot import Snapshot

OVERHEAD = "the server alone"


def requests(snapshot: Snapshot, count: int) -> dict[str, list[str]]:
    """Return `count` addresses of each kind."""
    posts = sql(
        f"""SELECT user_id AS user, bookmark, left(coalesce(title, ''), {MAX_CHARACTERS}) AS title
            FROM (SELECT user_id, bookmark FROM posts ORDER BY hash(user_id, bookmark) LIMIT {count})
            LEFT JOIN titles USING (bookmark) ORDER BY hash(user_id, bookmark)""",
        posts=snapshot.table("posts"),
        titles=snapshot.table("titles"),
    ).pl()
    text = f"SELECT user_id FROM t WHERE posts > 0 ORDER BY hash(user_id) LIMIT {count}"
    anyone = sql(text, t=snapshot.table("user_popularity")).pl()["user_id"]
    asked = [posts.row(turn % len(posts), named=True) for turn in range(count)]
    for turn, post in enumerate(asked):
        if turn % 10 == 9:
            post |= {"user": f"newcomer-{turn}", "bookmark": f"https://example.org/{turn}"}
        elif turn % 10 in (3, 6):
            post["user"] = anyone[turn % len(anyone)]
    kinds = {"tags": [f"/api/suggest/tags?{urlencode(post)}" for post in asked]}
    for kind in ("bookmarks", "people", "ties"):
        kinds[kind] = [f"/api/suggest/{kind}?{urlencode({'user': post['user']})}" for post in asked]
    # This is refused for its missing parameter, after the guard, the routing and finding the latest snapshot.
    return kinds | {OVERHEAD: ["/api/suggest/people"] * count}


def ask(host: str, status: int, targets: list[str]) -> list[tuple[float, int]]:
    """Ask for each address over one connection, and return each answer's milliseconds and number of rows.

    The standard library's client is used because it takes little of the cores that the server needs.
    """
    answers = []
    with closing(HTTPConnection(host, timeout=600)) as connection:
        for target in targets:
            started = time.perf_counter()
            connection.request("GET", target)
            response = connection.getresponse()
            body = json.load(response)
            if response.status != status:
                raise SystemExit(f"{target}: {response.status} {body}")
            answers.append((1000 * (time.perf_counter() - started), len(body.get("rows", ()))))
    return answers


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", type=Path)
    parser.add_argument("--requests", type=int, default=1000, help="of each kind")
    parser.add_argument("--clients", type=int, default=4)
    options = parser.parse_args()
    kinds = requests(Snapshot(options.study), options.requests)
    with serving(options.study) as (base, server):
        header("request", "first, ms", "median", "95th percentile", "longest", "server's CPU", "with rows")
        for kind, targets in kinds.items():
            client = partial(ask, urlsplit(base).netloc, 400 if kind == OVERHEAD else 200)
            ((first, _),) = client(targets[:1])
            cpu = sum(server.cpu_times()[:2])
            with ThreadPoolExecutor(options.clients) as threads:
                shares = [targets[start :: options.clients] for start in range(options.clients)]
                milliseconds, rows = np.concatenate(list(threads.map(client, shares))).T
            cpu = 1000 * (sum(server.cpu_times()[:2]) - cpu) / len(targets)
            row(kind, first, *np.percentile(milliseconds, [50, 95, 100]), cpu, f"{np.mean(rows > 0):.0%}")
        print(f"\nThe server held {server.memory_info().rss / 1e9:.1f} GB.")


if __name__ == "__main__":
    main()
