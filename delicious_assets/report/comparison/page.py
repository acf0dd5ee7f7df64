"""The comparison as one HTML file, in the report's style."""

from pathlib import Path

import duckdb

from delicious_assets.compute import engine
from delicious_assets.errors import InputError
from delicious_assets.report import comparison
from delicious_assets.report.comparison import contrast, curves, measures
from delicious_assets.report.comparison.side import Side
from delicious_assets.report.destinations import writing_to
from delicious_assets.report.findings import SYNTHETIC
from delicious_assets.report.page.html import Block, environment, vega_script
from delicious_assets.study.folder import StudyFolder
from delicious_assets.study.ownership import is_signed, signed
from delicious_assets.views import rendering
from delicious_assets.views.exhibits import Figure, Listing

# A report is signed too, so a comparison is also known by its opening.
_MARK, _OPENING_BYTES = b'<meta name="generator" content="delicious compare">', 500


def write_comparison(a: StudyFolder, b: StudyFolder, path: Path) -> list[str]:
    """Write the page, and return its findings. Nothing is written in either study."""
    if a.folder == b.folder:
        raise InputError(f"{a.folder}: both are this study. Two scopes of it need a folder each.")
    sides = [Side("A", a), Side("B", b)]
    memory = min(filter(None, (side.settings.resources.memory for side in sides)), default=None)
    with (
        writing_to(path, [a, b]) as draft,
        duckdb.connect() as connection,
        engine.session(connection, memory=memory),
    ):
        _refuse_foreign(path)
        text, findings = _render(sides)
        draft.write_bytes(signed(text).encode())
    return findings


def _render(sides: list[Side]) -> tuple[str, list[str]]:
    tags = contrast.telling_tags(sides)
    findings = list(contrast.sentences(tags, sides))
    text = (
        environment(comparison)
        .get_template("comparison.html")
        .render(
            sides=sides,
            findings=findings,
            synthetic=SYNTHETIC,
            measures=_blocks([measures.sizes, measures.habits, measures.results], *sides),
            curves=_blocks([curves.activity, curves.spread], *sides),
            tags=_blocks([contrast.leading_tags, contrast.tag_list], tags, sides),
            vega=vega_script(),
        )
    )
    return text + "\n", findings


def _blocks(exhibits: list[Figure | Listing], *arguments: object) -> list[Block]:
    """Those that have something to show."""
    contents = [
        rendering.specs(e, e.make(*arguments)) if isinstance(e, Figure) else e.make(*arguments)
        for e in exhibits
    ]
    return [Block(e, content, []) for e, content in zip(exhibits, contents, strict=True) if len(content)]


def _refuse_foreign(path: Path) -> None:
    if path.exists():
        with path.open("rb") as file:
            if not (_MARK in file.read(_OPENING_BYTES) and is_signed(path)):
                raise InputError(
                    f"{path}: `delicious compare` did not write this as it is. Name another --output."
                )
