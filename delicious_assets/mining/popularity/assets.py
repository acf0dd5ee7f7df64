"""Declares the steps that rank users, bookmarks and tags and count early saves, and their checks."""

from delicious_assets.build import Tables, table_asset
from delicious_assets.common.codes import CODED_TABLES, CodedPosts
from delicious_assets.common.counts import tag_use
from delicious_assets.compute.engine import Query, Rows, spill, sql
from delicious_assets.compute.placeholders import is_placeholder_sql
from delicious_assets.mining.popularity import ranking
from delicious_assets.mining.popularity.settings import PopularitySettings


def savers_sum_to_posts(bookmark_popularity: Query, posts: Query) -> Rows:
    """Every post is one saver of one bookmark, unless it is a message without a link."""
    return sql(
        f"""FROM (SELECT coalesce(sum(users), 0) AS savers FROM bookmarks),
                (SELECT count(*) AS total FROM posts WHERE NOT {is_placeholder_sql()})
           WHERE savers <> total""",
        bookmarks=bookmark_popularity,
        posts=posts,
    )


def no_tag_has_more_posts_than_exist(tag_popularity: Query, posts: Query) -> Rows:
    """A tag has no more posts than the study, and no more bookmarks or users than posts."""
    return sql(
        "FROM tags t WHERE t.posts > (SELECT count(*) FROM posts) OR greatest(bookmarks, users) > t.posts",
        tags=tag_popularity,
        posts=posts,
    )


@table_asset(
    group="what_is_popular/distributions",
    tables=["bookmark_popularity", "message_popularity", "tag_popularity"],
    checks=[savers_sum_to_posts, no_tag_has_more_posts_than_exist],
    inputs=CODED_TABLES,
)
def bookmarks_and_tags(
    user_tags: Query, titles: Query, settings: PopularitySettings, **coded: Query
) -> Tables:
    """Build the popularity tables of bookmarks, messages and tags, which share one pass over the posts."""
    bookmark_tags = tag_use.bookmark_tags(CodedPosts(**coded), top=settings.bookmark_tags)
    return {
        "bookmark_popularity": ranking.bookmark_popularity(bookmark_tags, titles),
        "message_popularity": ranking.message_popularity(bookmark_tags, titles),
        "tag_popularity": ranking.tag_popularity(bookmark_tags, user_tags),
    }


@table_asset(group="what_is_popular/distributions", tables=["early_finds", "early_adoptions"])
def early_saves(
    posts: Query, bookmark_codes: Query, earlier_saves: Query, settings: PopularitySettings
) -> Tables:
    """Build the early saves of popular bookmarks, and each user's count of early saves."""
    finds = spill(ranking.early_finds(posts, bookmark_codes, earlier_saves, early=settings.early))
    return {
        "early_finds": finds,
        "early_adoptions": ranking.early_adoptions(
            posts, bookmark_codes, finds, earlier_saves, early=settings.early
        ),
    }


def fans_sum_to_follows(user_popularity: Query, follows: Query, accounts: Query) -> Rows:
    """Every follow is one fan of one user; after a crawl, fans are as the site states them."""
    return sql(
        """SELECT fans, total
           FROM (SELECT coalesce(sum(fans), 0) AS fans FROM users), (SELECT count(*) AS total FROM follows)
           WHERE fans <> total AND NOT EXISTS (FROM accounts WHERE has_whole_list IS NOT NULL)
           UNION ALL SELECT users.fans, accounts.fans FROM users JOIN accounts USING (user_id)
           WHERE accounts.fans IS NOT NULL AND users.fans IS DISTINCT FROM accounts.fans""",
        users=user_popularity,
        follows=follows,
        accounts=accounts,
    )


@table_asset(group="what_is_popular/distributions", checks=[fans_sum_to_follows])
def user_popularity(
    monthly_activity: Query,
    follows: Query,
    accounts: Query,
    early_adoptions: Query,
    user_tags: Query,
    settings: PopularitySettings,
) -> Rows:
    """Build the ranking of users by fans, with their posts, early saves and top tags."""
    return ranking.user_popularity(
        monthly_activity, follows, early_adoptions, user_tags, accounts=accounts, top=settings.user_tags
    )
