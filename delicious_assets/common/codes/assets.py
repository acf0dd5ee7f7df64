"""Defines the step that encodes the posts as integers."""

from delicious_assets.build import Tables, table_asset
from delicious_assets.common.codes import CODED_TABLES, code_posts
from delicious_assets.compute.engine import Query, Rows, sql
from delicious_assets.compute.placeholders import is_placeholder_sql


def every_use_of_a_tag_is_coded(coded_tags: Query, tag_codes: Query) -> Rows:
    """The number of coded tag assignments equals the total in the monthly counts."""
    return sql(
        """FROM (SELECT count(*) AS coded FROM uses), (SELECT coalesce(sum(posts), 0) AS counted FROM tags)
           WHERE coded <> counted""",
        uses=coded_tags,
        tags=tag_codes,
    )


@table_asset(group="who_saved_what/codes", tables=CODED_TABLES, checks=[every_use_of_a_tag_is_coded])
def codes(posts: Query, monthly_activity: Query, monthly_bookmarks: Query, monthly_tags: Query) -> Tables:
    """Build the code tables of users, bookmarks and tags, and the posts and tag assignments in codes."""
    saved = sql(
        f"""SELECT bookmark, users FROM counts
            UNION ALL SELECT bookmark, 1 FROM posts WHERE {is_placeholder_sql()}""",
        counts=monthly_bookmarks,
        posts=posts,
    )
    return vars(code_posts(posts, monthly_activity, saved, monthly_tags))
