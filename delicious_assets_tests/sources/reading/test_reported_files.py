"""Files that imitate what today's collecting tools write, each with the result that its author worked out."""

import re
from datetime import UTC, datetime

import pytest

from delicious_assets import InputError, load
from delicious_assets_tests.real import real

# These files state a result of another kind, and are checked one by one below.
OTHERS = ("mastodon-following", "follows.graphml", "nodexl-edges.csv", "truncated-and-quoted.jsonl")


def facts(found):
    posts = found.posts.sort("posted_at")
    return {
        "post": len(posts),
        "user": posts["user_id"].n_unique(),
        "bookmark": posts["bookmark"].n_unique(),
        "private row": sum(source.rows_private for source in found.sources.values()),
        "tags": sorted({tag for tags in posts["tags"] for tag in tags}),
        "first tags": posts["tags"][0].to_list(),
        "first time": f"{posts['posted_at'][0]:%F %R}",
        "shared link": (posts["bookmark"] == "https://example.org/a").sum(),
    }


def stated_facts(result):
    counts = re.findall(r"(?<!user )\b(\d+) (post|user|bookmark|private row)", result)
    stated = {what: int(count) for count, what in counts}
    if tags := re.search(r"(?:[;,]) (?:no tags|tags ([^;]+))", re.sub(r" \([^)]*\)", "", result)):
        stated["tags"] = sorted(re.split(", | and ", tags[1])) if tags[1] else []
    if first := re.search(r"first post (?:\[(.*)\] )?at (.{16})", result):
        stated |= {"first time": first[2]} | ({"first tags": first[1].split(", ")} if first[1] else {})
    return stated | ({"shared link": 2} if "/a twice" in result else {})


def test_each_file_gives_its_stated_result():
    folder = real("misread")
    cases = [line.split("\t")[:2] for line in (folder / "cases.tsv").read_text().splitlines()[1:]]
    stated = {name: stated_facts(result) for name, result in cases if not name.startswith(OTHERS)}
    found = {name: facts(load(folder / name)) for name in stated}
    assert all(len(one) >= 1 for one in stated.values())
    assert {name: {what: found[name][what] for what in one} for name, one in stated.items()} == stated


def test_a_tweet_its_retweet_and_its_quote_share_a_bookmark():
    bookmarks = load(real("misread/truncated-and-quoted.jsonl")).posts["bookmark"]
    assert (len(bookmarks), (bookmarks == "message:100").sum()) == (4, 3)


def test_nodexls_follows_have_their_times():
    follows = load(real("misread/nodexl-edges.csv")).follows.sort("followed_at").rows()
    assert [follow[:2] for follow in follows] == [("bob", "ann"), ("cy", "ann"), ("ann", "bob")]
    assert follows[0][2] == datetime(2021, 3, 14, 10, tzinfo=UTC)


@pytest.mark.parametrize(("name", "advice"), [(OTHERS[0], "own address"), (OTHERS[1], "Save its edges")])
def test_follows_that_cannot_be_read_are_refused_with_advice(name, advice):
    with pytest.raises(InputError, match=advice):
        load(real(f"misread/{name}"))
