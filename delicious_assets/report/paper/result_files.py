"""Checks that the files of results in a paper's export hold the rows that a rebuild gives.

The record's digests are not enough, because a referee reads the files and not the record.
"""

import zipfile
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from delicious_assets.compute.engine import Query, scratch_folder, sql
from delicious_assets.report.exporting import rows_to_export, write_table
from delicious_assets.report.paper.contents import without_text
from delicious_assets.report.paper.record import with_rounded_numbers
from delicious_assets.study.folder import StudyFolder

_READABLE_FORMATS = ("csv", "parquet")


def check_result_files(
    export: Path | zipfile.Path,
    study: StudyFolder,
    tables: Collection[str],
    period_frames: Mapping[str, pl.DataFrame],
) -> dict[str, bool | None]:
    """Map each of an export's results to whether it matches the study, or to None if it cannot be checked.

    `tables` and `period_frames` are what was rebuilt.
    """
    outcomes: dict[str, bool | None] = {}
    for place, file in _result_files(export):
        name, _, form = file.name.partition(".")
        versions = []
        if form in _READABLE_FORMATS and name in period_frames:
            versions = [sql("FROM t", t=period_frames[name])]
        elif form in _READABLE_FORMATS and name in tables:
            versions = [rows := rows_to_export(study, name), without_text(name, rows)]
        outcomes[place] = any(_holds(file.read_bytes(), one, form) for one in versions) if versions else None
    return outcomes


def _result_files(export: Path | zipfile.Path) -> Iterator[tuple[str, Path | zipfile.Path]]:
    """Yield the place and the path of each table, figure and page in an export."""
    for folder in ("results", "figures"):
        files = (export / folder).iterdir() if (export / folder).exists() else ()
        for name in sorted(file.name for file in files if file.is_file() and not file.name.startswith(".")):
            yield f"{folder}/{name}", export / folder / name
    if (page := export / "periods.html").exists():
        yield page.name, page


def _holds(content: bytes, rows: Query, form: str) -> bool:
    """Tell whether a file's content is these rows in any order, as an export would write them."""
    floats = {name: pl.Float64 for name, kind in rows.types().items() if kind in ("DOUBLE", "FLOAT")}
    with TemporaryDirectory(dir=scratch_folder()) as scratch:
        write_table(rows, rebuilt := Path(scratch, "rebuilt"), form)
        expected = _digest(rebuilt.read_bytes(), form, floats)
    try:
        return _digest(content, form, floats) == expected
    except pl.exceptions.PolarsError:
        return False


def _digest(content: bytes, form: str, floats: Mapping[str, type[pl.Float64]]) -> object:
    """Return a file's column names, its number of rows and a hash of the rows in any order."""
    if form == "csv":
        frame = pl.read_csv(content, infer_schema=False, schema_overrides=floats)
    else:
        frame = pl.read_parquet(content)
    # Sources are named after their files, which a referee may have under other names.
    frame = with_rounded_numbers(frame.drop("source") if frame.columns[:1] == ["source"] else frame)
    return frame.columns, len(frame), frame.hash_rows().sum()
