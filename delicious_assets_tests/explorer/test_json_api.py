"""The API's answers, against the pages, the command line, the manual and its own OpenAPI document."""

import json
import re
import shlex
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from decimal import Decimal
from urllib.parse import urlsplit

import jsonschema
import polars as pl
import pytest
from starlette.testclient import TestClient

from delicious_assets.explorer.api.endpoints import ENDPOINTS
from delicious_assets.explorer.api.openapi import openapi_document
from delicious_assets.semantics.tagging.requests import TagSuggester
from delicious_assets.views.addresses import address
from delicious_assets.views.json_text import to_json
from delicious_assets.views.snapshot import SnapshotReader
from delicious_assets_tests.browsing import Visitor, links
from delicious_assets_tests.studies import QUICK, delicious, files_of, new_study, posts_csv, run
from delicious_assets_tests.test_manual import ROOT, blocks, commands

MANUAL = ROOT / "docs" / "api.md"
POSTS = [("annika", "x", ["a", "b"], "2008-01-10"), ("bob", "x", ["a"], "2008-02-10")]


def conform(body, path, status=200):
    """Check a body against what the OpenAPI document says of this path and status."""
    document = openapi_document()
    template = path if path in document["paths"] else re.sub(r"(?<=s/).+", "{id}", path)
    responses = document["paths"].get(template, document["paths"]["/"])["get"]["responses"]
    assert status != 200 or template in document["paths"]
    described = responses.get(str(status), responses["default"])
    if "$ref" in described:
        described = document["components"]["responses"][described["$ref"].rpartition("/")[2]]
    schema = described["content"]["application/json"]["schema"]
    jsonschema.validate(body, schema | {"components": document["components"]})


def checked(response, status=200):
    """Return an answer's body, which must be strict JSON that conforms to the OpenAPI document."""
    assert (response.status_code, response.headers["content-type"]) == (status, "application/json"), (
        response.text
    )
    body = json.loads(response.text, parse_constant=pytest.fail)
    conform(body, response.url.path, status)
    return body


def as_json(visitor, target, status=200):
    return checked(visitor.get(target + "&?"["?" not in target] + "format=json"), status)


def suggested(visitor, kind, **params):
    return checked(visitor.get(f"/api/suggest/{kind}", params=params))["rows"]


@pytest.fixture(scope="module")
def visitor(built):
    return Visitor(built)


def test_the_served_document_is_valid_openapi(visitor):
    from openapi_spec_validator import validate

    served = visitor.get("/api/openapi.json").json()
    validate(served)
    assert served == openapi_document()


def test_numbers_that_json_lacks_become_null_and_times_keep_their_offset():
    rows = pl.DataFrame(
        {"x": [float("nan")], "list": [[1.5, float("inf")]], "sum": [Decimal(3)], "text": ["NaN"]}
    ).with_columns(at=pl.lit(datetime(2008, 1, 1, tzinfo=UTC)).dt.convert_time_zone("Asia/Tokyo"))
    assert to_json(rows) == (
        '[{"x": null, "list": [1.5, null], "sum": 3, "text": "NaN", "at": "2008-01-01T09:00:00+09:00"}]'
    )


@pytest.mark.parametrize(
    ("kind", "table", "key"),
    [
        ("bookmarks", "suggested_bookmarks", "bookmark"),
        ("people", "similar_users", "other_id"),
        ("ties", "predicted_links", "candidate_id"),
    ],
)
def test_a_user_s_suggestions_are_their_stored_rows_best_first(built, visitor, kind, table, key):
    stored = built.table(table)
    user = stored.filter(rank=3)["user_id"][0]
    rows, own = suggested(visitor, kind, user=user, top=3), stored.filter(user_id=user).head(3)
    assert [(row["rank"], row[key]) for row in rows] == own["rank", key].rows()
    assert [row["score"] for row in rows] == pytest.approx(sorted(own["score"], reverse=True))


def test_the_api_the_command_and_python_give_the_same_suggestions(built, visitor):
    user, bookmark = built.table("posts")["user_id", "bookmark"].row(-1)
    asked = {"user": user, "bookmark": bookmark, "title": "It's a “title”"}
    rows = suggested(visitor, "tags", **asked)
    options = [part for name, value in asked.items() for part in (f"--{name}", value)]
    assert json.loads(delicious("suggest", *options, "--study", built.folder, "--json").stdout) == {
        "tags": rows
    }
    in_python = built.suggest_tags(pl.DataFrame([asked]).rename({"user": "user_id"}))
    assert in_python["rank", "tag", "score", "reason"].to_dicts() == rows
    assert json.loads(delicious("suggest", "--user", user, "--study", built.folder, "--json").stdout) == {
        "suggested_bookmarks": suggested(visitor, "bookmarks", user=user),
        "similar_users": suggested(visitor, "people", user=user),
    }


