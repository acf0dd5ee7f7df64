"""Exports a study's tables, networks and figures as files for other tools."""

import inspect
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import polars as pl
import polars.selectors as cs

from delicious_assets import discovery
from delicious_assets.compute.engine import Query, sql
from delicious_assets.errors import InputError, did_you_mean
from delicious_assets.report import latex
from delicious_assets.report.destinations import (
    STANDARD_OUTPUT,
    file_stem,
    is_folder,
    unused_path,
    writing_to,
)
from delicious_assets.report.drawing import Drawing, draw, drawable_figures
from delicious_assets.store.catalogue import CATALOGUE
from delicious_assets.study.folder import StudyFolder
from delicious_assets.views import rendering
from delicious_assets.views.graphml import Graph
from delicious_assets.views.sections import figures
from delicious_assets.views.words import count_phrase, shortened

ALL_FIGURES = "figures"
TABLE_FORMATS = ("csv", "parquet", "latex")

EXTENSIONS = {"latex": "tex"}
_CSV_ROWS = 100_000


@dataclass(frozen=True)
class Exportable:
    """A table, network, figure or page, with its file formats and a function `write(path, format)`."""

    name: str
    formats: Sequence[str]
    """The first format is the default."""
    write: Callable[[Path, str], object]


def list_exportable(study: StudyFolder) -> Iterator[str]:
    """Yield the lines that list a study's main tables, its networks and its figures for export."""
    built = study.store.manifests()
    yield "Tables, as csv, parquet or latex"
    main = sorted(name for name in built if CATALOGUE[name].is_main)
    yield from (f"  {name:<26}{count_phrase(built[name].rows, 'row'):>18}" for name in main)
    if others := len(built) - len(main):
        unlisted = count_phrase(others, "other table")
        yield f"  {unlisted} can be exported too. `delicious tables --all` lists them."
    yield "\nNetworks, as graphml"
    yield from (f"  {shortened(network)}" for network in _available_graphs(study))
    yield f"\nFigures, as svg, pdf or png ({ALL_FIGURES} names them all)"
    yield from (f"  {d.figure.name:<26}{d.figure.title}" for d in drawable_figures(study))


def export(
    study: StudyFolder, name: str, form: str | None = None, output: Path | None = None
) -> Iterator[Path]:
    """Write the named table, network or figure, or all figures, and yield the path of each file.

    `output` is taken as a folder if it is one or has no extension.
    """
    form = form or format_of(output)
    if name != ALL_FIGURES:
        yield from write_export(study, _find_exportable(study, name, form), form, output)
    elif output and not is_folder(output):
        raise InputError(f"{output}: there are many figures, so name a folder.")
    else:
        errors = []
        for drawing in drawable_figures(study):
            try:
                yield from write_export(study, _exportable_figure(drawing), form, output)
            except rendering.NotDrawn as error:
                errors.append(str(error))
        if errors:
            raise InputError(f"{' '.join(errors)} The other figures were written.")


def format_of(output: Path | None) -> str | None:
    """Return the format that an output file's extension names, or None if the output names no file."""
    extension = output.suffix[1:].lower() if output and not is_folder(output) else ""
    return next((name for name, known in EXTENSIONS.items() if known == extension), extension or None)


def _find_exportable(study: StudyFolder, name: str, form: str | None) -> Exportable:
    """Return the table, network or figure of this name, or raise InputError with a suggestion."""
    # A table that is also a graph is written as one only on request.
    graphs = _available_graphs(study) if form == "graphml" or name not in CATALOGUE else {}
    if name in graphs:
        return Exportable(name, ("graphml",), lambda path, _: graphs[name].write(path))
    if name in CATALOGUE:
        return Exportable(name, TABLE_FORMATS, partial(write_table, rows_to_export(study, name)))
    if name in figures():
        return _exportable_figure(draw(study, name))
    hint = (
        shortened(did_you_mean(name, [*CATALOGUE, *figures(), ALL_FIGURES, *graphs]))
        or "`delicious export` lists them."
    )
    if name.startswith("tag:"):
        hint = "Only the tags in networks.tags and networks.ranks have one. `delicious export` lists them."
        hint += " Any tag's page can be written with --format html."
    raise InputError(f"There is no table, network or figure {shortened(name)}. {hint}")


