"""Declares the steps that score surprise and expertise, and their checks."""

from delicious_assets.build import TableResult, Tables, table_asset, tables_of
from delicious_assets.compute.engine import Query, Rows, sql
from delicious_assets.compute.placeholders import is_placeholder_sql
from delicious_assets.mining.popularity.settings import PopularitySettings
from delicious_assets.mining.surprise import items, scores
from delicious_assets.mining.surprise.settings import SurpriseSettings
from delicious_assets.mining.surprise.spear import spear


def surprise_is_the_relative_gap(surprising_users: Query) -> Rows:
    """Expectations are positive, and surprise is |observed - expected| / expected."""
    return sql(
        "FROM users WHERE expected <= 0 OR abs(surprise * expected - abs(observed - expected)) > 1e-6",
        users=surprising_users,
    )


@table_asset(
    group="how_users_behave/surprise",
    tables=["surprising_users", "surprise_fits"],
    checks=[surprise_is_the_relative_gap],
)
def surprise(user_popularity: Query) -> Tables:
    """Score each user's early adoptions against what their rank by fans predicts."""
    return tables_of(scores.surprising_users(user_popularity), surprising_users="users", surprise_fits="fits")


def places_are_among_the_savers(surprise_evidence: Query) -> Rows:
    """A save's place lies between first and last."""
    return sql("FROM evidence WHERE place NOT BETWEEN 1 AND users", evidence=surprise_evidence)


@table_asset(group="how_users_behave/surprise", checks=[places_are_among_the_savers])
def surprise_evidence(
    surprising_users: Query,
    posts: Query,
    bookmark_popularity: Query,
    bookmark_codes: Query,
    titles: Query,
    early_finds: Query,
    earlier_saves: Query,
    settings: SurpriseSettings,
    popularity: PopularitySettings,
) -> TableResult:
    """List the bookmarks that the most surprising users saved early, with a note on the limits."""
    users, per_user = settings.evidence_users, settings.evidence_bookmarks
    saved = sql(
        f"""SELECT bookmark, title, users FROM bookmarks UNION ALL
            SELECT bookmark, title, users FROM codes LEFT JOIN titles USING (bookmark)
            WHERE {is_placeholder_sql()}""",
        bookmarks=bookmark_popularity,
        codes=bookmark_codes,
        titles=titles,
    )
    rows = scores.early_bookmarks_of_surprising_users(
        surprising_users,
        posts,
        saved,
        early_finds,
        earlier_saves,
        users=users,
        per_user=per_user,
        early=popularity.early,
    )
    if rows.is_empty():
        return TableResult(None, "No user has more early adoptions than expected for their fans.")
    return TableResult(
        rows,
        f"For the top {users:,} above expectation by each score (surprise.evidence_users), "
        f"up to {per_user:,} of their bookmarks (surprise.evidence_bookmarks).",
    )


@table_asset(group="how_users_behave/surprise")
def surprising_bookmarks(posts: Query, settings: SurpriseSettings) -> Tables:
    """Score each bookmark's number of tags against what its rank by savers predicts."""
    return tables_of(items.surprising_bookmarks(posts, settings=settings), surprising_bookmarks="items")


@table_asset(group="how_users_behave/surprise")
def surprising_tags(tag_popularity: Query, settings: SurpriseSettings) -> Tables:
    """Score each tag's number of posts against what its rank by users predicts."""
    return tables_of(items.surprising_tags(tag_popularity, settings=settings), surprising_tags="items")


def expertise_sums_to_one(user_expertise: Query) -> Rows:
    """Expertise is never negative, and sums to one."""
    return sql(
        """SELECT sum(expertise) AS total, min(expertise) AS least FROM users
           HAVING abs(total - 1) > 1e-6 OR least < 0""",
        users=user_expertise,
    )


@table_asset(group="how_users_behave/surprise", checks=[expertise_sums_to_one])
def user_expertise(posts: Query, bookmark_codes: Query, settings: SurpriseSettings) -> Tables:
    """Compute each user's SPEAR expertise."""
    return tables_of(spear(posts, bookmark_codes, settings=settings), user_expertise="users")