@pytest.mark.parametrize("name", ["nobody", "' OR true --", "\0 <b>שלום</b>", "語" * 2000], ids=range(4))
def test_a_new_user_link_or_title_gets_suggestions(visitor, name):
    for parameter in ("user", "bookmark", "title"):
        scores = [row["score"] for row in suggested(visitor, "tags", **{parameter: name})]
        assert 1 >= scores[0] >= scores[-1] >= 0
    assert suggested(visitor, "bookmarks", user=name)
    assert suggested(visitor, "people", user=name)
    assert isinstance(suggested(visitor, "ties", user=name), list)


def test_what_was_posted_since_the_last_whole_run_is_not_suggested_back(copy_of_built):
    study, visitor = copy_of_built, Visitor(copy_of_built)
    user = study.table("suggested_bookmarks").filter(rank=3)["user_id"][0]
    best, second = (row["bookmark"] for row in suggested(visitor, "bookmarks", user=user, top=2))
    day = f"{study.table('posts')['posted_at'].max():%F}"
    (study.inbox / "late.csv").write_text(posts_csv([(user, best, ["a"], day)]))
    run(study.folder, "--only", "posts")
    after = [row["bookmark"] for row in suggested(visitor, "bookmarks", user=user)]
    assert (best in after, second in after) == (False, True)
    assert address("bookmark", best) not in links(visitor.page(address("user", user)), "suggested_bookmarks")


def test_four_clients_share_one_model_and_get_the_answers_of_one(built, visitor):
    users = built.table("user_popularity")["user_id"][:4]
    targets = [f"{path}?user={user}" for path in ENDPOINTS for user in users]
    with Visitor(built) as fresh, ThreadPoolExecutor(4) as threads:
        together = [checked(answer) for answer in threads.map(fresh.get, targets)]
    assert together == [checked(visitor.get(target)) for target in targets]
    reader = SnapshotReader(built.folder)
    first, second = (reader.read(lambda latest: latest.suggester(TagSuggester)) for _ in range(2))
    assert first is second


@pytest.mark.parametrize(
    ("target", "status", "message"),
    [
        ("/api/suggest/tags?user=+", 400, "Give at least one of user, bookmark and title."),
        ("/api/suggest/tags?user=a&url=b", 400, "no parameter “url”. The parameters are top, user, bookmark"),
        ("/api/suggest/people", 400, "user: Field required."),
        ("/api/suggest/people?user=a&top=101", 400, "top: Input should be less than or equal to 100."),
        ("/api/suggest/tags?title=" + "x" * 2001, 400, "at most 2000 characters"),
        ("/api/suggest/tags?title=" + "x" * 32_000, 414, "32,000 bytes"),
        *((target, 404, "/api/openapi.json") for target in ("/api", "/api/suggest/x", "/x?format=json")),
        ("/users/nobody?format=json", 404, "no user “nobody”"),
        ("/periods/soon?format=json", 404, "soon"),
        ("/tags?format=json&sort=x", 400, "no column"),
        ("/tags?format=json&top=1001", 400, "top: "),
    ],
    ids=lambda value: str(value)[:40],
)
def test_an_error_is_json_with_its_status(visitor, target, status, message):
    assert message in checked(visitor.get(target), status)["error"]


def test_the_api_keeps_the_host_guard_and_changes_nothing(copy_of_built):
    visitor, before = Visitor(copy_of_built), files_of(copy_of_built.folder)
    for target in (*(f"{path}?user=a" for path in ENDPOINTS), "/tags?format=json"):
        refused = visitor.get(target, headers={"Host": "elsewhere.example"})
        assert "--allow-host" in checked(refused, 400)["error"]
        assert "POST" in checked(posted := visitor.post(target), 405)["error"]
        assert "GET" in posted.headers["allow"]
        checked(visitor.post(target, headers={"Origin": "https://elsewhere.example"}), 403)
        assert "access-control-allow-origin" not in visitor.get(target).headers
    assert files_of(copy_of_built.folder) == before


def test_a_bug_is_json_too_and_reveals_nothing(visitor, monkeypatch):
    monkeypatch.setattr(TagSuggester, "suggest", lambda *_: {}["secret"])
    client = TestClient(visitor.app, base_url=str(visitor.base_url), raise_server_exceptions=False)
    assert "secret" not in checked(client.get("/api/suggest/tags?user=a"), 500)["error"]


