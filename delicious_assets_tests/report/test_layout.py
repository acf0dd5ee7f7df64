"""The report in both browsers, with names that are hard to lay out."""

import json
from pathlib import Path

import pytest

from delicious_assets.compute.engine import sql
from delicious_assets.views import rendering
from delicious_assets.views.sections import figures
from delicious_assets_tests.chromium import chromium, needs_chromium
from delicious_assets_tests.firefox import firefox, needs_firefox
from delicious_assets_tests.report.awkward import ARABIC, HEBREW, report_of

pytestmark = pytest.mark.slow

PHONE, DESKTOP = 360, 1280
COLLISIONS = "(\n" + (Path(__file__).parent / "collisions.js").read_text() + ")"
DRAWN = """new Promise(function wait(done) {
    const panel = document.querySelector("#activity_by_month .panel");
    const fits = Math.abs(panel.querySelector("svg")?.getAttribute("width") - panel.clientWidth) < 2;
    fits && document.body.dataset.drawn ? done() : setTimeout(wait, 50, done);
})"""


@pytest.fixture(scope="module")
def report(awkward_tables, tmp_path_factory):
    tables = dict(awkward_tables)
    tables["tag_popularity"] = sql(
        "SELECT * REPLACE (if(tag = 'Björk', 1118, least(bookmarks, 999)) AS bookmarks) FROM t",
        t=tables["tag_popularity"],
    )
    tables["collusion_rings"] = sql(
        """SELECT * REPLACE (if(ring = 1, users || list_transform(range(40), lambda n: 'member' || n), users)
            AS users) FROM t""",
        t=tables["collusion_rings"],
    )
    tables["similar_users"] = sql(
        f"SELECT * REPLACE ('Both saved “{HEBREW}”, “{ARABIC}” and 2 more.' AS reason) FROM t",
        t=tables["similar_users"],
    )
    path = tmp_path_factory.mktemp("awkward") / "report.html"
    path.write_text(report_of(tables))
    return path


@pytest.fixture(
    scope="module",
    params=[pytest.param("chromium", marks=needs_chromium), pytest.param("firefox", marks=needs_firefox)],
)
def tab(request, report, tmp_path_factory):
    """It must log nothing."""
    if request.param == "firefox":
        with firefox(tmp_path_factory.mktemp("firefox")) as page:
            yield page
            assert page.faults == []
        return
    with chromium() as browser:
        page, faults = browser.new_page(), []
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(str(error)))
        yield page
        assert faults == []


@pytest.fixture
def page(tab, report):
    """On a phone, and unfolded."""
    if tab.evaluate("location.href") != report.as_uri():
        tab.set_viewport_size({"width": PHONE, "height": 800})
        tab.goto(report.as_uri())
        tab.evaluate(DRAWN)
        tab.evaluate("dispatchEvent(new Event('beforeprint'))")
    return tab


def filtered(page, listing, text):
    """The first cell of each row that is left, and what is said under them."""
    return page.evaluate(f"""((figure) => {{
        const input = figure.querySelector("input");
        input.value = {json.dumps(text)};
        input.dispatchEvent(new Event("input"));
        const status = figure.querySelector("[role=status]");
        const cells = figure.querySelectorAll("tbody tr:not([hidden]) td:first-child");
        return [
            [...cells].map((cell) => cell.innerText),
            status.checkVisibility() ? status.innerText.replace(/[\\u2068\\u2069]/g, "") : "",
        ];
    }})(document.getElementById("{listing}"))""")


@pytest.mark.parametrize(
    ("text", "tag"), [("bjork", "Björk"), ("ROYKSOPP", "Røyksopp"), ("1118", "Björk"), ("1,118", "Björk")]
)
def test_a_filter_ignores_case_accents_and_the_commas_of_numbers(page, text, tag):
    rows, said = filtered(page, "tags", text)
    assert rows == [tag]
    assert said.startswith("1 match in the first 100 of ")


def test_a_filter_with_no_match_says_what_it_searched_and_how_to_look_further(page, built):
    rows, said = filtered(page, "tags", "<b>nowhere")
    assert rows == []
    assert said.startswith(
        f"“<b>nowhere” is not in the first 100 of {len(built.table('tag_popularity')):,}. "
    )
    assert "delicious explore" in said
    rows, said = filtered(page, "tags", "")
    assert (len(rows), said) == (10, "")


def test_a_large_ring_unfolds_to_all_its_members(page, built):
    shown = "[...document.querySelectorAll('#rings tbody tr:first-child td:nth-child(2) .chip')]"
    shown += ".filter((chip) => chip.checkVisibility()).length"
    assert page.evaluate(shown) == 12
    page.evaluate("document.querySelector('#rings summary').click()")
    assert page.evaluate(shown) == 40 + built.table("collusion_rings")["size"][0]


@pytest.mark.parametrize("place", [".answer p", "#like_minds td"])
def test_names_that_run_leftward_stand_in_the_order_of_their_sentence(page, place):
    first, second = page.evaluate(f"""(() => {{
        const names = {json.dumps([HEBREW, ARABIC])};
        const holds = (element) => names.every((n) => element.textContent.includes(n));
        const sentence = [...document.querySelectorAll("{place}")].find(holds);
        sentence.style.whiteSpace = "nowrap";
        const lefts = names.map((name) => {{
            const texts = document.createTreeWalker(sentence, NodeFilter.SHOW_TEXT);
            while (!texts.nextNode().data.includes(name));
            const [range, at] = [new Range(), texts.currentNode.data.indexOf(name)];
            range.setStart(texts.currentNode, at);
            range.setEnd(texts.currentNode, at + name.length);
            return range.getBoundingClientRect().left;
        }});
        sentence.style.whiteSpace = "";
        return lefts;
    }})()""")
    assert first < second


def test_nothing_leaves_a_phone_s_screen_and_charts_redraw_without_colliding_on_a_wider_one(page):
    assert page.evaluate("document.querySelectorAll('.panel:not(:has(svg))').length") == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE
    assert not (found := page.evaluate(COLLISIONS)), "\n".join(found)
    widths = "[...document.querySelectorAll('#link_controls svg')].map((svg) => +svg.getAttribute('width'))"
    assert max(page.evaluate(widths)) < PHONE
    page.set_viewport_size({"width": DESKTOP, "height": 800})
    page.evaluate(DRAWN)
    assert page.evaluate(widths) == [780] * 3
    assert not (found := page.evaluate(COLLISIONS)), "\n".join(found)


@pytest.fixture(scope="module")
def exports(awkward_tables, tmp_path_factory):
    """Laid out in the converter's own font, and shown in a wider one."""
    drawn = ((figure, figure.of(awkward_tables)) for figure in figures().values())
    path = tmp_path_factory.mktemp("exports") / "figures.html"
    path.write_text(
        '<meta charset="utf-8"><style>text { font-family: "DejaVu Sans", Verdana !important }</style>'
        + "".join(
            f'<div id="{figure.name}">{rendering.image(figure, panels, "svg").decode()}</div>'
            for figure, panels in drawn
            if panels
        )
    )
    return path


def test_exported_figures_neither_collide_nor_clip_in_a_wider_font(tab, exports):
    tab.goto(exports.as_uri())
    assert tab.evaluate("document.querySelectorAll('svg.marks').length") > 30
    assert not (found := tab.evaluate(COLLISIONS)), "\n".join(found)
