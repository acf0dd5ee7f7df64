"""A paper's export says what was used, leaks nothing, and rebuilds the same rows elsewhere."""

import json
import shutil
import sqlite3
import tomllib
import zipfile
from contextlib import closing
from importlib.metadata import version

import polars as pl
import pytest

from delicious_assets import Study, discovery
from delicious_assets.settings.model import full_model
from delicious_assets.settings.tracking import flat_values
from delicious_assets.store.catalogue import CATALOGUE
from delicious_assets.views.methods import method_text
from delicious_assets_tests.loopback import Mastodon
from delicious_assets_tests.studies import copy_study, delicious, files_of, new_study, posts_csv, refusal, run

POSTS = [
    (f"person{user}", f"b{(user + n) % 9}", ["js" if n % 2 else "go"], f"{2008 + n % 2}-03-1{n}")
    for user in range(8)
    for n in range(4)
]
SETTINGS = """seed = 7
[schedule]
quiet_seconds = 0
[popularity]
early = 3
[scope]
exclude_users = ["person7", "a misspelt person"]
[tags]
aliases = { js = "javascript" }
[alerts]
explorer_url = "https://explorer.example.org"
[[sources]]
path = "../given/odd.csv"
user = "zq"
"""
TABLE = ["--include", "early_adoptions"]


def odd_source(folder):
    """A table whose user column is found only through its own setting."""
    (folder / "given").mkdir()
    (folder / "given" / "odd.csv").write_text(posts_csv(POSTS).replace("user", "zq", 1))


def export(study, output, *arguments):
    result = delicious("export", "paper", "--study", study, "-o", output, *arguments)
    assert result.exit_code == 0, result.stderr
    return output


def rebuild(paper, study, *arguments, exit_code=0):
    return run(study, "--rebuild", paper, *arguments, exit_code=exit_code)


def all_text(paper):
    return "\n".join(f"{file.name}\n{data.decode()}" for file, data in files_of(paper).items())


@pytest.fixture(scope="module")
def author(tmp_path_factory):
    """A folder with a `given` source, its `study` and that study's `paper`. Not to be changed."""
    folder = tmp_path_factory.mktemp("author")
    odd_source(folder)
    new_study(folder / "study", settings=SETTINGS)
    run(folder / "study", "--only", "early_adoptions")
    export(folder / "study", folder / "paper", *TABLE)
    return folder


def test_a_zip_and_renamed_sources_rebuild_the_same_rows_elsewhere(author, tmp_path):
    paper = export(author / "study", tmp_path / "paper.zip", *TABLE, "--periods", "2008", "2009")
    assert {"README.md", "periods.html", "results/periods_tags.csv"} < set(zipfile.ZipFile(paper).namelist())
    assert "between 2008 and 2009" in zipfile.Path(paper, "methods.txt").read_text()
    renamed = shutil.copy(author / "given" / "odd.csv", tmp_path / "download (1)")
    outcome = rebuild(paper, tmp_path / "referee", renamed)
    assert (outcome["differences"], outcome["other_versions"], outcome["matching_sources"]) == ([], [], 1)
    assert {"posts", "early_adoptions", "periods_tags"} < set(outcome["matching_tables"])
    theirs, ours = (Study(f).table("early_adoptions") for f in (author / "study", tmp_path / "referee"))
    assert len(ours) == 7
    assert sorted(ours.rows()) == sorted(theirs.rows())

    changed = rebuild(paper, tmp_path / "referee", "--set", "popularity.early=1", exit_code=1)
    assert changed["differences"][0] == "The setting popularity.early is 1, and was 3."
    assert "The table early_adoptions differs" in changed["differences"][1]
    assert "posts" in changed["matching_tables"]


@pytest.mark.parametrize("form", ["csv", "parquet"])
def test_a_result_file_that_was_altered_fails_the_check_and_a_sorted_one_passes(author, tmp_path, form):
    paper = export(
        author / "study", tmp_path / "paper", *TABLE, "--format", form, "--periods", "2008", "2009"
    )
    place = f"results/early_adoptions.{form}"
    rows = getattr(pl, f"read_{form}")(paper / place)

    getattr(rows.reverse(), f"write_{form}")(paper / place)
    outcome = rebuild(paper, tmp_path / "referee", author / "given")
    assert {place, f"results/periods_tags.{form}"} < set(outcome["matching_files"])
    assert outcome["unchecked_files"] == ["periods.html"]

    altered = rows.with_columns(pl.col("early_adoptions") + (pl.int_range(pl.len()) == 0))
    getattr(altered, f"write_{form}")(paper / place)
    difference = f"The file {place} does not hold the rebuilt table's rows."
    assert rebuild(paper, tmp_path / "referee", exit_code=1)["differences"] == [difference]
    (paper / place).write_bytes(b"")
    assert rebuild(paper, tmp_path / "referee", exit_code=1)["differences"] == [difference]


