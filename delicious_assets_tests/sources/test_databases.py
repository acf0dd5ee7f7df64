"""A query of a real SQLite or Postgres database is a source, which every run reads again."""

import sqlite3
import tomllib
import tracemalloc
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from unittest.mock import patch

import polars as pl
import pytest
import sqlalchemy as sa
import tomlkit

from delicious_assets import Study
from delicious_assets.definitions import build_definitions
from delicious_assets.errors import InputError
from delicious_assets.orchestration.instance import open_instance
from delicious_assets.orchestration.names import JOB
from delicious_assets.settings.addresses import PASSWORD_VARIABLE
from delicious_assets.sources import load
from delicious_assets.sources.databases import extracting, querying
from delicious_assets.sources.databases.extracting import extract
from delicious_assets_tests import servers
from delicious_assets_tests.loopback import files_with
from delicious_assets_tests.orchestration.test_automation import schedule_tick, selected
from delicious_assets_tests.processes import free_port
from delicious_assets_tests.studies import delicious, files_of, new_study, posts_csv, refusal, run

SITE = """
CREATE TABLE users (id INTEGER, username TEXT, website TEXT, created_at TEXT);
INSERT INTO users VALUES (1, 'annabel', 'http://ann.example', '2007-01-01'), (2, 'bob', NULL, '2007-01-02');
CREATE TABLE bookmarks (username TEXT, url TEXT, tags TEXT, created_at TEXT, is_private INTEGER);
INSERT INTO bookmarks VALUES
    ('annabel', 'http://a.example/1', 'x,y', '2008-01-10 10:00:00', 0),
    ('bob', 'http://a.example/1', 'x,z', '2008-02-10 10:00:00', 0),
    ('bob', 'http://a.example/2', 'rare', '2008-03-10 10:00:00', 0),
    ('bob', 'http://a.example/hush', 'x', '2008-03-11 10:00:00', 1);
CREATE TABLE follows (follower TEXT, followed TEXT);
INSERT INTO follows VALUES ('annabel', 'bob');
"""
POSTS, FOLLOWS = "SELECT * FROM bookmarks", "SELECT * FROM follows"
ONLY_POSTS = ("--only", "posts")


def change(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)


def study_of(folder, address, *queries, **keys):
    entries = [{"database": address, "query": query, **keys} for query in queries]
    return new_study(folder, settings=tomlkit.dumps({"sources": entries}))


def saves(study):
    return sorted((user, sorted(tags)) for user, tags in study.table("posts")["user_id", "tags"].rows())


def extracted(address, query, folder):
    return pl.read_parquet(extract(address, query, folder).path).to_dict(as_series=False)


@pytest.fixture
def site(tmp_path):
    change(tmp_path / "site.db", SITE)
    return tmp_path / "site.db"


@pytest.fixture
def study(site, tmp_path):
    return study_of(tmp_path / "study", "sqlite:///../site.db", POSTS, FOLLOWS)


def test_each_run_redoes_only_the_months_that_changed_and_sees_deletions(site, study):
    only = ("--only", "tag_popularity")
    first = run(study.folder, *only)
    assert {s["source"]: s["rows_used"] for s in first["sources"]} == {
        "site.db query 1": 3,
        "site.db query 2": 1,
    }
    assert saves(study) == [("annabel", ["x", "y"]), ("bob", ["rare"]), ("bob", ["x", "z"])]
    assert study.table("follows")["fan_id", "user_id"].rows() == [("annabel", "bob")]
    assert not files_with("hush", study.folder)

    change(site, "UPDATE bookmarks SET rowid = 100 - rowid")
    again = run(study.folder, *only)
    assert (again["computed"], again["parsed"]) == ({}, [])

    change(site, "UPDATE bookmarks SET tags = 'w' WHERE username = 'annabel'")
    assert run(study.folder, *only)["computed"]["posts"] == ["2008-01"]

    change(site, "DELETE FROM bookmarks WHERE tags = 'rare'; DELETE FROM follows")
    last = run(study.folder, *ONLY_POSTS)
    assert last["computed"]["posts"] == ["2008-03"]
    assert last["notices"] == ["site.db query 2: the query gives no rows."]
    assert study.table("follows").is_empty()
    assert set(study.table("tag_popularity")["tag"]) == {"w", "x", "z"}
    assert len(study.cache_entries.names("readings")) == 2
    assert run(study.folder, *ONLY_POSTS)["computed"] == {}


