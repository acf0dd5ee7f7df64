"""The report as one HTML file that needs nothing from outside."""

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
from delicious_assets.report.page.prose import kept_apart, typeset
from delicious_assets.views import rendering
from delicious_assets.views.exhibits import MAX_ROWS, Chart, Figure, Listing, ReportSection, Tables
from delicious_assets.views.notes import for_readers
from delicious_assets.views.sections import sections
from delicious_assets.views.table_view import listing_view
from delicious_assets.views.totals import totals
from delicious_assets.views.words import shortened

_NOTE_LENGTH = 1500
_TOO_LITTLE = "The data hold too little to draw."


@dataclass(frozen=True)
class About:
    """What the page says of a study beside its tables."""

    name: str
    is_synthetic: bool = False
    settings: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """By section, then by key."""
    seed: int = 0
    versions: Mapping[str, str] = field(default_factory=dict)
    references: Sequence[str] = ()


@dataclass(frozen=True)
class Block:
    exhibit: Figure | Listing
    content: list[Chart] | pl.DataFrame | None
    """None where only the notes are left, to say why."""
    notes: list[str]


@dataclass(frozen=True)
class _Part:
    section: ReportSection
    findings: list[str]
    blocks: list[Block]
    details: dict[str, list[Block]]
    told: set[str]


def render(tables: Tables, notes: Mapping[str, str], findings: pl.DataFrame, about: About) -> str:
    """The whole page. The notes of tables that no exhibit reads stand at its end."""
    bundling = ThreadPoolExecutor(1).submit(vega_script)  # It takes a second, and little of it Python's.
    notes = {table: shortened(for_readers(note), _NOTE_LENGTH) for table, note in notes.items()}
    parts = [_part(section, tables, notes, findings) for section in sections()]
    told = {note for part in parts for note in part.told}
    sources = sql("SELECT source, sha256 FROM t ORDER BY rows_read DESC, sha256", t=tables["sources"])
    return (
        environment()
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
            other_notes=list(dict.fromkeys(note for _, note in sorted(notes.items()) if note not in told)),
            hashes=sources.pl().rows(),
            vega=bundling.result(),
        )
    )


def _part(section: ReportSection, tables: Tables, notes: Mapping[str, str], findings: pl.DataFrame) -> _Part:
    """Each note stands by the first exhibit that reads its table. An empty section says why once."""
    told: set[str] = set()
    blocks = list(_blocks(section.exhibits, tables, notes, told))
    details = {title: list(_blocks(group, tables, notes, told)) for title, group in section.details.items()}
    everything = [*blocks, *chain(*details.values())]
    if everything and all(block.content is None for block in everything):
        reasons = [note for block in blocks or everything[:1] for note in block.notes]
        blocks, details = [Block(replace(everything[0].exhibit, title=""), None, reasons)], {}
        told = set(reasons)
    sentences = [s for s in findings.filter(section=section.name)["sentence"] if s != SYNTHETIC]
    return _Part(section, sentences, blocks, details, told)


def _blocks(
    exhibits: Sequence[Figure | Listing], tables: Tables, notes: Mapping[str, str], told: set[str]
) -> Iterator[Block]:
    """The exhibits, or why they are left out, with the notes that are not yet `told`."""
    undrawn = []
    for exhibit in exhibits:
        made = exhibit.of(tables)
        content = _content(exhibit, made)
        if content is not None:
            remarks = [notes.get(table) for table in exhibit.tables]
        elif isinstance(exhibit, Figure) and exhibit.needs:
            remarks = [exhibit.needs]
        elif isinstance(exhibit, Figure) and made is not None:
            undrawn.append(exhibit)
            continue
        else:
            remarks = [notes.get(exhibit.tables[0])]
        new = [note for note in dict.fromkeys(remarks) if note and note not in told]
        told.update(new)
        if new or content is not None:
            yield Block(exhibit, content, new)
    if undrawn:
        titles = " · ".join(figure.title for figure in undrawn)
        yield Block(replace(undrawn[0], title=titles), None, [_TOO_LITTLE])


def _content(
    exhibit: Figure | Listing, made: list[Chart] | pl.DataFrame | None
) -> list[Chart] | pl.DataFrame | None:
    if isinstance(made, pl.DataFrame) and len(made):
        return made
    if isinstance(exhibit, Figure) and isinstance(made, list) and made:
        return rendering.specs(exhibit, made)
    return None


@cache
def vega_script() -> str:
    import vl_convert

    return vl_convert.javascript_bundle(snippet="window.vegaEmbed = vegaEmbed;")


def environment(*packages: ModuleType) -> jinja2.Environment:
    """The templates of these packages, which may extend base.html and use blocks.html."""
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
        "kept_apart": kept_apart,
    }
    return templates
