"""How soon the explorer answers: python -m benchmarks.explorer STUDY

It serves a built study and asks for one page at a time, for at most `--seconds`. Users, tags and bookmarks
are drawn evenly over the logarithm of their rank, so the largest come up far more often than their share.
"""

import argparse
import re
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx
import numpy as np
import polars as pl
import psutil

from benchmarks.measuring import header, row
from delicious_assets.compute.engine import sql
from delicious_assets.views.addresses import address
from delicious_assets.views.snapshot import Snapshot

NAMES = {
    "user": "SELECT user_id FROM t ORDER BY posts DESC, user_id",
    "tag": "SELECT tag FROM t",
    "bookmark": "SELECT bookmark FROM t",
}


def requests(snapshot: Snapshot, rounds: int) -> Iterator[tuple[str, str]]:
    """Each round has one address of every kind."""
    rng, drawn = np.random.default_rng(0), {}
    for subject, query in NAMES.items():
        table = f"{subject}_popularity"
        ranks = pl.DataFrame({"rank": (snapshot.manifests[table].rows ** rng.random(rounds)).astype(int)})
        drawn[subject] = sql(
            """SELECT name FROM (SELECT #1 AS name, row_number() OVER () AS rank FROM names)
               JOIN ranks USING (rank) ORDER BY turn""",
            names=sql(query, t=snapshot.table(table)),
            ranks=ranks.with_row_index("turn"),
        ).pl()["name"]
    rings = snapshot.manifests["collusion_rings"].rows if "collusion_rings" in snapshot.manifests else 0
    for turn in range(rounds):
        names = {subject: some[turn] for subject, some in drawn.items() if len(some)}
        yield "home", "/"
        yield from ((subject, address(subject, name)) for subject, name in names.items())
        if rings:
            yield "ring", address("ring", int(rings ** rng.random()))
        typed = list(names.values())[turn % len(names)]
        yield "search", address("search", typed[len(typed) // 4 :][:12])
        yield "search with no match", address("search", f"qzx{turn}")
        tables = [
            address("user", names["user"], table="posts", sort="posted_at"),
            address("bookmark", names["bookmark"], table="savers", sort="-user_id"),
            address("study", table="users", sort="-fans", page=turn + 1),
            address("study", table="tags", page=turn + 1),
            address("study", table="bookmarks", page=turn + 1),
        ]
        yield "a table's page", tables[turn % len(tables)]


@contextmanager
def serving(study: Path) -> Iterator[tuple[str, psutil.Process]]:
    """Run `delicious explore` on a free port, and yield its address and its process."""
    command = [
        sys.executable,
        "-c",
        "from delicious_assets.cli import main; main()",
        "explore",
        "--port",
        "0",
    ]
    with subprocess.Popen([*command, "--study", study], stderr=subprocess.PIPE, text=True) as server:
        try:
            yield re.search(r"http://\S+", server.stderr.readline())[0], psutil.Process(server.pid)
        finally:
            server.terminate()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", type=Path)
    parser.add_argument("--rounds", type=int, default=60)
    parser.add_argument("--seconds", type=float, default=90)
    options = parser.parse_args()
    snapshot = Snapshot(options.study)
    wanted, costs = list(requests(snapshot, options.rounds)), defaultdict(list)
    with (
        serving(options.study) as (base, server),
        httpx.Client(base_url=base, timeout=60, trust_env=False) as client,
    ):
        deadline = time.monotonic() + options.seconds
        for kind, target in wanted:
            started, cpu = time.monotonic(), sum(server.cpu_times()[:2])
            if started > deadline:
                break
            page = client.get(target).raise_for_status().text
            cost = time.monotonic() - started, sum(server.cpu_times()[:2]) - cpu
            for name in (kind + " (partly built)" * ("Not built yet" in page), "all"):
                costs[name].append(cost)
        gigabytes = server.memory_info().rss / 1e9
    print(f"{snapshot.manifests['posts_by_tag'].rows:,} tag assignments. The server held {gigabytes:.1f} GB.")
    header("page", "requests", "median, s", "95th percentile", "longest", "CPU, median", "CPU, 95th")
    for kind in sorted(costs, key=lambda kind: kind == "all"):
        wall, cpu = np.array(costs[kind]).T
        row(kind, len(wall), *np.percentile(wall, [50, 95, 100]), *np.percentile(cpu, [50, 95]))


if __name__ == "__main__":
    main()
