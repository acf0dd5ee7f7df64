"""Read the HetRec 2011 data sets: Delicious, Last.fm and MovieLens."""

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
class _DatFile:
    """This holds the header and the cells of one of HetRec's .dat files."""

    file: File
    names: list[str]
    cells: Cells

    def __getitem__(self, name: str) -> str:
        """Return SQL for the column with this header name, or for null if there is none."""
        return f"c{self.names.index(name)}" if name in self.names else "NULL::VARCHAR"

    def annotate(self, part: Part, *roles: str) -> Part:
        """Return `part` with this file's name, encoding, time zone and roles.

        `roles` are those of the first columns. The remaining columns hold the time.
        """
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
    """Read the files of a HetRec data set into parts of posts, follows and titles."""
    items = next(
        name for name in ("artists", "bookmarks", "movies") if _find_dat(files, f"user_tagged{name}")
    )
    if "tags.dat" not in files:
        raise InputError("a HetRec set needs tags.dat for the names of its tags. Put it beside the others")
    tags = _read_dat(files["tags.dat"])
    tag_names = sql("SELECT c0 AS id, min(c1) AS tag FROM t GROUP BY c0", t=tags.cells.rows)
    assignments = _find_dat(files, f"user_tagged{items}")
    follows = _find_dat(files, "user_contacts") + _find_dat(files, "user_friends")
    titles = _find_dat(files, items)
    used = [files["tags.dat"], *assignments, *follows, *titles]
    skipped = tuple(str(file.member) for file in files.values() if file not in used)
    return [
        replace(_read_posts(assignments[0], tag_names), skipped=skipped, encoding=tags.file.encoding),
        *map(_read_follows, follows),
        *map(_read_titles, titles),
    ]


def _find_dat(files: dict[str, File], stem: str) -> list[File]:
    """Return a list of at most one file with this stem, preferring the version with timestamps to dates."""
    return [files[name] for name in (f"{stem}-timestamps.dat", f"{stem}.dat") if name in files][:1]


def _read_dat(file: File, width: int = 2) -> _DatFile:
    """Read a tab-separated .dat file, whose header must have at least `width` columns."""
    # The files that are not UTF-8 are Western, and hold too few accents to show it.
    encoding = file.options.columns.encoding or WESTERN
    file = replace(file, options=ReadOptions(columns=ColumnSettings(encoding=encoding)))
    dialect = Dialect("\t", is_quoted=False, is_lenient=True, ends_with="\n")
    with file.naming_errors():
        names = next(iter(delimited.first_rows(file, dialect, 1)), [])
        if len(names) < width or not names[0].lower().endswith("id"):
            raise InputError("is empty or lacks HetRec's header. Download the set again")
        cells = delimited.read(file, dialect, len(names), skip=1)
    return _DatFile(file, [name.strip() for name in names], cells)


def _time_sql(table: _DatFile) -> str:
    """Return SQL for a row's time, from its timestamp or from its columns for year, month, day and so on."""
    prefix = "date_" if "date_year" in table.names else ""
    if f"{prefix}year" not in table.names:
        return table["timestamp"]
    date = " || '-' || ".join(table[prefix + unit] for unit in ("year", "month", "day"))
    clock = [f"lpad(coalesce({table[prefix + unit]}, ''), 2, '0')" for unit in ("hour", "minute", "second")]
    return f"{date} || ' ' || concat_ws(':', {', '.join(clock)})"


def _read_posts(file: File, tag_names: Query) -> Part:
    """Read a file of tag assignments as posts, looking up each tag's id in `tag_names`."""
    table = _read_dat(file, 4)
    rows = sql(
        f"""
        SELECT row, c0 AS "user", c1 AS bookmark, tag, {_time_sql(table)} AS time,
            coalesce(fault, if(id IS NULL, 'tag not in tags.dat', NULL)) AS fault
        FROM cells LEFT JOIN names ON c2 = id
        """,
        cells=table.cells.with_row_numbers(),
        names=tag_names,
    )
    part = Part(_FORMAT, "posts", rows, table.cells.count, cut_row=table.cells.cut_row)
    return table.annotate(part, "user", "bookmark", "tag")


def _read_follows(file: File) -> Part:
    """Read a file of contacts or friends as follows."""
    table = _read_dat(file)
    part = table.cells.to_part(
        _FORMAT, "follows", f'c0 AS "user", c1 AS followed, {_time_sql(table)} AS time, fault'
    )
    return table.annotate(part, "fan", "followed")


def _read_titles(file: File) -> Part:
    """Read a file of bookmarks, artists or movies as titles and URLs."""
    table = _read_dat(file)
    title = table["title" if "title" in table.names else "name"]
    rows = sql(f"SELECT c0 AS bookmark, {title} AS title, {table['url']} AS url FROM t", t=table.cells.rows)
    return Part(_FORMAT, "titles", rows, encoding=table.file.encoding)
