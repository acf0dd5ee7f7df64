"""Ties that are predicted on request. All the communities here are synthetic."""

import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from delicious_assets.compute.engine import sql
from delicious_assets.mining.links import evaluate_links, paging, suggest_links
from delicious_assets.mining.links.requests import TieSuggester
from delicious_assets.store.catalogue import CATALOGUE
from delicious_assets.store.tables import empty_rows
from delicious_assets_tests.browsing import Visitor, words
from delicious_assets_tests.studies import delicious, follows_csv, new_study, posts_csv, run

SETTINGS = """
[links]
folds = 2
trees = 10
eigenvectors = 5
ranked_users = 10

[suggestions]
stored_users = 20
"""


def suggester(found, follows, **others):
    tables = {"predicted_links": found.links, "link_model": found.model, "follows": follows, **others}
    return TieSuggester(
        lambda name: sql(
            "FROM t", t=empty_rows(CATALOGUE[name]) if tables.get(name) is None else tables[name]
        ),
        None,
    )


@pytest.fixture(scope="module")
def few(evaluation):
    return suggest_links(evaluation, stored_users=20)


def test_rows_are_stored_for_those_who_posted_last_and_the_note_says_so(planted, evaluation, few):
    latest = planted[0].group_by("user_id").agg(pl.max("posted_at")).top_k(20, by="posted_at")
    assert set(few.links.pl()["user_id"]) == set(latest["user_id"])
    assert "20 most recently active of 200 users" in few.notes["links"]
    everyone = suggest_links(evaluation, stored_users=200)
    assert everyone.model is None and "on request" not in everyone.notes["links"]


def test_the_limit_on_candidates_stores_fewer_users_and_changes_no_row(planted, quick):
    evaluation = evaluate_links(*planted, settings=quick, max_candidate_pairs=1500)
    limited = suggest_links(evaluation, stored_users=1000)
    rows = limited.links.pl()
    assert rows["user_id"].n_unique() == 1500 // 30 and "links.max_candidate_pairs" in limited.notes["links"]
    assert_frame_equal(
        rows, suggest_links(evaluation).links.pl().join(rows, "user_id", "semi", maintain_order="left")
    )


@pytest.mark.parametrize("case", ["trees", "baselines", "one way, sampled and short searches", "bare"])
def test_a_request_gets_exactly_the_rows_that_would_have_been_stored(planted, evaluation, quick, case):
    posts, follows = planted
    if case == "baselines":
        wins = pl.col("model").is_in(["adamic_adar", "svm"]).cast(int) * (1 + (pl.col("evidence") == "graph"))
        scores = evaluation.scores.with_columns(pl.col("mrr", "average_precision") + wins)
        evaluation = replace(evaluation, scores=scores)
    elif case == "bare":
        follows = pl.concat([follows, follows.head(1).with_columns(fan_id=pl.lit("ünposted '"))])
        evaluation = evaluate_links(
            posts.select("user_id", "bookmark", tags=[]), follows, settings=quick, target="follows"
        )
    elif case != "trees":
        evaluation = evaluate_links(
            *planted, settings=quick, target="follows", max_entries=1500, search_steps=1
        )
    expected = suggest_links(evaluation).links.pl()
    users = expected["user_id"].unique().sort(descending=True)[::8]
    with ThreadPoolExecutor(4) as threads:
        answers = list(
            threads.map(suggester(suggest_links(evaluation, stored_users=1), follows).suggest, users)
        )
    for user, answer in zip(users, answers, strict=True):
        assert_frame_equal(answer, expected.filter(user_id=user), check_exact=True)


@pytest.mark.parametrize("is_stored", [True, False])
def test_someone_followed_since_the_run_is_left_out(planted, few, is_stored):
    stored = set(few.links.pl()["user_id"])
    user = min(name for name in planted[0]["user_id"] if (name in stored) == is_stored)
    first, *rest = suggester(few, planted[1]).suggest(user)["candidate_id"]
    follows = pl.concat([planted[1], pl.DataFrame({"fan_id": [user], "user_id": [first]})], how="diagonal")
    assert suggester(few, follows).suggest(user, 3).select("rank", "candidate_id").rows() == [
        *enumerate(rest[:3], 1)
    ]


def test_a_new_user_is_offered_whom_their_follows_follow_and_then_the_most_followed(few):
    pairs = [("new", "a"), ("a", "b"), ("a", "new"), ("b", "c"), ("d", "c"), ("d", "a")]
    follows = pl.DataFrame(pairs, ["fan_id", "user_id"], orient="row")
    rows = suggester(few, follows).suggest("new")
    assert rows.schema == few.links.pl().schema
    assert rows.select("candidate_id", "reason").rows() == [
        ("b", "Followed by 1 of the people whom this user follows."),
        ("c", "Followed by 2 users."),
    ]
    half_crawled = pl.DataFrame({"user_id": ["new"], "has_whole_list": [False]})
    assert suggester(few, follows, accounts=half_crawled).suggest("new").is_empty()


