"""Defines the report's section on link prediction, after Chen et al. 2008, section 5."""

from collections.abc import Iterator
from math import hypot, sqrt
from typing import Any

import polars as pl

from delicious_assets.compute.engine import Query, sql
from delicious_assets.mining.links.figures import MODEL_LABELS, link_controls, link_prediction, link_ranking
from delicious_assets.mining.links.model_names import ALWAYS_TIE, GRAPH_TREES, POST_TREES, RANDOM_TRAITS
from delicious_assets.mining.links.summary import paper_claims
from delicious_assets.views.exhibits import ReportSection, finding, listing, top_rows, with_links
from delicious_assets.views.words import join_with_and, percent

Row = dict[str, Any]

_PROTOCOL_LABELS = {
    "unseen_users": "unseen users",
    "matched": "like degrees",
    "hard": "likeliest candidates",
    "suggested": "suggestions",
    "ranking": "all candidates",
    "time": "latest ties, pairs",
    "time_ranking": "latest ties, all",
    "time_newcomers": "newcomers, pairs",
    "time_newcomers_ranking": "newcomers, all",
}
_EVIDENCE_LABELS = {
    "both": "tags + bookmarks",
    "both+graph": "tags + bookmarks + ties",
    "graph": "ties",
    "none": "nothing",
}
_LABEL_COLUMNS = (pl.col("Model").replace(MODEL_LABELS), pl.col("Sees").replace(_EVIDENCE_LABELS))
_BASELINE_PHRASES = {
    "always_tie": "calling every pair a tie",
    "random_traits": "random numbers for each user",
    "adamic_adar": "shared friends alone",
    "most_popular": "choosing the most popular",
}
_VERDICT_PHRASES = {"holds": "holds", "fails": "fails", "level": "is within the noise"}


def _protocol_scores(protocol: str, link_scores: Query) -> dict[tuple[str, str], Row]:
    """Return one protocol's rows of scores, keyed by (evidence, model)."""
    return {
        (row["evidence"], row["model"]): row for row in link_scores.pl().filter(protocol=protocol).to_dicts()
    }


def _best_baseline(rows: dict[tuple[str, str], Row], evidence: str, metric: str) -> tuple[Row, str]:
    """Return the row with the highest `metric` among baselines with this evidence, and a phrase for it."""
    best = max((row for row in rows.values() if row["evidence"] == evidence), key=lambda row: row[metric])
    return best, _BASELINE_PHRASES[best["model"]]


def _comparison_ending(lead: float, error: float | None) -> str:
    """Return a sentence's ending: a full stop if the lead exceeds two standard errors, else a caveat."""
    if error is not None and lead > 2 * error:
        return "."
    return ", so it does no better." if lead <= 0 else ", a lead that is within the noise."


def _gain_ending(model: Row) -> str:
    """Return the ending of a sentence about a ranking model, according to its gain over the baseline."""
    return _comparison_ending(model["gain"] or 0, model["gain_se"])


def _compare_f1(model: Row, baseline: Row, name: str) -> str:
    """Return the phrase "F1 x, against y for `name`", with a caveat if the lead is not clear."""
    error = hypot(model["f1_std"], baseline["f1_std"]) / sqrt(model["folds"])
    lead = model["f1"] - baseline["f1"]
    return f"F1 {model['f1']:.2f}, against {baseline['f1']:.2f} for {name}{_comparison_ending(lead, error)}"


@finding("These data cannot show who will connect", analysis="future ties")
def prediction(link_scores: Query) -> Iterator[str]:
    """State how the boosted trees compare with their baselines under each of the harder protocols."""
    links = "follows" if "follows" in link_scores.pl()["target"] else "mutual ties"
    if suggested := _protocol_scores("suggested", link_scores):
        rival, name = _best_baseline(suggested, "graph", "recall_at_10")
        recall = suggested[GRAPH_TREES]["recall_at_10"]
        answer = "Mostly" if recall > 0.5 else "In part" if recall > 0.05 else "Hardly"
        yield (
            f"{answer}: when we hid some of each user's {links}, ten suggested people included "
            f"{percent(recall)} of them, against {percent(rival['recall_at_10'])} for {name}"
            f"{_gain_ending(suggested[GRAPH_TREES])}"
        )
    if unseen := _protocol_scores("unseen_users", link_scores):
        yield (
            f"For users whom it has never seen, a model of bookmarks, tags and their times finds hidden "
            f"{links} with {_compare_f1(unseen[POST_TREES], *_best_baseline(unseen, 'none', 'f1'))}"
        )
    if matched := _protocol_scores("matched", link_scores):
        yield (
            f"Among pairs of equally well connected users, a model that also knows the other {links} has "
            f"{_compare_f1(matched[GRAPH_TREES], *_best_baseline(matched, 'graph', 'f1'))}"
        )
    if hard := _protocol_scores("hard", link_scores):
        rival, name = _best_baseline(hard, "graph", "mrr")
        yield (
            f"Among a user's likeliest candidates, such a model puts hidden {links} at a mean reciprocal "
            f"rank of {hard[GRAPH_TREES]['mrr']:.2f}, against {rival['mrr']:.2f} for {name}"
            f"{_gain_ending(hard[GRAPH_TREES])}"
        )
    # Newcomers have no ties to read, so they get the model that needs none, as in the suggestions.
    groups = [("time", GRAPH_TREES, "users who had one before"), ("time_newcomers", POST_TREES, "newcomers")]
    areas = [
        f"{rows[model]['roc_auc']:.2f} for {who} (the better baseline has {rival['roc_auc']:.2f})"
        for protocol, model, who in groups
        if (rows := _protocol_scores(protocol, link_scores))
        and (rival := _best_baseline(rows, "graph", "roc_auc")[0])
    ]
    if areas:
        yield f"The latest {links} are foreseen with ROC-AUC {join_with_and(areas)}."


