"""Draws a study's figures as images, for files and notebooks."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from delicious_assets.errors import InputError, did_you_mean
from delicious_assets.study.folder import StudyFolder
from delicious_assets.views import converter, rendering
from delicious_assets.views.exhibits import Chart, Figure
from delicious_assets.views.sections import figures
from delicious_assets.views.words import Terms


@dataclass(frozen=True, repr=False)
class Drawing:
    """One figure with the panels computed from one study. A notebook displays it as an image."""

    figure: Figure
    panels: list[Chart]
    is_synthetic: bool

    def image(self, form: str = "svg") -> bytes:
        """Return the figure as the bytes of an svg, pdf or png file."""
        if form not in rendering.FORMATS:
            raise InputError(f"A figure can be written as {' or '.join(rendering.FORMATS)}, not as {form}.")
        return rendering.image(self.figure, self.panels, form, is_synthetic=self.is_synthetic)

    def save(self, path: str | Path) -> None:
        """Write the figure to a file, in the format that the path's extension names."""
        Path(path).write_bytes(self.image(Path(path).suffix[1:].lower()))

    def __repr__(self) -> str:
        return f"Figure {self.figure.name}: {self.figure.title}. Write it with .save(path)."

    def _repr_svg_(self) -> str | None:
        """Return the SVG for a notebook to display, or None if the converter cannot start."""
        return self.image().decode() if converter.can_convert() else None


def draw(study: StudyFolder, name: str) -> Drawing:
    """Compute the named figure of a study. Raise InputError if it is unknown, not built or empty."""
    if name not in figures():
        hint = did_you_mean(name, figures()) or f"The figures are {', '.join(figures())}."
        raise InputError(f"There is no figure {name}. {hint}")
    for table in figures()[name].tables:
        if not study.store.is_usable(table):
            raise InputError(f"{name} needs {table}. Build it with `delicious run --study {study.folder}`.")
    drawing = _compute_drawing(study, figures()[name])
    if not drawing.panels:
        notes = filter(None, [drawing.figure.needs, *map(study.notes().get, drawing.figure.tables)])
        raise InputError(
            f"{name} has nothing to draw. {next(notes, '`delicious export` lists what there is.')}"
        )
    return drawing


def drawable_figures(study: StudyFolder) -> Iterator[Drawing]:
    """Yield a drawing of each figure whose tables are built and that has something to show."""
    is_usable = cache(study.store.is_usable)
    for figure in figures().values():
        if all(map(is_usable, figure.tables)) and (drawing := _compute_drawing(study, figure)).panels:
            yield drawing


def _compute_drawing(study: StudyFolder, figure: Figure) -> Drawing:
    """Compute a figure's panels from the study's tables. The drawing has none if there is too little data."""
    panels = figure.of({name: study.rows(name) for name in figure.tables}) or []
    messages = study.store.manifest("messages")
    panels = Terms(bool(messages and messages.rows)).in_chart(panels, is_all_ours=figure.is_all_ours)
    return Drawing(figure, panels, study.settings.study.is_synthetic)
