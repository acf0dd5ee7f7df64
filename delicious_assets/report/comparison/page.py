"""Writes a comparison as one HTML file, in the report's style."""

from collections.abc import Callable
from functools import partial
from itertools import chain
from pathlib import Path

import duckdb

from delicious_assets.compute import engine
from delicious_assets.errors import InputError
from delicious_assets.mining.periods.comparison import PeriodComparison
from delicious_assets.report import comparison
from delicious_assets.report.comparison import contrast, curves, measures, period_exhibits
from delicious_assets.report.comparison.periods import compare_periods
from delicious_assets.report.comparison.side import Side
from delicious_assets.report.destinations import writing_to
from delicious_assets.report.findings import SYNTHETIC
from delicious_assets.report.page.html import Block, jinja_environment, vega_script
from delicious_assets.study.folder import StudyFolder
from delicious_assets.study.ownership import is_signed, signed
from delicious_assets.views import rendering
from delicious_assets.views.exhibits import Figure, Listing

# A report is signed too, so a comparison is recognized by this tag near its start.
_MARK, _OPENING_BYTES = b'<meta name="generator" content="delicious compare">', 500
_PERIOD_QUESTIONS = {
    "users": "Who posted?",
    "tags": "How did the tags change?",
    "causes": "Did newcomers drive it?",
    "topics": "How did the topics change?",
    "sites": "How did the sites change?",
}


def write_comparison(a: StudyFolder, b: StudyFolder, path: Path) -> list[str]:
    """Write the page that compares two studies, and return its findings. Neither study is changed."""
    if a.folder == b.folder:
        raise InputError(f"{a.folder}: both are this study. Two scopes of it need a folder each.")
    sides = [Side("A", a), Side("B", b)]
    return _write_page(path, [a, b], partial(_render_studies, sides))


def write_period_comparison(study: StudyFolder, earlier: str, later: str, path: Path) -> list[str]:
    """Write the page that compares two periods, and return its findings. The study is not changed."""
    side = Side("A", study)
    return _write_page(path, [study], lambda: _render_periods(side, compare_periods(study, earlier, later)))


def _write_page(
    path: Path, studies: list[StudyFolder], render: Callable[[], tuple[str, list[str]]]
) -> list[str]:
    """Write the HTML that `render` gives, within the studies' least memory, and return its findings."""
    memory = min(filter(None, (study.settings.resources.memory for study in studies)), default=None)
    with (
        writing_to(path, studies) as draft,
        duckdb.connect() as connection,
        engine.session(connection, memory=memory),
    ):
        _refuse_foreign_file(path)
        text, findings = render()
        draft.write_bytes(signed(text + "\n").encode())
    return findings


def _render_periods(side: Side, found: PeriodComparison) -> tuple[str, list[str]]:
    """Return the HTML of a comparison of two periods, and its findings and notes."""
    shown = period_exhibits
    exhibits: dict[str, list[Figure | Listing]] = {
        "users": [shown.user_groups, shown.cohorts_of_periods],
        "tags": [shown.largest_changes, shown.change_listing("tag")],
        "causes": [shown.causes_of_changes],
        "topics": [shown.change_listing("topic")],
        "sites": [shown.change_listing("site")],
    }
    text = (
        jinja_environment(comparison)
        .get_template("periods.html")
        .render(
            side=side,
            comparison=found,
            questions=_PERIOD_QUESTIONS,
            blocks={name: _build_blocks(section, found) for name, section in exhibits.items()},
            synthetic=SYNTHETIC,
            vega=vega_script(),
        )
    )
    return text, [*chain.from_iterable(found.findings.values()), *found.notes.values()]


def _render_studies(sides: list[Side]) -> tuple[str, list[str]]:
    """Return the HTML of a comparison of two studies, and its sentences about distinctive tags."""
    tags = contrast.contrast_tags(sides)
    findings = list(contrast.summary_sentences(tags, sides))
    text = (
        jinja_environment(comparison)
        .get_template("comparison.html")
        .render(
            sides=sides,
            findings=findings,
            synthetic=SYNTHETIC,
            measures=_build_blocks([measures.sizes, measures.habits, measures.results], *sides),
            curves=_build_blocks([curves.activity, curves.spread], *sides),
            tags=_build_blocks([contrast.leading_tags, contrast.tag_list], tags, sides),
            vega=vega_script(),
        )
    )
    return text, findings


def _build_blocks(exhibits: list[Figure | Listing], *arguments: object) -> list[Block]:
    """Compute each exhibit from the arguments, and return a block for each that has content."""
    contents = [
        rendering.browser_specs(exhibit, exhibit.make(*arguments))
        if isinstance(exhibit, Figure)
        else exhibit.make(*arguments)
        for exhibit in exhibits
    ]
    return [
        Block(exhibit, content, [])
        for exhibit, content in zip(exhibits, contents, strict=True)
        if len(content)
    ]


def _refuse_foreign_file(path: Path) -> None:
    """Raise InputError if the path holds anything but an unedited page from `delicious compare`."""
    if path.exists():
        with path.open("rb") as file:
            if not (_MARK in file.read(_OPENING_BYTES) and is_signed(path)):
                raise InputError(
                    f"{path}: `delicious compare` did not write this as it is. Name another --output."
                )
