"""Collects the study's findings, which are plain sentences."""

import re
from collections.abc import Iterator, Mapping

import polars as pl

from delicious_assets.store.catalogue import CATALOGUE
from delicious_assets.views.exhibits import ReportSection, Tables
from delicious_assets.views.notes import strip_setting_keys
from delicious_assets.views.sections import sections
from delicious_assets.views.words import shortened

SYNTHETIC = "These data are synthetic: they were generated, and say nothing about real people."
_NOTE_LENGTH = 600
_FOLLOW_WORD = re.compile(
    r"\b(fans?|follow\w*|ties?|(un)?popular\w*|friends?\w*|communit\w+)\b", re.IGNORECASE
)


def findings(tables: Tables, notes: Mapping[str, str], *, is_synthetic: bool = False) -> pl.DataFrame:
    """Return the findings of all sections as (section, position, sentence).

    `notes` gives, by table, the reason that it is empty.
    """
    rows = [(sections()[0].name, SYNTHETIC)] if is_synthetic else []
    rows += [
        (section.name, sentence)
        for section in sections()
        for sentence in _section_sentences(section, tables, notes)
    ]
    found = pl.DataFrame(rows, schema=["section", "sentence"], orient="row")
    return found.select(
        "section",
        position=pl.int_range(1, pl.len() + 1),
        sentence="sentence",
        is_headline=pl.lit(False),
        link=pl.lit(None, pl.String),
    )


def _section_sentences(section: ReportSection, tables: Tables, notes: Mapping[str, str]) -> Iterator[str]:
    """Yield a section's findings.

    For one with an empty table, yield its title and the reason, if that is new. If the follows were made from
    messages, each sentence about them says so, since it may be quoted alone.
    """
    given_reasons = set()
    for finding in section.findings:
        if (sentences := finding.of(tables)) is not None:
            uses_follows = CATALOGUE[finding.tables[0]].uses_follows
            for sentence in map(strip_setting_keys, sentences):
                is_about_follows = uses_follows and "follows" in notes and _FOLLOW_WORD.search(sentence)
                yield f"{sentence} {notes['follows']}" if is_about_follows else sentence
        elif finding.title:
            reason = shortened(
                strip_setting_keys(finding.because or notes.get(finding.tables[0], "")), _NOTE_LENGTH
            )
            yield f"{finding.title}. {'' if reason in given_reasons else reason}".strip()
            given_reasons.add(reason)
