"""A crawl's durable state: its cursors, the rows that the site still shows, and what it knows of accounts.

Changes are kept by the next `save`, in one SQLite transaction with its cursors, so a killed crawl has both
or neither. The database is hidden; only the batches published from it appear as sources.
"""

import json
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, Literal

from delicious_assets.sources.post import Post
from delicious_assets.sources.sites import batches
from delicious_assets.sources.sites.erased import Erased
from delicious_assets.sources.sites.rows import Follow, is_status, stored

Kind = Literal["posts", "follows"]

# A commit outlives a kill without waiting for the disk. A power cut may undo the last few, but whole, so
# their pages are read again. Exclusive, so that the log needs no shared memory.
_SCHEMA = """
    PRAGMA locking_mode = EXCLUSIVE;
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    PRAGMA secure_delete = ON;
    PRAGMA recursive_triggers = ON;
    CREATE TABLE IF NOT EXISTS cursors (key TEXT PRIMARY KEY, value TEXT NOT NULL);
    CREATE TABLE IF NOT EXISTS rows (
        id INTEGER PRIMARY KEY, digest BLOB UNIQUE, kind TEXT, user TEXT, other TEXT, key TEXT, line BLOB,
        seen_at REAL, batch TEXT);
    CREATE INDEX IF NOT EXISTS by_user ON rows (user, kind);
    CREATE INDEX IF NOT EXISTS by_other ON rows (other) WHERE other IS NOT NULL;
    CREATE INDEX IF NOT EXISTS by_key ON rows (key) WHERE key IS NOT NULL;
    CREATE INDEX IF NOT EXISTS by_batch ON rows (batch);
    CREATE TABLE IF NOT EXISTS accounts (
        user TEXT PRIMARY KEY, handle TEXT, fans INTEGER, has_whole_list INTEGER, state TEXT);
    CREATE TABLE IF NOT EXISTS stale (batch TEXT PRIMARY KEY);
    CREATE TRIGGER IF NOT EXISTS outdate AFTER DELETE ON rows WHEN old.batch IS NOT NULL
        BEGIN INSERT OR IGNORE INTO stale VALUES (old.batch); END;
    CREATE TRIGGER IF NOT EXISTS outdate_changed AFTER UPDATE OF line ON rows WHEN old.batch IS NOT NULL
        BEGIN INSERT OR IGNORE INTO stale VALUES (old.batch); END;
"""