def test_the_export_holds_only_what_was_used(author):
    paper = author / "paper"
    methods, settings = (paper / "methods.txt").read_text(), tomllib.loads((paper / "study.toml").read_text())
    assert "28 posts by 7 users, with 9 bookmarks and 2 tags, from 2008-03-10 to 2009-03-13 (UTC)" in methods
    for phrase in ("fewer than 3 users", "not by 1 excluded user.", "choice was 7."):
        assert phrase in methods
    assert "Leiden" not in methods
    assert settings["popularity"] == {"early": 3}
    assert settings["sources"] == [{"path": "sources/data-1", "user": "zq"}]
    assert f"duckdb=={version('duckdb')}\n" in (paper / "constraints.txt").read_text()
    assert [file.name for file in (paper / "results").iterdir()] == ["early_adoptions.csv"]
    assert str(author) not in all_text(paper)
    assert "explorer.example.org" not in all_text(paper)


def test_a_changed_source_is_reported(author, tmp_path):
    changed = tmp_path / "odd.csv"
    changed.write_text((author / "given" / "odd.csv").read_text() + "newcomer,b1,go,2009-03-20\n")
    error = refusal("run", "--rebuild", author / "paper", changed, "--study", tmp_path / "referee")
    assert "1 file missing or changed" in error
    assert not (tmp_path / "referee").exists()

    copy = shutil.copytree(author / "paper", tmp_path / "copy")
    (copy / "sources" / "data-1").mkdir(parents=True)
    shutil.copy(changed, copy / "sources" / "data-1")
    differences = "\n".join(rebuild(copy, copy, exit_code=1)["differences"])
    assert "odd.csv is missing or changed" in differences
    assert "The table posts differs: it has 29 rows, and had 28." in differences


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("early = 3", "early = 4", "popularity.early changed from 3 to 4"),
        ('"person7"', '"person6"', "scope.exclude_users changed"),
        ('"javascript"', '"ecmascript"', "sources is not"),
    ],
)
def test_a_setting_that_the_tables_were_not_built_with_is_refused(author, tmp_path, old, new, reason):
    shutil.copytree(author / "given", tmp_path / "given")
    study = copy_study(Study(author / "study"), tmp_path / "study")
    study.settings_file.write_text(study.settings_file.read_text().replace(old, new))
    assert reason in refusal("export", "paper", "--study", study.folder, "-o", tmp_path / "out" / "p", *TABLE)
    assert not any((tmp_path / "out").iterdir())


def test_a_table_made_from_a_redacted_one_is_refused(author, tmp_path):
    shutil.copytree(author / "given", tmp_path / "given")
    study = copy_study(Study(author / "study"), tmp_path / "study")
    manifest = study.store.manifest("coded_posts")
    manifest.parts["all"].is_redacted = True
    study.store.publish("coded_posts", manifest)
    assert "posts were withdrawn" in refusal("export", "paper", "--study", study.folder, *TABLE)


def test_no_file_is_overwritten_and_no_record_writes_outside_its_study(author, tmp_path):
    before = files_of(author / "paper")
    assert "this exists" in refusal("export", "paper", "--study", author / "study", "-o", author / "paper")
    inbox = author / "study" / "inbox" / "paper"
    assert "own files" in refusal("export", "paper", "--study", author / "study", "-o", inbox)
    given = author / "given"
    assert "other files" in refusal("run", "--rebuild", author / "paper", given, "--study", author / "paper")
    assert files_of(author / "paper") == before

    record = shutil.copytree(author / "paper", tmp_path / "paper") / "record.json"
    record.write_text(record.read_text().replace("sources/data-1/", "sources/../../"))
    assert "damaged" in refusal("run", "--rebuild", record.parent, given, "--study", tmp_path / "referee")


