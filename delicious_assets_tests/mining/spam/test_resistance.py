"""One account's flood changes no headline and chooses no focus tag, whether or not it is flagged."""

from dataclasses import replace
from datetime import UTC, datetime

import polars as pl
import pytest

from delicious_assets.common.codes import code_posts
from delicious_assets.common.counts import monthly_activity, tag_use
from delicious_assets.common.counts import report as data
from delicious_assets.common.tag_ranking import robust_tag_counts
from delicious_assets.compute.engine import sql
from delicious_assets.mining.popularity import rankings
from delicious_assets.mining.popularity import report as popular
from delicious_assets.semantics.focus import report as focus
from delicious_assets.semantics.focus.selection import choose_tags, select_focus_posts
from delicious_assets.views.exhibits import TOTAL
from delicious_assets_tests.mining.spam.planted import FLOOD, PITCH, Kind, account, varied, with_accounts

START = datetime(2008, 1, 1, tzinfo=UTC)
# Everyone saves one page, and half of the rest are saved twice.
PEOPLE = pl.concat(account(f"person{n}", Kind(21), START, seed=500 + n) for n in range(20)).with_columns(
    bookmark=pl.when(pl.int_range(pl.len()) % 21 == 0)
    .then(pl.lit("front"))
    .otherwise((pl.int_range(pl.len()) % 315).cast(pl.String))
)


def tables(posts):
    ranked = rankings(posts)
    chosen = choose_tags(robust_tag_counts(ranked.tags), ranks=[1, 5, 20])
    frames = {
        "posts": posts,
        "titles": pl.DataFrame(schema=dict.fromkeys(["bookmark", "title", "url"], pl.String)),
        "follows": pl.DataFrame(schema=dict.fromkeys(["fan_id", "user_id"], pl.String)),
        "monthly_activity": monthly_activity(posts).pl(),
        "user_tags": tag_use.user_tags(code_posts(posts)).pl(),
        "user_popularity": ranked.users,
        "bookmark_popularity": ranked.bookmarks,
        "tag_popularity": ranked.tags,
        "focus_tags": chosen,
        "focus_posts": select_focus_posts(posts, chosen["tag"].to_list()).pl(),
    }
    return {name: sql("FROM t", t=rows) for name, rows in frames.items()}


@pytest.fixture(scope="module")
def calm():
    return tables(PEOPLE)


@pytest.fixture(scope="module")
def flooded():
    return tables(with_accounts(PEOPLE, {"bot": FLOOD}))


def test_a_flood_leads_the_paper_s_table_and_nothing_else(calm, flooded):
    assert popular.tags.of(flooded)["Tag"].head(3).to_list() == PITCH
    assert flooded["focus_tags"].pl().equals(calm["focus_tags"].pl())
    assert popular.tag_cloud.of(flooded) == popular.tag_cloud.of(calm)
    headline, caution = popular.leading_tags.of(flooded)
    assert headline.startswith("The most used tags are “word1” (")
    assert headline.endswith("not counting each tag’s heaviest user.")
    assert "“casino”, “loans” and “pills”, but one account, “bot”, made 100%" in caution
    assert choose_tags(robust_tag_counts(flooded["tag_popularity"]), tags=["pills"])["tag"].to_list() == [
        "pills"
    ]


def test_a_flood_is_named_beside_the_size_and_the_lone_bookmarks(calm, flooded):
    assert "One account, “bot”, made 70% of the posts." in data.size.of(flooded)
    (before,), (after,) = (popular.leading_bookmark.of(study) for study in (calm, flooded))
    assert after == before.replace("; ", "; apart from 1,000 that only “bot” saved, ")


def test_without_a_flood_no_account_is_named(calm):
    findings = (data.size, popular.leading_tags, popular.leading_bookmark, focus.one_account)
    assert "person" not in " ".join(sentence for finding in findings for sentence in finding.of(calm))


@pytest.mark.parametrize(
    ("flood", "said"),
    [
        (replace(FLOOD, tags=lambda _: ["word1"]), r"“bot” made [89]\d% of its posts\.$"),
        (
            Kind(20, tags=lambda rng: ["word1", *(f"x{tag}" for tag in varied(rng, 30))]),
            r"alone used [5-9]\d%",
        ),
    ],
)
def test_a_network_that_is_mostly_one_account_s_is_said_to_be(flood, said):
    (sentence,) = focus.one_account.of(tables(with_accounts(PEOPLE, {"bot": flood})))
    assert sentence.startswith("The network of “word1” is mostly one account’s")
    assert pl.Series([sentence]).str.contains(said).item()


def test_one_person_s_export_lists_only_what_it_holds():
    alone = tables(account("me", Kind(200), START))
    assert popular.users.of(alone).is_empty()
    assert popular.bookmarks.of(alone).is_empty()
    assert popular.tags.of(alone).columns == ["Tag", "Posts", TOTAL]
    assert len(data.activity_by_month.of(alone)) == 1
    assert alone["focus_tags"].pl()["tag"][0] == "word1"
    findings = (data.size, popular.leading_tags, focus.one_account)
    assert "account" not in " ".join(sentence for finding in findings for sentence in finding.of(alone))
