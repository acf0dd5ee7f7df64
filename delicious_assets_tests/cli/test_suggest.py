import json

import polars as pl
import pytest

from delicious_assets import Study
from delicious_assets.errors import InputError
from delicious_assets_tests.studies import copy_study, delicious, new_study, run
from delicious_assets_tests.tastes import posts_with_tastes, respelt


@pytest.fixture(scope="module")
def study(build_once):
    def create(folder):
        posts = respelt(posts_with_tastes(users=60, each=12), {"0-t1": "0 t1"})
        posts = posts.with_columns(
            title="On " + pl.col("bookmark"), bookmark="https://x.org/" + pl.col("bookmark")
        )
        posts.write_parquet(new_study(folder).inbox / "posts.parquet")

    return build_once("tastes", create, "--only", "suggestions")


def suggest(study, *arguments):
    return delicious("suggest", "--study", study.folder, *arguments)


def test_the_command_and_python_suggest_the_same_tags(study):
    asked = {"user_id": "2-u8", "bookmark": "https://x.org/3-b5"}
    found = study.suggest_tags(pl.DataFrame([asked, asked]).to_arrow(), top=3)
    assert found.columns == ["user_id", "bookmark", "tag", "rank", "score", "reason"]
    assert set(found["tag"][:2]) == {"own8", "3-t5"}
    result = suggest(study, "--user", "2-u8", "--bookmark", asked["bookmark"], "--top", 3, "--json")
    assert json.loads(result.stdout) == {"tags": found.select("rank", "tag", "score", "reason").to_dicts()}
    assert not result.stderr


def test_typed_names_are_cleaned_as_posts_are_and_come_back_as_typed(study):
    typed = pl.DataFrame(
        {
            "user_id": ["2-u8", " 2-u8 "],
            "bookmark": ["https://x.org/3-b5", " http://www.X.org/3-b5/?utm_source=a "],
        }
    )
    clean, untidy = study.suggest_tags(typed).partition_by("bookmark")
    assert untidy["tag"].equals(clean["tag"])
    assert untidy.select("user_id", "bookmark").unique().equals(typed[1])


def test_new_and_missing_names_get_tags_and_the_command_says_so(study):
    found = study.suggest_tags(
        pl.DataFrame({"user_id": [None, 7], "bookmark": ["https://x.org/3-b5", None]}), top=1
    )
    assert found["user_id"].to_list() == [None, 7]
    assert found["tag"][0] == "3-t5"
    assert study.suggest_tags(found.clear()).is_empty()
    assert "nobody has no post" in suggest(study, "--user", "nobody", "--bookmark", "z").stderr
    newcomer = suggest(study, "--user", "it's", "--json")
    assert "it's has no post" in newcomer.stderr
    assert all(json.loads(newcomer.stdout).values())


def test_a_title_alone_gets_tags_that_are_printed_with_scores_and_reasons(study):
    best = study.suggest_tags(pl.DataFrame({"title": ["On 3-b5"]}), top=1).row(0, named=True)
    printed = suggest(study, "--title", "On 3-b5", "--top", 1).stdout
    assert all(part in printed for part in (best["tag"], "score", best["reason"].split()[0]))
    assert (
        json.loads(suggest(study, "--title", "On 3-b5", "--json").stdout)["tags"][0]["score"] == best["score"]
    )


def test_a_user_is_offered_titles_and_people_with_reasons(study):
    text = json.loads(suggest(study, "--user", "2-u8", "--top", 2, "--json").stdout)
    assert [row["title"][:6] for row in text["suggested_bookmarks"]] == ["On 2-b"] * 2
    assert text["similar_users"][0]["reason"].startswith("Both saved “On 2-b")


def test_pasted_aliases_merge_the_variants(study, tmp_path):
    copy = copy_study(study, tmp_path / "copy")
    (variant,) = study.table("tag_variants")["variant"]
    copy.settings_file.write_text(f"{copy.settings_file.read_text()}\n{suggest(study, '--aliases').stdout}")
    run(copy.folder, "--only", "tag_variants")
    merged = Study(copy.folder)
    assert variant not in merged.table("tag_popularity")["tag"]
    assert merged.table("tag_popularity")["posts"].sum() == study.table("tag_popularity")["posts"].sum()
    assert f'"{variant}" = ' in suggest(merged, "--aliases").stdout


def test_a_look_alike_that_use_does_not_confirm_is_left_for_the_user_to_judge(tmp_path):
    posts = posts_with_tastes(users=60, each=12)
    renamed = pl.col("tags").list.eval(pl.element().replace({"0-t1": "new", "own1": "news"}))
    posts.with_columns(renamed).write_parquet(new_study(tmp_path / "study").inbox / "posts.parquet")
    run(tmp_path / "study", "--only", "tag_variants", "--only", "study_totals")
    study = Study(tmp_path / "study")
    assert '\n# "news" = "new"  # users: 1 and ' in suggest(study, "--aliases").stdout
    found = json.loads(suggest(study, "--aliases", "--json").stdout)
    assert (found["aliases"], [pair["variant"] for pair in found["unconfirmed"]]) == ({}, ["news"])
    page = json.loads(delicious("tag", "new", "--study", study.folder, "--json").stdout)
    assert [pair["variant"] for pair in page["look_alikes"]] == ["news"]


def test_bad_requests_get_one_plain_message(study, degenerate_studies):
    for where, arguments, message in [
        (study, (), "Give --user"),
        (study, ("--aliases", "--user", "a"), "Give --user"),
        (study, ("--title", " "), "Give --user"),
        (degenerate_studies["one_month_no_tags"], ("--bookmark", "b1"), "No post of this study has a tag"),
    ]:
        result = suggest(where, *arguments)
        assert (result.exit_code, message in result.stderr) == (2, True)
    with pytest.raises(InputError, match="needs a column user_id, bookmark or title"):
        study.suggest_tags(pl.DataFrame({"user": ["a"]}))