@pytest.mark.parametrize("block", [0, 10**9], ids=["from disk", "kept in memory"])
def test_any_range_of_paged_bytes_reads_back(monkeypatch, block):
    monkeypatch.setattr(paging, "block_bytes", lambda: block)
    monkeypatch.setattr(paging, "_BYTES_PER_FRAME", 8192)
    rng = np.random.default_rng(0)
    sections = [rng.integers(256, size=size, dtype=np.uint8) for size in (5, 0, 40_960, 30_001)]
    pieces = [np.array_split(section, 3) for section in sections]
    table = sql("FROM t", t=paging.paginate(pieces).pl().sample(fraction=1, shuffle=True, seed=0))
    for number, section in enumerate(sections):
        ranges = np.sort([*rng.integers(len(section) + 1, size=(3, 2)), [len(section)] * 2])
        assert paging.PageReader(table).ranges(number, *ranges.T) == [
            section[a:b].tobytes() for a, b in ranges
        ]


@pytest.mark.parametrize("frame_bytes", [1, 40, 10_000])
def test_records_are_interleaved_alike_in_blocks_of_any_size(monkeypatch, frame_bytes):
    monkeypatch.setattr(paging, "_BYTES_PER_FRAME", frame_bytes)
    dense, entries = np.asfortranarray(np.arange(10.0).reshape(5, 2)), np.arange(9, dtype=np.int32)
    starts = np.array([0, 0, 4, 5, 9, 9])
    parts = [(np.arange(6), dense), (starts, entries), (starts, np.empty(0, np.float32))]
    expected = b"".join(dense[n].tobytes() + entries[starts[n] : starts[n + 1]].tobytes() for n in range(5))
    assert b"".join(block.tobytes() for block in paging.interleave(parts)) == expected


def ties_of(study, user):
    return json.loads(delicious("user", user, "--study", study.folder, "--json").stdout)["suggested_ties"]


def write_study(folder, planted, settings=SETTINGS):
    posts, follows = planted
    rows = [(*post[:3], post[3].isoformat()) for post in posts.rows()]
    files = {"posts.csv": posts_csv(rows), "follows.csv": follows_csv(follows[:, :2].rows())}
    study = new_study(folder, files, settings)
    run(study.folder, "--only", "predicted_links", "--only", "user_popularity")
    return study


def test_pages_show_any_users_ties_and_nothing_that_was_withdrawn(planted, tmp_path):
    study = write_study(tmp_path / "study", planted)
    assert "computed on request" in study.notes()["predicted_links"]
    assert (
        study.table("paper_link_scores").join(study.table("link_scores"), ["model", "evidence", "f1"]).height
        >= 8
    )
    user = min(set(planted[0]["user_id"]) - set(study.table("predicted_links")["user_id"]))
    before = ties_of(study, user)
    assert len(before) == 10 and before[0]["reason"] in words(Visitor(study).page(f"/users/{user}"))

    run(study.folder, "--only", "live", "--set", f"scope.exclude_users={before[0]['candidate_id']}")
    after = ties_of(study, user)
    assert study.table("link_model").is_empty()
    assert len(after) == 10 and before[0]["candidate_id"] not in json.dumps(after)


def test_under_pseudonyms_the_model_holds_no_real_name(planted, tmp_path):
    renamed = [rows.with_columns(pl.col("^(user|fan)_id$") + "-real") for rows in planted]
    study = write_study(tmp_path / "study", renamed, SETTINGS + "[posts]\npseudonymize = true\n")
    user = min(set(study.table("posts")["user_id"]) - set(study.table("predicted_links")["user_id"]))
    model = b"".join(study.table("link_model")["bytes"])
    exported = delicious("query", "--study", study.folder, "--format", "csv", "SELECT bytes FROM link_model")
    assert bytes.fromhex("".join(exported.stdout.split()[1:])) == model
    assert user.encode() in model and b"-real" not in model
    assert {row["candidate_id"] for row in ties_of(study, user)} < set(study.table("posts")["user_id"])
    assert ties_of(study, user)[0]["reason"].startswith("They have")


def test_the_papers_step_needs_none_of_the_later_models(planted, tmp_path):
    posts, follows = planted
    rows = [(*post[:3], post[3].isoformat()) for post in posts.rows()]
    study = new_study(
        tmp_path, {"posts.csv": posts_csv(rows), "f.csv": follows_csv(follows[:, :2].rows())}, SETTINGS
    )
    assert "link_scores" not in run(study.folder, "--only", "paper_link_scores")["computed"]
    assert study.table("paper_link_scores")["published_f1"].count() == 6
