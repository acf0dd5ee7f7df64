"""This part of the report shows how well tags are suggested."""

from collections.abc import Iterator

import polars as pl

from delicious_assets.common.baselines.charts import baseline_bar_chart
from delicious_assets.compute.engine import Query
from delicious_assets.views.exhibits import Chart, ReportSection, figure, finding, listing
from delicious_assets.views.words import percent

_MODELS = {
    "suggested": "Suggested",
    "ridge_with_title": "Ridge regression with titles",
    "ridge": "Ridge regression",
    "bll": "BLL and bookmark’s tags",
    "most_popular": "Most popular",
}
_BASELINE_PHRASES = {
    "ridge_with_title": "a ridge regression on the user, the address and the title",
    "ridge": "a ridge regression on the user and the address",
    "bll": "the user’s frequent and recent tags with the bookmark’s",
}
_PROTOCOLS = {"latest_post": "Each user’s latest post", "cut_in_time": "After a cut in time"}
_REQUESTS = {"all": "All", "new_user": "New user", "new_bookmark": "New bookmark"}


@finding("Tag suggestions were not judged")
def tag_accuracy(tag_suggestion_scores: Query) -> Iterator[str]:
    """Yield a sentence for each test that compares the suggestions' F1 with the baselines'."""
    scores = tag_suggestion_scores.pl().filter(requests="all")
    for protocol, opening in _PROTOCOLS.items():
        if rows := scores.filter(protocol=protocol).rows_by_key("model", named=True, unique=True):
            f1 = {model: f"{row['f1_at_5']:.2f}" for model, row in rows.items()}
            _, best = max((rows[model]["f1_at_5"], model) for model in _BASELINE_PHRASES if model in rows)
            caveat = "" if rows[best]["is_beaten"] else " They are not clearly better than that simple rule."
            yield (
                f"{opening.replace('Each', 'For each')}, five suggested tags have F1 {f1['suggested']}, "
                f"against {f1['most_popular']} for the most popular and {f1[best]} for "
                f"{_BASELINE_PHRASES[best]}.{caveat}"
            )


@figure(
    "How well tags are suggested",
    "Five tags are suggested for posts that were hidden. After the cut, which hides the last tenth of all "
    "posts, nothing later is seen. BLL is the user’s frequent and recent tags. Ridge regression reads "
    "the user and the address. Whiskers are two standard errors.",
)
def tag_suggestions(tag_suggestion_scores: Query) -> list[Chart]:
    """Draw the F1 of the suggestions beside the baselines', in one panel for each test."""
    scores = tag_suggestion_scores.pl().filter(requests="all")
    return [
        panel
        for protocol, title in _PROTOCOLS.items()
        for panel in baseline_bar_chart(
            scores.filter(protocol=protocol), "f1_at_5", _MODELS, "F1 at 5", title
        )
    ]


@listing("Scores of suggested tags", "A user or a bookmark is new if the model saw no tagged post of theirs.")
def tag_scores(tag_suggestion_scores: Query) -> pl.DataFrame:
    """List F1 and nDCG for every test, group of requests and model."""
    scores = tag_suggestion_scores.pl()
    return scores.sort("protocol", "requests", "model", descending=[True, False, True]).select(
        pl.col("protocol").replace(_PROTOCOLS).alias("Test"),
        pl.col("requests").replace(_REQUESTS).alias("Posts"),
        pl.col("model").replace(_MODELS).alias("Model"),
        pl.col("f1_at_5").alias("F1 at 5"),
        pl.col("ndcg_at_10").alias("nDCG at 10"),
        pl.col("users").alias("Users"),
    )


@finding("", analysis="tag suggestions")
def tags_found(tag_suggestion_scores: Query) -> Iterator[str]:
    """Say in plain words how many of a new post's tags are suggested, beside the best simple rule."""
    scores = tag_suggestion_scores.pl().filter(requests="all")
    # The cut in time is the harder test, and its name sorts first.
    scores = scores.filter(pl.col("protocol") == pl.min("protocol"))
    found, rivals = scores.filter(model="suggested")["recall_at_5"], scores.remove(model="suggested")
    for recall in found:
        caveat = "" if rivals["is_beaten"].all() else " They are not clearly better."
        yield (
            f"Five suggested tags include {percent(recall)} of the tags that a user gives a new post, "
            f"against {percent(max(rivals['recall_at_5']))} for the best simple rule.{caveat}"
        )


SECTION = ReportSection(
    "suggestions",
    "How well can we make suggestions?",
    "We suggest tags for a post, bookmarks for a user, and people with like interests. Each kind of "
    "suggestion is tested on posts that were hidden from it, beside simpler rules. A cut in time hides the "
    "latest posts.",
    position=65,
    findings=(tags_found, tag_accuracy),
    exhibits=(tag_suggestions,),
    details={"Examples, and all scores": (tag_scores,)},
)
