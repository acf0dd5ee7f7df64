"""An exported page holds what the page shows, and needs nothing outside itself."""

import hashlib
import random
from datetime import UTC, datetime, timedelta
from pathlib import Path

import lxml.html
import polars as pl
import pytest

from delicious_assets_tests.browsing import Visitor, words
from delicious_assets_tests.chromium import chromium, needs_chromium
from delicious_assets_tests.studies import QUICK, copy_study, delicious, new_study, refusal, run

MEMBERS = ["ringleader", "<img src=x onerror=alert(1)>", "../zoë"]
TEXT = "</table><script>alert(1)</script> offer {}"
START = datetime(2024, 3, 1, tzinfo=UTC)


def link(number):
    return f"https://www.shop.example/{'long/' * 40}{number}"


def messages():
    """Three accounts post twelve links together, mallory floods, and sixty others post their own."""
    draw = random.Random(0)
    rows = [
        (user, TEXT.format(n), link(n), 9001 * n + 7 * place + 1)
        for n in range(12)
        for place, user in enumerate(MEMBERS)
    ]
    rows += [("ringleader", "my cat", "https://pets.example/1", 2_000_003)]
    rows += [("mallory", "buy", f"https://pills.example/{n}", 500_001 + 2 * n) for n in range(40)]
    rows += [
        (f"u{u}", "hello", f"https://site{n}.example/{u}", draw.randrange(2_500_000))
        for u in range(60)
        for n in range(5)
    ]
    rows = [
        (f"m{n}", *row[:3], "deal", f"{START + timedelta(seconds=row[3]):%FT%TZ}")
        for n, row in enumerate(rows)
    ]
    return pl.DataFrame(rows, ["post_id", "user", "text", "url", "tags", "time"], orient="row").write_csv()


@pytest.fixture(scope="module")
def campaign(build_once):
    settings = QUICK + "[collusion]\nfalse_discovery_rate = 0.02\n"
    return build_once(
        "campaign", lambda folder: new_study(folder, {"in.csv": messages()}, settings), "--only", "live"
    )


@pytest.fixture
def study(campaign, tmp_path):
    return copy_study(campaign, tmp_path / "study")


def export(study, *arguments):
    result = delicious("export", "--study", study.folder, *arguments)
    assert result.exit_code == 0, result.stderr
    return Path(result.stdout.strip())


def page_of(study, name):
    return lxml.html.fromstring(export(study, name, "--format", "html").read_text("utf-8"))


def flag_id(study, kind):
    return study.table("alerts").filter(kind=kind)["alert"].item()


def rows_of(page, section):
    return [[words(cell, ".") for cell in row] for row in page.xpath(f"//*[@id='{section}']//tbody/tr")]


def assert_self_contained(page):
    assert not page.xpath(
        "//script | //form | //button | //input | //textarea | //img | //*[@src or @onerror]"
    )
    assert set(page.xpath("//@href")) <= {"data:,", *(f"#{name}" for name in page.xpath("//@id"))}
    assert "explorer" not in words(page).lower()


def test_a_rings_file_has_its_summary_timeline_messages_sites_decisions_method_and_hashes(study):
    study.decide(flag_id(study, "ring"), "confirmed", "Sent to the <b>desk</b>")
    study.settings_file.write_text(study.settings_file.read_text().replace("0.02", "0.3"))
    page = page_of(study, "ring:1")
    assert_self_contained(page)
    assert "3 accounts all posted the same 12 links" in words(page, "//*[@id='alerts']")
    assert "Sent to the <b>desk</b>" in words(page, "//*[@id='history']")
    assert "ringleader" in words(page, "//*[@id='evidence']//svg")
    assert rows_of(page, "sites") == [["shop.example", "3", "36", "100.0", "36", "97.2"]]
    sent = rows_of(page, "all-messages")
    assert [row[1:3] for row in sent] == [[user, TEXT.format(n)] for n in range(12) for user in MEMBERS]
    assert sent[-1][3].endswith(f"shop.example/{'long/' * 40}11")
    # These are the settings of the run, and not today's.
    assert "false discovery rate of 2%" in words(page, "//*[@id='method']")
    assert "collusion.false_discovery_rate = 0.02" in words(page, "//*[@id='method']")
    digest = hashlib.sha256((study.inbox / "in.csv").read_bytes()).hexdigest()
    assert rows_of(page, "source-files") == [["in.csv", "377", "377", digest]]


def test_exporting_a_flag_again_after_it_was_left_out_keeps_the_earlier_evidence(study):
    first = export(study, ring := flag_id(study, "ring"))
    evidence = first.read_bytes()
    study.decide(ring, "left_out")
    run(study.folder, "--only", "live")
    assert [export(study, ring).name for _ in range(2)] == [f"{ring}.2.html", f"{ring}.3.html"]
    assert first.read_bytes() == evidence
    assert export(study, ring, "-o", first) == first


