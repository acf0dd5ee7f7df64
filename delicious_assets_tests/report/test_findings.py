import polars as pl

from delicious_assets.common.counts import report as data
from delicious_assets.compute.engine import sql
from delicious_assets.mining.activity import report as behaviour
from delicious_assets.mining.links import report as links
from delicious_assets.mining.popularity import report as popular
from delicious_assets.mining.tree import report as tree
from delicious_assets.report.findings import SYNTHETIC, findings, findings_table
from delicious_assets.semantics.measures import report as vocabulary
from delicious_assets.semantics.topics import report as topics
from delicious_assets.synthetic import community
from delicious_assets.views.sections import sections


def said(study, section):
    return " ".join(study.table("report").filter(section=section)["sentence"])


def words(finding, study, **changed):
    tables = {name: study.rows(name) for name in finding.tables}
    tables |= {name: sql(text, t=study.rows(name)) for name, text in changed.items()}
    return " ".join(finding.of(tables))


def test_findings_tell_what_was_planted(built):
    planted = community(users=150, months=36)
    posts = planted.posts.unique(["user_id", "bookmark"])
    tag, count = posts["tags"].explode().drop_nulls().value_counts(sort=True).row(0)

    unlinked = planted.messages.filter(~pl.col("text").fill_null("").str.contains("https://"))
    messages = unlinked.select("user_id", pl.coalesce("repost_of", "message_id")).n_unique()
    assert f"150 users made {len(posts) + messages:,} posts" in said(built, "data")
    assert f"{len(posts):,} posts of {posts['bookmark'].n_unique():,} links and {messages} messages" in said(
        built, "data"
    )
    assert "From January 2005 to December 2007" in said(built, "data")
    assert f"The most used tags are “{tag}” ({count:,} posts)" in said(built, "popular")
    assert built.table("trendsetters")["user_id"][0] in planted.early_adopters
    assert f"A group of {len(planted.ring)} accounts" in said(built, "coordination")
    assert "evidence to review" in said(built, "coordination")


def test_synthetic_data_are_called_so_first_and_real_data_never(built, hostile_study):
    assert built.table("report")["sentence"][0] == SYNTHETIC
    assert SYNTHETIC not in hostile_study.report.read_text()


def test_every_question_is_answered_or_says_why_not(built, degenerate_studies):
    for study in (built, *degenerate_studies.values()):
        found = study.table("report")
        assert set(found["section"]) == {section.name for section in sections()}
        assert not found["sentence"].str.contains(r"\b(None|nan|inf)\b").any()
        assert not found["sentence"].str.contains(r"\b1 (post|user|tag|row|topic|fan)s\b|tag:\S").any()
    alone = degenerate_studies["one_user_no_follows"]
    assert "1 user made" in said(alone, "data")
    assert "Without follows" in said(alone, "popular")
    assert "tag_fit.min_posts" in said(alone, "walks")
    assert alone.notes()["popularity_scores"] in said(alone, "tree")
    assert "In January 2008" in said(degenerate_studies["one_month_no_tags"], "data")


def test_findings_do_not_depend_on_row_order(built):
    read = {name for section in sections() for finding in section.findings for name in finding.tables}
    shuffled = {
        name: sql("FROM t", t=built.table(name).sample(fraction=1, shuffle=True, seed=1)) for name in read
    }
    assert findings_table(findings(shuffled, built.notes()), is_synthetic=True).equals(built.table("report"))


def test_equals_share_the_lead(built):
    for finding, table, change, text in [
        (popular.leading_bookmark, "bookmark_popularity", "7 AS users", "3 most saved bookmarks each have 7"),
        (
            popular.leading_user,
            "user_popularity",
            "1 AS fans, 1 AS rank",
            "3 most followed users each have 1 fan;",
        ),
    ]:
        assert text in words(finding, built, **{table: f"SELECT * REPLACE ({change}) FROM t LIMIT 3"})


def test_users_known_only_from_follows_are_counted_apart(built):
    silenced = "SELECT * REPLACE (if(user_id = min(user_id) OVER (), 0, posts) AS posts) FROM t"
    text = words(data.size, built, user_popularity=silenced)
    assert "149 users made" in text
    assert "1 more user with no post" in text


def test_the_paper_s_scenarios_stay_out_of_the_claims(built):
    claims, tags, scenarios = (built.rows(name) for name in vocabulary.claims.tables)
    own = sql("SELECT * REPLACE (true AS is_upheld) FROM t", t=claims)
    papers = sql("SELECT * REPLACE ('S6' AS figure) FROM t", t=scenarios)
    assert vocabulary.claims.make(own, tags, scenarios).columns[3:] == ["small (walks)"]
    assert vocabulary.claims.make(own, tags, papers).columns[3:] == []


def test_link_scores_stand_beside_their_baselines(built):
    scores, text = built.table("link_scores"), words(links.prediction, built)
    for protocol, ours, rival in [("unseen_users", "both", "none"), ("matched", "both+graph", "graph")]:
        rows = scores.filter(protocol=protocol)
        f1 = rows.filter(evidence=ours, model="boosted_trees")["f1"].item()
        assert f"F1 {f1:.2f}, against {rows.filter(evidence=rival)['f1'].max():.2f}" in text


def test_a_tree_that_fails_is_credited_with_no_feature(built):
    for is_better in (True, False):
        text = words(
            tree.prediction, built, popularity_scores=f"SELECT * REPLACE ({is_better} AS is_better) FROM t"
        )
        assert ("relies most" in text) == is_better


def test_weak_results_carry_a_caution(built):
    for finding, table, column, weak, strong, caution in [
        (behaviour.kinds_of_user, "cluster_quality", "silhouette", 0.1, 0.9, "differ mostly in how much"),
        (topics.main_topics, "topics", "modularity", 0.1, 0.5, "division is weak"),
    ]:
        low, high = (
            words(finding, built, **{table: f"SELECT * REPLACE ({value}::DOUBLE AS {column}) FROM t"})
            for value in (weak, strong)
        )
        assert caution in low
        assert caution not in high


def test_a_heaps_exponent_of_a_half_adds_41_percent_a_doubling():
    focus = pl.DataFrame({"network": ["tag:a"], "tag": ["a"], "rank": [1]})
    summary = pl.DataFrame({"network": ["tag:a"], "vocabulary": [10], "heaps_exponent": [0.5]})
    answer, figure = vocabulary.growth.make(sql("FROM t", t=focus), sql("FROM t", t=summary))
    assert "about 41%" in answer
    assert "exponent of 0.50" in figure