def test_a_pseudonymized_export_names_nobody_and_rebuilds_with_the_key(tmp_path, monkeypatch):
    odd_source(tmp_path)
    (tmp_path / "given" / "odd.csv").rename(tmp_path / "given" / "from.person1.csv")
    (tmp_path / "given" / "person9.csv").write_text("url,tags,time\nhttp://example.org/,go,2008-03-01\n")
    with closing(sqlite3.connect(tmp_path / "person2.db")) as database:
        database.executescript(
            "CREATE TABLE t AS SELECT 'person2' AS user, 'b0' AS bookmark, 'go' AS tag, '2008-01-05' AS time"
        )
    settings = SETTINGS.replace("/odd.csv", "").replace('js = "javascript"', '"for:person3" = "shared"')
    settings += '[[sources]]\ndatabase = "sqlite:///../person2.db"\nquery = "SELECT * FROM t"\n'
    study = new_study(tmp_path / "person0", settings=settings + "[posts]\npseudonymize = true\n")
    run(study.folder, "--only", "early_adoptions")
    paper, key = export(study.folder, tmp_path / "paper"), study.key_file.read_text()
    assert [
        name for name in (*(f"person{n}" for n in range(10)), "misspelt", key) if name in all_text(paper)
    ] == []
    assert json.loads((paper / "record.json").read_text())["withheld"] == ["tags.aliases"]

    sources = [tmp_path / "given", tmp_path / "person2.db"]
    assert "key" in refusal("run", "--rebuild", paper, *sources, "--study", tmp_path / "referee")
    monkeypatch.setenv("DELICIOUS_PSEUDONYM_KEY", key)
    outcome = rebuild(paper, tmp_path / "referee")
    assert (outcome["differences"], outcome["matching_sources"]) == ([], 3)


def test_the_text_of_messages_is_exported_only_in_a_table_that_is_named(tmp_path):
    rows = [("1", "ann", "my secret thought #go", None), *((f"{n}", f"u{n}", None, "1") for n in range(2, 6))]
    messages = pl.DataFrame(rows, schema=["message_id", "user", "text", "repost_of"], orient="row")
    files = {"m.csv": messages.with_columns(time=pl.lit("2020-01-02 10:00")).write_csv()}
    settings = '[schedule]\nquiet_seconds = 0\n[follows]\nmade_from = ["reposts"]\n'
    study = new_study(tmp_path / "study", files, settings)
    run(study.folder, "--only", "message_popularity", "--only", "messages")
    paper = export(study.folder, tmp_path / "default")
    assert len(pl.read_csv(paper / "results" / "message_popularity.csv")) == 1
    assert "secret" not in all_text(paper)
    assert "The follows were made from messages." in (paper / "methods.txt").read_text()
    assert "secret" in all_text(export(study.folder, tmp_path / "named", "--include", "message_popularity"))


def test_a_crawled_study_is_rebuilt_from_its_saved_files_without_its_site(tmp_path):
    study = new_study(tmp_path / "study", settings="[posts]\nkeep_text = false\n")
    with Mastodon() as mastodon:
        mastodon.post()
        mastodon.post(by="bob")
        mastodon.crawl(study.crawls, "@ann", "@bob")
    run(study.folder, "--only", "posts")
    paper = export(study.folder, tmp_path / "paper", "--include", "follows")
    assert "127.0.0.1" not in all_text(paper)
    before = files_of(study.crawls)
    assert rebuild(paper, tmp_path / "referee", study.crawls)["differences"] == []
    assert len(Study(tmp_path / "referee").table("messages")) == 2
    assert files_of(study.crawls) == before


@pytest.mark.slow
def test_every_result_and_figure_of_a_whole_study_is_rebuilt(built, tmp_path):
    paper = export(built.folder, tmp_path / "paper")
    assert (paper / "figures" / "decision_tree.svg").exists()
    assert (paper / "results" / "tag_bursts.csv").exists()
    assert pl.read_csv(paper / "results" / "topics.csv")["name"].null_count() == 0
    assert not {"posts.csv", "alerts.csv", "collusion_evidence.csv"} & {f.name for f in paper.glob("*/*")}
    outcome = rebuild(paper, tmp_path / "referee", built.inbox)
    assert outcome["differences"] == []
    assert {"link_scores", "tag_fits", "collusion_rings"} < set(outcome["matching_tables"])


def test_a_sentence_on_a_method_needs_its_settings():
    describe = method_text("It used {a.rate%} of {a.size}.", "It began in {a.since}.", "It read {a.unread}.")
    assert describe({"a.rate": 0.05, "a.size": 2000, "a.since": None}) == "It used 5% of 2,000."


def test_every_method_names_a_table_and_settings_that_exist():
    class Recorded(dict):
        def get(self, key, default=None):
            return self[key]

    defaults = Recorded(flat_values(full_model()()))
    for module in discovery.import_modules("methods"):
        for table, describe in module.METHODS.items():
            assert table in CATALOGUE
            assert "{" not in describe(defaults)
