"""Turns a page of the explorer into one HTML file that needs no server, script or network.

It works on the HTML that the explorer serves, so whatever an analysis adds to a page is in the file too.
"""

import json
from datetime import UTC, datetime
from importlib.metadata import version
from importlib.resources import files
from urllib.parse import parse_qs, quote, urlsplit

import lxml.etree
import lxml.html
from lxml.html import HtmlElement, builder
from markupsafe import Markup
from starlette.responses import HTMLResponse, Response

from delicious_assets import explorer
from delicious_assets.errors import InputError
from delicious_assets.explorer import pages, queue_pages
from delicious_assets.explorer.lookup_runner import LookupRunner
from delicious_assets.report.destinations import file_stem
from delicious_assets.report.provenance import provenance
from delicious_assets.views import converter
from delicious_assets.views.addresses import address
from delicious_assets.views.lookups import Lookup, lookups
from delicious_assets.views.snapshot import READABLE_TABLES
from delicious_assets.views.table_view import safe_url

MAX_ROWS = 2000

_CHART_WIDTH = 760
_STYLES = ("explorer.css", "offline.css")
# These work only with a server. A template marks any other such element with the class `interactive`.
_CONTROLS = """.//form | .//button | .//nav | .//summary[parent::details[@class='rest']]
    | .//*[contains(concat(' ', @class, ' '), ' interactive ')]
    | .//section/header/a[not(starts-with(@href, '#'))]"""


def file_name(runner: LookupRunner) -> str:
    """Return the name of a page's file, without its ending. A ring's is its id, which outlasts its number."""
    if runner.subject in ("ring", "flag", "study"):
        return runner.name_in_links or runner.subject
    return file_stem(f"{runner.subject}:{runner.name}")


def render_offline(runner: LookupRunner) -> str:
    """Return a subject's page, followed by its method, its sources and the whole of its long tables."""
    served = _parse(
        queue_pages.show_flag(runner.snapshot, runner.name, can_decide=False)
        if runner.subject == "flag"
        else pages.overview(runner, can_decide=False)
    )
    (main,) = served.xpath("//main")
    declared = lookups(runner.subject)
    shown = [declared[key] for key in main.xpath(".//section/@id") if key in declared]
    appendices = {}
    for lookup in shown:
        if (link := _link_to_all_rows(main, lookup)) is not None:
            link.set("href", f"#all-{lookup.key}")
            appendices[lookup] = _whole_table(runner, lookup)
    for part in (main, *appendices.values()):
        _draw_charts(part)
        _write_out_addresses(part, runner)
        _remove_controls(part)
    needed = {name for lookup in declared.values() if lookup.form != "unlisted" for name in lookup.needs}
    tables = {READABLE_TABLES[name] for name in needed & READABLE_TABLES.keys()}
    response = pages.render_template(
        "offline.html",
        runner.snapshot,
        title=served.findtext(".//title"),
        page=_inner_html(main),
        appendices={lookup: _inner_html(table) for lookup, table in appendices.items()},
        provenance=provenance(runner.snapshot, tables),
        styles=Markup("".join((files(explorer) / "static" / name).read_text("utf-8") for name in _STYLES)),
        row_limit=MAX_ROWS,
        exported_at=datetime.now(UTC),
        version=version("delicious-assets"),
    )
    return bytes(response.body).decode()


def download(runner: LookupRunner) -> Response:
    """Answer a request with a subject's page as a file to save."""
    disposition = f"attachment; filename*=UTF-8''{quote(file_name(runner))}.html"
    return HTMLResponse(render_offline(runner), headers={"Content-Disposition": disposition})


def _parse(response: Response) -> HtmlElement:
    """Parse a page that the explorer would serve."""
    return lxml.html.document_fromstring(bytes(response.body).decode())


def _inner_html(element: HtmlElement) -> Markup:
    """Return an element's children as HTML."""
    return Markup("".join(lxml.html.tostring(child, encoding="unicode") for child in element))


def _link_to_all_rows(main: HtmlElement, lookup: Lookup) -> HtmlElement | None:
    """Return the link that a section has if it shows only its first rows, or None."""
    links = main.xpath(".//section[@id=$key]/header/a[not(contains(@href, 'format='))]", key=lookup.key)
    return links[0] if links and lookup.form != "chart" else None


def _whole_table(runner: LookupRunner, lookup: Lookup) -> HtmlElement:
    """Return up to `MAX_ROWS` rows of a lookup as a table, under a line that says how many there are."""
    listing = _parse(pages.listing(runner, lookup, sort="", page=1, page_rows=MAX_ROWS))
    (table,) = listing.find_class("whole")
    return table


def _draw_charts(part: HtmlElement) -> None:
    """Replace each chart's specification with its drawing as SVG, which prints and needs no script."""
    for script in part.xpath(".//script"):
        sized = {"width": _CHART_WIDTH, "autosize": {"type": "fit-x", "contains": "padding"}}
        spec = json.loads(script.text)
        try:
            drawing = lxml.etree.fromstring(converter.to_svg(spec if "width" in spec else spec | sized))
        except (ValueError, RuntimeError) as error:
            raise InputError("A chart of this page cannot be drawn. The explorer still shows it.") from error
        script.getparent().replace(script, drawing)


def _write_out_addresses(part: HtmlElement, runner: LookupRunner) -> None:
    """Put each bookmark's whole web address in the text, since the page that has it is not in the file."""
    links = {
        link: parse_qs(urlsplit(link.get("href")).query)["id"][0]
        for link in part.xpath(".//td/a[starts-with(@href, $path)]", path=address("bookmark"))
    }
    titles = runner.titles(links.values())
    for link, bookmark in links.items():
        title, url = titles.get(bookmark, (None, None))
        if not (url := safe_url(url or bookmark)):
            continue
        for site in link.xpath("following-sibling::*[1][@class='site']"):
            site.drop_tree()
        if title:
            link.append(builder.E.bdi(url, builder.CLASS("address")))
        else:
            link[0].text = url
    for link in part.xpath(".//p[@class='url']/a"):
        link[0].text = link.get("href")


def _remove_controls(part: HtmlElement) -> None:
    """Remove forms and navigation, unfold what is folded, and turn links to other pages into text."""
    for control in part.xpath(_CONTROLS):
        control.drop_tree()
    for details in part.iter("details"):
        details.set("open", "")
    # A web address stays text too: it may be a spammer's, and the file is made to be passed on.
    for link in part.xpath(".//a[not(starts-with(@href, '#'))]"):
        link.tag = "span"
        lxml.etree.strip_attributes(link, "href", "rel")
