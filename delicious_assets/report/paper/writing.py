"""Writes a paper's export as one new folder or zip."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import jinja2

from delicious_assets.compute.engine import sql
from delicious_assets.errors import InputError
from delicious_assets.report.comparison.page import write_period_comparison
from delicious_assets.report.comparison.periods import compare_periods
from delicious_assets.report.destinations import STANDARD_OUTPUT, refuse_protected
from delicious_assets.report.exporting import EXTENSIONS, TABLE_FORMATS, write_table
from delicious_assets.report.paper.contents import choose_contents
from delicious_assets.report.paper.methods_text import methods_text
from delicious_assets.report.paper.recipe import PaperRecipe
from delicious_assets.report.paper.record import (
    PACKAGE,
    RECORD_FILE,
    PaperRecord,
    RecordedRows,
    code_hash,
    installed_versions,
    period_frames,
)
from delicious_assets.store.catalogue import CATALOGUE
from delicious_assets.study import source_list
from delicious_assets.study.folder import StudyFolder
from delicious_assets.views import rendering


def write_paper(
    study: StudyFolder,
    names: Sequence[str],
    periods: tuple[str, str] | None,
    form: str | None,
    output: Path | None,
) -> Path:
    """Write the export of the named tables and figures, and return its path. It appears whole or not at all.

    form: the format of either the tables or the figures, which are otherwise CSV and SVG.
    """
    path = output or study.folder / "exports" / "paper"
    if form and form not in (*TABLE_FORMATS, *rendering.FORMATS):
        raise InputError(f"A paper's tables and figures cannot be written as {form}.")
    if path == STANDARD_OUTPUT:
        raise InputError("A paper's export has many files. Name a new folder or .zip with --output.")
    _refuse_existing(path)
    refuse_protected(path, [study])
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".", suffix=".draft", dir=path.parent) as scratch:
        (draft := Path(scratch, "paper")).mkdir()
        _write_files(study, names, periods, form, draft)
        if path.suffix.lower() == ".zip":
            draft = Path(shutil.make_archive(str(draft), "zip", draft))
        _refuse_existing(path)
        draft.rename(path)
    return path


def _refuse_existing(path: Path) -> None:
    """Raise InputError if anything is at this path."""
    if path.exists() or path.is_symlink():
        raise InputError(
            f"{path}: this exists, and is left as it is. Name a new folder or .zip with --output."
        )


def _write_files(
    study: StudyFolder, names: Sequence[str], periods: tuple[str, str] | None, form: str | None, folder: Path
) -> None:
    """Fill an empty folder with the export's files."""
    before = study.store.manifests()
    contents = choose_contents(study, names, has_periods=bool(periods))
    manifests = {name: before[name] for step in contents.steps for name in step.tables}
    recipe = PaperRecipe(study, manifests.values())
    comparison = compare_periods(study, *periods) if periods else None
    frames = period_frames(comparison) if comparison else {}

    table_form = form if form in TABLE_FORMATS else "csv"
    figure_form = form if form in rendering.FORMATS else "svg"
    files: dict[str, str] = {}

    def listed(file: str, description: str) -> Path:
        """Add a file to the README's list, and return the path to write it at."""
        files[file] = description
        (folder / file).parent.mkdir(exist_ok=True)
        return folder / file

    tables = contents.tables | {name: sql("FROM t", t=frame) for name, frame in frames.items()}
    for name, rows in tables.items():
        description = CATALOGUE[name].description if name in CATALOGUE else "A table of `periods.html`."
        file = f"results/{name}.{EXTENSIONS.get(table_form, table_form)}"
        write_table(rows, listed(file, description), table_form)
    for drawing in contents.drawings:
        drawing.save(listed(f"figures/{drawing.figure.name}.{figure_form}", drawing.figure.title))
    if periods:
        write_period_comparison(study, *periods, listed("periods.html", "The comparison of two periods."))

    record = PaperRecord(
        versions=installed_versions(),
        code=code_hash(contents.compared),
        settings=recipe.compared_settings(),
        withheld=recipe.withheld,
        files=recipe.files,
        sources=recipe.sources,
        tables={name: RecordedRows.of_table(manifests[name]) for name in contents.compared},
        periods=periods,
        period_tables={name: RecordedRows.of_frame(frame) for name, frame in frames.items()},
    )
    template = Path(__file__).with_name("readme.md.jinja").read_text(encoding="utf-8")
    pins = (f"{name}=={v}\n" for name, v in record.versions.items() if name not in ("python", PACKAGE))
    texts = {
        "README.md": jinja2.Template(template, trim_blocks=True).render(
            record=record,
            files=files,
            left_out=contents.left_out,
            is_pseudonymized=study.settings.posts.pseudonymize,
            is_crawled=recipe.is_crawled,
            has_database=bool(source_list.database_entries(study)),
        ),
        "methods.txt": methods_text(study, contents, manifests, comparison),
        "constraints.txt": "".join(pins),
        RECORD_FILE: record.model_dump_json(indent=2) + "\n",
        study.settings_file.name: recipe.study_toml(),
    }
    for name, text in texts.items():
        (folder / name).write_text(text, encoding="utf-8")
    after = study.store.manifests()
    if any(name not in after or after[name].digest != then.digest for name, then in manifests.items()):
        raise InputError("A run changed the tables while they were being exported. Export again.")
