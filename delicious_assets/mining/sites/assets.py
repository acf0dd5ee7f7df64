"""Declares the steps that count the links to each site, and their check."""

from delicious_assets.build import table_asset
from delicious_assets.compute.engine import Query, Rows, sql
from delicious_assets.mining import sites


@table_asset(group="who_saved_what/counts", is_live=True)
def bookmark_sites(titles: Query) -> Rows:
    """Find the sites of the bookmarks that are ids.

    `monthly_sites` reads this and not `titles`, so that a new title does not make every month stale.
    """
    return sites.bookmark_sites(titles)


@table_asset(group="who_saved_what/counts", is_live=True)
def monthly_sites(posts: Query, messages: Query, bookmark_sites: Query) -> Rows:
    """Count each user's links to each site in each month."""
    return sites.monthly_sites(sites.site_links(posts, messages, bookmark_sites))


def no_site_has_more_posts_than_exist(site_popularity: Query, posts: Query) -> Rows:
    """A site has no more posts than the study, and no more users than uses."""
    return sql(
        "FROM sites s WHERE s.posts > (SELECT count(*) FROM posts) OR users > uses",
        sites=site_popularity,
        posts=posts,
    )


@table_asset(group="what_is_popular/distributions", checks=[no_site_has_more_posts_than_exist])
def site_popularity(monthly_sites: Query) -> Rows:
    """Rank the sites by their users."""
    return sites.site_popularity(monthly_sites)


# The search reads `site_popularity` for the months that this index covers, so that must be no older.
@table_asset(group="what_was_found/explorer", deps=["site_popularity"])
def links_by_site(posts: Query, messages: Query, bookmark_sites: Query) -> Rows:
    """Return every link to a site, to be stored in order of site."""
    return sites.site_links(posts, messages, bookmark_sites)
