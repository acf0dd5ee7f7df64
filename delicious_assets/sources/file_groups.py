"""Share queries among small files, since planning a query costs far more than reading a few rows.

Each file still makes all of its own decisions. But files that look alike read their cells from one table, in
which `source_id` tells them apart. So they ask the same queries, and each query runs once for all of them.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any, TypeVar

import duckdb

from delicious_assets.compute.engine import Query, sql
from delicious_assets.errors import InputError

if TYPE_CHECKING:
    from delicious_assets.sources.file import File

T = TypeVar("T")
U = TypeVar("U")
_FILE_ERRORS = (InputError, UnicodeError, OSError, duckdb.Error)


class FileGroup:
    """Holds the files that are read together, and the results that they share."""

    def __init__(self) -> None:
        self._files: dict[Hashable, list[File]] = defaultdict(list)
        self._shapes: dict[Hashable, Hashable] = {}
        self._results: dict[Hashable, Any] = {}

    def add(self, file: "File", shape: Hashable) -> None:
        """Let a file share its queries with the others of the same `shape`, such as the same header."""
        self._files[shape].append(file)
        self._shapes[file.path, file.source_id] = shape

    def share(self, file: "File", key: Hashable, read: Callable[[list["File"]], Mapping[int, T]]) -> T | None:
        """Call `read` once on all files of this one's shape, and return what it gives for this one.

        Return None if the file must be read alone, because no other is like it or `read` left it out.
        """
        shape = self._shapes.get((file.path, file.source_id))
        if shape is None or len(self._files[shape]) == 1:
            return None
        return self.once((shape, key), lambda: read(self._files[shape])).get(file.source_id)

    def once(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Return the result of `compute`, or raise its error, but call it only once for each key."""
        if not self._files:
            return compute()
        if key not in self._results:
            try:
                self._results[key] = compute()
            except _FILE_ERRORS as error:
                self._results[key] = error
        if isinstance(result := self._results[key], Exception):
            raise result.with_traceback(None)
        return result  # type: ignore[no-any-return]

    def types(self, rows: Query) -> dict[str, str]:
        """Return the type of each column of a query."""
        return self.once(("types", signature(rows)), rows.types)

    def ask(self, file: "File", question: Query, *, limit: int | None = None) -> list[tuple[Any, ...]]:
        """Run a query whose first column is `source_id`, and return this file's rows without that column."""
        if limit and not self._files:
            question = Query(f"{question.text} LIMIT {limit:d}", question.tables)
        answers = self.once(("rows", signature(question)), lambda: rows_by_source(question))
        return answers.get(file.source_id, [])[:limit]


class SourcesRefused(Exception):
    """Some of the sources that were read together are broken. `errors` has the cause by source id."""

    def __init__(self, errors: Mapping[int, InputError]) -> None:
        self.errors = errors


def for_each_source(items: Mapping[int, T], function: Callable[[T], U]) -> dict[int, U]:
    """Call a function on each source's item. If it raises InputError for any, raise SourcesRefused."""
    results, errors = {}, {}
    for source_id, item in items.items():
        try:
            results[source_id] = function(item)
        except InputError as error:
            errors[source_id] = error
    if errors:
        raise SourcesRefused(errors)
    return results


@contextmanager
def skipping_bad_file() -> Iterator[None]:
    """Leave a block that fails because of a file. The file is then read alone, which gives its error."""
    with suppress(*_FILE_ERRORS):
        yield


def rows_by_source(query: Query) -> dict[int, list[tuple[Any, ...]]]:
    """Run a query whose first column is `source_id`, and map each id to its rows without that column."""
    found = defaultdict(list)
    for row in query.pl().iter_rows():
        found[row[0]].append(row[1:])
    return found


def of_sources(rows: Query, source_ids: Iterable[int]) -> Query:
    """Keep the rows of the given sources."""
    return sql(f"FROM given WHERE source_id IN ({', '.join(map(str, source_ids))})", given=rows)


def signature(query: Query) -> Hashable:
    """Return a value that two queries share only if they have the same SQL over the same files."""
    inner = query.tables.items()
    # A frame cannot be compared cheaply, so a query that has one equals only itself.
    return query.text, *(
        (name, signature(rows) if isinstance(rows, Query) else query) for name, rows in inner
    )
