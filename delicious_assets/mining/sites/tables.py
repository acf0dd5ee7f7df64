"""Describes the tables of sites."""

from delicious_assets.store.schema import BOOKMARK, MONTH, USER, Table, flag, instant, integer, text, texts

SITE_RANKING = "users DESC, posts DESC, site"

_SITE = text("site", "A registered domain, such as `bbc.co.uk`, or a source's own id for one.", shows="site")
_USES = integer("uses", "The same with repeats: each message that links to it, and each post of no message.")

TABLES = (
    Table(
        "site_popularity",
        "Sites by the users who linked to them. A repost links to the sites of its original.",
        (
            _SITE,
            integer("posts", "Posts that link to it. A user's repeats of one link are one post."),
            _USES,
            integer("users", "Users who linked to it."),
            integer("other_posts", "Its posts without those of the user who made most of them."),
        ),
        key=("site",),
        order=SITE_RANKING,
    ),
    Table(
        "monthly_sites",
        "Each user's links to each site, in each month in which they made any.",
        (MONTH, USER, _SITE, integer("posts", "The user's posts of the month that link to the site."), _USES),
        is_monthly=True,
    ),
    Table(
        "bookmark_sites",
        "The site of each bookmark that is an id and has an address in `titles`.",
        (BOOKMARK, _SITE),
        tier="internal",
    ),
    Table(
        "links_by_site",
        "Every link, repeats included, stored by site, so that one site's are read without the rest.",
        (
            USER,
            BOOKMARK,
            _SITE,
            texts("tags", "The tags of the message, or of the post.", shows="tag"),
            instant("posted_at", "When the link was made."),
            MONTH,
            flag("is_post", "Whether this row counts among the site's `posts`."),
            flag("is_use", "Whether this row counts among the site's `uses`."),
            flag("is_link", "False if `bookmark` is a repost's or a message's own placeholder."),
        ),
        order="site",
        tier="internal",
    ),
)
