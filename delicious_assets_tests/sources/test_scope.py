"""A scope gives what the same study would, had the other posts never been there, but for earliness."""

from functools import partial

import polars as pl
import pytest
import tomlkit
from hypothesis import given
from hypothesis import strategies as st

from delicious_assets.compute.keyed_hashes import pseudonym
from delicious_assets.settings import assigning
from delicious_assets.sources.scope.names import match_users
from delicious_assets.sources.scope.narrowing import k_core
from delicious_assets_tests.studies import (
    contents,
    copy_study,
    delicious,
    new_study,
    posts_csv,
    refusal,
    run,
)

ONLY = ("--only", "user_popularity", "--only", "scope_summary")
POSTS = [
    ("ann", "x", ["a"], "2008-01-10"),
    ("bob", "x", ["a", "b"], "2008-01-31T23:30Z"),
    ("cy", "x", ["b"], "2008-02-10"),
    ("zqxwv", "x", ["a"], "2008-01-05"),
    ("zqxwv", "own", ["c"], "2008-02-11"),
    ("ann", "y", ["b"], "2008-02-12"),
    ("cy", "y", ["a"], "2008-03-01"),
]
FOLLOWS = "fan,followed,time\nann,bob,2007-01-01\ncy,bob,2008-03-02\nzqxwv,ann,\nbob,zqxwv,\n"


@pytest.fixture
def study(build_once, tmp_path):
    files = {"posts.csv": posts_csv(POSTS), "follows.csv": FOLLOWS}
    return copy_study(
        build_once("unscoped", lambda folder: new_study(folder, files), *ONLY), tmp_path / "study"
    )


def narrow(study, *assignments):
    return run(study.folder, *ONLY, *(word for assignment in assignments for word in ("--set", assignment)))


def saves(study):
    return " ".join(
        sorted(f"{user}:{mark}" for user, mark in study.table("posts").select("user_id", "bookmark").rows())
    )


@pytest.mark.parametrize(
    ("assignments", "kept"),
    [
        (["scope.since=2008-02", "scope.until=2008-03-01"], "ann:y cy:x zqxwv:own"),
        (["scope.tags=B,c"], "ann:y bob:x cy:x zqxwv:own"),
        (["scope.core=2"], "ann:x ann:y cy:x cy:y"),
    ],
)
def test_each_rule_keeps_its_posts_parses_nothing_and_accounts_for_the_rest(study, assignments, kept):
    assert narrow(study, *assignments)["parsed"] == []
    assert saves(study) == kept
    assert study.table("scope_summary")["posts_left_out"].sum() == len(POSTS) - len(kept.split())


def test_the_window_is_in_the_study_s_zone_and_ends_the_follows(study):
    narrow(study, "posts.time_zone=Asia/Tokyo", "scope.since=2008-02", "scope.until=2008-03")
    assert saves(study) == "ann:y bob:x cy:x zqxwv:own"
    assert study.table("follows")["fan_id"].to_list() == ["ann", "bob", "zqxwv"]


def test_an_excluded_user_is_in_no_table_and_the_scope_can_be_lifted(study):
    before = contents(study.folder)
    narrow(study, "scope.exclude_users=zqxwv")
    assert "zqxwv" not in repr(contents(study.folder))
    assert study.table("scope_summary").select("posts_left_out", "follows_left_out").row(0) == (2, 2)
    narrow(study, "scope.exclude_users=")
    assert contents(study.folder) == before


def test_a_user_is_excluded_by_real_name_under_pseudonyms_and_a_misspelt_one_is_a_warning(study):
    outcome = narrow(study, "posts.pseudonymize=true", "scope.exclude_users=zqxwv,typo")
    assert study.table("posts").height == 5
    assert outcome["warnings"] == ["scope_summary:every_name_in_the_scope_is_known"]
    assert not [file for file in study.store.folder.rglob("*.json") if "zqxwv" in file.read_text()]


def test_a_late_save_is_not_early_for_being_first_in_the_window(study):
    narrow(study, "scope.since=2008-02", "scope.exclude_users=zqxwv", "popularity.early=2")
    assert study.table("earlier_saves").rows() == [("x", 2)]
    assert dict(study.table("early_adoptions").select("user_id", "early_adoptions").rows()) == {
        "ann": 1,
        "cy": 1,
    }
    narrow(study, "scope.since=2008-01-20")
    assert study.table("early_finds").select("user_id", "place", "users").rows() == [("bob", 2, 3)]


def test_a_new_post_outside_the_scope_recomputes_no_month(study):
    narrow(study, "scope.until=2008-02")
    (study.inbox / "new.csv").write_text(posts_csv([("di", "z", ["a"], "2008-04-01")]))
    assert not {"posts", "user_popularity"} & narrow(study)["computed"].keys()


@pytest.mark.parametrize(
    ("assignment", "words"),
    [
        ("scope.since=2030", "leaves no post"),
        ("scope.core=9", "leaves no post"),
        ("scope.until=March", "not a time"),
    ],
)
def test_a_scope_that_cannot_be_is_refused_and_not_saved(study, assignment, words):
    assert words in refusal("run", "--study", study.folder, "--set", assignment)
    assert "scope" not in study.settings_file.read_text()


