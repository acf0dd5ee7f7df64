"""This step builds the table of how early each user is to bookmarks that catch on."""

from delicious_assets.build import Tables, table_asset, tables_of
from delicious_assets.compute.engine import Query, Rows, sql
from delicious_assets.mining.popularity.settings import PopularitySettings
from delicious_assets.mining.trendsetters import scores


def early_saves_add_up_to_their_chances(trendsetters: Query) -> Rows:
    """Over all users, as many saves are early as are expected to be."""
    return sql(
        """SELECT sum(early) AS observed, sum(expected) AS by_chance FROM users
           HAVING abs(observed - by_chance) > 1e-6 * by_chance""",
        users=trendsetters,
    )


@table_asset(group="how_users_behave/surprise", checks=[early_saves_add_up_to_their_chances])
def trendsetters(posts: Query, earlier_saves: Query, settings: PopularitySettings) -> Tables:
    """Build the table that tests each user for saving popular bookmarks earlier than chance predicts."""
    return tables_of(scores.trendsetters(posts, earlier_saves, early=settings.early), trendsetters="users")
