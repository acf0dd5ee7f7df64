import io
import zipfile

import pytest

from delicious_assets.sources import fetch as downloads
from delicious_assets_tests.loopback import Server
from delicious_assets_tests.studies import delicious


def a_zip():
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("readme.txt", "A made-up set. " * 100)
    return buffer.getvalue()


ZIP = a_zip()


@pytest.fixture
def server(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    with Server() as server:
        monkeypatch.setenv("DELICIOUS_FETCH_ADDRESS", f"{server.address}/mirror/")
        monkeypatch.setattr(downloads._download_to.retry, "sleep", server.clock.sleep)
        server.intercept = lambda request: (200, ZIP)
        yield server


@pytest.mark.parametrize(("name", "site"), [("delicious", "Delicious"), ("lastfm", "Last.fm")])
def test_a_set_is_downloaded_once_and_its_terms_are_always_shown(server, tmp_path, name, site):
    file = f"hetrec2011-{name}-2k.zip"
    for _ in range(2):
        result = delicious("fetch", f"hetrec-{name}")
        assert result.exit_code == 0
        assert all(words in result.output for words in ("non-commercial", f"cite {site}", "delicious run"))
    assert {path.name: path.read_bytes() for path in (tmp_path / "data/downloads").iterdir()} == {file: ZIP}
    assert [request.path for request in server.log] == [f"/mirror/{file}"]
    assert server.log[0].headers["User-Agent"].startswith("delicious-assets/")


def test_a_damaged_copy_is_replaced_through_a_redirect_and_a_passing_fault(server, tmp_path):
    path = tmp_path / "hetrec2011-lastfm-2k.zip"
    path.write_bytes(ZIP[:-30])
    answers = [(503, b""), (302, b"", {"Location": "/moved"}), (200, ZIP)]
    server.intercept = lambda request: answers.pop(0)
    assert delicious("fetch", "hetrec-lastfm", "--to", ".", "--address", server.address).exit_code == 0
    assert server.log[0].path == f"/{path.name}"
    assert path.read_bytes() == ZIP


@pytest.mark.parametrize(
    ("answer", "cause", "requests"),
    [
        ((404, b""), "404", 1),
        ((500, b""), "500", 3),
        ((200, ZIP[:99], {"Content-Length": len(ZIP)}), "no whole answer", 3),
        ((200, ZIP[:-30]), "not a whole zip", 1),
        ((200, ZIP.replace(b"made", b"MADE", 1)), "not a whole zip", 1),
        ((200, b"<html>Log in to this network</html>"), "not a whole zip", 1),
    ],
)
def test_a_failed_download_names_its_cause_and_leaves_nothing(server, tmp_path, answer, cause, requests):
    server.intercept = lambda request: answer
    result = delicious("fetch", "hetrec-lastfm", "--to", ".")
    assert (result.exit_code, len(server.log)) == (1, requests)
    assert cause in result.stderr
    assert list(tmp_path.iterdir()) == []
