"""Defines the report's findings, figure and examples on suggested bookmarks."""

from collections.abc import Iterator

import polars as pl

from delicious_assets.common.baselines.charts import baseline_bar_chart
from delicious_assets.compute.engine import Query
from delicious_assets.views.exhibits import (
    Chart,
    ReportSection,
    figure,
    finding,
    listing,
    top_rows,
    with_links,
)
from delicious_assets.views.words import join_with_and

_MODEL_LABELS = {
    "suggested": "Suggested",
    "ease": "EASE",
    "ials": "iALS",
    "most_popular": "Most saved",
    "recently_popular": "Most saved lately",
}
_RIVALS = {
    "most_popular": "the most saved",
    "recently_popular": "the most saved lately",
    "ease": "EASE",
    "ials": "iALS",
}


@finding("Bookmark suggestions were not judged", analysis="recommendations")
def bookmark_accuracy(bookmark_suggestion_scores: Query) -> Iterator[str]:
    """State the suggestions' recall beside that of the baselines."""
    scores = bookmark_suggestion_scores.pl()
    recall = {model: f"{value:.1%}" for model, value in scores.select("model", "recall_at_10").rows()}
    if set(recall.values()) == {"0.0%"}:
        yield "No method predicts which bookmarks a user saves next: ten suggestions include under 0.1%."
        return
    unbeaten = scores.filter(~pl.col("is_beaten"))["model"]
    rivals = [name for model, name in _RIVALS.items() if model in unbeaten]
    caveat = f" The suggestions are not clearly better than {join_with_and(rivals)}." if rivals else ""
    yield (
        f"Ten suggested bookmarks include {recall['suggested']} of what a user saves next (their recall), "
        f"against {recall['most_popular']} for the most saved and {recall['recently_popular']} for the most "
        f"saved lately. The standard methods EASE and iALS reach {recall['ease']} and {recall['ials']}."
        f"{caveat}"
    )


@figure(
    "How well bookmarks are suggested",
    "The last tenth of all posts is hidden. Recall is the share of a user’s hidden bookmarks, counting ten "
    "at most, that ten suggestions hold; one that was unknown before the cut is a miss. Whiskers are two "
    "standard errors.",
    columns=1,
)
def bookmark_suggestions(bookmark_suggestion_scores: Query) -> list[Chart]:
    """Draw the recall at 10 of the suggestions and of the baselines as bars."""
    return baseline_bar_chart(
        bookmark_suggestion_scores.pl(), "recall_at_10", _MODEL_LABELS, "Recall at 10, %", scale=100
    )


@listing("Suggested bookmarks", "The best suggestion for each of the most active users.")
def offers(suggested_bookmarks: Query, user_popularity: Query, titles: Query) -> pl.DataFrame:
    """List the best suggested bookmark of each of the most active users, with the reason."""
    rows = top_rows(
        """SELECT user_id AS "User", bookmark AS "Bookmark", reason AS "Why"
        FROM offers JOIN users USING (user_id) WHERE offers.rank = 1 ORDER BY posts DESC, user_id""",
        offers=suggested_bookmarks,
        users=user_popularity,
    )
    return with_links(rows, titles)


SECTION = ReportSection(
    "suggestions",
    position=66,
    findings=(bookmark_accuracy,),
    exhibits=(bookmark_suggestions,),
    details={"Examples, and all scores": (offers,)},
)
