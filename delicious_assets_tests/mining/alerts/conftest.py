import json
import threading
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, HTTPServer

import polars as pl
import pytest

from delicious_assets.mining.alerts import webhook
from delicious_assets_tests.loopback import SECRET
from delicious_assets_tests.mining.alerts.flags import publish_alerts, rings
from delicious_assets_tests.mining.spam.planted import PITCH, Kind, account, every
from delicious_assets_tests.studies import copy_study, new_study, posts_csv


def posts_of(user, kind, seed, year=2008):
    posts = account(user, kind, datetime(year, 1, 1, tzinfo=UTC), seed)
    return posts_csv(
        posts.select("user_id", "bookmark", "tags", pl.col("posted_at").dt.to_string("%+")).rows()
    )


@pytest.fixture(scope="session")
def flooded(build_once):
    """A synthetic study of three people and two flooders, built as far as its alerts."""
    flood = Kind(40, every(2), tags=lambda _: PITCH)
    kinds = {"ann": Kind(5), "bob": Kind(5), "cy": Kind(5), "mallory": flood, "trudy": flood}
    files = {f"{n}.csv": posts_of(user, kind, n) for n, (user, kind) in enumerate(kinds.items())}
    return build_once("flooded", lambda folder: new_study(folder, files), "--only", "alerts")


@pytest.fixture
def study(flooded, tmp_path):
    return copy_study(flooded, tmp_path / "study")


@pytest.fixture
def busy(study):
    """Rank 1 is a ring of three, 2 and 3 are the flooders, and 4 to 15 are pairs. Ann is in two rings."""
    members = [["ann", "bob", "cy"], ["ann", "x0"], *([f"x{n}", f"y{n}"] for n in range(1, 12))]
    added = rings(*members).with_columns(
        ring=pl.Series(range(1, 14)),
        rank=pl.Series([1, *range(4, 16)]),
        reason=pl.lit("They push <b>pills</b>."),
        certainty=0.5,
        median_gap_seconds=75.0,
        status=pl.lit("new"),
        needs_review=True,
    )
    accounts = study.table("alerts").with_columns(pl.col("rank") + 1)
    publish_alerts(study, pl.concat([accounts, added], how="diagonal_relaxed"))
    return study


@pytest.fixture
def flood_again(study):
    """Doubles mallory's posts."""
    more = posts_of("mallory", Kind(40, every(2), tags=lambda _: PITCH), 9, year=2009)
    return lambda: (study.inbox / "more.csv").write_text(more)


class _Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.received.append(body | {"key": self.headers["Idempotency-Key"]})
        status, *headers = self.server.answers.pop(0) if self.server.answers else (204,)
        if status:
            self.send_response_only(status)
            for header in headers:
                self.send_header(*header)
            self.end_headers()


@pytest.fixture
def hook(monkeypatch):
    """A webhook on loopback. It gives its `answers` in turn (status 0 hangs up), and then 204."""
    with HTTPServer(("127.0.0.1", 0), _Receiver) as server:
        server.received, server.answers, server.pauses = [], [], []
        server.url = f"http://127.0.0.1:{server.server_port}/hooks/{SECRET}"
        monkeypatch.setenv(webhook.URL_VARIABLE, server.url)
        monkeypatch.setenv("no_proxy", "*")
        monkeypatch.setattr(webhook, "sleep", server.pauses.append)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()
