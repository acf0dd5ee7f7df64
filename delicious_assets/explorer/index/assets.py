"""Declares the steps that build the explorer's indexes."""

from delicious_assets.build import Tables, table_asset
from delicious_assets.compute.engine import Query, Rows, spill, sql
from delicious_assets.compute.placeholders import is_placeholder_sql
from delicious_assets.explorer.index.neighbours import tag_neighbours_and_months
from delicious_assets.explorer.index.search import search_index, titled_bookmarks, without_own_texts
from delicious_assets.explorer.index.tables import NEIGHBOURS
from delicious_assets.semantics.focus.settings import NetworkSettings
from delicious_assets.views.totals import totals


def every_tag_and_bookmark_can_be_found(search_index: Query, study_totals: Query) -> Rows:
    """The search has one row for each of the study's tags and bookmarks."""
    return sql(
        f"""FROM (
                SELECT count(*) AS listed FROM everything
                WHERE kind = 'tag' OR (kind = 'bookmark' AND NOT {is_placeholder_sql("name")})
            ), totals WHERE listed <> tags + bookmarks""",
        everything=search_index,
        totals=study_totals,
    )


@table_asset(
    group="what_was_found/explorer",
    tables=["search_index", "bookmark_index", "study_totals"],
    checks=[every_tag_and_bookmark_can_be_found],
)
def name_indexes(
    user_popularity: Query,
    bookmark_popularity: Query,
    bookmark_codes: Query,
    tag_popularity: Query,
    titles: Query,
    posts: Query,
    messages: Query,
    follows: Query,
    accounts: Query,
) -> Tables:
    """Build the search index, the index of bookmarks' titles, and the one row of the study's totals."""
    # A join and a sort in one query can run out of memory, so each is written out before the next.
    bookmarks = spill(titled_bookmarks(bookmark_codes, titles))
    users = sql(
        "SELECT user_id, posts, handle FROM u LEFT JOIN a USING (user_id)", u=user_popularity, a=accounts
    )
    counts = totals(user_popularity, bookmark_popularity, tag_popularity, follows)
    return {
        "search_index": spill(search_index(users, tag_popularity, without_own_texts(bookmarks, messages))),
        "bookmark_index": bookmarks,
        "study_totals": sql(
            f"""SELECT {", ".join(f"{count:d} AS {noun}s" for noun, count in counts.items())},
                    min(posted_at) AS first_post_at, max(posted_at) AS last_post_at
                FROM posts""",
            posts=posts,
        ),
    }


# The explorer reads all three sorted copies, so that building its group must build the other two as well.
@table_asset(group="what_was_found/explorer", deps=["posts_by_user", "posts_by_bookmark"])
def posts_by_tag(posts: Query) -> Rows:
    """Return one row for each tag of each post, to be stored in order of tag."""
    return sql("SELECT * EXCLUDE (tags), unnest(tags) AS tag FROM posts", posts=posts)


@table_asset(group="what_was_found/explorer", tables=["tag_neighbours", "tag_months"])
def tag_indexes(
    posts: Query, monthly_tags: Query, tag_popularity: Query, networks: NetworkSettings
) -> Tables:
    """Build each tag's most frequent neighbours, and its posts and new neighbours by month."""
    neighbours, months = tag_neighbours_and_months(
        posts, monthly_tags, tag_popularity, top_k=NEIGHBOURS, max_tags=networks.max_tags
    )
    return {"tag_neighbours": neighbours, "tag_months": months}
