"""Working the queue: its order, filters, batches, history and ids, in each of the places that show it."""

import getpass
import json
import re
import shutil

import lxml.html
import pytest

from delicious_assets.errors import InputError
from delicious_assets.mining.alerts.report import ranked_flags
from delicious_assets.study import reviews
from delicious_assets.study.reviews.history import History
from delicious_assets.study.reviews.queue import FlagQueue
from delicious_assets.study.reviews.ring_ids import current_ring_id, forget_members, remember_rings
from delicious_assets_tests.browsing import Visitor, review_form, words
from delicious_assets_tests.mining.alerts.flags import rings
from delicious_assets_tests.mining.alerts.test_conflicts import double_the_posts, press
from delicious_assets_tests.mining.alerts.test_review import review
from delicious_assets_tests.studies import delicious, refusal


def ids(study, *ranks):
    by_rank = dict(study.table("alerts").select("rank", "alert").rows())
    return [by_rank[rank] for rank in ranks]


def listed(page):
    return [
        link.removeprefix("/flags/") for link in page.xpath("//tbody//a[starts-with(@href, '/flags/')]/@href")
    ]


def ticks(page, alerts):
    return {f"flag:{a}": page.xpath(f"//input[@name='flag:{a}']/@value")[0] for a in alerts}


def test_every_place_lists_the_flags_in_one_order(busy):
    order, visitor = ids(busy, *range(1, 16)), Visitor(busy)
    assert busy.table("alerts")["alert"].to_list() == order
    assert ranked_flags.make(busy.rows("alerts"))["Id"].to_list() == order
    busy.decide(order[1], "cleared")
    order.append(order.pop(1))
    assert busy.review_queue()["alert"].to_list() == order
    assert [flag["alert"] for flag in review(busy, "--all")] == order
    assert listed(visitor.page("/flags")) == visitor.csv("/flags")["alert"].to_list() == order
    assert listed(visitor.page("/")) == order[:5]
    assert re.search(
        r"They push <b>pills</b>\. 3 9 1 min 15 s", words(visitor.page("/to_review"), "//tbody/tr[1]")
    )

    text = delicious("review", "--study", busy.folder).stdout
    assert re.findall(r"^(\S+)  new", text, re.MULTILINE) == order[:10]
    assert "rank 1, 3 members, 9 posts, typical gap 1 min 15 s" in text
    assert "14 flags to review, 1 decided. 4 more" in text
    assert (len(review(busy)), len(review(busy, "--limit", 3))) == (14, 3)


@pytest.mark.parametrize(
    ("filters", "ranks"),
    [
        ({"kind": "account"}, [2, 3]),
        ({"min_members": 3}, [1]),
        ({"min_posts": 9, "kind": "ring"}, [1]),
        ({"search": "ANN", "kind": "ring"}, [1, 4]),
        ({"search": "'.*"}, []),
        ({"status": "cleared"}, [15]),
    ],
)
def test_a_filter_finds_the_same_flags_everywhere(busy, filters, ranks):
    busy.decide("y11", "cleared")
    options = [word for name, value in filters.items() for word in (f"--{name.replace('_', '-')}", value)]
    assert busy.review_queue(**filters)["rank"].to_list() == ranks
    assert [flag["rank"] for flag in review(busy, *options)] == ranks
    page = lxml.html.fromstring(Visitor(busy).get("/flags", params={"min_posts": ""} | filters).text)
    assert listed(page) == ids(busy, *ranks)


def test_a_wrong_filter_is_refused_plainly(study):
    with pytest.raises(InputError, match="The filters are status, kind"):
        study.review_queue(size=3)
    assert Visitor(study).get("/flags?min_posts=many").status_code == 400


def test_a_member_s_name_lists_every_ring_but_decides_only_if_there_is_one(busy):
    assert [flag["rank"] for flag in review(busy, "ann")] == [1, 4]
    assert "several rings" in refusal("review", "--study", busy.folder, "ann", "--clear")
    assert [(flag["rank"], flag["status"]) for flag in review(busy, "bob", "--clear")] == [(1, "cleared")]


def test_a_batch_is_decided_and_undone_and_returns_to_its_list(busy):
    visitor, batch = Visitor(busy), ids(busy, 5, 7)
    page = visitor.page("/flags?status=waiting&kind=ring")
    (action,) = page.xpath("//form[@method='post']/@action")
    form = ticks(page, batch) | {"decision": "cleared", "note": "Friends"}
    assert visitor.post(action, data=form, headers={"Origin": "https://a.example"}).status_code == 403
    assert Visitor(busy, is_read_only=True).post(action, data=form).status_code == 403
    assert visitor.post(action, data={"decision": "cleared"}).status_code == 409
    answer = visitor.post(action, data=form)
    assert listed(lxml.html.fromstring(answer.text)) == ids(busy, 1, 4, 6, *range(8, 16))
    assert busy.review_queue(status="cleared").select("alert", "note").rows() == [
        (a, "Friends") for a in batch
    ]

    undoing = ticks(visitor.page("/flags"), batch) | {"decision": "undone"}
    assert [visitor.post("/reviews", data=undoing).status_code for _ in range(2)] == [200, 200]
    assert [line.event for line in reviews.read(busy)] == ["cleared"] * 2 + ["undone"] * 2
    assert busy.review_queue()["needs_review"].all()


