"""The sheets of an xlsx workbook as tables."""

import csv
import warnings
import zipfile
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice

import openpyxl

from delicious_assets.compute.engine import sql
from delicious_assets.errors import InputError
from delicious_assets.sources import limits
from delicious_assets.sources.file import File
from delicious_assets.sources.records import EMPTY
from delicious_assets.sources.tables import headers
from delicious_assets.sources.tables.delimited import Cells
from delicious_assets.sources.tables.table import SourceTable

_ROWS = 1 << 20  # The most that a sheet can hold.


def read(file: File) -> list[SourceTable]:
    """Each sheet is saved as CSV and read as that, so that the two cannot disagree."""
    with zipfile.ZipFile(file.path) as archive:
        if not any(name.startswith("xl/") for name in archive.namelist()):
            return []
        limits.check_document(sum(entry.file_size for entry in archive.infolist()))
    sheets = _save_sheets(file)
    return [
        replace(table, saved_as="xlsx", sheet=title if len(sheets) > 1 else None, read=partial(_cells, table))
        for title, sheet in sheets.items()
        for table in headers.named(sheet) or headers.unnamed(sheet)
    ]


def _cells(table: SourceTable, wanted: Collection[int]) -> Cells:
    """A cell beside the table is a note here, and no sign of a misplaced delimiter."""
    text = f"SELECT * REPLACE (if(fault = '{EMPTY}', fault, NULL) AS fault) FROM cells"
    cells = table.read(wanted)
    return replace(cells, rows=sql(text, cells=cells.rows))


def _save_sheets(file: File) -> dict[str, File]:
    saved = {}
    try:
        # openpyxl warns of styles and extensions that it ignores. With defusedxml it refuses entities.
        with file.path.open("rb") as stream, warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(stream, read_only=True, data_only=True, keep_links=False)
            for sheet in book.worksheets:
                sheet.reset_dimensions()  # Some writers state them wrongly.
                saved[sheet.title] = _save(file, sheet.iter_rows(values_only=True))
    except InputError:
        raise
    except Exception as error:  # openpyxl has no error class of its own for a damaged file.
        cause = str(error).partition("\n")[0][:200]
        raise InputError(f"is a damaged workbook ({cause}). Save it again, as xlsx or CSV") from None
    return saved


def _save(file: File, rows: Iterable[Sequence[object]]) -> File:
    sheet = replace(file, path=file.temporary())
    cells = 0
    with sheet.path.open("w", encoding="utf-8", newline="") as out:
        writer = csv.writer(out, lineterminator="\n")
        for row in islice(rows, _ROWS):
            texts = list(map(_text, row))
            # Empty and repeated cells take no room in the workbook.
            cells += writer.writerow(texts)
            limits.check_document(cells)
    return sheet


def _text(value: object) -> str:
    if isinstance(value, int | float) and abs(value) >= 1e15 and float(f"{value:.14E}") == float(value):
        return f"{value:.14E}"  # A sheet keeps 15 digits of a number. This is how it shows that it cut one.
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else str(value)
