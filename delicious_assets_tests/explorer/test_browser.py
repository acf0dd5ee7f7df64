"""`delicious explore` in a real browser."""

import re
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from delicious_assets.views.addresses import address
from delicious_assets_tests.chromium import chromium, needs_chromium

pytestmark = [pytest.mark.slow, needs_chromium]
PATIENCE_MS = 120_000
expect.set_options(timeout=PATIENCE_MS)


@contextmanager
def exploring(study, **options):
    """A page, which must ask nothing of any other host, and meet no error and no dialog."""
    command = [
        sys.executable,
        "-c",
        "from delicious_assets.cli import main; main()",
        "explore",
        "--port",
        "0",
    ]
    with subprocess.Popen([*command, "--study", study.folder], stderr=subprocess.PIPE, text=True) as server:
        try:
            base, faults = re.search(r"http://\S+", server.stderr.readline())[0], []
            with chromium() as browser:
                page = browser.new_page(base_url=base, **options)
                page.set_default_timeout(PATIENCE_MS)
                page.on("pageerror", lambda error: faults.append(error))
                page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
                page.on("console", lambda line: line.type == "error" and faults.append(line.text))
                page.on("request", lambda asked: asked.url.startswith(base) or faults.append(asked.url))
                yield page
            assert faults == []
        finally:
            server.send_signal(signal.SIGTERM)


def drawn(page, heading):
    expect(page.locator("h1")).to_have_text(heading)
    page.wait_for_selector("body[data-drawn]")


def test_search_walk_sort_zoom_and_decide(copy_of_built):
    tag = copy_of_built.table("tag_popularity")["tag"][20]
    with exploring(copy_of_built) as page:
        page.goto("/topics")
        page.keyboard.press("/")
        page.keyboard.type(tag.upper() + "\n")
        page.locator("#tags .chip").first.press("Enter")
        drawn(page, tag)

        label = page.locator("#neighbours svg a:has(text)").nth(1)
        neighbour = label.text_content()
        label.click()
        drawn(page, neighbour)
        page.go_back()
        drawn(page, tag)
        label.focus()
        page.keyboard.press("Enter")
        drawn(page, neighbour)

        page.goto("/tags")
        page.locator("th a", has_text="Users").click()
        page.get_by_role("link", name="Next").click()
        page.wait_for_url("**/tags?sort=-users&page=2")
        page.reload()
        expect(page.locator("th[aria-sort=descending]")).to_have_text("Users")
        with page.expect_download() as download:
            page.get_by_role("link", name="Download all as CSV").click()
        lines = download.value.path().read_text().splitlines()
        assert len(lines) == 1 + copy_of_built.table("tag_popularity").height

        page.goto("/rings/1")
        drawn(page, "Ring 1")
        page.locator("#waves td a[href*=since]").first.click()
        expect(page.locator(".zoom")).to_be_visible()
        page.get_by_label("A note on the decision").fill("One person’s accounts")
        page.get_by_role("button", name="Confirm").click()
        expect(page.locator(".flag.confirmed")).to_contain_text("One person’s accounts")
    assert copy_of_built.review_queue().filter(ring=1)["status"].item() == "confirmed"


def test_a_batch_is_ticked_and_back_never_shows_a_decided_flag(copy_of_built):
    with exploring(copy_of_built) as page:
        page.goto("/to_review")
        rows, waiting = page.locator(".queue tbody tr"), len(copy_of_built.review_queue())
        page.get_by_role("link", name="Ring 1", exact=True).click()
        page.get_by_role("button", name="Clear").click()
        expect(page.locator(".flag.cleared")).to_be_visible()
        page.go_back()
        page.go_back()
        expect(rows).to_have_count(waiting - 1)

        # Playwright switches the back/forward cache off, so the event that it would send is sent by hand.
        copy_of_built.undo(copy_of_built.review_queue(status="cleared")["alert"])
        page.evaluate("dispatchEvent(new PageTransitionEvent('pageshow', {persisted: true}))")
        expect(rows).to_have_count(waiting)
        page.get_by_label("Tick every flag on this page").check()
        page.get_by_role("button", name="Confirm").click()
        expect(page.locator(".queue .none")).to_have_text("No flag is waiting for a review.")


def test_every_column_fits_a_printed_sheet(built):
    user = built.table("user_popularity")["user_id"][0]
    # This is the width in pixels of A4 without its margins.
    with exploring(built, viewport={"width": 688, "height": 900}) as page:
        page.emulate_media(media="print")
        for target in (
            "/tables/collusion_rings",
            "/tables/sources",
            "/tables/posts",
            "/flags",
            address("user", user),
        ):
            page.goto(target)
            edges = page.evaluate(
                "[...document.querySelectorAll('td')].map((td) => td.getBoundingClientRect().right)"
            )
            assert 0 < max(edges) <= 689, target


def test_hostile_names_fit_a_phone_and_charts_can_be_read_in_the_dark(hostile_study):
    user, bookmark = hostile_study.table("posts").row(0)[:2]
    tag = "<script>alert(1)</script>"
    with exploring(hostile_study, viewport={"width": 360, "height": 700}, color_scheme="dark") as page:
        for target in (
            "/",
            "/users",
            "/flags",
            address("user", user),
            address("bookmark", bookmark),
            address("tag", tag),
        ):
            page.goto(target)
            if page.locator(".panel").count():
                page.wait_for_selector("body[data-drawn]")
            assert page.evaluate("document.documentElement.scrollWidth") <= 360, target
        drawn(page, tag)
        reds = page.evaluate("""[getComputedStyle(document.body).backgroundColor,
            ...[...document.querySelectorAll("svg text")].map((text) => getComputedStyle(text).fill)
        ].map((colour) => Number(colour.match(/\\d+/)))""")
        assert reds[0] < 40 < 140 < min(reds[1:])
