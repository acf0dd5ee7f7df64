"""Stream delimited text through DuckDB.

DuckDB reads in parallel only UTF-8 with one row a line, and it drops empty lines without counting them. One
quick scan counts the rows and checks whether the file has that form. If not, a tidied copy is read.
"""

import csv
import io
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from pathlib import Path
from typing import Literal, TextIO

from delicious_assets.compute.engine import Query, file_literal, literal, sql
from delicious_assets.errors import InputError
from delicious_assets.sources import limits, text
from delicious_assets.sources.file import File
from delicious_assets.sources.file_groups import skipping_bad_file
from delicious_assets.sources.records import EMPTY, Kind, Part

csv.field_size_limit(max(csv.field_size_limit(), limits.LINE_LENGTH))


@dataclass(frozen=True)
class Dialect:
    """A dialect says how a delimited file separates, quotes and escapes its cells."""

    delimiter: str
    is_quoted: bool = True
    is_lenient: bool = False
    """If true, invalid bytes become U+FFFD. Published dumps have a few, which their users cannot mend."""
    ends_with: str = ""
    """Every complete row ends with this text."""
    repair: Callable[[str, TextIO], str] | None = None
    """This rewrites a block to one row a line, reading on from the stream if the last row continues."""


@dataclass(frozen=True)
class Cells:
    """These are a file's rows in order, with the columns `c0`, `c1`... and `fault`.

    `count` omits blank rows.
    """

    rows: Query
    count: int
    first_row: int = 1
    cut_row: int | None = None
    renamed: Mapping[int, str] = field(default_factory=dict)
    """This maps a position to its column's name, where that is not `c` and the position."""

    def column(self, position: int) -> str:
        """Return the name that the cells at a position have in `rows`."""
        return self.renamed.get(position, f"c{position}")

    def labelled(self, file: File) -> "Cells":
        """Add the `source_id` and an empty `row` to the cells of a file that is read alone."""
        labels = f"SELECT {file.source_id}::BIGINT AS source_id, NULL::BIGINT AS row, * FROM cells"
        return replace(self, rows=sql(labels, cells=self.rows))

    def with_row_numbers(self) -> Query:
        """Return the rows with their number in `row`. This limits DuckDB to one thread."""
        return sql(f"SELECT row_number() OVER () + {self.first_row - 1} AS row, * FROM rows", rows=self.rows)

    def to_part(self, format: str, kind: Kind, columns: str) -> Part:
        """Build a Part by selecting the SQL expressions in `columns` from these cells."""
        rows = sql(f"SELECT {columns} FROM cells", cells=self.rows)
        return Part(format, kind, rows, self.count, first_row=self.first_row, cut_row=self.cut_row)


class _BadQuotes(InputError):
    """A quoted cell is not closed."""


@dataclass
class _Scan:
    """This accumulates the line counts and other findings of a pass over a file."""

    lines: int = 0
    empty: int = 0
    is_tidy: bool = True
    """DuckDB can read the file directly, with no tidied copy."""
    open_line: str = ""
    """This is the last line, if it has no line end."""


def read(file: File, dialect: Dialect, width: int, *, skip: int = 0) -> Cells:
    """Read the first `width` cells of each row, after skipping `skip` rows.

    If quotes are unbalanced, a tab-separated file, or any file under `literal_quotes`, is read again
    unquoted.
    """
    try:
        return _read_with_dialect(file, dialect, width, skip)
    except _BadQuotes:
        # Tab-separated files are as often written with no quoting at all.
        if dialect.delimiter == "\t" or file.options.columns.literal_quotes:
            return _read_with_dialect(file, replace(dialect, is_quoted=False), width, skip)
        raise