def test_status_does_not_connect_and_a_failed_query_leaves_the_tables_as_they_were(site, study):
    run(study.folder, *ONLY_POSTS)
    before = files_of(study.store.folder)
    with patch.object(querying, "_create_engine", side_effect=AssertionError):
        assert '"posts": [' not in delicious("status", "--json", "--study", study.folder).stdout

    change(site, "DELETE FROM bookmarks; DELETE FROM follows")
    assert "The query gives no rows" in refusal("run", "--study", study.folder)
    change(site, "DROP TABLE follows")
    assert "query 2: the query failed: no such table: follows" in refusal("run", "--study", study.folder)
    site.unlink()
    assert f"there is no file {site}" in refusal("run", "--study", study.folder)
    assert not site.exists()
    assert files_of(study.store.folder) == before


def test_a_schedule_tick_launches_a_run_that_queries_again_and_a_run_by_hand_queries_once(site, tmp_path):
    study = study_of(tmp_path / "study", f"sqlite:///{site}", POSTS)
    with patch.object(extracting, "extract", side_effect=extract) as spy:
        study.run(only="posts")
    assert spy.call_count == 1

    change(site, "DELETE FROM bookmarks WHERE username = 'annabel'")
    definitions = build_definitions(study.folder)
    tick = schedule_tick(definitions)
    assert {"sources", "posts", "report"} <= selected(tick)
    (request,) = tick.run_requests
    tables = {"sources", "rejected_rows", "follows", "accounts", "titles", "posts"}
    with open_instance(study) as instance:
        definitions.resolve_job_def(JOB).execute_in_process(
            instance=instance,
            tags=request.tags,
            asset_selection=[key for key in request.asset_selection if key.path[-1] in tables],
        )
    assert saves(study) == [("bob", ["rare"]), ("bob", ["x", "z"])]


def test_a_query_gives_messages_and_a_deleted_one_leaves_no_text_behind(site, tmp_path):
    change(
        site,
        """CREATE TABLE notes (id INTEGER, username TEXT, text TEXT, created_at INTEGER);
        INSERT INTO notes
        VALUES (1, 'bob', 'Hello #World', 1200000000), (2, 'bob', 'Regretted', 1210000000)""",
    )
    study = study_of(tmp_path / "study", f"sqlite:///{site}", "SELECT * FROM notes")
    run(study.folder, "--only", "messages")
    assert sorted(study.table("messages")["text", "tags"].rows()) == [
        ("Hello #World", ["world"]),
        ("Regretted", []),
    ]
    change(site, "DELETE FROM notes WHERE id = 2")
    assert run(study.folder, "--only", "messages")["computed"]["messages"] == ["2008-05"]
    stored = "".join(pl.read_parquet(file).write_json() for file in study.folder.rglob("*.parquet"))
    assert "Hello" in stored and "Regretted" not in stored


def test_under_pseudonyms_no_copy_of_the_rows_is_left(study):
    run(study.folder, *ONLY_POSTS, "--set", "posts.pseudonymize=true")
    assert len(study.table("posts")) == 3
    stored = [pl.read_parquet(file).write_json() for file in study.folder.rglob("*.parquet")]
    assert stored and not any("annabel" in text for text in stored)
    assert not files_with("annabel", study.folder)


def test_an_entry_has_its_own_columns_and_a_study_moved_alone_finds_its_database(site, tmp_path):
    query = "SELECT username AS wer, url, tags, created_at FROM bookmarks WHERE url LIKE '%/1' AND ':a' > ''"
    study = study_of(tmp_path / "study", "sqlite:///../site.db", query, user="wer")
    run(study.folder, *ONLY_POSTS)
    assert saves(study) == [("annabel", ["x", "y"]), ("bob", ["x", "z"])]
    (tmp_path / "away").mkdir()
    moved = study.folder.rename(tmp_path / "away" / "study")
    assert run(moved, *ONLY_POSTS)["computed"] == {}
    assert Study(moved).settings.sources[0].database == "sqlite:///../../site.db"


