"""Which findings lead a report."""

import re
from datetime import UTC, datetime, timedelta

import lxml.html
import numpy as np
import polars as pl
import pytest

from delicious_assets.report.findings import findings, headlines
from delicious_assets.synthetic import community
from delicious_assets.views.headlines import Headline, choose_headlines, count_doublings
from delicious_assets_tests.planting import plant_campaign
from delicious_assets_tests.studies import follows_csv, new_study, posts_csv

JARGON = r"(?i)\b(F1|silhouette|modularity|paper|exponent|interval|recall|baseline|false discovery)\b"
JUNE = datetime(2006, 6, 5, tzinfo=UTC)


def pattern(name, effect, **more):
    return Headline(name, effect=effect, is_pattern=True, **more)


def leading(study):
    return headlines(findings({name: study.rows(name) for name in study.store.manifests()}, study.notes()))


def patterns(study):
    return {one.section: one for one in leading(study) if one.candidate.is_pattern}


def test_patterns_lead_by_their_effect_and_descriptions_fill_the_rest():
    descriptions = [Headline(f"share {share}", effect=share) for share in (0.1, 0.9, 0.5, 0.3)]
    found = [*descriptions, pattern("weak", 0.4), pattern("clear", 0.8), pattern("vast", 6)]
    assert choose_headlines(found, 100) == ["vast", "clear", "share 0.9", "share 0.5", "share 0.3"]
    many = [pattern(f"times {n}", n) for n in range(1, 7)]
    assert choose_headlines([*descriptions, *many], 100) == [*many[:1:-1], "share 0.9"]


def test_an_effect_counts_for_less_if_it_concerns_few_users():
    assert pattern("few", 2, users=9).strength(9999) == pytest.approx(1)
    assert choose_headlines([pattern("few", 2, users=9), pattern("all", 1.5)], 9999) == ["all", "few"]


def test_a_handful_of_users_against_none_is_no_large_effect():
    assert count_doublings(4, 0.001) == pytest.approx(0, abs=0.01)
    assert count_doublings(100, 9.125) == pytest.approx(3)


def test_only_the_strongest_finding_about_a_subject_is_a_headline():
    found = [pattern("rose", 2, link="/tags/a"), pattern("surged", 3, link="/tags/a"), pattern("other", 1)]
    assert choose_headlines(found, 100) == ["surged", "other"]


def test_five_headlines_in_everyday_words_open_the_table_the_page_and_the_repr(built):
    table = built.table("report")
    first = table[1:6]
    assert (table["is_headline"].sum(), first["is_headline"].all()) == (5, True)
    assert table["position"].to_list() == list(range(1, len(table) + 1))
    assert not [sentence for sentence in first["sentence"] if re.search(JARGON, sentence)]
    assert all(re.search(r"\d", sentence) for sentence in first["sentence"])
    assert repr(built).splitlines()[1:6] == [f"  - {sentence}" for sentence in first["sentence"]]
    items = lxml.html.fromstring(built.report.read_bytes()).xpath("//section[1]/ol/li")
    assert [item.find(".//p").text_content() for item in items] == first["sentence"].to_list()
    assert [next(iter(item.xpath(".//@data-page")), None) for item in items] == first["link"].to_list()


def test_a_few_posts_have_only_their_size_as_a_headline_and_need_no_charts(degenerate_studies):
    study = degenerate_studies["one_user_no_follows"]
    (only,) = study.table("report").filter("is_headline")["sentence"]
    assert only == "From January 2008 to February 2008, 1 user made 2 posts of 2 bookmarks, with 3 tags."
    assert study.report.stat().st_size < 100_000


def test_a_personal_export_leads_with_its_own_tags_sites_and_pace(build_once):
    posts = [
        (
            "me",
            f"https://site{n % 4 // 3}.org/{n}",
            ["cooking", f"t{n % 7}"],
            f"2008-{min(n // 5, 5) + 1:02}-10",
        )
        for n in range(60)
    ]
    study = build_once("personal", lambda folder: new_study(folder, {"me.csv": posts_csv(posts)}))
    assert [one.text for one in leading(study)] == [
        "The most used tags are “cooking” (60 posts), “t0” (9 posts) and “t1” (9 posts).",
        "The links lead to 2 sites. Those with the most posts are “site0.org” (45 posts) and “site1.org” "
        "(15 posts).",
        "Posting peaked in June 2008, at 35 posts. The monthly average is about 10.",
    ]
    assert study.table("user_popularity")["early_adoptions"].to_list() == [0]
    assert not re.search(
        "first-time|most saved|more than one user", " ".join(study.table("report")["sentence"])
    )
    assert study.table("topics").is_empty()


def shuffled_community():
    """The small synthetic community with every column dealt out anew, which keeps only its counts."""
    made, rng = community(users=150, months=36), np.random.default_rng(0)
    columns = made.posts.select("user_id", "bookmark", "tags", "posted_at"), made.follows["fan_id", "user_id"]
    return [pl.DataFrame([column[rng.permutation(len(column))] for column in rows]) for rows in columns]


def study_of(build_once, name, posts, follows):
    rows = posts.with_columns(pl.col("posted_at").dt.strftime("%F %T")).rows()
    files = {"posts.csv": posts_csv(rows), "follows.csv": follows_csv(follows.rows())}
    return build_once(name, lambda folder: new_study(folder, files))


@pytest.mark.slow
def test_shuffled_data_lose_every_pattern(built, build_once):
    assert len(patterns(built)) >= 3
    shuffled = study_of(build_once, "shuffled", *shuffled_community())
    assert patterns(shuffled) == {}
    assert len(leading(shuffled)) == 3


@pytest.mark.slow
def test_a_planted_ring_and_a_planted_burst_become_the_headlines(build_once):
    posts, follows = shuffled_community()
    users = posts["user_id"].unique().sort()
    nothing = posts.clear().drop("tags").with_columns(month=pl.lit(""))
    ring = plant_campaign(nothing, users[:5], JUNE, links=12, days=60, jitter=30)
    burst = pl.DataFrame(
        {
            "user_id": user,
            "bookmark": f"eclipse/{n}",
            "tags": ["eclipse"],
            "posted_at": JUNE + timedelta(hours=n),
        }
        for n, user in enumerate(users[100:140])
    )
    everything = pl.concat([posts, ring.drop("month"), burst], how="diagonal_relaxed")
    found = patterns(study_of(build_once, "planted", everything, follows))
    assert found.keys() == {"coordination", "trends"}
    assert found["coordination"].text.startswith("A group of 5 accounts kept posting the same things")
    assert found["trends"].candidate.link == "/tags/eclipse"
    assert "40 users used it" in found["trends"].text