@given(
    st.sets(st.tuples(st.sampled_from("abcdef"), st.sampled_from("abcdef")), min_size=1), st.integers(2, 4)
)
def test_the_core_is_what_peeling_leaves(pairs, k):
    users, bookmarks = k_core(pl.DataFrame(sorted(pairs), schema=["user_id", "bookmark"], orient="row"), k)
    for _ in range(len(pairs)):
        pairs = {
            pair
            for pair in pairs
            if all(sum(other[end] == pair[end] for other in pairs) >= k for end in (0, 1))
        }
    assert set(users.pl()["user_id"]) == {user for user, _ in pairs}
    assert set(bookmarks.pl()["bookmark"]) == {bookmark for _, bookmark in pairs}


DID = "did:plc:" + "a" * 24


@pytest.fixture
def crawled(tmp_path):
    posts = [(DID, "x", ["a"], "2008-01-10"), ("ann", "x", ["a"], "2008-01-11")]
    study = new_study(tmp_path / "study", {"posts.csv": posts_csv(posts)})
    accounts = {"user_id": [DID], "handle": ["spam.example.org"], "fans": [0], "has_whole_list": [True]}
    (study.crawls / "site").mkdir(parents=True)
    pl.DataFrame(accounts).write_parquet(study.crawls / "site" / f"accounts-{'0' * 16}.parquet")
    return study


@pytest.mark.parametrize("pseudonymize", ["false", "true"])
def test_a_user_is_excluded_by_handle(crawled, pseudonymize):
    outcome = narrow(crawled, f"posts.pseudonymize={pseudonymize}", "scope.exclude_users=@Spam.example.org")
    assert crawled.table("posts")["posted_at"].dt.day().to_list() == [11]
    assert (outcome["notices"], outcome["warnings"], crawled.table("accounts").height) == ([], [], 0)


@pytest.mark.parametrize(
    ("name", "found"),
    [
        ("Bob", ["Bob"]),
        ("bob", []),
        (" @ANN", ["ann"]),
        ("cy", ["@Cy"]),
        ("a.example", ["a.example"]),
        ("B.example", ["did:b"]),
        ("x\N{REPLACEMENT CHARACTER}y", ["x\x1by"]),
        ("nobody", []),
    ],
)
def test_an_exact_id_wins_and_another_spelling_must_fit_one_user(name, found):
    users = pl.DataFrame({"user_id": ["Bob", "BOB", "ann", "ann", "@Cy", "a.example", "x\x1by"]})
    handles = pl.DataFrame({"user_id": ["did:a", "did:b"], "handle": ["a.example", "b.example"]})
    assert match_users([name], users, handles)["user_id"].to_list() == found


def test_a_pseudonym_and_its_real_name_in_any_case_are_one_user():
    hide = partial(pseudonym, key="key")
    users = pl.DataFrame({"user_id": [hide("ann"), hide("bob")]})
    handles = users.clear().with_columns(handle=pl.lit(""))
    matches = match_users([hide("ann"), "@Ann", "typo"], users, handles, pseudonym=hide)
    assert matches.rows() == [(0, hide("ann")), (1, hide("ann"))]


def test_every_run_names_an_unknown_user_though_it_does_not_build_the_scope_s_table(study):
    for arguments in (["--set", "scope.exclude_users=zqxwv,typo"], []):
        printed = delicious("run", "--study", study.folder, "--only", "posts", *arguments).stdout
        assert "no single user is called typo," in printed.partition("Warnings")[2]


def test_a_list_can_be_added_to_and_says_what_it_loses(study):
    assert narrow(study, "scope.exclude_users=zqxwv", "scope.exclude_users+=bob")["notices"] == []
    assert saves(study) == "ann:x ann:y cy:x cy:y"
    (notice,) = narrow(study, "scope.exclude_users=bob")["notices"]
    assert "no longer holds zqxwv. " in notice


@pytest.mark.parametrize(
    ("assignments", "items", "lost"),
    [
        (["networks.ranks+=7,5"], [1, 5, 20, 100, 7], None),
        (["networks.ranks=[1, 5]"], [1, 5], "20, 100"),
        (["scope.tags+=1e5", 'scope.tags+="a,b"', 'scope.tags+=["c", "1e5"]'], ["1e5", "a,b", "c"], None),
        (["scope.tags=a", "scope.tags=b"], ["b"], "a"),
    ],
)
def test_adding_starts_from_the_default_and_losses_are_named(assignments, items, lost, monkeypatch):
    warnings, document = [], tomlkit.document()
    monkeypatch.setattr(assigning.log, "warning", lambda *parts, extra: warnings.append(parts[2]))
    assigning.apply_assignments(document, assignments)
    (section,) = document.unwrap().values()
    assert (list(section.values()), warnings) == ([items], [lost] if lost else [])


def test_only_a_list_can_be_added_to(study):
    assert "scope.core is not a list" in refusal("run", "--study", study.folder, "--set", "scope.core+=2")
