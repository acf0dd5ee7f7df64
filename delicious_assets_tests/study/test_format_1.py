"""A study that release 0.1.0 wrote opens whole.

`format_1.tar.xz` holds one with settings, an inbox, a listed file, a pseudonym key, and a crawl of a loopback
Mastodon server with its journal. It was built as far as `user_popularity`, and its run history left out.
"""

import shutil
from pathlib import Path

import duckdb
import pytest

from delicious_assets import open_study
from delicious_assets.sources import sites
from delicious_assets_tests.loopback import FakeClock, Mastodon
from delicious_assets_tests.studies import delicious, refusal, run

ONLY = ("--only", "user_popularity")
USERS = [
    ("u9354b68a6db8efa1", 1, 1, ["a"]),
    ("u44c2f563e996e69f", 0, 1, ["a", "c"]),
    ("u8a940148fa5baae2", 0, 3, ["python"]),
]
WRITTEN_IN = "/tmp/project"


@pytest.fixture
def study(tmp_path):
    """As if it had been written here."""
    shutil.unpack_archive(Path(__file__).with_name("format_1.tar.xz"), tmp_path, filter="data")
    file = tmp_path / "study" / "study.toml"
    file.write_text(file.read_text().replace(WRITTEN_IN, str(tmp_path)))
    return open_study(tmp_path / "study")


def users(study):
    return study.table("user_popularity").select("user_id", "fans", "posts", "top_tags").rows()


def test_its_tables_and_settings_are_read_as_they_are(study):
    assert users(study) == USERS
    assert study.settings.clusters.k == 3
    assert delicious("status", "--study", study.folder).exit_code == 0
    with duckdb.connect(study.database, read_only=True) as notebook:
        assert notebook.sql("SELECT count(*) FROM posts").fetchall() == [(5,)]


def test_a_run_keeps_every_post_id_and_comment(study):
    run(study.folder, *ONLY)
    assert users(study) == USERS
    assert study.settings_file.read_text().startswith("# Kept by hand.")


def test_its_crawl_goes_on_where_it_stopped(study, monkeypatch):
    clock = FakeClock()
    clock.sleep(3600)
    monkeypatch.setattr(sites, "Clock", lambda: clock)
    with Mastodon(clock) as server:
        (folder,) = study.crawls.iterdir()
        folder.rename(folder.with_name(server.entry("#python").name))
        study.document["crawl"]["sites"][0]["address"] = server.address
        study.save()
        server.post(4, by="cy")
        result = delicious("crawl", "--study", study.folder, *ONLY)
    assert "new posts 1," in result.stderr
    assert users(study) == [*USERS[:2], (USERS[2][0], 0, 4, ["python"])]


def test_it_is_guarded_from_its_first_run_on(study):
    key = study.key_file.rename(study.folder / "elsewhere")
    assert "is missing" in refusal("run", "--study", study.folder, *ONLY)
    key.rename(study.key_file)
    run(study.folder, *ONLY)
    (study.inbox / "posts.csv").write_text("Not data any more.")
    assert "gave posts before" in refusal("run", "--study", study.folder, *ONLY)
    assert users(study) == USERS
