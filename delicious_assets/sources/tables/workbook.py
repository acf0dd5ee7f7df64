"""Read the sheets of an xlsx workbook as tables."""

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

_MAX_ROWS = 1 << 20  # A sheet can hold no more.


def read(file: File) -> list[SourceTable]:
    """Return a table for each sheet.

    Sheets are converted to CSV first, so that the two formats read alike.
    """
    with zipfile.ZipFile(file.path) as archive:
        if not any(name.startswith("xl/") for name in archive.namelist()):
            return []
        limits.check_document_size(sum(entry.file_size for entry in archive.infolist()))
    sheets = _sheets_to_csv(file)
    return [
        replace(
            table, saved_as="xlsx", sheet=title if len(sheets) > 1 else None, read=partial(_read_cells, table)
        )
        for title, sheet in sheets.items()
        for table in headers.with_known_header(sheet) or headers.without_known_header(sheet)
    ]


def _read_cells(table: SourceTable, wanted: Collection[int]) -> Cells:
    """Read a sheet's cells, accepting extra ones in a row: they are notes, not a misplaced delimiter."""
    text = f"SELECT * REPLACE (if(fault = '{EMPTY}', fault, NULL) AS fault) FROM cells"
    cells = table.read(wanted)
    return replace(cells, rows=sql(text, cells=cells.rows))


def _sheets_to_csv(file: File) -> dict[str, File]:
    """Write each sheet of a workbook to a scratch CSV file, and return the files by sheet title."""
    saved = {}
    try:
        # openpyxl warns of styles and extensions that it ignores. With defusedxml it refuses entities.
        with file.path.open("rb") as stream, warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(stream, read_only=True, data_only=True, keep_links=False)
            for sheet in book.worksheets:
                sheet.reset_dimensions()  # Some writers state them wrongly.
                saved[sheet.title] = _write_csv(file, sheet.iter_rows(values_only=True))
    except InputError:
        raise
    except Exception as error:  # openpyxl has no error class of its own for a damaged file.
        cause = str(error).partition("\n")[0][:200]
        raise InputError(f"is a damaged workbook ({cause}). Save it again, as xlsx or CSV") from None
    return saved


def _write_csv(file: File, rows: Iterable[Sequence[object]]) -> File:
    """Write rows to a scratch CSV file, within the size limit for a document."""
    sheet = replace(file, path=file.new_scratch_path())
    size = 0
    with sheet.path.open("w", encoding="utf-8", newline="") as out:
        writer = csv.writer(out, lineterminator="\n")
        for row in islice(rows, _MAX_ROWS):
            texts = list(map(_cell_text, row))
            # The CSV is measured too, because empty and repeated cells take no room in the workbook.
            size += writer.writerow(texts)
            limits.check_document_size(size)
    return sheet


def _cell_text(value: object) -> str:
    """Format a cell's value as text, with an exponent for a long number that the sheet may have rounded."""
    if isinstance(value, int | float) and abs(value) >= 1e15 and float(f"{value:.14E}") == float(value):
        return f"{value:.14E}"  # A sheet keeps 15 digits. The exponent lets `rounding` detect the loss.
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else str(value)