@finding("")
def against_the_paper(paper_link_scores: Query) -> Iterator[str]:
    """State the scores under the paper's protocol, and whether tags and bookmarks together beat either."""
    paper = _protocol_scores("paper", paper_link_scores)
    aligned = paper["both", "aligned_svm"]
    published = (
        f", where it reported {aligned['published_f1']:.3f} on its own data"
        if aligned["published_f1"]
        else ""
    )
    yield (
        f"Under the paper's easier protocol its aligned SVM has F1 {aligned['f1']:.2f}{published}. A "
        f"constant answer has {paper[ALWAYS_TIE]['f1']:.2f}."
    )
    cases = [
        f"{_VERDICT_PHRASES[row['verdict']]} with the {'plain' if row['case'] == 'svm' else 'aligned'} SVM "
        f"(F1 {row['f1']:.2f}, against {row['rival_f1']:.2f} from {row['rival_evidence']} alone)"
        for row in paper_claims(paper_link_scores.pl()).filter(claim="both beats either").to_dicts()
    ]
    yield f"Its finding that tags and bookmarks together beat either alone {join_with_and(cases)}."


@finding("")
def control_under_the_papers_protocol(link_scores: Query) -> Iterator[str]:
    """State what a model scores under the paper's protocol by remembering users."""
    control = _protocol_scores("paper", link_scores)[RANDOM_TRAITS]
    yield (
        f"Under the paper's protocol, random numbers for each user have F1 {control['f1']:.2f}. Such a model "
        "can only remember users, so judge that protocol's scores against it."
    )


@listing(
    "Suggested ties",
    "The best suggestion for each of the most followed users, with the rarest things that the two have in "
    "common.",
)
def suggested_ties(predicted_links: Query, user_popularity: Query, titles: Query) -> pl.DataFrame:
    """List the best suggested tie of each of the most followed users, with what the two share."""
    rows = top_rows(
        """SELECT user_id AS "User", candidate_id AS "Suggested", shared_friends AS "Shared friends",
            shared_tags AS "Shared tags", shared_bookmarks[1] AS "Bookmark"
        FROM links JOIN users USING (user_id) WHERE links.rank = 1 ORDER BY users.rank, user_id""",
        links=predicted_links,
        users=user_popularity,
    )
    return with_links(rows, titles)


@listing(
    "The two findings of Chen et al. about ties",
    "Under the paper's protocol. A finding holds or fails when the two scores are over two standard "
    "errors apart.",
    paper="Section 5.2: both hold in every case.",
)
def link_claims(paper_link_scores: Query) -> pl.DataFrame:
    """List the verdict on each case of the paper's two claims, with both F1 scores."""
    return paper_claims(paper_link_scores.pl()).select(
        Finding="claim",
        With=pl.col("case").replace(MODEL_LABELS | _EVIDENCE_LABELS),
        F1="f1",
        Against="rival_f1",
        Here=pl.col("verdict").replace(_VERDICT_PHRASES),
    )


@listing(
    "Scores on random pairs",
    "Means over the folds, under the paper's protocol. Guessing has a ROC-AUC of 0.5.",
    paper="Table 5 is in the last column; its data differ.",
)
def paper_scores(link_scores: Query) -> pl.DataFrame:
    """List every model's scores under the paper's protocol, beside the published F1."""
    return top_rows(
        """SELECT model AS "Model", evidence AS "Sees", f1 AS "F1", round(f1_std, 3) AS "±",
            "precision" AS "Precision", recall AS "Recall", roc_auc AS "ROC-AUC", published_f1 AS "Paper's F1"
        FROM t WHERE protocol = 'paper' ORDER BY f1 DESC, 1, 2""",
        t=link_scores,
    ).with_columns(_LABEL_COLUMNS)


@listing(
    "Scores on the harder tests",
    "The baselines are Adamic-Adar, which counts shared friends and weighs those with few ties most, and "
    "simply choosing the most popular users. Of the paper's SVMs, only the aligned one on both is listed.",
)
def harder_scores(link_scores: Query) -> pl.DataFrame:
    """List the models' scores under every protocol but the paper's."""
    rows = sql(
        """SELECT protocol AS "Test", model AS "Model", evidence AS "Sees", f1 AS "F1", roc_auc AS "ROC-AUC",
            mrr AS "MRR", recall_at_10 AS "Recall at 10"
        FROM t JOIN tests USING (protocol)
        WHERE model NOT LIKE '%svm%' OR (evidence, model) = ('both', 'aligned_svm')
        ORDER BY place, coalesce(f1, mrr) DESC, 2, 3""",
        t=link_scores,
        tests=pl.DataFrame({"protocol": list(_PROTOCOL_LABELS)}).with_row_index("place"),
    )
    return rows.pl().with_columns(*_LABEL_COLUMNS, pl.col("Test").replace(_PROTOCOL_LABELS))


SECTION = ReportSection(
    "links",
    "Can we tell who will connect?",
    "A tie is two users who follow each other or, where those are few, any follow. Some ties are hidden, and "
    "models try to find them again from what the users saved, how they tagged it and, for some, whom else "
    "they know. The paper here is that of Chen et al., whose protocol tests random pairs of users.",
    position=60,
    findings=(prediction, against_the_paper, control_under_the_papers_protocol),
    exhibits=(link_controls, suggested_ties),
    details={
        "The paper's protocol": (link_prediction, link_claims, paper_scores),
        "Ranking everyone, the latest ties, and all scores": (link_ranking, harder_scores),
    },
)