def for_spreadsheet(rows: pl.DataFrame) -> pl.DataFrame:
    """Prepare rows for CSV: nested values become JSON, bytes become hex, and formulas gain an apostrophe."""
    nested = [name for name, kind in rows.schema.items() if kind.is_nested()]
    # Polars writes only a struct as JSON, so each value is wrapped in one, and the wrapper is cut off.
    as_json = (pl.struct(v=name).struct.json_encode().str.slice(len('{"v":')).str.head(-1) for name in nested)
    flat = rows.with_columns(column.alias(name) for name, column in zip(nested, as_json, strict=True))
    flat = flat.with_columns(cs.binary().bin.encode("hex"))
    # Text that already has such an apostrophe gains another, because reading it back removes one.
    return flat.with_columns(cs.string().str.replace(r"^('*[=+\-@\t\r])", "'${1}"))


def _available_graphs(study: StudyFolder) -> dict[str, Graph]:
    """Return the exportable graphs by name, from each analysis whose input tables are built."""
    graphs: dict[str, Graph] = {}
    for module in discovery.import_modules("graphs"):
        tables = list(inspect.signature(module.graphs).parameters)
        if all(map(study.store.is_usable, tables)):
            graphs |= module.graphs(*map(study.rows, tables))
    return graphs


def rows_to_export(study: StudyFolder, name: str) -> Query:
    """Return a table's rows. Posts gain their title, URL and time zone, so that they read back the same."""
    if name != "posts":
        return study.rows(name)
    return sql(
        """SELECT posts.*, title, url, (SELECT min(time_zone) FROM sources) AS time_zone
           FROM posts LEFT JOIN titles USING (bookmark) ORDER BY posted_at, user_id, bookmark""",
        **{table: study.rows(table) for table in ("posts", "titles", "sources")},
    )


def _exportable_figure(drawing: Drawing) -> Exportable:
    """Wrap a drawing as something that can be exported in the image formats."""
    return Exportable(
        drawing.figure.name, rendering.FORMATS, lambda path, form: path.write_bytes(drawing.image(form))
    )


def write_export(
    study: StudyFolder, item: Exportable, form: str | None, output: Path | None
) -> Iterator[Path]:
    """Check the format, write one export, and yield its path unless it went to standard output."""
    output = output or study.folder / "exports"
    form = form or item.formats[0]
    if form == "graphml" and item.name in CATALOGUE and form not in item.formats:
        raise InputError(
            f"{item.name} is no graph, or needs a whole run first. `delicious export` lists them."
        )
    if form not in item.formats:
        raise InputError(
            f"{shortened(item.name)} can be written as {' or '.join(item.formats)}, not as {form}."
        )
    path = output
    if is_folder(output):
        path = output / f"{file_stem(item.name)}.{EXTENSIONS.get(form, form)}"
        # An earlier page may be the only evidence of posts that have since been left out.
        path = unused_path(path) if form == "html" else path
    with writing_to(path, [study]) as draft:
        item.write(draft, form)
    if path != STANDARD_OUTPUT:
        yield path


def write_table(rows: Query, path: Path, form: str) -> None:
    """Write a table to a file as Parquet, as LaTeX (only its first rows) or as CSV."""
    if form == "parquet":
        rows.write(path)
        return
    if form == "latex":
        first, total = (
            sql(f"FROM t LIMIT {latex.MAX_ROWS}", t=rows).pl(),
            sql("SELECT count(*) FROM t", t=rows),
        )
        path.write_text(latex.tabular(first, total=total.value()), encoding="utf-8")
        return
    with path.open("wb") as file:
        pl.DataFrame(schema=list(rows.types())).write_csv(file)
        for batch in rows.batches(_CSV_ROWS):
            for_spreadsheet(batch).write_csv(file, include_header=False)