def test_forget_drops_every_query_of_a_sqlite_file(site, study):
    (study.inbox / "more.csv").write_text(posts_csv([("cy", "b", ["t"], "2008-01-01")]))
    run(study.folder, *ONLY_POSTS, "--forget", site)
    assert saves(study) == [("cy", ["t"])]


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM bookmarks",
        "DELETE FROM bookmarks RETURNING *",
        "SELECT 1; DELETE FROM bookmarks",
        "PRAGMA user_version = 3",
        "CREATE TEMP TABLE t (a)",
        "VACUUM INTO '{folder}/copy.db'",
        "ATTACH '{folder}/new.db' AS other",
    ],
)
def test_a_query_that_writes_to_sqlite_fails_and_changes_nothing(site, tmp_path, query):
    before = files_of(tmp_path)
    with pytest.raises(InputError, match="one SELECT that only reads"):
        extract(f"sqlite:///{site}", query.format(folder=tmp_path), tmp_path)
    assert files_of(tmp_path) == before


def test_sqlite_s_mixed_types_and_late_values_are_kept_exactly(site, tmp_path):
    query = """WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 6000)
        SELECT NULL AS cell FROM n UNION ALL
        VALUES (9007199254740993), (2.0), (2.5), ('two'), (x'00ff'), (x'c3a9'), (CAST(x'61e9' AS TEXT))"""
    cells = extracted(f"sqlite:///{site}", query, tmp_path)["cell"]
    assert cells == [None] * 6000 + ["9007199254740993", "2", "2.5", "two", "00ff", "é", "a\\xe9"]


def test_the_hash_ignores_the_order_of_rows_and_nothing_else(site, tmp_path):
    def hash_of(rows):
        return extract(f"sqlite:///{site}", f"VALUES {rows}", tmp_path).sha256

    assert hash_of("(1, 2), (3, NULL)") == hash_of("(3, NULL), (1, 2)")
    others = ["(1, 2), (3, NULL)", "(1, NULL), (3, 2)", "(1, 2), (3, '')", "(1, 2), (1, 2)", "(3, 4), (3, 4)"]
    assert len(set(map(hash_of, others))) == len(others)


def test_memory_does_not_grow_with_the_rows(site, tmp_path):
    def peak(rows):
        query = f"""WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {rows})
            SELECT printf('%0200d', i) AS cell FROM n"""
        tracemalloc.start()
        try:
            assert extract(f"sqlite:///{site}", query, tmp_path).rows == rows
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(15_000) * 1.5 > peak(75_000)


def test_two_columns_of_one_name_are_refused(site, tmp_path):
    with pytest.raises(InputError, match=r"several columns called created_at\. .* AS"):
        extract(f"sqlite:///{site}", "SELECT * FROM users JOIN bookmarks USING (username)", tmp_path)


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"database": "postgresql://u:s3cret@127.0.0.1/d", "query": POSTS}, PASSWORD_VARIABLE),
        ({"database": "postgresql://u:s3cret/@x@127.0.0.1/d", "query": POSTS}, PASSWORD_VARIABLE),
        ({"database": "postgresql://u@127.0.0.1/d?password=s3cret", "query": POSTS}, PASSWORD_VARIABLE),
        ({"path": "postgresql://u:s3cret@127.0.0.1/d"}, "`path` is for files"),
        ({"database": "site.db", "query": POSTS}, "sqlite:///PATH"),
        ({"database": "sqlite:///site.db"}, "needs a `query`"),
        ({"path": "site.db", "query": POSTS}, "needs a `database`"),
        ({"query": POSTS}, "either a `path`"),
        ({"database": "postgresql://u@127.0.0.1:port/d", "query": POSTS}, "address is not valid"),
        ({"database": "mssql://u@127.0.0.1/d", "query": POSTS}, "cannot open mssql databases read-only"),
    ],
)
def test_a_wrong_entry_is_refused_and_its_password_is_neither_shown_nor_copied(tmp_path, entry, message):
    study = new_study(tmp_path, settings=tomlkit.dumps({"sources": [entry]}))
    error = refusal("run", "--study", tmp_path)
    assert message in error and "s3cret" not in error
    assert set(files_with("s3cret", tmp_path)) <= {study.settings_file}


@pytest.mark.parametrize("option", [(), ("--forget",)])
def test_an_address_given_as_a_path_is_explained_without_its_password(study, option):
    error = refusal("run", "--study", study.folder, *option, "postgresql://u:s3cret@127.0.0.1/d")
    assert "[[sources]]" in error and "s3cret" not in error


def test_a_missing_driver_is_named_with_the_way_to_install_it(tmp_path):
    with (
        patch.dict("sys.modules", psycopg2=None, psycopg=None),
        pytest.raises(InputError, match=r"psycopg2 is not installed.*\[postgres\]"),
    ):
        extract(f"postgresql://u@127.0.0.1:{free_port()}/d", POSTS, tmp_path)


