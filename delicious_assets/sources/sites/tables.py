"""Declares the table that reports on each site's latest crawl."""

from delicious_assets.store.schema import Table, flag, instant, integer, text

TABLES = (
    Table(
        "crawls",
        "The latest crawl of each site. What it found is kept under `crawls/` and read as a source.",
        (
            text("crawl", "The crawl's name, and that of its folder under `crawls/`."),
            text("site", "'mastodon', 'bluesky', 'pinboard', 'bibsonomy' or 'feed'."),
            integer("requests", "Requests made, retries and redirects included."),
            integer("posts", "Posts saved that no earlier crawl had seen, private ones included."),
            integer("follows", "Follows saved that no earlier crawl had seen."),
            integer("deleted", "Posts and follows removed because the site no longer shows them."),
            flag("is_complete", "Whether the crawl reached the end of everything it was asked for."),
            text("problem", "Why the crawl failed; null if it did not.", is_nullable=True),
            text("note", "What the crawl left out, or which limit stopped it, if any.", is_nullable=True),
            instant("crawled_at", "When the crawl ended."),
        ),
        key=("crawl",),
        order="crawl",
        tier="diagnostic",
    ),
)