class Journal:
    def __init__(self, database: sqlite3.Connection, erased: Erased, now: float) -> None:
        self._database = database
        self.erased = erased
        self.counts: Counter[str] = Counter()
        """The `posts` and `follows` that were added, and the rows that were `deleted`."""
        self.stamp: float = max(now, self.cursor("stamp", 0) + 0.001)
        """The time of this visit: later than that of any before, whatever the clock says."""

    def cursor(self, key: str, default: Any = None) -> Any:
        found = self._column("SELECT value FROM cursors WHERE key = ?", key)
        return json.loads(found[0]) if found else default

    def cursors(self, prefix: str) -> dict[str, Any]:
        """Every cursor whose key starts with `prefix`, in the order they were first saved."""
        query = "SELECT key, value FROM cursors WHERE instr(key, ?) = 1 ORDER BY rowid"
        return {key: json.loads(value) for key, value in self._database.execute(query, [prefix])}

    def has(self, post: Post) -> bool:
        return bool(self._column("SELECT 1 FROM rows WHERE digest = ?", stored(vars(post))["digest"]))

    def has_key(self, key: str) -> bool:
        return bool(self._column("SELECT 1 FROM rows WHERE key = ?", key))

    def keys_last_seen(self, by: float) -> list[str]:
        """Those of the rows not seen since then, the longest unseen first."""
        return self._column(
            "SELECT key FROM rows WHERE key NOT NULL AND seen_at <= ? ORDER BY seen_at, id", by
        )

    def post_with_key(self, key: str) -> tuple[str, str | None, str] | None:
        """Return a post's user, the author whom it reposts, and its time."""
        found = self._database.execute("SELECT user, other, line FROM rows WHERE key = ?", [key]).fetchone()
        return (found[0], found[1], json.loads(found[2])["time"]) if found else None

    def mark_seen(self, key: str) -> None:
        """Keep a row as it is, and count it as seen on this visit."""
        self._database.execute("UPDATE rows SET seen_at = ? WHERE key = ?", [self.stamp, key])

    def rewrite_posts(self, change: Callable[[dict[str, Any]], dict[str, Any]]) -> None:
        """Pass the fields of every stored post through `change`, and keep the result in its place."""
        posts = self._database.execute("SELECT id, line FROM rows WHERE kind = 'posts'")
        changed = [(id, new) for id, line in posts if (new := change(json.loads(line))) != json.loads(line)]
        update = "UPDATE OR REPLACE rows SET digest = :digest, user = :user, line = :line WHERE id = :id"
        self._database.executemany(update, [stored(fields) | {"id": id} for id, fields in changed])

    def activity(self) -> Counter[str]:
        """Each user's posts."""
        query = "SELECT user, count(*) FROM rows WHERE kind = 'posts' GROUP BY user"
        return Counter(dict(self._database.execute(query)))

    def followed_by(self, user: str) -> list[str]:
        return self._column("SELECT other FROM rows WHERE user = ? AND kind = 'follows'", user)

    def mentions(self, user: str) -> bool:
        return bool(self._column("SELECT 1 FROM rows WHERE user = ?1 OR other = ?1 LIMIT 1", user))

    def people(self) -> dict[str, str | None]:
        """Everyone that it names, with their handles."""
        named = self._column("SELECT user FROM rows UNION SELECT other FROM rows WHERE other NOT NULL")
        return dict.fromkeys(named) | dict(self._database.execute("SELECT user, handle FROM accounts"))

    def state(self, user: str) -> str | None:
        """'unchecked' holds back a user's rows, and 'hidden' those that point at them. Most have none."""
        return next(iter(self._column("SELECT state FROM accounts WHERE user = ?", user)), None)

    def save(self, rows: Iterable[Post | Follow], cursors: Mapping[str, Any]) -> None:
        """Keep the rows, each in place of any other with its key, and the cursors. None drops a cursor."""
        with self._database as database:
            for given in rows:
                row: dict[str, Any] = {**stored(vars(given)), "at": self.stamp}
                if row["user"] in self.erased or row["other"] in self.erased:
                    continue
                database.execute("DELETE FROM rows WHERE key = :key AND digest <> :digest", row)
                again = "UPDATE rows SET seen_at = :at, key = :key, other = :other WHERE digest = :digest"
                if not database.execute(again, row).rowcount:
                    values = "NULL, :digest, :kind, :user, :other, :key, :line, :at, NULL"
                    database.execute(f"INSERT INTO rows VALUES ({values})", row)
                    self.counts[row["kind"]] += 1
                elif isinstance(given, Post) and is_status(given.bookmark):
                    respell = "UPDATE rows SET line = :line WHERE digest = :digest AND line <> :line"
                    database.execute(respell, row)
            for key, value in {**cursors, "stamp": self.stamp}.items():
                if value is None:
                    database.execute("DELETE FROM cursors WHERE key = ?", [key])
                else:
                    upsert = "INSERT INTO cursors VALUES (?1, ?2) ON CONFLICT (key) DO UPDATE SET value = ?2"
                    database.execute(upsert, [key, json.dumps(value)])

    def describe(self, user: str, **facts: str | int | None) -> None:
        """Set some of an account's handle, fans, has_whole_list and state."""
        if user not in self.erased:
            self._database.execute("INSERT OR IGNORE INTO accounts (user) VALUES (?)", [user])
            changes = ", ".join(f"{name} = :{name}" for name in facts)
            self._database.execute(
                f"UPDATE accounts SET {changes} WHERE user = :user", facts | {"user": user}
            )

    def delete(self, key: str) -> None:
        self._delete("key = ?", key)

    def sweep(self, kind: Kind, began: float, user: str | None = None, prefix: str = "") -> None:
        """A list has been read whole: delete its rows that were not seen since that reading `began`.

        The list is all rows of a kind, or those of one user whose keys start with `prefix`.
        """
        if user is None:
            self._delete("kind = ? AND seen_at < ?", kind, began)
        else:
            of_list = "user = ? AND kind = ? AND instr(coalesce(key, ''), ?) = 1"
            self._delete(f"{of_list} AND seen_at < ?", user, kind, prefix, began)

    def remove_follows(self, user: str) -> None:
        self._delete("(user = ?1 OR other = ?1) AND kind = 'follows'", user)

    def remove(self, user: str) -> None:
        """Delete a user's rows and account, and others' follows and reposts of them."""
        self._delete("user = ?1 OR other = ?1", user)
        self._database.execute("DELETE FROM accounts WHERE user = ?", [user])

    def hide(self, user: str) -> None:
        """As `remove`, but others' rows are only held back, for as long as the user's state is 'hidden'."""
        if self.state(user) != "hidden":
            self._delete("user = ?", user)
            self.describe(user, handle=None, fans=None, has_whole_list=False, state="hidden")
            outdate = "INSERT OR IGNORE INTO stale SELECT batch FROM rows WHERE other = ? AND batch NOT NULL"
            self._database.execute(outdate, [user])

    def compact(self) -> None:
        """Leave no deleted text in the file. Format 1 left some in its free pages."""
        self._database.execute("VACUUM")

    def _delete(self, condition: str, *values: object) -> None:
        self.counts["deleted"] += self._database.execute(
            f"DELETE FROM rows WHERE {condition}", values
        ).rowcount

    def _column(self, query: str, *values: object) -> list[Any]:
        return [row[0] for row in self._database.execute(query, values)]


def _restrict_to_owner(journal: Path) -> None:
    """Create the journal with mode 600, or reduce it to that: a feed's cursor may hold the feed's key.

    SQLite gives its write-ahead log the mode of the database, but a killed crawl may have left an older log.
    """
    journal.touch(0o600)
    for path in journal.parent.glob(f"{journal.name}*"):
        if path.stat().st_mode & 0o077:
            # Some file systems have no modes.
            with suppress(PermissionError):
                path.chmod(0o600)


@contextmanager
def open_journal(folder: Path, now: float = 0) -> Iterator[Journal]:
    """The journal of the crawl in `folder`. What it holds is published on the way in and on the way out."""
    path = folder / ".journal.sqlite"
    _restrict_to_owner(path)
    with closing(sqlite3.connect(path)) as database:
        database.executescript(_SCHEMA)
        erased = Erased(folder.parent)
        batches.adopt(database, folder, erased)
        batches.publish(database, folder)
        try:
            yield Journal(database, erased, now)
        finally:
            batches.publish(database, folder)