def test_a_live_study_says_what_to_run_and_pseudonyms_hide_every_name(tmp_path):
    study = new_study(
        tmp_path / "annika", {"posts.csv": posts_csv(POSTS)}, QUICK + "[posts]\npseudonymize = true\n"
    )
    run(study.folder, "--only", "live")
    visitor, user = Visitor(study), study.table("posts")["user_id"][0]
    for target in (*(f"{path}?user={user}" for path in ENDPOINTS), "/report?format=json"):
        assert checked(visitor.get(target), 503)["error"].endswith("Build it with `delicious run`.")
    assert as_json(visitor, f"/users/{user}")["popularity"] == [{"posts": 1}]
    as_json(visitor, "/users/annika", 404)
    for target in ("/", "/users", "/search?q=nik", "/tables/sources", "/flags"):
        assert "annika" not in str(as_json(visitor, target))


@pytest.mark.parametrize("subject", ["user", "tag", "bookmark"])
def test_a_subject_s_json_has_the_rows_of_its_page_and_of_its_command(built, visitor, subject):
    name = built.table(f"{subject}_popularity")[0, 0]
    printed = delicious(subject, name, "--top", 30, "--study", built.folder, "--json").stdout
    assert visitor.get(address(subject, name, format="json", top=30)).text == printed.strip()
    parts, page = as_json(visitor, address(subject, name)), visitor.page(address(subject, name))
    listed = {
        s.get("id"): len(s.xpath(".//tbody/tr | .//li")) for s in page.xpath("//section[.//tbody or .//li]")
    }
    assert len(listed) >= 2
    assert listed == {key: len(parts[key]) for key in listed}


def test_a_listing_is_sorted_filtered_and_paged_as_its_page_is(built, visitor):
    target = "/tags?sort=-users&page=2"
    answer = as_json(visitor, target)
    assert [address("tag", row["tag"]) for row in answer["rows"]] == visitor.page(target).xpath(
        "//tbody//a/@href"
    )
    assert (answer["total"], answer["has_more"]) == (built.table("tag_popularity").height, True)
    month = built.table("posts")["month"].max()
    posts = as_json(visitor, f"/tables/posts?period={month}&top=2")
    assert (len(posts["rows"]), posts["total"]) == (2, built.table("posts").filter(month=month).height)
    assert datetime.fromisoformat(posts["rows"][0]["posted_at"]).strftime("%Y-%m %Z") == f"{month} UTC"


def test_the_queue_and_the_report_are_json_and_redirects_keep_the_format(built, visitor):
    rings = built.review_queue(kind="ring")["alert"].to_list()
    assert [row["alert"] for row in as_json(visitor, "/flags?kind=ring")["rows"]] == rings
    assert as_json(visitor, f"/flags/{rings[0]}")["alerts"][0]["alert"] == rings[0]
    assert as_json(visitor, "/next_flag")["alerts"][0]["alert"] == built.review_queue()["alert"][0]
    assert as_json(visitor, "/report")["rows"] == built.table("report").to_dicts()


def test_a_flag_that_no_table_holds_is_json(copy_of_built):
    flag = copy_of_built.review_queue(kind="account")["alert"][0]
    copy_of_built.decide(flag, "left_out")
    run(copy_of_built.folder, "--only", "alerts")
    answer = as_json(Visitor(copy_of_built), f"/flags/{flag}")
    assert (answer["alerts"][0]["status"], answer["history"][0]["event"]) == ("left_out", "left out")


def test_every_page_in_the_document_answers_as_it_says(built, visitor):
    names = {
        f"{kind}s": built.table(f"{kind}_popularity")[0, 0] for kind in ("user", "tag", "bookmark", "site")
    }
    names |= {"periods": built.table("posts")["month"].max(), "flags": built.table("alerts")["alert"][0]}
    names |= {"rings": 1, "topics": 1, "communities": 1, "tables": "alerts"}
    for path in openapi_document()["paths"].keys() - ENDPOINTS.keys():
        assert as_json(visitor, path.format(id=names.get(path.split("/")[1])))
    tag = names["tags"]
    assert as_json(visitor, address("search", tag))["tags"][0]["tag"] == tag
    compared = as_json(visitor, address("compare", f"{tag},no-such-tag"))
    assert sum(row["posts"] for row in compared["counts"]) == built.table("tag_popularity")["posts"][0]
    assert compared["unknown_tags"] == [{"tag": "no-such-tag"}]


def test_the_manual_s_examples_run(built, visitor):
    addresses = [
        shlex.split(line)[1] for line in "".join(blocks(MANUAL, "sh")).splitlines() if line[:4] == "curl"
    ]
    assert len(addresses) >= 8
    for target in addresses:
        answer = visitor.get(target)
        body = answer.json() if urlsplit(target).path == "/api/openapi.json" else checked(answer)
        assert body.get("rows", body), target
    conform(json.loads(blocks(MANUAL, "json")[0]), "/api/suggest/tags")
    (command,) = (command for command in commands(MANUAL) if command[0] == "suggest")
    assert json.loads(delicious(*command, "--study", built.folder).stdout)["tags"]