def test_a_batch_with_a_changed_flag_decides_none_and_keeps_the_note_and_the_other_ticks(busy):
    visitor, (same, changed) = Visitor(busy), ids(busy, 5, 7)
    form = ticks(visitor.page("/flags"), [same, changed])
    busy.decide(changed, "confirmed")
    page = press(visitor, form, "cleared", 409, "Friends")
    assert f"{changed}: It has been confirmed" in words(page, "//*[@role='alert']")
    assert review_form(page) == {f"flag:{same}": form[f"flag:{same}"], "note": "Friends"}
    double_the_posts(busy)
    press(visitor, review_form(page), "cleared", 409)
    press(visitor, {"flag:ring-0": "1"}, "cleared", 409)
    assert len(reviews.read(busy)) == 1


def test_the_next_flag_skips_decided_ones_and_wraps_round(busy):
    visitor = Visitor(busy)

    def after(rank):
        return visitor.get(f"/next_flag?after={ids(busy, rank)[0]}", follow_redirects=False).headers[
            "location"
        ]

    busy.decide(ids(busy, 2, 3, 4), "cleared")
    assert [after(1), after(3), after(15)] == [f"/rings/{alert}" for alert in ids(busy, 5, 5, 1)]
    busy.decide(ids(busy, *range(2, 16)), "cleared")
    assert after(1) == "/flags?status=waiting"
    assert visitor.get("/flags").headers["cache-control"] == "no-store"


@pytest.mark.parametrize(
    ("options", "headers", "name"),
    [
        ({"hosts": ["a.example"]}, {"X-Forwarded-User": "Zoë <b>".encode()}, "Zoë <b>"),
        ({"hosts": ["a.example"]}, {"X-Forwarded-User": "boss", "Remote-User": "eve"}, "boss, eve"),
        ({"user_header": "X-Who"}, {"X-Forwarded-User": "boss", "X-Who": "eve"}, "eve"),
        ({"hosts": ["a.example"]}, {}, getpass.getuser()),
        ({}, {"X-Forwarded-User": "boss"}, getpass.getuser()),
    ],
)
def test_the_moderator_is_named_by_a_proxy_or_else_by_the_system(study, options, headers, name):
    visitor = Visitor(study, **options)
    form = review_form(visitor.page("/users/mallory")) | {"decision": "confirmed"}
    page = lxml.html.fromstring(visitor.post("/reviews", data=form, headers=headers).text)
    assert study.review_history("mallory")["moderator"].to_list() == [name]
    assert f"confirmed {name} 1 40" in " ".join(page.xpath("//section[@id='history']//td/bdi/text()"))


def test_undo_brings_back_the_decision_before_and_the_history_keeps_all(study):
    study.decide("mallory", "cleared", "A feed")
    review(study, "mallory", "--confirm", "--note", "Pills")
    (flag,) = review(study, "mallory", "--undo", "--note", "Wrong row")
    assert (flag["status"], flag["note"], flag["decided_by"]) == ("cleared", "A feed", getpass.getuser())
    study.review_queue()
    assert study.undo("mallory")["status"].item() == "new"
    assert study.review_history("mallory").select("event", "note", "is_undone").rows() == [
        ("cleared", "A feed", True),
        ("confirmed", "Pills", True),
        ("undone", "Wrong row", False),
        ("undone", None, False),
    ]
    text = delicious("review", "--study", study.folder, "mallory").stdout
    assert f"UTC  confirmed by {getpass.getuser()} (later undone): Pills" in text


def test_an_id_follows_its_ring_through_growth_a_merger_and_a_split_without_the_cache(study):
    runs = [["ab", "wxyz"], ["abc", "wxyz"], ["abcwxyz"], ["cwxyzpq"], ["cw", "xyzpq"]]
    first = rings("ab")["alert"].item()
    for members, expected in zip(runs, ["ab", "abc", "abcwxyz", "cwxyzpq", "xyzpq"], strict=True):
        remember_rings(study, rings(*members))
        shutil.rmtree(study.cache, ignore_errors=True)
        assert current_ring_id(study, first, rings(*members), History([])) == rings(expected)["alert"].item()
    assert current_ring_id(study, first, rings("mn"), History([])) is None
    forget_members(study, "b")
    assert len(json.loads(study.ring_ids.read_text())["rings"][first]["members"]) == 1


def test_the_table_of_an_earlier_release_is_ranked_by_posts(busy):
    earlier = busy.table("alerts").drop("rank", "certainty", "median_gap_seconds")
    assert FlagQueue(busy, earlier).flags["posts"].list.sum().to_list()[:4] == [40, 40, 9, 6]
