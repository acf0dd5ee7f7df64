"""The second paper's sections leave out what the data cannot support, and say why."""

import polars as pl
import pytest

from delicious_assets.compute.engine import sql
from delicious_assets.semantics.fit import report as walks
from delicious_assets.semantics.measures import report as vocabulary
from delicious_assets.semantics.measures.claims import TOO_SMALL_NOTE, judge_claims
from delicious_assets.semantics.measures.measured import heaps_exponent, measure
from delicious_assets.views.sections import figures
from delicious_assets_tests.semantics.made import coded


def shown(exhibit, study):
    return exhibit.of({table: study.rows(table) for table in exhibit.tables})


@pytest.mark.parametrize("name", ["one_user_no_follows", "one_month_no_tags"])
def test_the_simulation_earns_no_ticks_for_a_study_too_small_to_judge(name, degenerate_studies):
    study = degenerate_studies[name]
    claims, tags, scenarios = (study.rows(table) for table in vocabulary.claims.tables)
    upheld = sql("SELECT * REPLACE (is_upheld OR network = 'walk:small' AS is_upheld) FROM t", t=claims)
    assert upheld.pl()["is_upheld"].sum() == 6
    assert vocabulary.claims.make(upheld, tags, scenarios).is_empty()
    assert (
        "no focus tag" if "no_tags" in name else TOO_SMALL_NOTE.partition("'s")[2]
    ) in study.report.read_text()


@pytest.mark.parametrize(
    "name",
    [
        "s1_vocabulary_growth",
        "s2_leading_network",
        "s3_other_networks",
        "posts_and_weights",
        "real_and_simulated",
        "ordinary_similarities",
    ],
)
def test_a_network_of_a_few_tags_is_not_drawn(name, degenerate_studies):
    assert not shown(figures()[name], degenerate_studies["one_user_no_follows"])


def test_one_long_post_is_no_network_to_judge_and_three_tags_have_no_exponent():
    clique = measure(coded([list(range(80))])).summary().with_columns(network=pl.lit("tag:a"))
    assert judge_claims(clique)["is_upheld"].is_null().all()
    few = measure(coded([[n % 3] for n in range(500)])).summary()
    assert few.select("heaps_exponent", "zipf_exponent").row(0) == (None, None)


def test_one_persons_tags_are_not_passed_off_as_a_communitys(degenerate_studies, built):
    (sentence,) = shown(vocabulary.one_user, degenerate_studies["one_user_no_follows"])
    assert "One user made 100%" in sentence
    assert not list(shown(vocabulary.one_user, built))


def test_the_findings_name_a_closer_shuffle_only_where_there_is_one():
    fits = pl.DataFrame(
        {"network": ["tag:a", "tag:b"], "posts": [2, 1], "winner": "walk", "is_shuffle_closer": [False, True]}
    )
    assert list(walks.verdicts.make(sql("FROM t", t=fits)))[1].startswith("For “b”, the real posts")
    assert len(list(walks.verdicts.make(sql("FROM t", t=fits.head(1))))) == 1


@pytest.mark.parametrize(
    ("winners", "is_shuffle_closer", "answer"),
    [
        (["walk", "walk"], False, "As far as this test goes, yes:"),
        (["walk", "walk"], True, "Only in part:"),
        (["walk", "zipf"], False, "Only in part:"),
        (["zipf", "undecided"], False, "No:"),
        (["undecided", "undecided"], False, "The data cannot tell:"),
    ],
)
def test_the_first_sentence_says_whether_walks_explain_the_tags(winners, is_shuffle_closer, answer):
    fits = pl.DataFrame(
        {"network": ["tag:a", "tag:b"], "posts": 2, "winner": winners, "is_shuffle_closer": is_shuffle_closer}
    )
    assert next(walks.verdicts.make(sql("FROM t", t=fits))).startswith(answer)


@pytest.mark.parametrize("posts", [62, 300])
def test_a_vocabulary_that_starts_late_has_no_heaps_exponent(posts):
    late = [[0]] * (posts * 2 // 3) + [[n, n + 1000] for n in range(1, posts // 3)]
    assert heaps_exponent(coded(late)) is None


def test_the_forecast_is_quoted_with_its_interval(built):
    end = (
        built.table("vocabulary_forecast")
        .filter("is_best", is_backtest=False)
        .sort("posts")
        .row(-1, named=True)
    )
    (sentence,) = shown(walks.outlook, built)
    assert f"interval {end['low']:,.0f} to {end['high']:,.0f}, from the errors of 5 backtests" in sentence