def read_shared(file: File, dialect: Dialect, width: int, *, skip: int = 0) -> Cells:
    """Do as `read` does, but add `source_id` and `row`, and include the rows of any files like this one."""

    def read_all(files: list[File]) -> dict[int, Cells]:
        """Join the files' tidied rows in one scratch file, with each row's labels in front."""
        path, found, mark = file.new_scratch_path(), {}, dialect.delimiter
        rows = _read_csv(path, dialect, width, skip=0, labels=("source_id", "row"))
        with path.open("w", encoding="utf-8", newline="") as out:
            for one in files:
                with skipping_bad_file():
                    scan = _Scan()
                    lines = "".join(_tidy_blocks(one, dialect, width, skip, scan)).split("\n")[:-1]
                    numbered = enumerate(lines, skip + 1)
                    out.write("".join(f"{one.source_id}{mark}{n}{mark}{line}\n" for n, line in numbered))
                    found[one.source_id] = _to_cells(rows, scan, dialect, width, skip)
        return found

    shared = file.group.share(file, (dialect, width, skip), read_all)
    return shared or read(file, dialect, width, skip=skip).labelled(file)


def first_rows(file: File, dialect: Dialect, count: int) -> list[list[str]]:
    """Parse the first `count` rows leniently, for detecting the format."""
    quoting: Literal[0, 3] = csv.QUOTE_MINIMAL if dialect.is_quoted else csv.QUOTE_NONE
    lines = io.StringIO(file.head_text, newline=None)
    if len(dialect.delimiter) > 1:
        return [line.rstrip("\n").split(dialect.delimiter) for line in islice(lines, count)]
    rows = csv.reader(lines, delimiter=dialect.delimiter, quoting=quoting, skipinitialspace=True)
    return list(islice(rows, count))


def _read_with_dialect(file: File, dialect: Dialect, width: int, skip: int) -> Cells:
    """Count the rows and return the cells, from a tidied copy if one is needed."""
    scan = _Scan()
    for _ in _tidy_blocks(file, dialect, width, skip, scan):
        if not scan.is_tidy:
            break
    if scan.is_tidy:
        rows = _read_csv(file.path, dialect, width, skip)
    else:
        copy, scan = file.new_scratch_path(), _Scan()
        with copy.open("w", encoding="utf-8", newline="") as out:
            out.writelines(_tidy_blocks(file, dialect, width, skip, scan))
        rows = _read_csv(copy, dialect, width, skip=0)
    return _to_cells(rows, scan, dialect, width, skip)


def _to_cells(rows: Query, scan: _Scan, dialect: Dialect, width: int, skip: int) -> Cells:
    """Return the rows with their count, and note whether the file ends in the middle of the last."""
    last = scan.open_line.rstrip(" ")
    is_cut = last and (last.count(dialect.delimiter) < width - 1 or not last.endswith(dialect.ends_with))
    return Cells(rows, scan.lines - scan.empty, skip + 1, skip + scan.lines if is_cut else None)


def _tidy_blocks(file: File, dialect: Dialect, width: int, skip: int, scan: _Scan) -> Iterator[str]:
    """Yield the text after `skip` rows in blocks with one row a line, recording counts in `scan`.

    An empty row is written as a lone delimiter, so that DuckDB does not drop it.
    """
    encoding = file.encoding
    scan.is_tidy = encoding == "utf-8"
    with file.path.open(encoding=encoding, errors="replace" if dialect.is_lenient else None) as stream:
        if stream.read(1) != "\ufeff":
            stream.seek(0)
        for _ in range(skip):
            title = text.read_line(stream)
            if dialect.is_quoted and not _has_plain_quotes(title, dialect.delimiter):
                _requote(title, stream, dialect.delimiter, 0, is_strict=False)
                scan.is_tidy = False
        for written in text.read_blocks(stream):
            scan.open_line = written[written.rfind("\n") + 1 :]
            original = block = written + "\n" if scan.open_line else written
            if dialect.is_lenient and ("\ufffd" in block or "\0" in block):
                block, scan.is_tidy = block.replace("\0", "\ufffd"), False
            if "\0" in block:
                raise InputError("holds NUL bytes among its text, so is damaged. Download or save it again")
            if dialect.repair:
                block = dialect.repair(block, stream)
            if dialect.is_quoted and not _has_plain_quotes(block, dialect.delimiter):
                block = _requote(block, stream, dialect.delimiter, skip + scan.lines)
            block, empty = _mark_empty_rows(block, dialect.delimiter, width)
            scan.empty += empty
            scan.lines += block.count("\n")
            scan.is_tidy &= block == original and stream.newlines in (None, "\n", "\r\n")
            yield block


