"""Lists the tables of a SQLite file that was given with no query, and suggests one."""

import re
import textwrap
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import tomlkit

from delicious_assets.errors import InputError
from delicious_assets.settings.addresses import sqlite_address
from delicious_assets.sources.databases.extracting import extract, quote_name
from delicious_assets.sources.databases.querying import stream_rows
from delicious_assets.sources.parsing import parse
from delicious_assets.sources.records import Parsed, ReadOptions, Source

_TABLES = """SELECT name FROM sqlite_master
    WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*' ORDER BY name"""
_SAMPLE_ROWS = 1_000
# A user's row has a name, a time and often a home page, so only the table's name tells it from posts.
_NOT_POSTS = re.compile(r"(?i)(user|account|member|profile|session|token|notification)s?$|private|direct_?m")
_PATTERN = "SELECT ... AS user, ... AS bookmark, ... AS tags, ... AS time FROM ..."


def suggest_query(path: Path, options: ReadOptions, scratch: Path) -> str:
    """Return a message with a SQLite file's tables and columns, and a `[[sources]]` entry that reads it.

    The entry selects the table whose first rows the reader understands best.
    """
    address, lines, readable = sqlite_address(path.absolute()), [], {}
    for table in [name for _, rows in stream_rows(address, _TABLES) for (name,) in rows]:
        query, columns = f"SELECT * FROM {quote_name(table)}", ["(cannot be read)"]
        with suppress(InputError), TemporaryDirectory(dir=scratch) as folder:
            sample = extract(address, f"{query} LIMIT {_SAMPLE_ROWS}", Path(folder))
            columns = sample.columns
            if sample.rows and not _NOT_POSTS.search(table):
                readable[query] = parse(Source(sample.path, (sample.path,)), options, Path(folder))
        line = f"  {table}: {', '.join(columns)}"
        lines.append(textwrap.fill(line, 100, subsequent_indent="      ", break_long_words=False))
    if not lines:
        return "is a SQLite database with no table. Name another file, or move it away."
    ranks = {query: rank for query, parsed in readable.items() if (rank := _rank(parsed))}
    best = max(ranks, key=ranks.__getitem__, default=None)
    query_text = tomlkit.string(best, literal=best.isprintable() and "'" not in best) if best else _PATTERN
    return "\n".join(
        [
            "is a SQLite database, which is read through a query. Its tables are:",
            *lines,
            "Put this in the study.toml of your study, or of a new folder"
            + (":" if best else ", and fill in the query, since no table holds posts as it is:"),
            "",
            tomlkit.dumps({"sources": [{"database": address, "query": query_text}]}),
            "Then run `delicious run --study FOLDER`. Use JOIN to add users' names or tags from other "
            "tables, WHERE to leave out deleted rows, and AS to call the columns user, bookmark, tags "
            "and time.",
        ]
    )


def _rank(parsed: Parsed) -> tuple[bool, bool, bool, int] | None:
    """Return how much a table looks like a site's posts, or None if it holds none. Higher is better."""
    roles = {role.partition("=")[0] for role in parsed.roles}
    has_tags = bool(roles & {"tag", "tags"})
    if not (parsed.rows_used and ("bookmark" in roles or has_tags or "text" in roles)):
        return None
    return not parsed.is_named_after_file, "bookmark" in roles, has_tags, parsed.rows_used
