"""Renders the report as one self-contained HTML file."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from importlib.metadata import version
from itertools import chain
from pathlib import Path
from types import ModuleType
from typing import Any

import jinja2
import polars as pl
import polars.selectors as cs

from delicious_assets.compute.engine import sql
from delicious_assets.report import page
from delicious_assets.report.findings import SYNTHETIC, Statement, headlines
from delicious_assets.report.page.glossary import explain_new_terms
from delicious_assets.report.page.prose import isolate_names, typeset
from delicious_assets.store.precompiled import precompiled
from delicious_assets.views import rendering
from delicious_assets.views.exhibits import (
    MAX_ROWS,
    Chart,
    Figure,
    Listing,
    ReportSection,
    Tables,
    has_rows,
    terms_of,
)
from delicious_assets.views.handles import Handles
from delicious_assets.views.notes import strip_setting_keys
from delicious_assets.views.sections import sections
from delicious_assets.views.table_view import listing_view
from delicious_assets.views.totals import totals
from delicious_assets.views.words import shortened

_NOTE_LENGTH = 1500
_TOO_LITTLE = "The data hold too little to draw."
# These are the explorer's pages, with the headings of the listings' columns that name their subjects.
_HEADINGS_BY_PAGE = {
    "users": (
        *("User", "Members", "Members, in order", "First users", "Introduced by", "Mostly first"),
        *("Pair", "Best connected", "Most like", "Suggested"),
    ),
    "tags": (
        "Tag",
        "Top tags",
        "Distinctive tags",
        "Most used tags",
        "Related tags",
        "Shared tags",
        "Variant",
    ),
    "sites": ("Site",),
    "rings": ("Ring", "Rings"),
    "flags": ("Id",),
    "communities": ("Community",),
    "topics": ("Topic",),
}


@dataclass(frozen=True)
class StudyInfo:
    """The study's name, settings, versions and references, which the report shows beside its results."""

    name: str
    is_synthetic: bool = False
    settings: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """The values by section, and then by key."""
    seed: int = 0
    versions: Mapping[str, str] = field(default_factory=dict)
    references: Sequence[str] = ()


@dataclass(frozen=True)
class Block:
    """One figure or listing on a page, with its computed content and the notes to show with it."""

    exhibit: Figure | Listing
    content: list[Chart] | pl.DataFrame | None
    """This is None if there is nothing to show, and then the notes say why."""
    notes: list[str]


@dataclass(frozen=True)
class _Group:
    """Blocks that are shown or folded away together, and the meanings of the terms that they introduce."""

    blocks: list[Block]
    meanings: dict[str, str]


@dataclass(frozen=True)
class _SectionContent:
    """The content of one section of the report: its findings, its blocks, and the notes that those show."""

    section: ReportSection
    findings: list[str]
    method: str
    main: _Group
    details: dict[str, _Group]
    shown_notes: set[str]


@cache
def vega_script() -> str:
    """Return the JavaScript bundle of Vega, Vega-Lite and vega-embed, which draws the charts."""

    def bundle() -> dict[str, str]:
        """Make the bundle, which takes about a second."""
        import vl_convert

        return {"script": vl_convert.javascript_bundle(snippet="window.vegaEmbed = vegaEmbed;")}

    return precompiled(Path(__file__), "vega", version("vl-convert-python"), bundle)["script"]


def render_report(
    tables: Tables,
    notes: Mapping[str, str],
    findings: Sequence[Statement],
    about: StudyInfo,
    *,
    has_figures: bool = True,
) -> str:
    """Return the report as HTML. Notes that no section shows are listed at its end."""
    builder = _SectionBuilder(tables, notes, draws=has_figures)
    parts = [builder.build(section, findings) for section in sections()]
    shown_notes = {note for part in parts for note in part.shown_notes}
    sources = sql("SELECT source, sha256 FROM t ORDER BY rows_read DESC, sha256", t=tables["sources"])
    return (
        jinja_environment()
        .get_template("report.html")
        .render(
            about=about,
            synthetic=SYNTHETIC,
            terms=builder.terms,
            totals=totals(
                tables["user_popularity"],
                tables["bookmark_popularity"],
                tables["tag_popularity"],
                tables["follows"],
            ),
            last_post_at=sql("SELECT max(posted_at) FROM posts", posts=tables["posts"]).value(),
            headlines=headlines(findings),
            parts=parts,
            other_notes=list(
                dict.fromkeys(note for _, note in sorted(builder.notes.items()) if note not in shown_notes)
            ),
            hashes=sources.pl().rows(),
            vega=vega_script() if has_figures else None,
        )
    )


