"""Who will connect: the first paper's section 5."""

from collections.abc import Iterator
from math import hypot, sqrt
from typing import Any

import polars as pl

from delicious_assets.compute.engine import Query, sql
from delicious_assets.mining.links.figures import MODELS, link_controls, link_prediction, link_ranking
from delicious_assets.mining.links.models import ALWAYS_TIE, GRAPH_TREES, POST_TREES, RANDOM_TRAITS
from delicious_assets.mining.links.summary import paper_claims
from delicious_assets.views.exhibits import ReportSection, finding, listing, top, with_links
from delicious_assets.views.words import joined, percent

Row = dict[str, Any]

_PROTOCOLS = {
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
_EVIDENCE = {
    "both": "tags + bookmarks",
    "both+graph": "tags + bookmarks + ties",
    "graph": "ties",
    "none": "nothing",
}
_IN_WORDS = (pl.col("Model").replace(MODELS), pl.col("Sees").replace(_EVIDENCE))
_BASELINES = {
    "always_tie": "calling every pair a tie",
    "random_traits": "random numbers for each user",
    "adamic_adar": "shared friends alone",
    "most_popular": "choosing the most popular",
}
_VERDICTS = {"holds": "holds", "fails": "fails", "level": "is within the noise"}


def _under(protocol: str, link_scores: Query) -> dict[tuple[str, str], Row]:
    return {
        (row["evidence"], row["model"]): row for row in link_scores.pl().filter(protocol=protocol).to_dicts()
    }


def _best_baseline(rows: dict[tuple[str, str], Row], evidence: str, metric: str) -> tuple[Row, str]:
    best = max((row for row in rows.values() if row["evidence"] == evidence), key=lambda row: row[metric])
    return best, _BASELINES[best["model"]]


def _caveat(lead: float, error: float | None) -> str:
    """The end of a sentence that has set a model beside its baseline."""
    if error is not None and lead > 2 * error:
        return "."
    return ", so it does no better." if lead <= 0 else ", a lead that is within the noise."


def _gain(model: Row) -> str:
    return _caveat(model["gain"] or 0, model["gain_se"])


def _f1s(model: Row, baseline: Row, name: str) -> str:
    error = hypot(model["f1_std"], baseline["f1_std"]) / sqrt(model["folds"])
    lead = model["f1"] - baseline["f1"]
    return f"F1 {model['f1']:.2f}, against {baseline['f1']:.2f} for {name}{_caveat(lead, error)}"


@finding("No ties were predicted")
def prediction(link_scores: Query) -> Iterator[str]:
    links = "follows" if "follows" in link_scores.pl()["target"] else "mutual ties"
    if unseen := _under("unseen_users", link_scores):
        yield (
            f"For users whom it has never seen, a model of bookmarks, tags and their times finds hidden "
            f"{links} with {_f1s(unseen[POST_TREES], *_best_baseline(unseen, 'none', 'f1'))}"
        )
    if matched := _under("matched", link_scores):
        yield (
            f"Among pairs of equally well connected users, a model that also knows the other {links} has "
            f"{_f1s(matched[GRAPH_TREES], *_best_baseline(matched, 'graph', 'f1'))}"
        )
    if hard := _under("hard", link_scores):
        suggested = _under("suggested", link_scores)
        rival, name = _best_baseline(hard, "graph", "mrr")
        yield (
            f"Among a user's likeliest candidates, such a model puts hidden {links} at a mean reciprocal "
            f"rank of {hard[GRAPH_TREES]['mrr']:.2f}, against {rival['mrr']:.2f} for {name}"
            f"{_gain(hard[GRAPH_TREES])}"
        )
        rival, name = _best_baseline(suggested, "graph", "recall_at_10")
        yield (
            f"Its ten suggestions hold {percent(suggested[GRAPH_TREES]['recall_at_10'])} of a user's hidden "
            f"{links}, against {percent(rival['recall_at_10'])} for {name}{_gain(suggested[GRAPH_TREES])}"
        )
    # Newcomers have no ties to read, so they get the model that needs none, as in the suggestions.
    groups = [("time", GRAPH_TREES, "users who had one before"), ("time_newcomers", POST_TREES, "newcomers")]
    areas = [
        f"{rows[model]['roc_auc']:.2f} for {who} (the better baseline has {rival['roc_auc']:.2f})"
        for protocol, model, who in groups
        if (rows := _under(protocol, link_scores)) and (rival := _best_baseline(rows, "graph", "roc_auc")[0])
    ]
    if areas:
        yield f"The latest {links} are foreseen with ROC-AUC {joined(areas)}."


@finding("")
def against_the_paper(link_scores: Query) -> Iterator[str]:
    paper = _under("paper", link_scores)
    aligned, control = paper["both", "aligned_svm"], paper[RANDOM_TRAITS]
    published = (
        f", where it reported {aligned['published_f1']:.3f} on its own data"
        if aligned["published_f1"]
        else ""
    )
    yield (
        f"Under the paper's easier protocol its aligned SVM has F1 {aligned['f1']:.2f}{published}. Random "
        f"numbers for each user score {control['f1']:.2f} there, and a constant answer "
        f"{paper[ALWAYS_TIE]['f1']:.2f}."
    )
    cases = [
        f"{_VERDICTS[row['verdict']]} with the {'plain' if row['case'] == 'svm' else 'aligned'} SVM "
        f"(F1 {row['f1']:.2f}, against {row['rival_f1']:.2f} from {row['rival_evidence']} alone)"
        for row in paper_claims(link_scores.pl()).filter(claim="both beats either").to_dicts()
    ]
    yield f"Its finding that tags and bookmarks together beat either alone {joined(cases)}."


@listing(
    "Suggested ties",
    "The best suggestion for each of the most followed users, with the rarest things that the two have in "
    "common.",
)
def suggested_ties(predicted_links: Query, user_popularity: Query, titles: Query) -> pl.DataFrame:
    rows = top(
        """SELECT user_id AS "User", candidate_id AS "Suggested", shared_friends AS "Shared friends",
            shared_tags AS "Shared tags", shared_bookmarks[1] AS "Bookmark"
        FROM links JOIN users USING (user_id) WHERE links.rank = 1 ORDER BY users.rank, user_id""",
        links=predicted_links,
        users=user_popularity,
    )
    return with_links(rows, titles)


@listing(
    "The paper's two findings about ties",
    "Under the paper's protocol. A finding holds or fails when the two scores are over two standard "
    "errors apart.",
    paper="Section 5.2: both hold in every case.",
)
def link_claims(link_scores: Query) -> pl.DataFrame:
    return paper_claims(link_scores.pl()).select(
        Finding="claim",
        With=pl.col("case").replace(MODELS | _EVIDENCE),
        F1="f1",
        Against="rival_f1",
        Here=pl.col("verdict").replace(_VERDICTS),
    )


@listing(
    "Scores on random pairs",
    "Means over the folds, under the paper's protocol. Guessing has a ROC-AUC of 0.5.",
    paper="Table 5 is in the last column; its data differ.",
)
def paper_scores(link_scores: Query) -> pl.DataFrame:
    return top(
        """SELECT model AS "Model", evidence AS "Sees", f1 AS "F1", round(f1_std, 3) AS "±",
            "precision" AS "Precision", recall AS "Recall", roc_auc AS "ROC-AUC", published_f1 AS "Paper's F1"
        FROM t WHERE protocol = 'paper' ORDER BY f1 DESC, 1, 2""",
        t=link_scores,
    ).with_columns(_IN_WORDS)


@listing(
    "Scores on the harder tests",
    "The baselines are Adamic-Adar, which counts shared friends and weighs those with few ties most, and "
    "simply choosing the most popular users. Of the paper's SVMs, only the aligned one on both is listed.",
)
def harder_scores(link_scores: Query) -> pl.DataFrame:
    rows = sql(
        """SELECT protocol AS "Test", model AS "Model", evidence AS "Sees", f1 AS "F1", roc_auc AS "ROC-AUC",
            mrr AS "MRR", recall_at_10 AS "Recall at 10"
        FROM t JOIN tests USING (protocol)
        WHERE model NOT LIKE '%svm%' OR (evidence, model) = ('both', 'aligned_svm')
        ORDER BY place, coalesce(f1, mrr) DESC, 2, 3""",
        t=link_scores,
        tests=pl.DataFrame({"protocol": list(_PROTOCOLS)}).with_row_index("place"),
    )
    return rows.pl().with_columns(*_IN_WORDS, pl.col("Test").replace(_PROTOCOLS))


SECTION = ReportSection(
    "links",
    "Who will connect?",
    "A tie is two users who follow each other or, where those are few, any follow. Some ties are hidden, and "
    "models try to find them again from what the users saved, how they tagged it and, for some, whom else "
    "they know.",
    position=60,
    findings=(prediction, against_the_paper),
    exhibits=(link_controls, suggested_ties),
    details={
        "The paper's protocol": (link_prediction, link_claims, paper_scores),
        "Ranking everyone, the latest ties, and all scores": (link_ranking, harder_scores),
    },
)