def test_a_table_past_the_limit_says_how_much_of_it_is_there(study, monkeypatch):
    monkeypatch.setattr("delicious_assets.explorer.offline.MAX_ROWS", 20)
    page = page_of(study, "ring:1")
    assert len(rows_of(page, "all-evidence")) == 20
    assert "1 to 20 of 36" in words(page, "//*[@id='all-evidence']")
    assert "whole up to 20 rows" in words(page)


def test_a_flag_is_named_in_any_way_and_a_rings_number_alone_is_still_its_network(study, tmp_path):
    ring = flag_id(study, "ring")
    for name in (ring, f"ring:{ring}", ring.replace("-", ":"), f"flag:{ring}"):
        file = export(study, name)
        assert file == study.folder / "exports" / f"{ring}.html"
        file.unlink()
    assert export(study, "ring:1").name == "ring-1.graphml"
    assert export(study, "ring:1", "-o", tmp_path / "pack.html").read_text("utf-8").startswith("<!doctype")
    assert export(study, "user:../zoë").parent == study.folder / "exports"


def test_an_accounts_flag_has_its_reason_its_posts_and_the_rules(study):
    page = page_of(study, flag_id(study, "account"))
    assert_self_contained(page)
    assert study.table("spam_accounts").filter(user_id="mallory")["reason"].item() in words(page)
    assert "30 posts in a row" in words(page, "//*[@id='method']")
    assert all(f"https://pills.example/{n}" in words(page) for n in range(40))


def test_a_flag_that_was_left_out_still_has_its_decisions(study):
    ring = flag_id(study, "ring")
    study.decide(ring, "left_out", "One shop")
    run(study.folder, "--only", "live")
    page = page_of(study, ring)
    assert_self_contained(page)
    assert "One shop" in words(page, "//*[@id='history']")
    assert "ringleader" in words(page, "//*[@id='members']")


@pytest.mark.slow
def test_every_kind_of_page_can_be_exported(built, tmp_path):
    posts = built.table("posts").explode("tags").drop_nulls("tags")
    user, bookmark, tag = posts.select("user_id", "bookmark", "tags").row(0)
    site = built.table("site_popularity")["site"][0]
    for name in ("study", f"user:{user}", f"tag:{tag}", f"bookmark:{bookmark}", f"site:{site}", "topic:1"):
        page = lxml.html.fromstring(export(built, name, "-o", tmp_path / "page.html").read_text("utf-8"))
        assert_self_contained(page)
        assert "synthetic" in words(page, "//header")


@pytest.mark.slow
def test_pseudonyms_stay(study):
    run(study.folder, "--only", "live", "--set", "posts.pseudonymize=true")
    text = export(study, "ring:1", "--format", "html").read_text("utf-8")
    assert all(user in text for user in study.table("collusion_rings")["users"][0])
    assert not [
        secret for secret in ("ringleader", "zoë", "offer 1", "in.csv", str(study.folder)) if secret in text
    ]


def test_a_page_links_to_its_file(study):
    visitor = Visitor(study)
    (address,) = visitor.page("/users/mallory").xpath("//a[@download]/@href")
    response = visitor.get(address)
    assert response.headers["content-disposition"] == "attachment; filename*=UTF-8''user-mallory.html"
    assert_self_contained(lxml.html.fromstring(response.text))


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("ring:9", "no ring “9”"),
        ("user:nobody", "no user “nobody”"),
        ("account-0123456789", "no flag"),
        ("posts", "Only a page"),
    ],
)
def test_what_is_no_page_is_refused(campaign, name, said):
    assert said in refusal("export", name, "--format", "html", "--study", campaign.folder)


@pytest.mark.slow
@needs_chromium
def test_a_browser_requests_nothing_and_no_table_is_cut_off_on_paper(study):
    file, requests = export(study, "ring:1", "--format", "html"), []
    with chromium() as browser:
        # This is the width of A4 within the margins.
        page = browser.new_page(viewport={"width": 688, "height": 900})
        page.on("request", lambda request: requests.append(request.url))
        page.emulate_media(media="print")
        page.goto(file.as_uri())
        assert page.locator("#evidence svg").bounding_box()["height"] > 50
        assert page.evaluate("document.documentElement.scrollWidth <= document.documentElement.clientWidth")
    assert requests == [file.as_uri()]


def test_a_rings_page_names_a_leader_only_if_they_led_most_waves(campaign, built):
    assert "Mostly first ringleader First in 12 of 12 waves" in words(
        Visitor(campaign).page("/rings/1"), "//*[@id='conduct']//dt | //*[@id='conduct']//dd"
    )
    ring = built.table("collusion_rings").row(0, named=True)
    assert 0 < 2 * ring["waves_led"] <= ring["waves"]
    assert ring["first_mover"] not in words(Visitor(built).page("/rings/1"), "//*[@id='conduct']")
