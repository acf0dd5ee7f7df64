"""Builds the report's details on surprise and expertise (Chen et al. 2008, section 3.3)."""

import polars as pl

from delicious_assets.compute.engine import Query
from delicious_assets.mining.surprise.figures import early_adoptions_by_rank
from delicious_assets.views.exhibits import ReportSection, listing, top_rows, with_links

_FINDS_SHOWN = 5


@listing(
    "The most surprising users",
    "Surprise is the gap between a user's early adoptions and those expected at their rank, over the "
    "expected. It mostly measures how much a user posts: a page that nobody else saves is an early "
    "adoption, and on real sites much the same users lead with time reversed. It is no evidence of being "
    "early.",
    paper="Table 4: scores of 896, 144, 85, 79 and 72, at ranks from 10,067 to 61,354.",
)
def surprising(surprising_users: Query) -> pl.DataFrame:
    """List the users whose early adoptions are furthest from what their rank predicts."""
    return top_rows(
        """SELECT user_id AS "User", rank AS "Rank", fans AS "Fans", observed AS "Early",
            round(expected, 1) AS "Expected", round(surprise, 2) AS "Surprise",
            observed_finds AS "Early finds", round(expected_finds, 1) AS "Expected early finds"
        FROM t ORDER BY surprise DESC, user_id""",
        t=surprising_users,
    )


@listing("What they saved early", f"Of the bookmarks that each saved early, the {_FINDS_SHOWN} most saved.")
def finds(surprise_evidence: Query, surprising_users: Query, titles: Query) -> pl.DataFrame:
    """List, for each of the most surprising users, the most saved bookmarks that they saved early."""
    rows = top_rows(
        f"""SELECT user_id AS "User", bookmark AS "Bookmark", place AS "Place", users AS "Savers in the end"
        FROM evidence JOIN scores USING (user_id)
        QUALIFY row_number() OVER (PARTITION BY user_id ORDER BY users DESC, bookmark) <= {_FINDS_SHOWN}
        ORDER BY surprise DESC, user_id, users DESC, bookmark""",
        evidence=surprise_evidence,
        scores=surprising_users,
    )
    return with_links(rows, titles)


@listing(
    "The fits behind the expectations",
    "Expected = coefficient × rank^−exponent. A low R² means that rank says little about being early.",
    paper="41.81 and 0.4229 for early adoptions.",
)
def expectations(surprise_fits: Query) -> pl.DataFrame:
    """List the coefficient, exponent and R² of the power laws that give the expected counts."""
    return top_rows(
        """SELECT replace(quantity, '_', ' ') AS "Count", round(coefficient, 2) AS "Coefficient",
            exponent AS "Exponent", r_squared AS "R²", users AS "Users fitted", zeros AS "Users with none"
        FROM t ORDER BY 1""",
        t=surprise_fits,
    )


@listing(
    "The experts",
    "SPEAR rewards saving early what others come to value, but it also grows with the number of posts, which "
    "stands beside it, and an account that copies the most saved links can lead it.",
)
def experts(user_expertise: Query) -> pl.DataFrame:
    """List the users with the most SPEAR expertise, unless the scores have collapsed onto a few users."""
    return top_rows(
        """SELECT user_id AS "User", rank AS "Rank", round(100 * expertise, 2) AS "Share of expertise, %",
            posts AS "Posts" FROM t WHERE NOT is_collapsed ORDER BY rank, user_id""",
        t=user_expertise,
    )


@listing(
    "The most surprising bookmarks",
    "Given over twice the tags expected at their rank by savers: pages that are hard to describe, or tag "
    "stuffing.",
)
def overtagged_bookmarks(surprising_bookmarks: Query, titles: Query) -> pl.DataFrame:
    """List the bookmarks that were given over twice the tags expected at their rank."""
    rows = top_rows(
        """SELECT bookmark AS "Bookmark", users AS "Savers", observed AS "Tags given",
            round(expected, 1) AS "Expected", round(surprise, 2) AS "Surprise"
        FROM t WHERE surprise > 1 ORDER BY surprise DESC, bookmark""",
        t=surprising_bookmarks,
    )
    return with_links(rows, titles)


@listing(
    "The most surprising tags",
    "On over twice the posts expected at their rank by users: a few people's habit, an import or spam.",
)
def overused_tags(surprising_tags: Query) -> pl.DataFrame:
    """List the tags that are on over twice the posts expected at their rank."""
    return top_rows(
        """SELECT tag AS "Tag", users AS "Users", observed AS "Posts", round(expected, 1) AS "Expected",
            round(surprise, 2) AS "Surprise" FROM t WHERE surprise > 1 ORDER BY surprise DESC, tag""",
        t=surprising_tags,
    )


SECTION = ReportSection(
    "standing_out",
    position=40,
    details={
        "Early finds and expertise": (experts,),
        "Surprising users, bookmarks and tags, as Chen et al. define them": (
            *(early_adoptions_by_rank, surprising, finds, expectations),
            *(overtagged_bookmarks, overused_tags),
        ),
    },
)
