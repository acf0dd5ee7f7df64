"""A feed's key is kept only in files that nobody but their owner can read."""

import json

import pytest

from delicious_assets import Study
from delicious_assets.sources import sites
from delicious_assets.store.files import is_owner_only
from delicious_assets.study.folder import StudyFolder
from delicious_assets_tests.loopback import FakeClock, Linkding, files_with
from delicious_assets_tests.studies import delicious, new_study, posts_csv, run

FILES = {"posts.csv": posts_csv([("ann", "x", ["a"], "2008-01-10")])}
KEY = "s3cr3tk3y"
FEED = f'[[crawl.sites]]\nsite = "feed"\naddress = "http://127.0.0.1:9/feeds/{KEY}/all"\n'


def test_a_crawl_leaves_the_key_in_its_owner_s_files_alone(tmp_path, monkeypatch):
    monkeypatch.setattr(sites, "Clock", lambda: clock)
    clock, study = FakeClock(), new_study(tmp_path)
    with Linkding(clock) as server:
        server.posts = {1: KEY[:3]}
        for path in ("all", "shared"):
            address = f"{server.address}/feeds/{KEY}/{path}"
            delicious("crawl", "feed", address, "--study", tmp_path, "--only", "posts", through_dagster=True)
    assert study.store.manifest("crawls").settings["crawl.sites"]
    holding = files_with(KEY, tmp_path)
    assert {file.name for file in holding} - {".journal.sqlite"} == {"study.toml"}
    assert all(map(is_owner_only, holding))


def test_a_snapshot_of_the_settings_is_as_private_as_they_are(tmp_path):
    new_study(tmp_path, FILES, FEED).take_snapshot("run")
    assert is_owner_only(StudyFolder(tmp_path, "run").snapshot / "study.toml")


@pytest.mark.parametrize("mode", [0o600, 0o644])
def test_settings_without_a_key_stay_as_readable_as_they_were(tmp_path, mode):
    study = new_study(tmp_path, FILES)
    study.settings_file.chmod(mode)
    run(tmp_path, "--only", "sources", "--set", "seed=3")
    assert is_owner_only(study.settings_file) == (mode == 0o600)


def test_the_key_leaves_a_manifest_that_the_last_release_wrote(tmp_path):
    study = new_study(tmp_path, FILES)
    run(tmp_path, "--only", "sources")
    study.settings_file.write_text(study.settings_file.read_text() + FEED)
    manifest = study.store.folder / "crawls" / "manifest.json"
    sites = Study(tmp_path).settings.model_dump(mode="json")["crawl"]["sites"]
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"settings": {"crawl.sites": sites}}))
    run(tmp_path, "--only", "posts")
    assert files_with(KEY, tmp_path) == [study.settings_file]
