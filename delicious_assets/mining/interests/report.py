"""Defines the report's findings and examples on similar users."""

from collections.abc import Iterator

import polars as pl

from delicious_assets.compute.engine import Query
from delicious_assets.mining.interests.figures import like_interests
from delicious_assets.views.exhibits import ReportSection, finding, listing, top_rows
from delicious_assets.views.headlines import Headline, doublings


@finding("People with like interests were not judged", analysis="similar users")
def likeness(similar_user_scores: Query) -> Iterator[str]:
    """State how similar users compare with baselines on follows, or else on the hidden bookmarks."""
    scores = similar_user_scores.pl()
    if followed := dict(scores.filter(test="follows").select("model", "score").rows()):
        nearest, random = followed["nearest"], followed["random"]
        # Busy users resemble everyone and have many fans, so the match must also beat another user's matches.
        controls = scores.filter(pl.col("model").is_in(["random", "as_active"]), test="follows")
        is_clear = controls["is_beaten"].all()
        doubt = (
            f" They also follow {followed['as_active']:.1%} of another user's matches, so this does not show "
            "that shared interests matter."
        )
        yield Headline(
            f"Users follow {nearest:.1%} of the people whose interests are most like theirs, against "
            f"{random:.1%} of people picked at random.{'' if is_clear else doubt}",
            effect=doublings(nearest, random) if is_clear else 0,
            is_pattern=True,
            bars=[("Followed among the most alike", 100 * nearest), ("Among people at random", 100 * random)],
            unit="%",
        )
        yield f"Of those with whom they share most bookmarks, they follow {followed['most_shared']:.1%}."
    elif hidden := dict(scores.select("model", "score").rows()):
        verdict = "are" if scores["is_beaten"].all() else "are not clearly"
        yield (
            f"People who are matched on half of their bookmarks {verdict} more alike on the other half than "
            f"simple rules would give: their similarity is {hidden['nearest']:.3f}, against "
            f"{hidden['as_active']:.3f} for another user's matches and {hidden['most_active']:.3f} for the "
            "most active users."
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
