"""Stores a crawl's durable state in SQLite: its cursors, the rows that the site still shows, and accounts.

A cursor is a JSON value under a key, which records how far something has been read. Changes are committed by
the next `save`, in one transaction with its cursors, so a killed crawl has both or neither. The database is
hidden; only the batches published from it appear as sources.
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
from delicious_assets.sources.sites.erased import ErasedNames
from delicious_assets.sources.sites.rows import Follow, field_sql, to_journal_row

Kind = Literal["posts", "follows"]

# `secure_delete` clears a deleted row, but not the copies that moving it between pages has left behind.
_NEEDS_VACUUM = "needs_vacuum"
_REQUEST_VACUUM = f"""INSERT INTO cursors SELECT '{_NEEDS_VACUUM}', 'true'
    WHERE NOT EXISTS (SELECT 1 FROM cursors WHERE key = '{_NEEDS_VACUUM}')"""
# A commit survives a kill without waiting for the disk. A power cut may undo the last few commits, but each
# as a whole, so their pages are fetched again. Locking is exclusive so that the log needs no shared memory.
_SCHEMA = f"""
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
    CREATE TRIGGER IF NOT EXISTS text_deleted AFTER DELETE ON rows
        WHEN {field_sql("text", "old.line")} NOT NULL BEGIN {_REQUEST_VACUUM}; END;
    CREATE TRIGGER IF NOT EXISTS text_changed AFTER UPDATE OF line ON rows
        WHEN {field_sql("text", "old.line")} <> coalesce({field_sql("text", "new.line")}, '')
        BEGIN {_REQUEST_VACUUM}; END;
