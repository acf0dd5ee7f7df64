"""Collects the study's findings, which are plain sentences, and ranks the headlines among them."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from delicious_assets.compute.engine import row_count
from delicious_assets.store.catalogue import CATALOGUE
from delicious_assets.views.exhibits import ReportSection, Tables, terms_of
from delicious_assets.views.headlines import Headline, choose_headlines
from delicious_assets.views.notes import strip_setting_keys
from delicious_assets.views.sections import sections
from delicious_assets.views.words import shortened

SYNTHETIC = "These data are synthetic: they were generated, and say nothing about real people."
_NOTE_LENGTH = 600
_FOLLOW_WORD = re.compile(
    r"\b(fans?|follow\w*|ties?|(un)?popular\w*|friends?\w*|communit\w+)\b", re.IGNORECASE
)
_SCHEMA = {"section": pl.String, "sentence": pl.String, "is_headline": pl.Boolean, "link": pl.String}


@dataclass(frozen=True)
class Statement:
    """One finding as a reader sees it, in the study's terms."""

    section: str
    text: str
    candidate: Headline | None = None
    """Its effect, link and chart, if it competed for the headlines."""
    rank: int | None = None
    """Its place among the headlines, from 1, if it is one."""


def findings(tables: Tables, notes: Mapping[str, str]) -> list[Statement]:
    """Return the findings of all sections in their order. `notes` says, by table, why it is empty."""
    found = [
        (section.name, text, candidate)
        for section in sections()
        for text, candidate in _section_sentences(section, tables, notes)
    ]
    candidates = [candidate for *_, candidate in found if candidate]
    chosen = choose_headlines(candidates, row_count(tables["user_popularity"])) if candidates else []
    ranks: dict[Headline | None, int] = {headline: rank for rank, headline in enumerate(chosen, start=1)}
    terms = terms_of(tables)
    return [
        Statement(section, terms(text), candidate, ranks.get(candidate)) for section, text, candidate in found
    ]


def headlines(found: Sequence[Statement]) -> list[Statement]:
    """Return the findings that are headlines, the strongest first."""
    return sorted((one for one in found if one.rank), key=lambda one: one.rank or 0)


def findings_table(found: Sequence[Statement], *, is_synthetic: bool = False) -> pl.DataFrame:
    """Return the rows of the table `report`: a warning if the data are synthetic, the headlines, the rest."""
    warning = [Statement(sections()[0].name, SYNTHETIC)] if is_synthetic else []
    rows = [
        (one.section, one.text, bool(one.rank), one.candidate and one.candidate.link)
        for one in (*warning, *headlines(found), *(one for one in found if not one.rank))
    ]
    table = pl.DataFrame(rows, _SCHEMA, orient="row")
    return table.insert_column(1, pl.int_range(1, pl.len() + 1).alias("position"))


def skipped_analyses(empty_tables: Collection[str]) -> list[str]:
    """Name the analyses that the data could not support, given the tables that have no rows."""
    return [
        finding.analysis
        for section in sections()
        for finding in section.findings
        if finding.analysis and finding.tables[0] in empty_tables
    ]


def _section_sentences(
    section: ReportSection, tables: Tables, notes: Mapping[str, str]
) -> Iterator[tuple[str, Headline | None]]:
    """Yield the text of each of a section's findings, with its `Headline` if it is a candidate.

    For one with an empty table, yield its title and the reason, if that is new. If the follows were made from
    messages, each sentence about them says so, since it may be quoted alone.
    """
    given_reasons = set()
    for finding in section.findings:
        if (sentences := finding.of(tables)) is not None:
            uses_follows = CATALOGUE[finding.tables[0]].uses_follows
            for sentence in sentences:
                text = str(strip_setting_keys(sentence))
                if uses_follows and "follows" in notes and _FOLLOW_WORD.search(text):
                    text += f" {notes['follows']}"
                yield text, sentence if isinstance(sentence, Headline) else None
        elif finding.title:
            reason = shortened(
                strip_setting_keys(finding.because or notes.get(finding.tables[0], "")), _NOTE_LENGTH
            )
            yield f"{finding.title}. {'' if reason in given_reasons else reason}".strip(), None
            given_reasons.add(reason)
