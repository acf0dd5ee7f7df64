"""A study's tables, networks and figures as files for other tools."""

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
from delicious_assets.report.destinations import STANDARD_OUTPUT, file_stem, is_folder, writing_to
from delicious_assets.report.drawing import Drawing, draw, drawable
from delicious_assets.store.catalogue import CATALOGUE
from delicious_assets.study.folder import StudyFolder
from delicious_assets.views import rendering
from delicious_assets.views.graphml import Graph
from delicious_assets.views.sections import figures
from delicious_assets.views.words import counted, shortened

ALL_FIGURES = "figures"

_ENDINGS = {"latex": "tex"}
_CSV_ROWS = 100_000


@dataclass(frozen=True)
class Exportable:
    name: str
    forms: Sequence[str]
    """The first is the default."""
    write: Callable[[Path, str], object]


def contents(study: StudyFolder) -> Iterator[str]:
    """What can be exported, as lines to print."""
    built = study.store.manifests()
    yield "Tables, as csv, parquet or latex"
    main = sorted(name for name in built if CATALOGUE[name].is_main)
    yield from (f"  {name:<26}{counted(built[name].rows, 'row'):>18}" for name in main)
    if others := len(built) - len(main):
        yield f"  {counted(others, 'other table')} can be exported too. `delicious tables --all` lists them."
    yield "\nNetworks, as graphml"
    yield from (f"  {shortened(network)}" for network in _graphs(study))
    yield f"\nFigures, as svg, pdf or png ({ALL_FIGURES} names them all)"
    yield from (f"  {d.figure.name:<26}{d.figure.title}" for d in drawable(study))


def export(
    study: StudyFolder, name: str, form: str | None = None, output: Path | None = None
) -> Iterator[Path]:
    """Write what `name` names, and yield each file. `output` is a folder if it is one or has no ending."""
    if ending := output and not is_folder(output) and output.suffix[1:].lower():
        form = form or next((name for name, own in _ENDINGS.items() if own == ending), ending)
    if name != ALL_FIGURES:
        yield from _write(study, _find(study, name, form), form, output)
    elif output and not is_folder(output):
        raise InputError(f"{output}: there are many figures, so name a folder.")
    else:
        faults = []
        for drawing in drawable(study):
            try:
                yield from _write(study, _of_figure(drawing), form, output)
            except rendering.NotDrawn as fault:
                faults.append(str(fault))
        if faults:
            raise InputError(f"{' '.join(faults)} The other figures were written.")


def _find(study: StudyFolder, name: str, form: str | None) -> Exportable:
    # A table that is also a graph is written as one only on request.
    graphs = _graphs(study) if form == "graphml" or name not in CATALOGUE else {}
    if name in graphs:
        return Exportable(name, ("graphml",), lambda path, _: graphs[name].write(path))
    if name in CATALOGUE:
        return Exportable(name, ("csv", "parquet", "latex"), partial(_write_table, _whole(study, name)))
    if name in figures():
        return _of_figure(draw(study, name))
    hint = (
        shortened(did_you_mean(name, [*CATALOGUE, *figures(), ALL_FIGURES, *graphs]))
        or "`delicious export` lists them."
    )
    if name.startswith("tag:"):
        hint = "Only the tags in networks.tags and networks.ranks have one. `delicious export` lists them."
    raise InputError(f"There is no table, network or figure {shortened(name)}. {hint}")


def for_spreadsheet(rows: pl.DataFrame) -> pl.DataFrame:
    """Lists as JSON, and an apostrophe before text that a spreadsheet would run as a formula."""
    nested = [name for name, kind in rows.schema.items() if kind.is_nested()]
    # Polars writes only a struct as JSON, so each value is wrapped in one, and the wrapper is cut off.
    as_json = (pl.struct(v=name).struct.json_encode().str.slice(len('{"v":')).str.head(-1) for name in nested)
    flat = rows.with_columns(column.alias(name) for name, column in zip(nested, as_json, strict=True))
    # Text that is so guarded already gains another, since reading it back takes one off.
    return flat.with_columns(cs.string().str.replace(r"^('*[=+\-@\t\r])", "'${1}"))


def _graphs(study: StudyFolder) -> dict[str, Graph]:
    """Those of each analysis whose `graphs` function names only tables that are built."""
    found: dict[str, Graph] = {}
    for module in discovery.modules("graphs"):
        tables = list(inspect.signature(module.graphs).parameters)
        if all(map(study.store.is_usable, tables)):
            found |= module.graphs(*map(study.rows, tables))
    return found


def _whole(study: StudyFolder, name: str) -> Query:
    """Posts take their titles and their calendar along, so that the file reads back as the same posts."""
    if name != "posts":
        return study.rows(name)
    return sql(
        """SELECT posts.*, title, url, (SELECT min(time_zone) FROM sources) AS time_zone
           FROM posts LEFT JOIN titles USING (bookmark) ORDER BY posted_at, user_id, bookmark""",
        **{table: study.rows(table) for table in ("posts", "titles", "sources")},
    )


def _of_figure(drawing: Drawing) -> Exportable:
    return Exportable(
        drawing.figure.name, rendering.FORMATS, lambda path, form: path.write_bytes(drawing.image(form))
    )


def _write(study: StudyFolder, what: Exportable, form: str | None, output: Path | None) -> Iterator[Path]:
    output = output or study.folder / "exports"
    form = form or what.forms[0]
    if form == "graphml" and what.name in CATALOGUE and form not in what.forms:
        raise InputError(
            f"{what.name} is no graph, or needs a whole run first. `delicious export` lists them."
        )
    if form not in what.forms:
        raise InputError(
            f"{shortened(what.name)} can be written as {' or '.join(what.forms)}, not as {form}."
        )
    path = output / f"{file_stem(what.name)}.{_ENDINGS.get(form, form)}" if is_folder(output) else output
    with writing_to(path, [study]) as draft:
        what.write(draft, form)
    if path != STANDARD_OUTPUT:
        yield path


def _write_table(rows: Query, path: Path, form: str) -> None:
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