"""


class Journal:
    """Reads and writes one crawl's cursors, posts, follows and accounts."""

    def __init__(self, database: sqlite3.Connection, erased: ErasedNames, now: float) -> None:
        self._database = database
        self.erased = erased
        self.counts: Counter[str] = Counter()
        """This counts the `posts` and `follows` that were added, and the rows that were `deleted`."""
        self.crawl_time: float = max(now, self.cursor("stamp", 0) + 0.001)
        """This is the current crawl's Unix time. It exceeds all earlier ones, even if the clock went back."""

    def cursor(self, key: str, default: Any = None) -> Any:
        """Return the JSON value stored under a cursor's key, or `default` if there is none."""
        found = self._query_column("SELECT value FROM cursors WHERE key = ?", key)
        return json.loads(found[0]) if found else default

    def cursors(self, prefix: str) -> dict[str, Any]:
        """Return every cursor whose key starts with `prefix`, in the order in which they were first saved."""
        query = "SELECT key, value FROM cursors WHERE instr(key, ?) = 1 ORDER BY rowid"
        return {key: json.loads(value) for key, value in self._database.execute(query, [prefix])}

    def has_post(self, post: Post) -> bool:
        """Tell whether this post is already stored, whatever its title."""
        row = to_journal_row(vars(post))
        query = "SELECT 1 FROM rows WHERE digest IN (?, ?)"
        return bool(self._query_column(query, row["digest"], row["post_digest"]))

    def has_key(self, key: str) -> bool:
        """Tell whether a row with this id from the site is stored."""
        return bool(self._query_column("SELECT 1 FROM rows WHERE key = ?", key))

    def keys_unseen_since(self, cutoff: float) -> list[str]:
        """Return the site's ids of the rows that were last seen at or before `cutoff`, oldest first."""
        return self._query_column(
            "SELECT key FROM rows WHERE key NOT NULL AND seen_at <= ? ORDER BY seen_at, id", cutoff
        )

    def post_with_key(self, key: str) -> tuple[str, str | None, str] | None:
        """Return the user, reposted author and time of the post with this id, or None if it is not stored."""
        found = self._database.execute("SELECT user, other, line FROM rows WHERE key = ?", [key]).fetchone()
        return (found[0], found[1], json.loads(found[2])["time"]) if found else None

    def mark_seen(self, key: str) -> None:
        """Record that the row with this id was seen on this crawl, without changing its content."""
        self._database.execute("UPDATE rows SET seen_at = ? WHERE key = ?", [self.crawl_time, key])

    def posts(self, key: str | None = None) -> Iterator[tuple[int, dict[str, Any]]]:
        """Yield the row id and the fields of every stored post, or of the one with this id from the site."""
        condition = "kind = 'posts'" if key is None else "key = :key"
        ids = self._database.execute(f"SELECT id FROM rows WHERE {condition}", {"key": key}).fetchall()
        for (id,) in ids:
            query = "SELECT line, key, other FROM rows WHERE id = ?"
            for line, stored_key, other in self._database.execute(query, [id]).fetchall():
                yield id, json.loads(line) | {"key": stored_key, "reposts": other}

    def replace_post(self, id: int, fields: Mapping[str, Any]) -> None:
        """Store new fields for the post with this row id."""
        update = "UPDATE OR REPLACE rows SET digest = :digest, user = :user, line = :line WHERE id = :id"
        self._database.execute(update, to_journal_row(fields) | {"id": id})

    def rewrite_posts(self, change: Callable[[dict[str, Any]], Mapping[str, Any]]) -> None:
        """Pass the fields of every stored post through `change`, and keep the result in its place."""
        for id, fields in self.posts():
            if (changed := change(fields)) != fields:
                self.replace_post(id, changed)

    def message_id(self, key: str) -> str:
        """Return the URI of the message with this id from the site, or that id if the URI is not stored."""
        found = self._query_column(f"SELECT {field_sql('message')} FROM rows WHERE key = ?", key)
        return next(filter(None, found), key)

    def link_replies(self) -> None:
        """Update each reply that has a `reply_key`, since its parent may have been stored or deleted."""
        parent = f"SELECT {field_sql('message')} FROM rows WHERE key = {field_sql('reply_key', 'reply.line')}"
        outdated = f"""SELECT id, line FROM rows AS reply WHERE {field_sql("reply_key")} NOT NULL
            AND {field_sql("reply")} IS NOT coalesce(({parent}), {field_sql("reply_key")})"""
        for id, line in self._database.execute(outdated).fetchall():
            fields = json.loads(line)
            self.replace_post(id, fields | {"reply": self.message_id(fields["reply_key"])})

    def mark_posts_unseen(self) -> None:
        """Record every post as not seen for a long time, which makes it due to be checked again."""
        self._database.execute("UPDATE rows SET seen_at = 0 WHERE kind = 'posts'")

    def count_posts_by_user(self) -> Counter[str]:
        """Count the stored posts of each user."""
        query = "SELECT user, count(*) FROM rows WHERE kind = 'posts' GROUP BY user"
        return Counter(dict(self._database.execute(query)))

    def followed_by(self, user: str) -> list[str]:
        """Return the users whom this user follows."""
        return self._query_column("SELECT other FROM rows WHERE user = ? AND kind = 'follows'", user)

    def mentions(self, user: str) -> bool:
        """Tell whether any row is by this user, or follows or reposts them."""
        return bool(self._query_column("SELECT 1 FROM rows WHERE user = ?1 OR other = ?1 LIMIT 1", user))

    def people(self) -> dict[str, str | None]:
        """Map every user in the rows or accounts to their handle, or to None if it is unknown."""
        named = self._query_column(
            """SELECT user FROM rows UNION SELECT other FROM rows WHERE other NOT NULL
               UNION SELECT value FROM rows, json_each(CAST(line AS TEXT), '$.mentions')
                   WHERE value NOT NULL"""
        )
        return dict.fromkeys(named) | dict(self._database.execute("SELECT user, handle FROM accounts"))

    def account_state(self, user: str) -> str | None:
        """Return an account's state: 'unchecked', 'hidden' or, for most, None.

        Either state keeps the user's rows from being published. 'hidden' also holds back others' rows that
        point at the user.
        """
        return next(iter(self._query_column("SELECT state FROM accounts WHERE user = ?", user)), None)

    def save(self, rows: Iterable[Post | Follow], cursors: Mapping[str, Any]) -> None:
        """Store rows and cursors, and commit them with all pending changes in one transaction.

        A row replaces any other with its key, and a message replaces its earlier version. Erased people are
        left out. A cursor whose value is None is deleted.
        """
        with self._database as database:
            for item in rows:
                row = to_journal_row(self.erased.remove_from(vars(item)))
                row["at"] = self.crawl_time
                if row["user"] in self.erased or row["other"] in self.erased:
                    continue
                is_message = row["digest"] != row["post_digest"]
                if is_message:
                    adopt_bare_post = """UPDATE OR REPLACE rows SET digest = :digest
                        WHERE digest = :post_digest AND coalesce(key, :key) = :key"""
                    database.execute(adopt_bare_post, row)
                database.execute("DELETE FROM rows WHERE key = :key AND digest <> :digest", row)
                mark_seen = "UPDATE rows SET seen_at = :at, key = :key, other = :other WHERE digest = :digest"
                if not database.execute(mark_seen, row).rowcount:
                    values = "NULL, :digest, :kind, :user, :other, :key, :line, :at, NULL"
                    database.execute(f"INSERT INTO rows VALUES ({values})", row)
                    self.counts[row["kind"]] += 1
                elif is_message:
                    update_line = "UPDATE rows SET line = :line WHERE digest = :digest AND line <> :line"
                    database.execute(update_line, row)
            for key, value in {**cursors, "stamp": self.crawl_time}.items():
                if value is None:
                    database.execute("DELETE FROM cursors WHERE key = ?", [key])
                else:
                    upsert = "INSERT INTO cursors VALUES (?1, ?2) ON CONFLICT (key) DO UPDATE SET value = ?2"
                    database.execute(upsert, [key, json.dumps(value)])

    def update_account(self, user: str, **fields: str | int | None) -> None:
        """Create or update an account with the given `handle`, `fans`, `has_whole_list` or `state`."""
        if user not in self.erased:
            self._database.execute("INSERT OR IGNORE INTO accounts (user) VALUES (?)", [user])
            changes = ", ".join(f"{name} = :{name}" for name in fields)
            self._database.execute(
                f"UPDATE accounts SET {changes} WHERE user = :user", fields | {"user": user}
            )

    def delete(self, key: str) -> None:
        """Delete the row with this id from the site."""
        self._delete_where("key = ?", key)

    def delete_unseen(self, kind: Kind, began: float, user: str | None = None, prefix: str = "") -> None:
        """Delete the rows of a completely read list that have not been seen since that read `began`.

        The list is all rows of a kind, or those of one user whose keys start with `prefix`.
        """
        if user is None:
            self._delete_where("kind = ? AND seen_at < ?", kind, began)
        else:
            of_list = "user = ? AND kind = ? AND instr(coalesce(key, ''), ?) = 1"
            self._delete_where(f"{of_list} AND seen_at < ?", user, kind, prefix, began)

    def remove_follows(self, user: str) -> None:
        """Delete all follows from and to a user."""
        self._delete_where("(user = ?1 OR other = ?1) AND kind = 'follows'", user)

    def remove_user(self, user: str) -> None:
        """Delete a user's rows and account, and others' follows and reposts of them."""
        self._delete_where("user = ?1 OR other = ?1", user)
        self._database.execute("DELETE FROM accounts WHERE user = ?", [user])

    def hide(self, user: str) -> None:
        """Delete a user's rows and mark them 'hidden', withholding others' follows and reposts of them."""
        if self.account_state(user) != "hidden":
            self._delete_where("user = ?", user)
            self.update_account(user, handle=None, fans=None, has_whole_list=False, state="hidden")
            mark_stale = (
                "INSERT OR IGNORE INTO stale SELECT batch FROM rows WHERE other = ? AND batch NOT NULL"
            )
            self._database.execute(mark_stale, [user])

    def compact(self) -> None:
        """Vacuum the database and empty its write-ahead log, so that nothing that was deleted remains."""
        self._database.execute("VACUUM")
        self._database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        with self._database:
            self._database.execute("DELETE FROM cursors WHERE key = ?", [_NEEDS_VACUUM])

    def _delete_where(self, condition: str, *values: object) -> None:
        """Delete the rows that meet an SQL condition, and add their number to the `deleted` count."""
        self.counts["deleted"] += self._database.execute(
            f"DELETE FROM rows WHERE {condition}", values
        ).rowcount

    def _query_column(self, query: str, *values: object) -> list[Any]:
        """Run a query, and return the values of its first column."""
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
    """Yield the journal of the crawl in `folder`, and publish its rows as batches before and after.

    If any text was deleted or changed, the journal is then compacted.
    """
    path = folder / ".journal.sqlite"
    _restrict_to_owner(path)
    with closing(sqlite3.connect(path)) as database:
        database.executescript(_SCHEMA)
        erased = ErasedNames(folder.parent)
        batches.import_missing_rows(database, folder, erased)
        batches.publish(database, folder)
        journal = Journal(database, erased, now)
        try:
            yield journal
        finally:
            batches.publish(database, folder)
            if journal.cursor(_NEEDS_VACUUM):
                journal.compact()