def _mark_empty_rows(block: str, delimiter: str, width: int) -> tuple[str, int]:
    """Replace each empty row with a lone delimiter, and return the new block and the number replaced.

    A row that holds only a note far to the right of the table counts as empty.
    """
    mark = "".join(rf"\x{ord(character):02x}" for character in delimiter)
    empty = rf'(?:(?:(?:"")?{mark}){{{width + 1}}}[^\n]*|(?:[ \t]|{mark}|"")*)\n'
    # Searching for a line end is quicker than for the start of a line.
    if re.match(empty, block) or text.contains_pattern(block, rf"\n{empty}"):
        return re.subn(f"(?m)^{empty}", lambda _: delimiter + "\n", block)
    return block, 0


def _has_plain_quotes(block: str, delimiter: str) -> bool:
    """Tell whether every quoted cell closes on its own line, and no other cell holds a quote."""
    end = rf"\x{ord(delimiter):02x}\n"
    return '"' not in block or text.contains_pattern(
        block, rf'\A(?:(?:"(?:[^"\n]|"")*"|[^"{end}]*)[{end}])*\z'
    )


def _requote(block: str, stream: TextIO, delimiter: str, rows_before: int, *, is_strict: bool = True) -> str:
    """Rewrite a block as standard CSV with one row a line, finishing its last row from `stream`."""
    lines = io.StringIO(block).readlines()
    rows = csv.reader(
        chain(lines, text.continuation_lines(stream)),
        delimiter=delimiter,
        strict=is_strict,
        skipinitialspace=True,
    )
    out = io.StringIO()
    writer = csv.writer(out, delimiter=delimiter, lineterminator="\n")
    try:
        while rows.line_num < len(lines):
            row = next(rows)
            if delimiter == "\t" and any("\t" in cell and "\n" in cell for cell in row):
                raise csv.Error("it runs over other rows")
            writer.writerow([cell.replace("\n", " ") for cell in row])
            rows_before += 1
    except csv.Error as error:
        raise _BadQuotes(
            f"row {rows_before + 1}: a quoted cell is not closed ({error}), so the file may be truncated. "
            "If its quotation marks are ordinary characters, use --set columns.literal_quotes=true"
        ) from None
    return out.getvalue()


def _read_csv(path: Path, dialect: Dialect, width: int, skip: int, labels: tuple[str, ...] = ()) -> Query:
    """Return a DuckDB query for a tidy file's cells as text, with a `fault` for empty and overlong rows.

    labels: the names of any integer columns that come before the cells.
    """
    names = [f"c{i}" for i in range(width + 1)]
    types = dict.fromkeys(labels, "BIGINT") | dict.fromkeys(names, "VARCHAR")
    quote = literal('"' if dialect.is_quoted else "")
    return sql(f"""
        SELECT *, CASE
            WHEN c0 IS NULL AND coalesce({", ".join(names)}) IS NULL THEN '{EMPTY}'
            WHEN trim(c{width}) <> '' THEN 'more cells than columns' END AS fault
        FROM read_csv(
            {file_literal(path)}, columns = {types},
            delim = {literal(dialect.delimiter)}, quote = {quote}, escape = {quote}, skip = {skip},
            header = false, auto_detect = false, null_padding = true, strict_mode = false,
            compression = 'none', hive_partitioning = false,
            max_line_size = {limits.LINE_LENGTH * 4}, buffer_size = {limits.LINE_LENGTH * 5}
        )
    """)
