"""The HetRec 2011 sets: Delicious, Last.fm and MovieLens."""

from dataclasses import dataclass, replace

from delicious_assets.compute.engine import Query, sql
from delicious_assets.errors import InputError
from delicious_assets.settings.reading import ColumnSettings
from delicious_assets.sources.decoding import WESTERN
from delicious_assets.sources.file import File
from delicious_assets.sources.records import Part, ReadOptions
from delicious_assets.sources.tables import delimited
from delicious_assets.sources.tables.delimited import Cells, Dialect

_FORMAT = "HetRec 2011"
# The sets' day-month-year files agree with their timestamps in this zone.
ZONE = "Europe/Madrid"


@dataclass(frozen=True)
class _Dat:
    file: File
    names: list[str]
    cells: Cells

    def __getitem__(self, name: str) -> str:
        return f"c{self.names.index(name)}" if name in self.names else "NULL::VARCHAR"

    def described(self, part: Part, *roles: str) -> Part:
        """`roles` are those of the first columns. The rest hold the time."""
        found = dict(zip(roles, self.names, strict=False)) | {"time": " + ".join(self.names[len(roles) :])}
        return replace(
            part,
            member=self.file.member,
            time_zone=ZONE,
            encoding=self.file.encoding,
            roles={role: name for role, name in found.items() if name},
            is_verbatim=True,
        )


def read(files: dict[str, File]) -> list[Part]:
    items = next(name for name in ("artists", "bookmarks", "movies") if _find(files, f"user_tagged{name}"))
    if "tags.dat" not in files:
        raise InputError("a HetRec set needs tags.dat for the names of its tags. Put it beside the others")
    tags = _table(files["tags.dat"])
    names = sql("SELECT c0 AS id, min(c1) AS tag FROM t GROUP BY c0", t=tags.cells.rows)
    assignments = _find(files, f"user_tagged{items}")
    ties = _find(files, "user_contacts") + _find(files, "user_friends")
    titles = _find(files, items)
    read = [files["tags.dat"], *assignments, *ties, *titles]
    others = tuple(str(file.member) for file in files.values() if file not in read)
    return [
        replace(_posts(assignments[0], names), skipped=others, encoding=tags.file.encoding),
        *map(_follows, ties),
        *map(_titles, titles),
    ]


def _find(files: dict[str, File], stem: str) -> list[File]:
    """The file with timestamps, or else its twin with dates."""
    return [files[name] for name in (f"{stem}-timestamps.dat", f"{stem}.dat") if name in files][:1]


def _table(file: File, width: int = 2) -> _Dat:
    # The files that are not UTF-8 are Western, and hold too few accents to show it.
    encoding = file.options.columns.encoding or WESTERN
    file = replace(file, options=ReadOptions(columns=ColumnSettings(encoding=encoding)))
    dialect = Dialect("\t", is_quoted=False, is_lenient=True, ends_with="\n")
    with file.blamed():
        names = next(iter(delimited.first_rows(file, dialect, 1)), [])
        if len(names) < width or not names[0].lower().endswith("id"):
            raise InputError("is empty or lacks HetRec's header. Download the set again")
        cells = delimited.read(file, dialect, len(names), skip=1)
    return _Dat(file, [name.strip() for name in names], cells)


def _time(table: _Dat) -> str:
    prefix = "date_" if "date_year" in table.names else ""
    if f"{prefix}year" not in table.names:
        return table["timestamp"]
    date = " || '-' || ".join(table[prefix + unit] for unit in ("year", "month", "day"))
    clock = [f"lpad(coalesce({table[prefix + unit]}, ''), 2, '0')" for unit in ("hour", "minute", "second")]
    return f"{date} || ' ' || concat_ws(':', {', '.join(clock)})"


def _posts(file: File, names: Query) -> Part:
    table = _table(file, 4)
    rows = sql(
        f"""
        SELECT row, c0 AS "user", c1 AS bookmark, tag, {_time(table)} AS time,
            coalesce(fault, if(id IS NULL, 'tag not in tags.dat', NULL)) AS fault
        FROM cells LEFT JOIN names ON c2 = id
        """,
        cells=table.cells.numbered(),
        names=names,
    )
    part = Part(_FORMAT, "posts", rows, table.cells.count, cut_row=table.cells.cut_row)
    return table.described(part, "user", "bookmark", "tag")


def _follows(file: File) -> Part:
    table = _table(file)
    part = table.cells.part(
        _FORMAT, "follows", f'c0 AS "user", c1 AS followed, {_time(table)} AS time, fault'
    )
    return table.described(part, "fan", "followed")


def _titles(file: File) -> Part:
    table = _table(file)
    title = table["title" if "title" in table.names else "name"]
    rows = sql(f"SELECT c0 AS bookmark, {title} AS title, {table['url']} AS url FROM t", t=table.cells.rows)
    return Part(_FORMAT, "titles", rows, encoding=table.file.encoding)
