from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from delicious_assets_tests.browsing import Visitor
from delicious_assets_tests.chromium import chromium, needs_chromium

pytestmark = [pytest.mark.slow, needs_chromium]


@pytest.fixture(scope="module")
def browser(built, hostile_study):
    """Started after the studies are built, since Dagster cannot share Playwright's event loop."""
    with chromium() as browser:
        yield browser


@contextmanager
def drawn(browser, study, width):
    """The report once every chart is drawn. It must have logged, asked for and alerted nothing."""
    page, faults, requests = browser.new_page(viewport={"width": width, "height": 900}), [], []
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda request: requests.append(request.url))
    page.goto(study.report.as_uri())
    page.wait_for_selector("body[data-drawn]", timeout=300_000)
    assert page.locator(".panel > svg").count() == page.locator(".panel").count() > 0
    yield page
    assert faults == []
    assert len(requests) == 1
    page.close()


@pytest.fixture(scope="module")
def page(browser, built):
    with drawn(browser, built, 1280) as page:
        yield page


def test_hover_shows_a_value(page, built):
    tag, posts = built.table("tag_popularity").select("tag", "other_posts").row(0)
    page.locator("#tag_cloud").get_by_text(tag, exact=True).hover()
    expect(page.locator("#vg-tooltip-element")).to_contain_text(f"Posts that count{posts:,}")


def test_tables_sort_as_numbers_and_filter(page, built):
    tags, listing = built.table("tag_popularity").head(100), page.locator("#tags")
    shown = listing.locator("tbody tr:visible")
    assert shown.count() == 10
    listing.get_by_role("button", name="Users").click()
    users = [int(text) for text in shown.locator("td:nth-child(4)").all_inner_texts()]
    assert users == tags["users"].sort(descending=True).head(10).to_list()

    listing.get_by_role("searchbox").fill(tags["tag"][-1].upper())
    assert tags["tag"][-1] in shown.locator("td:first-child").all_inner_texts()
    assert shown.count() == tags["tag"].str.contains(tags["tag"][-1], literal=True).sum()
    listing.get_by_role("searchbox").fill("")
    listing.locator(".more").click()
    assert shown.count() == 100


def test_folded_details_open_for_printing(page):
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.locator("details[open]").count() == page.locator("section > details").count() > 0
    page.evaluate("dispatchEvent(new Event('afterprint'))")
    assert page.locator("details[open]").count() == 0


def test_a_printed_page_keeps_every_column(page):
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    # This is the width of A4 paper within its margins.
    page.set_viewport_size({"width": 672, "height": 900})
    page.emulate_media(media="print")
    cut = page.evaluate("""[...document.querySelectorAll("table")]
        .filter((table) => table.getBoundingClientRect().right > innerWidth + 1)
        .map((table) => table.closest("figure").id)""")
    page.emulate_media(media="screen")
    page.set_viewport_size({"width": 1280, "height": 900})
    page.evaluate("dispatchEvent(new Event('afterprint'))")
    assert cut == []


def test_the_page_and_its_charts_follow_dark_mode_and_print_on_white(page):
    colours = """[getComputedStyle(document.body).backgroundColor,
        getComputedStyle(document.querySelector('.panel text[fill="#22272e"]')).fill]"""
    light = ["rgb(255, 255, 255)", "rgb(34, 39, 46)"]
    page.wait_for_selector("body[data-drawn]", timeout=300_000)
    assert page.evaluate(colours) == light
    page.emulate_media(color_scheme="dark")
    assert page.evaluate(colours) == ["rgb(20, 24, 29)", "rgb(227, 231, 236)"]
    page.emulate_media(media="print")
    assert page.evaluate(colours) == light
    page.emulate_media(media="screen", color_scheme="light")


def test_only_the_explorer_s_copy_links_to_its_pages_and_each_link_opens(browser, page, built):
    assert page.locator("a[href^='/']").count() == page.locator("a[data-page]:visible").count() == 0
    visitor, served = Visitor(built), browser.new_page()
    report = visitor.get("/report").text
    served.route("**/report", lambda route: route.fulfill(body=report, content_type="text/html"))
    served.goto("http://127.0.0.1/report")
    expect(served.get_by_role("link", name="Back to the explorer")).to_have_attribute("href", "/")
    links = served.evaluate("""[...document.querySelectorAll(":is(.headlines, tr:first-child) a[href^='/']")]
        .filter((link) => !link.closest(".chip + .chip")).map((link) => link.getAttribute("href"))""")
    served.close()
    assert {link.partition("?")[0] for link in links} >= {"/users", "/tags", "/bookmarks", "/rings", "/sites"}
    assert [link for link in set(links) if visitor.get(link).status_code != 200] == []


def test_hostile_text_stays_text_and_fits_a_phone(browser, hostile_study):
    with drawn(browser, hostile_study, 360) as page:
        tags = page.locator("#tags td:first-child").all_inner_texts()
        assert set(tags) == set(hostile_study.table("tag_popularity")["tag"])
        assert {"</script>", "$x$", "a|b", "=1+1", "שלום", "日本語"} <= set(tags)
        page.locator("#tag_cloud").get_by_text("</script>", exact=True).hover()
        expect(page.locator("#vg-tooltip-element")).to_contain_text("</script>")
        assert "javascript:" in page.locator("#bookmarks").inner_text()
        assert page.locator("a[href]:not([href^='#'])").count() == 0
        page.evaluate("dispatchEvent(new Event('beforeprint'))")
        assert page.evaluate("document.documentElement.scrollWidth") == 360

        def is_side_by_side():
            first, second, *_ = (p.bounding_box() for p in page.locator("#popularity_by_rank .panel").all())
            return first["y"] == second["y"]

        assert not is_side_by_side()
        page.emulate_media(media="print")
        assert is_side_by_side()