class _SectionBuilder:
    """Computes the sections of one report in their order, in the study's terms."""

    def __init__(self, tables: Tables, notes: Mapping[str, str], *, draws: bool) -> None:
        self._tables, self._draws, self.terms = tables, draws, terms_of(tables)
        self.notes = {
            table: self.terms(shortened(strip_setting_keys(note), _NOTE_LENGTH))
            for table, note in notes.items()
        }
        self._handles = Handles(tables["accounts"] if has_rows(tables["accounts"]) else None)
        self._explained: set[str] = set()

    def build(self, section: ReportSection, findings: Sequence[Statement]) -> _SectionContent:
        """Compute a section's blocks and pick out its findings.

        Each note goes with the first exhibit that reads its table, unless a finding has given it. A section
        with nothing to show has only its findings, which say why.
        """
        sentences = [finding.text for finding in findings if finding.section == section.name]
        said = {note for note in self.notes.values() if any(note in sentence for sentence in sentences)}
        shown_notes = set(said)
        blocks = list(self._blocks(section.exhibits, shown_notes))
        details = {title: list(self._blocks(group, shown_notes)) for title, group in section.details.items()}
        method = self.terms(section.method)
        if all(block.content is None for block in chain(blocks, *details.values())):
            method, blocks, details, shown_notes = "", [], {}, said
        main = self._group(blocks, *sentences, method)
        folded = {self.terms(title): self._group(group) for title, group in details.items() if group}
        return _SectionContent(section, sentences, method, main, folded, shown_notes)

    def _in_terms(self, rows: pl.DataFrame, exhibit: Figure | Listing) -> pl.DataFrame:
        """Put a listing's headings, and its cells that hold the project's words, in the study's terms."""
        if not self.terms.has_messages:
            return rows
        ours = rows.select(cs.string() if exhibit.is_all_ours else cs.by_name("Why", require_all=False))
        worded = (pl.Series(cells.name, [c and self.terms(c) for c in cells], pl.String) for cells in ours)
        return rows.with_columns(worded).rename(self.terms)

    def _group(self, blocks: list[Block], *texts: str) -> _Group:
        """Return blocks with the meanings of the terms that they, or the texts above them, use first."""
        words = list(texts)
        for block in (block for block in blocks if block.content is not None):
            headings = block.content.columns if isinstance(block.content, pl.DataFrame) else []
            words += [block.exhibit.title, block.exhibit.caption, block.exhibit.paper, *headings]
        return _Group(blocks, explain_new_terms(words, self._explained))

    def _blocks(self, exhibits: Sequence[Figure | Listing], shown_notes: set[str]) -> Iterator[Block]:
        """Yield a block for each exhibit, with its content or the reason that it has none.

        Notes in `shown_notes` are not repeated, and new ones are added to it. Figures that have too little
        data share one last block.
        """
        undrawn = []
        for declared in exhibits:
            exhibit = replace(
                declared, title=self.terms(declared.title), caption=self.terms(declared.caption)
            )
            if isinstance(exhibit, Figure) and not self._draws:
                undrawn.append(exhibit)
                continue
            result = exhibit.of(self._tables)
            if isinstance(result, pl.DataFrame):
                result = self._in_terms(self._handles.in_rows(result), exhibit)
            else:
                result = self.terms.in_chart(result, is_all_ours=exhibit.is_all_ours)
            content = _block_content(exhibit, result)
            if content is not None:
                candidates = [self.notes.get(table) for table in exhibit.tables]
            elif isinstance(exhibit, Figure) and exhibit.needs:
                candidates = [self.terms(exhibit.needs)]
            elif isinstance(exhibit, Figure) and result is not None:
                undrawn.append(exhibit)
                continue
            else:
                candidates = [self.notes.get(exhibit.tables[0])]
            new_notes = [note for note in dict.fromkeys(candidates) if note and note not in shown_notes]
            shown_notes.update(new_notes)
            if new_notes or content is not None:
                yield Block(exhibit, content, new_notes)
        if undrawn:
            titles = " · ".join(figure.title for figure in undrawn)
            yield Block(replace(undrawn[0], title=titles), None, [_TOO_LITTLE])


def _block_content(
    exhibit: Figure | Listing, result: list[Chart] | pl.DataFrame | None
) -> list[Chart] | pl.DataFrame | None:
    """Return a listing's rows or a figure's browser specifications, or None if there is nothing to show."""
    if isinstance(result, pl.DataFrame) and len(result):
        return result
    if isinstance(exhibit, Figure) and isinstance(result, list) and result:
        return rendering.browser_specs(exhibit, result)
    return None


def _explorer_pages(column: pl.Series) -> dict[str, Any] | None:
    """Return the explorer's pages for a listing's column: their `path`, and `ids` if cells show titles."""
    if column.dtype == pl.Struct and "id" in column.struct.fields:
        return {"path": "bookmarks", "ids": column.struct.field("id").to_list()}
    path = next((path for path, headings in _HEADINGS_BY_PAGE.items() if column.name in headings), None)
    is_count = path in ("users", "tags") and column.dtype.is_numeric()
    return {"path": path} if path and not is_count else None


def jinja_environment(*packages: ModuleType) -> jinja2.Environment:
    """Return a Jinja environment for these packages' templates, which may use base.html and blocks.html."""
    templates = jinja2.Environment(
        loader=jinja2.ChoiceLoader([jinja2.PackageLoader(p.__name__, ".") for p in (*packages, page)]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    templates.globals["max_rows"] = MAX_ROWS
    templates.filters |= {
        "listing_view": listing_view,
        "explorer_pages": _explorer_pages,
        "shortened": shortened,
        "typeset": typeset,
        "isolate_names": isolate_names,
    }
    return templates
