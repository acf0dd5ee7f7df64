"""After any sequence of changes, every table equals a fresh build's."""

import re
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from delicious_assets import Study
from delicious_assets.build import graph
from delicious_assets.settings.assigning import apply_assignments
from delicious_assets_tests.studies import contents, delicious, follows_csv, new_study, posts_csv

users = st.sampled_from(["ann", "bob", "cy"])
# Few users and bookmarks, so that saves collide; times on both sides of the turn of a month.
times = st.sampled_from(["2001-06-01", "2008-01-31T23:30Z", "2008-02-01T00:30Z", "2008-02-15", "2008-04-02"])
posts = st.tuples(users, st.sampled_from("xyz"), st.lists(st.sampled_from("abcd"), max_size=3), times)
files = st.sampled_from(["a.csv", "b.csv"])
changes = st.one_of(
    st.tuples(st.just("write"), files, st.lists(posts, min_size=1, max_size=5).map(posts_csv)),
    st.tuples(st.just("write"), files, st.lists(st.tuples(users, users), min_size=1).map(follows_csv)),
    st.tuples(st.just("write"), files, st.just("user,bookmark,tags\nann")),
    st.tuples(st.sampled_from(["remove", "shrink", "rename"]), files),
    st.tuples(st.just("set"), st.sampled_from(["posts.time_zone=Asia/Tokyo", "posts.time_zone=Etc/GMT+5"])),
    st.tuples(st.just("set"), st.sampled_from(["popularity.early=1", "tags.stop=a", "networks.ranks=[2]"])),
    st.tuples(st.sampled_from(["delete", "damage"]), st.integers(0, 999)),
)


def apply(study, change):
    stored = sorted(study.store.folder.glob("[a-z]*/*"))
    match change:
        case ("write", name, text):
            (study.inbox / name).write_text(text)
        case ("remove", name):
            (study.inbox / name).unlink(missing_ok=True)
        case ("shrink", name) if (study.inbox / name).exists():
            lines = (study.inbox / name).read_text().splitlines(keepends=True)
            (study.inbox / name).write_text("".join(lines[:-1]))
        case ("rename", name) if (study.inbox / name).exists():
            (study.inbox / name).replace(study.inbox / "renamed.csv")
        case ("set", assignment):
            apply_assignments(study.document, [assignment])
            study.save()
        case ("delete", n):
            stored[n % len(stored)].unlink()
        case ("damage", n):
            stored[n % len(stored)].write_bytes(b"PAR1")


def update(folder, only):
    """A run. If a file that gave posts has become unreadable, it must stop until that file is taken away."""
    arguments = ["run", "--study", folder, *(word for name in only for word in ("--only", name))]
    before = manifests(folder)
    while (result := delicious(*arguments)).exit_code:
        broken = re.search(r"Error: (\w+\.csv): .* It gave posts before", result.stderr)
        assert broken, result.stderr
        assert manifests(folder) == before
        (folder / "inbox" / broken[1]).unlink()


def manifests(folder):
    return {file: file.read_bytes() for file in folder.glob("tables/*/manifest.json")}


histories = st.lists(st.lists(changes, min_size=2, max_size=4), min_size=2, max_size=3)
EVERY_TABLE = [step.tables[0] for step in graph.steps() if step.group != "report"]
MONTHLY = [step.tables[0] for step in graph.steps() if step.is_monthly] + ["user_tags"]


@pytest.mark.slow
@pytest.mark.parametrize("lot", range(4))
def test_every_table_equals_a_fresh_builds(lot):
    check_histories(EVERY_TABLE, examples=10, lot=lot)


@pytest.mark.slow
@pytest.mark.parametrize(("lot", "examples"), [(0, 10), *((lot, 50) for lot in range(1, 5))])
def test_the_monthly_tables_do_so_over_more_histories(lot, examples):
    check_histories(MONTHLY, examples=examples, lot=lot)


def check_histories(only, *, examples, lot):
    """In lots, each with its own seed, so that the workers share them."""

    @seed(lot)
    @settings(max_examples=examples)
    @given(histories)
    def check(rounds):
        assert_grown_equals_fresh(rounds, only)

    check()


def assert_grown_equals_fresh(rounds, only):
    first = [("ann", "x", ["a", "b"], "2008-02-15"), ("bob", "y", ["a"], "2008-04-02")]
    with TemporaryDirectory() as root:
        grown, fresh = Path(root, "grown"), Path(root, "fresh")
        new_study(
            grown, {"first.csv": posts_csv(first), "a.csv": posts_csv([("cy", "x", ["c"], "2008-03-01")])}
        )
        update(grown, only)
        for round_of_changes in rounds:
            for change in round_of_changes:
                apply(Study(grown), change)
            update(grown, only)
        shutil.copytree(grown / "inbox", fresh / "inbox")
        shutil.copy(grown / "study.toml", fresh)
        update(fresh, only)
        assert contents(grown) == contents(fresh)
