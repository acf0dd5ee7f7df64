import json
from urllib.parse import unquote

import polars as pl
import pytest

from delicious_assets.semantics.topics.legend import with_topic_colours
from delicious_assets.views.addresses import address
from delicious_assets.views.colours import GREY, group_colour
from delicious_assets.views.groups import describe_stability, group_holding, with_names
from delicious_assets_tests.browsing import Visitor, links, words
from delicious_assets_tests.studies import new_study, posts_csv, run


def test_names_and_slugs_are_unique_and_never_another_group_s_number():
    tags = [["rust", "c++", "hip-hop", "more"], ["rust", "c++", "hip hop"], ["1"], [], ["../?a", "日本"], []]
    named = with_names(pl.DataFrame({"topic": range(1, 7), "tags": tags}), "topic", "tags")
    assert named.select("name", "slug").rows() == [
        ("rust, c++, hip-hop", "rust-c++-hip_hop"),
        ("rust, c++, hip hop (2)", "rust-c++-hip_hop.2"),
        ("1 (3)", "1.3"),
        ("Topic 4", "4"),
        ("../?a, 日本", "_a-日本"),
        ("Topic 6", "6"),
    ]
    assert address("topic", named["slug"][0]) == "/topics/rust-c%2B%2B-hip_hop"


@pytest.mark.parametrize(
    ("slug", "group"), [("a-b-hip_hop", 2), ("b-a", 2), ("a-b-gone", 1), ("b.7", 2), ("gone", None)]
)
def test_an_old_slug_leads_to_the_holder_of_most_of_its_tags_or_else_of_its_first(slug, group):
    assert group_holding(slug, pl.DataFrame({"group": [1, 2, 2], "tag": ["a", "b", "hip hop"]})) == group


def test_a_topic_s_colour_does_not_depend_on_the_others_on_the_map():
    tags = pl.DataFrame({"topic": [3, 1, 99, None], "top_tags": [["c"], ["a"], ["z"], None]})
    assert with_topic_colours(tags)["colour"].to_list() == [group_colour(3), group_colour(1), GREY, GREY]
    assert with_topic_colours(tags[:1])["colour"].to_list() == [group_colour(3)]


def test_the_report_counts_the_stable_groups():
    assert describe_stability([True, False, True], 9).startswith("Of the largest 3, 2 are stable")
    assert describe_stability([False, False], 2).startswith("Of the 2, none is stable")


@pytest.mark.parametrize("folder", ["topics", "communities"])
def test_a_group_has_one_page_by_its_name_its_number_and_an_old_name(built, folder):
    visitor = Visitor(built)
    first = visitor.csv(f"/{folder}").row(0, named=True)
    number, href = (
        first.get("topic") or first["community"],
        visitor.page(f"/{folder}").xpath("//tbody//a/@href")[0],
    )
    assert unquote(href) == f"/{folder}/{first['slug']}"
    for target in (href, f"/{folder}/{number}", f"{href}-gone"):
        page = visitor.page(target)
        assert words(page, "//h1") == first["name"]
        assert page.xpath("//p[@class='kicker']//circle/@fill") == [group_colour(int(number))]
        assert first["stability"] in words(page, "//section[@id='character']//dd").split()
        assert page.xpath("//p[@class='zoom']/a/@href") == [href] * target.endswith("-gone")


def test_one_account_cannot_lead_a_topic_in_its_table_or_on_its_page(tmp_path):
    crowd = [(f"u{n}", f"b{n}", ["code", "python"][: 1 + n % 2], "2008-01-10") for n in range(40)]
    heavy = [("bot", f"ad{n}", ["pills", "python"], "2008-01-11") for n in range(100)]
    study = new_study(tmp_path, {"posts.csv": posts_csv(crowd + heavy)})
    run(study.folder, "--only", "tag_topics")
    assert study.table("topics")["name"].to_list() == ["code, python, pills"]
    assert words(Visitor(study).page("/topics/1"), "//h1") == "code, python, pills"


def test_a_tag_s_map_has_the_colour_of_its_topic_s_page(built):
    visitor, tag = Visitor(built), built.table("topics")["top_tags"][1][0]
    page = visitor.page(address("tag", tag))
    dots = json.loads(page.xpath("//section[@id='neighbours']//script")[0].text)["layer"][1]
    scale = dots["encoding"]["color"]["scale"]
    colour = scale["range"][scale["domain"].index(dots["data"]["values"][0]["series"])]
    assert [colour] == visitor.page(links(page, "topic")[0]).xpath("//p[@class='kicker']//circle/@fill")


@pytest.mark.slow
def test_a_withdrawn_tag_leaves_its_topic_s_name_and_address_at_once(tmp_path):
    def posts(tags):
        return posts_csv([(f"u{n}", f"b{n}", tags, f"2008-01-1{n % 6}") for n in range(70)])

    study = new_study(tmp_path, {"posts.csv": posts(["a-secret", "code", "python"])})
    run(study.folder, "--only", "topics")
    assert words(Visitor(study).page("/topics/1"), "//h1") == "a-secret, code, python"
    (study.inbox / "posts.csv").write_text(posts(["code", "python"]))
    run(study.folder, "--only", "posts")
    visitor = Visitor(study)
    assert words(visitor.page("/topics/a_secret-code-python"), "//h1") == "code, python"
    assert "secret" not in visitor.get("/topics").text + visitor.get("/topics/1").text
