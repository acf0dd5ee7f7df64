"""Defines the report's findings and examples on similar users."""

from collections.abc import Iterator

import polars as pl

from delicious_assets.compute.engine import Query
from delicious_assets.mining.interests.figures import like_interests
from delicious_assets.views.exhibits import ReportSection, finding, listing, top_rows


@finding("People with like interests were not judged")
def likeness(similar_user_scores: Query) -> Iterator[str]:
    """State how similar users compare with baselines on follows, or else on the hidden bookmarks."""
    scores = similar_user_scores.pl()
    if followed := dict(scores.filter(test="follows").select("model", "score").rows()):
        yield (
            f"Users follow {followed['nearest']:.1%} of the people whose interests are most like theirs, "
            f"against {followed['most_shared']:.1%} of those with whom they share most bookmarks and "
            f"{followed['random']:.1%} of people at random."
        )
    elif hidden := dict(scores.select("model", "score").rows()):
        yield (
            f"People most alike on half of the bookmarks have a similarity of {hidden['nearest']:.3f} "
            f"on the other half, against {hidden['as_active']:.3f} for another user's nearest and "
            f"{hidden['most_active']:.3f} for the most active."
        )


@listing(
    "People with like interests",
    "The most similar user for each of the most active, with what counts most towards it.",
)
def like_minds(similar_users: Query, user_popularity: Query) -> pl.DataFrame:
    """List the most similar user of each of the most active users, with the reason."""
    return top_rows(
        """SELECT user_id AS "User", other_id AS "Most like", score AS "Similarity", reason AS "Why"
        FROM pairs JOIN users USING (user_id) WHERE pairs.rank = 1 ORDER BY posts DESC, user_id""",
        pairs=similar_users,
        users=user_popularity,
    )


SECTION = ReportSection(
    "suggestions",
    position=67,
    findings=(likeness,),
    exhibits=(like_interests,),
    details={"Examples, and all scores": (like_minds,)},
)
