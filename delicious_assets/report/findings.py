"""The study's findings, in plain sentences."""

from collections.abc import Iterator, Mapping

import polars as pl

from delicious_assets.views.exhibits import ReportSection, Tables
from delicious_assets.views.notes import for_readers
from delicious_assets.views.sections import sections
from delicious_assets.views.words import shortened

SYNTHETIC = "These data are synthetic: they were generated, and say nothing about real people."
_NOTE_LENGTH = 600


def findings(tables: Tables, notes: Mapping[str, str], *, is_synthetic: bool = False) -> pl.DataFrame:
    """Section, position and sentence. `notes` says, by table, why it is empty."""
    rows = [(sections()[0].name, SYNTHETIC)] if is_synthetic else []
    rows += [
        (section.name, sentence) for section in sections() for sentence in _sentences(section, tables, notes)
    ]
    found = pl.DataFrame(rows, schema=["section", "sentence"], orient="row")
    return found.select("section", position=pl.int_range(1, pl.len() + 1), sentence="sentence")


def _sentences(section: ReportSection, tables: Tables, notes: Mapping[str, str]) -> Iterator[str]:
    """Findings that are missing for the same reason give it once."""
    told = set()
    for finding in section.findings:
        if (sentences := finding.of(tables)) is not None:
            yield from map(for_readers, sentences)
        elif finding.title:
            why = shortened(for_readers(finding.because or notes.get(finding.tables[0], "")), _NOTE_LENGTH)
            yield f"{finding.title}. {'' if why in told else why}".strip()
            told.add(why)
