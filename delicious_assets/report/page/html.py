"""Renders the report as one self-contained HTML file."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import chain
from types import ModuleType
from typing import Any

import jinja2
import polars as pl

from delicious_assets.compute.engine import sql
from delicious_assets.report import page
from delicious_assets.report.findings import SYNTHETIC
from delicious_assets.report.page.prose import isolate_names, typeset
from delicious_assets.views import rendering
from delicious_assets.views.exhibits import MAX_ROWS, Chart, Figure, Listing, ReportSection, Tables
from delicious_assets.views.handles import Handles
from delicious_assets.views.notes import strip_setting_keys
from delicious_assets.views.sections import sections
from delicious_assets.views.table_view import listing_view
from delicious_assets.views.totals import totals
from delicious_assets.views.words import shortened

_NOTE_LENGTH = 1500
_TOO_LITTLE = "The data hold too little to draw."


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
class _SectionContent:
    """The content of one section of the report: its findings, its blocks, and the notes that those show."""

    section: ReportSection
    findings: list[str]
    blocks: list[Block]
    details: dict[str, list[Block]]
    shown_notes: set[str]


def render_report(tables: Tables, notes: Mapping[str, str], findings: pl.DataFrame, about: StudyInfo) -> str:
    """Return the report as HTML. Notes that no section shows are listed at its end."""
    # Bundling takes a second, mostly outside Python, so it can overlap with the queries.
    bundling = ThreadPoolExecutor(1).submit(vega_script)
    notes = {table: shortened(strip_setting_keys(note), _NOTE_LENGTH) for table, note in notes.items()}
    parts = [_build_section(section, tables, notes, findings) for section in sections()]
    shown_notes = {note for part in parts for note in part.shown_notes}
    sources = sql("SELECT source, sha256 FROM t ORDER BY rows_read DESC, sha256", t=tables["sources"])
    return (
        jinja_environment()
        .get_template("report.html")
        .render(
            about=about,
            synthetic=SYNTHETIC,
            totals=totals(
                tables["user_popularity"],
                tables["bookmark_popularity"],
                tables["tag_popularity"],
                tables["follows"],
            ),
            last_post_at=sql("SELECT max(posted_at) FROM posts", posts=tables["posts"]).value(),
            parts=parts,
            other_notes=list(
                dict.fromkeys(note for _, note in sorted(notes.items()) if note not in shown_notes)
            ),
            hashes=sources.pl().rows(),
            vega=bundling.result(),
        )
    )


def _build_section(
    section: ReportSection, tables: Tables, notes: Mapping[str, str], findings: pl.DataFrame
) -> _SectionContent:
    """Compute a section's blocks and pick out its findings.

    Each note goes with the first exhibit that reads its table. A section with no content says why only once.
    """
    shown_notes: set[str] = set()
    blocks = list(_build_blocks(section.exhibits, tables, notes, shown_notes))
    details = {
        title: list(_build_blocks(group, tables, notes, shown_notes))
        for title, group in section.details.items()
    }
    all_blocks = [*blocks, *chain(*details.values())]
    if all_blocks and all(block.content is None for block in all_blocks):
        reasons = [note for block in blocks or all_blocks[:1] for note in block.notes]
        blocks, details = [Block(replace(all_blocks[0].exhibit, title=""), None, reasons)], {}
        shown_notes = set(reasons)
    sentences = [s for s in findings.filter(section=section.name)["sentence"] if s != SYNTHETIC]
    return _SectionContent(section, sentences, blocks, details, shown_notes)


def _build_blocks(
    exhibits: Sequence[Figure | Listing], tables: Tables, notes: Mapping[str, str], shown_notes: set[str]
) -> Iterator[Block]:
    """Yield a block for each exhibit, with its content or the reason that it has none.

    Notes in `shown_notes` are not repeated, and new ones are added to it. Figures that have too little data
    share one last block.
    """
    undrawn = []
    for exhibit in exhibits:
        result = exhibit.of(tables)
        if isinstance(result, pl.DataFrame):
            result = Handles(tables.get("accounts")).in_rows(result)
        content = _block_content(exhibit, result)
        if content is not None:
            candidates = [notes.get(table) for table in exhibit.tables]
        elif isinstance(exhibit, Figure) and exhibit.needs:
            candidates = [exhibit.needs]
        elif isinstance(exhibit, Figure) and result is not None:
            undrawn.append(exhibit)
            continue
        else:
            candidates = [notes.get(exhibit.tables[0])]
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


@cache
def vega_script() -> str:
    """Return the JavaScript bundle of Vega, Vega-Lite and vega-embed, which draws the charts."""
    import vl_convert

    return vl_convert.javascript_bundle(snippet="window.vegaEmbed = vegaEmbed;")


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
        "shortened": shortened,
        "typeset": typeset,
        "isolate_names": isolate_names,
    }
    return templates