@pytest.mark.parametrize("is_in_folder", [False, True])
def test_a_sqlite_file_alone_lists_its_tables_and_an_entry_that_works(tmp_path, monkeypatch, is_in_folder):
    monkeypatch.chdir(tmp_path)
    (folder := tmp_path / "it's 100%?").mkdir()
    change(folder / "site.db", SITE)
    (folder / "more.csv").write_text(posts_csv([("cy", "b", ["t"], "2008-01-01")]))
    given = folder if is_in_folder else folder / "site.db"
    error = refusal("run", given)
    assert "  users: id, username, website, created_at\n" in error
    assert not Path("data").exists()

    entry = error[error.index("[[sources]]") : error.index("Then run")]
    assert tomllib.loads(entry)["sources"][0]["query"] == 'SELECT * FROM "bookmarks"'
    study = new_study(tmp_path / "study", settings=entry)
    run(study.folder, given, *ONLY_POSTS)
    assert len(study.table("posts")) == 3 + is_in_folder


def test_a_sqlite_file_is_not_skipped_in_the_inbox_or_by_load(site, tmp_path):
    study = new_study(tmp_path / "study", {"more.csv": posts_csv([("cy", "b", ["t"], "2008-01-01")])})
    site.rename(study.inbox / "dump")
    result = delicious("run", "--study", study.folder, *ONLY_POSTS)
    assert "Warning: left out dump: is a SQLite database" in result.stderr
    assert str(tmp_path) not in study.table("sources").write_json()
    with pytest.raises(InputError, match="dump: is a SQLite database"):
        load(study.inbox)


