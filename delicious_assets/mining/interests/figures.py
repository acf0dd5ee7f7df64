"""Draws the figure that compares similar users with baselines."""

from delicious_assets.common.baselines.charts import baseline_bar_chart
from delicious_assets.compute.engine import Query
from delicious_assets.views.exhibits import Chart, figure

_MODEL_LABELS = {
    "nearest": "Like interests",
    "most_shared": "Most bookmarks shared",
    "most_active": "The most active",
    "as_active": "Another user's nearest",
    "random": "Anyone",
}


@figure(
    "Whether people with like interests are really alike",
    "Each user's nearest, beside four other ways to choose as many people. The search never sees follows. "
    "For the hidden half, it sees only the other half of the bookmarks. Whiskers are two standard errors.",
)
def like_interests(similar_user_scores: Query) -> list[Chart]:
    """Draw each model's score as bars, in a panel for follows and a panel for the hidden bookmarks."""
    scores = similar_user_scores.pl()
    follows, hidden = scores.filter(test="follows"), scores.filter(test="hidden_half")
    return [
        *baseline_bar_chart(follows, "score", _MODEL_LABELS, "Followed by the user, %", "Follows", 100),
        *baseline_bar_chart(hidden, "score", _MODEL_LABELS, "Similarity, %", "The hidden half", 100),
    ]
