from dataclasses import dataclass
from itertools import count

import duckdb
import polars as pl
import pytest

from delicious_assets.compute import engine
from delicious_assets.sources import Parsed, ReadOptions, discover, merge, parse
from delicious_assets.sources.redactions import Redactions
from delicious_assets.sources.stored import StoredSource, scan_table


@dataclass
class Result:
    """The tables of a source as sorted tuples, with times as UTC text."""

    parsed: Parsed
    posts: list
    follows: list
    titles: list
    rejected: list


def rows_of(query):
    times = pl.selectors.datetime().dt.convert_time_zone("UTC").dt.strftime("%F %T")
    return sorted(query.pl().with_columns(times).rows(), key=str)


@pytest.fixture(scope="module")
def connection():
    with duckdb.connect() as connection, engine.session(connection):
        yield connection


@pytest.fixture
def read(tmp_path, connection):
    """Parse text, bytes or a path, and check what must hold of any source."""
    numbers = count()

    def read(content, name="posts.csv", **options):
        folder = tmp_path / f"read-{next(numbers)}"
        (folder / "out").mkdir(parents=True)
        path = content
        if isinstance(content, str | bytes):
            path = folder / name
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        out = [StoredSource(folder / "out")]
        (parsed,) = merge.reconcile_summaries(
            {out[0]: parse(discover(path)[0], ReadOptions(**options), out[0].folder)}
        ).values()
        redactions = Redactions.of(out)
        tables = (
            merge.public_posts(out, redactions),
            scan_table(out, "follows"),
            merge.merge_titles(out, redactions),
        )
        result = Result(parsed, *map(rows_of, (*tables, scan_table(out, "rejected"))))
        assert parsed.rows_read == parsed.rows_used + parsed.rows_rejected + parsed.rows_private
        assert parsed.rows_rejected == len(result.rejected)
        assert len({post[:2] for post in result.posts}) == len(result.posts)
        assert all(tags == sorted(set(tags)) for _, _, tags, _ in result.posts)
        return result

    return read
