"""Finds the sites that posts and messages link to, and counts them."""

from delicious_assets.common.message_posts import posts_without_messages
from delicious_assets.compute.engine import Query, Rows, sql
from delicious_assets.compute.placeholders import PLACEHOLDER_PREFIX, is_placeholder_sql
from delicious_assets.sources.sites_of_links import host_sql, with_site

# A link to a message is stored as that message's placeholder, which still tells where the link led. Using
# `titles.url` instead would make each new link to a tweet change `bookmark_sites`, and so every month.
_ADDRESS = rf"""CASE WHEN NOT {is_placeholder_sql()} THEN bookmark
    WHEN regexp_matches(bookmark, '^{PLACEHOLDER_PREFIX}\d{{10,}}$') THEN 'https://twitter.com'
    WHEN prefix(bookmark, '{PLACEHOLDER_PREFIX}at://') THEN 'https://bsky.app'
    ELSE bookmark[{len(PLACEHOLDER_PREFIX) + 1}:] END"""


def bookmark_sites(titles: Rows) -> Query:
    """Return bookmark and site for the bookmarks that are ids, and whose address is in `titles`."""
    # Every live run reads all the titles here, and the prefixes spare most of them a regular expression.
    ids = sql(
        f"""SELECT bookmark, url FROM titles WHERE url IS NOT NULL AND CASE
            WHEN prefix(bookmark, 'https://') OR prefix(bookmark, 'http://') OR {is_placeholder_sql()}
            THEN false ELSE {host_sql("bookmark")} IS NULL END""",
        titles=titles,
    )
    return sql("SELECT bookmark, site FROM t WHERE site IS NOT NULL", t=with_site(ids, "url"))


def site_links(posts: Rows, messages: Rows, sites_of_ids: Rows) -> Query:
    """Return a row for each time that a user linked to a bookmark on a site, as in `links_by_site`.

    A message brings its own sites. A post that no message gave has the site of its address. Each month's rows
    depend only on that month's posts and messages. `sites_of_ids` holds the rows of `bookmark_sites`.
    """
    saved = posts_without_messages(posts, messages)
    addressed = sql(f"SELECT *, {_ADDRESS} AS address FROM saved", saved=saved)
    columns = "site, user_id, bookmark, tags, posted_at, month"
    return sql(
        f"""SELECT {columns}, true AS is_post, true AS is_use, true AS is_link FROM (
                SELECT {columns} FROM addressed WHERE site IS NOT NULL
                UNION ALL SELECT {columns} FROM saved JOIN sites_of_ids USING (bookmark))
            UNION ALL SELECT {columns}, is_post, is_use, NOT {is_placeholder_sql()} FROM from_messages""",
        addressed=with_site(addressed, "address"),
        saved=saved,
        sites_of_ids=sites_of_ids,
        from_messages=_links_in_messages(posts, messages),
    )


def _links_in_messages(posts: Rows, messages: Rows) -> Query:
    """Pair each site of each message with the bookmarks of that message that are on it.

    A site that none of its addresses is on goes with those of its bookmarks that have no site otherwise, such
    as ids, shortened links and placeholders.
    """
    each = sql(
        """SELECT message_id, user_id, unnest(bookmarks) AS bookmark, sites, tags, posted_at, month
           FROM messages WHERE len(sites) > 0""",
        messages=messages,
    )
    return sql(
        """WITH pairs AS (
               FROM (SELECT * EXCLUDE (site), site AS own_site, unnest(sites) AS site FROM each)
               QUALIFY 1 = rank() OVER (
                   PARTITION BY user_id, message_id, site
                   ORDER BY own_site IS DISTINCT FROM site, list_contains(sites, own_site) IS true)
           )
           SELECT *,
               is_first_month IS NOT NULL AND 1 = row_number() OVER (
                   PARTITION BY month, user_id, bookmark, site ORDER BY posted_at, message_id) AS is_post,
               1 = row_number() OVER (PARTITION BY user_id, message_id, site ORDER BY bookmark) AS is_use
           FROM pairs LEFT JOIN (SELECT month, user_id, bookmark, true AS is_first_month FROM posts)
           USING (month, user_id, bookmark)""",
        each=with_site(each, "bookmark"),
        posts=posts,
    )


def monthly_sites(links: Rows) -> Query:
    """Count the rows of `site_links` into month, user_id, site, posts and uses."""
    return sql(
        """SELECT month, user_id, site, count(*) FILTER (is_post) AS posts, count(*) FILTER (is_use) AS uses
           FROM links GROUP BY ALL""",
        links=links,
    )


def site_popularity(monthly: Rows) -> Query:
    """Total the rows of `monthly_sites` into site, posts, users, uses and other_posts."""
    return sql(
        """SELECT site, sum(own_posts)::BIGINT AS posts, count(*) AS users, sum(own_uses)::BIGINT AS uses,
               (sum(own_posts) - max(own_posts))::BIGINT AS other_posts
           FROM (SELECT site, sum(posts) AS own_posts, sum(uses) AS own_uses FROM t GROUP BY site, user_id)
           GROUP BY site""",
        t=monthly,
    )