@pytest.mark.slow
@pytest.mark.skipif(not servers.INITDB, reason="needs Postgres")
class TestPostgres:
    @pytest.fixture(scope="class")
    @staticmethod
    def server(tmp_path_factory):
        with servers.postgres(tmp_path_factory.mktemp("postgres")) as address:
            yield sa.make_url(address)

    @pytest.fixture
    def execute(self, server):
        engine = sa.create_engine(server.set(drivername="postgresql+psycopg2"), poolclass=sa.NullPool)

        def execute(script):
            with engine.begin() as connection:
                result = connection.exec_driver_sql(script)
                return result.scalar() if result.returns_rows else None

        return execute

    @pytest.fixture
    def address(self, server, execute, monkeypatch):
        monkeypatch.setenv(PASSWORD_VARIABLE, servers.PASSWORD)
        execute("""
            DROP SCHEMA public CASCADE; CREATE SCHEMA public;
            ALTER DATABASE postgres SET timezone = 'Asia/Tokyo';
            CREATE TABLE bookmarks (user_id bigint, url text, tags text[], created_at timestamptz,
                is_private boolean);
            INSERT INTO bookmarks VALUES
                (9007199254740993, 'http://a.example/1', '{"new york","a,b"}', '2008-01-31 23:30+00', false),
                (9007199254740992, 'http://a.example/1', '{NULL}', '2008-03-01 00:30+02', NULL),
                (NULL, 'http://a.example/2', '{x}', '2008-03-10 10:00+00', false),
                (7, 'http://a.example/hush', '{x}', '2008-03-10 10:00+00', true);
            CREATE FUNCTION wipe() RETURNS int LANGUAGE sql AS 'DELETE FROM bookmarks RETURNING 1'""")
        return f"postgresql://delicious@127.0.0.1:{server.port}/postgres"

    @pytest.mark.parametrize("tags", ["tags", "to_jsonb(tags)"])
    def test_a_study_keeps_types_sees_deletions_and_stores_no_password(
        self, address, execute, tmp_path, tags
    ):
        query = f"""SELECT user_id, url::text, {tags} AS tags, created_at, is_private FROM bookmarks
            WHERE url LIKE '%example%' AND url <> ':name %s %(x)s'; -- all of them"""
        study = study_of(tmp_path, address, query)
        run(tmp_path, *ONLY_POSTS, through_dagster=True)
        assert study.table("posts").sort("user_id")["user_id", "posted_at"].rows() == [
            ("9007199254740992", datetime(2008, 2, 29, 22, 30, tzinfo=UTC)),
            ("9007199254740993", datetime(2008, 1, 31, 23, 30, tzinfo=UTC)),
        ]
        assert saves(study) == [("9007199254740992", []), ("9007199254740993", ["a,b", "new york"])]
        assert run(tmp_path, *ONLY_POSTS)["computed"] == {}
        execute("UPDATE bookmarks SET is_private = true WHERE is_private IS NULL")
        assert run(tmp_path, *ONLY_POSTS)["computed"]["posts"] == ["2008-02"]
        assert len(study.table("posts")) == 1
        assert not files_with(servers.PASSWORD, tmp_path)

    def test_other_types_are_kept_exactly(self, address, tmp_path):
        query = """SELECT 123456789012345678901234567890::numeric AS id, 1.50 AS price, 'NaN'::numeric AS nan,
            '\\x00ff'::bytea AS hash, '2008-01-02 03:04:05.678'::timestamp AS wall, date '2008-01-02' AS day,
            '{"by": {"id": 9007199254740993}}'::jsonb::text AS doc, ARRAY[9007199254740993, NULL] AS ids,
            '00000000-0000-0000-0000-00000000000a'::uuid AS key, 'infinity'::timestamptz AS never"""
        row = {name: cells[0] for name, cells in extracted(address, query, tmp_path).items()}
        assert row.pop("never").year == 9999
        assert row == {
            "id": "123456789012345678901234567890",
            "price": "1.50",
            "nan": None,
            "hash": "00ff",
            "wall": datetime(2008, 1, 2, 3, 4, 5, 678000),
            "day": "2008-01-02",
            "doc": '{"by": {"id": 9007199254740993}}',
            "ids": ["9007199254740993", None],
            "key": "00000000-0000-0000-0000-00000000000a",
        }

    def test_a_setting_can_name_a_field_of_a_json_column(self, address, tmp_path):
        query = """SELECT jsonb_build_object('who', user_id) AS doc, url, tags, created_at FROM bookmarks
            WHERE user_id > 7"""
        study = study_of(tmp_path, address, query, user="doc.who")
        run(tmp_path, *ONLY_POSTS)
        assert set(study.table("posts")["user_id"]) == {"9007199254740992", "9007199254740993"}

    def test_rows_stay_on_the_server_until_they_are_needed(self, address):
        query = "SELECT 1 / (50000 - n) AS cell FROM generate_series(1, 50000) AS n"
        batches = querying.stream_rows(address, query)
        next(batches)
        assert next(batches)[1][0] == (0,)
        with pytest.raises(InputError, match="division by zero"):
            list(batches)

    @pytest.mark.parametrize(
        "query",
        [
            "DELETE FROM bookmarks",
            "DELETE FROM bookmarks RETURNING *",
            "WITH gone AS (DELETE FROM bookmarks RETURNING *) SELECT * FROM gone",
            "SELECT wipe()",
            "DROP TABLE bookmarks",
            "SELECT 1; COMMIT; BEGIN READ WRITE; DELETE FROM bookmarks; COMMIT",
            "SELECT set_config('transaction_read_only', 'off', true), wipe()",
        ],
    )
    def test_a_query_that_writes_fails_and_changes_nothing(self, address, execute, tmp_path, query):
        with pytest.raises(InputError, match="one SELECT that only reads"):
            extract(address, query, tmp_path)
        assert execute("SELECT count(*) FROM bookmarks") == 4

    def test_a_wrong_password_or_a_server_that_is_down_stops_a_run(self, address, tmp_path, monkeypatch):
        study = study_of(tmp_path, address, POSTS)
        run(tmp_path, *ONLY_POSTS)
        before = files_of(study.store.folder)
        monkeypatch.setenv(PASSWORD_VARIABLE, "wr0ng")
        error = refusal("run", "--study", tmp_path)
        assert f"Set {PASSWORD_VARIABLE}" in error and "wr0ng" not in error

        with open_instance(study) as instance:
            job = build_definitions(tmp_path).resolve_job_def(JOB)
            result = job.execute_in_process(instance=instance, op_selection=["sources"], raise_on_error=False)
        assert (
            "refused the login" in result.get_step_failure_events()[0].step_failure_data.error.cause.message
        )
        assert not files_with("wr0ng", tmp_path)

        down = f"postgresql://delicious@127.0.0.1:{free_port()}/postgres"
        study.settings_file.write_text(study.settings_file.read_text().replace(address, down))
        assert "the database cannot be reached" in refusal("run", "--study", tmp_path)
        assert files_of(study.store.folder) == before
