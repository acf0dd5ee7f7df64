"""What an account posts: one site, the same tags, or far too many."""

from delicious_assets.engine import Query, Rows, spill, sql

_HOST = r"^(?:[^?#@]*@)?([^?#:]*)"
# A status without a link stands for itself, on its author's own server.
_STATUS = r"/(@[^/]+/\d+|status(es)?/\w+|profile/[^/]+/post/\w+)/?$"
_KNOWN_TO, _KNOWN_TO_SHARE = 3, 0.01
_FEWEST_STUFFED = 10


def site_use(posts: Rows, urls: Rows) -> Query:
    """user_id, site, posts. `urls` has the addresses of bookmarks that are ids."""
    # Patterns take most of the time, so they see only the few addresses that could need them.
    return spill(
        sql(
            f"""WITH addresses AS (
                    SELECT user_id, coalesce(url, bookmark) AS address, split_part(address, '/', 3) AS host
                    FROM posts LEFT JOIN (FROM urls WHERE url IS NOT NULL) USING (bookmark)
                    WHERE address LIKE 'http%://%' AND if(
                        address LIKE '%/@%' OR address LIKE '%/status%' OR address LIKE '%/profile/%',
                        NOT regexp_matches(address, '{_STATUS}'), true
                    )
                ), hosts AS (
                    SELECT user_id, lower(
                        if(regexp_matches(host, '[?#:@]'), regexp_extract(host, '{_HOST}', 1), host)
                    ) AS name FROM addresses
                )
                SELECT user_id, if(name LIKE 'www.%', name[5:], name) AS site, count(*) AS posts
                FROM hosts WHERE name <> '' GROUP BY ALL""",
            posts=posts,
            urls=urls,
        )
    )


def main_sites(use: Rows, judged: Rows) -> Query:
    """user_id, site and site_posts, where one site has the `needed` number of an account's posts."""
    return sql(
        """SELECT user_id, site, use.posts AS site_posts FROM use JOIN judged USING (user_id)
           WHERE use.posts >= needed""",
        use=use,
        judged=judged,
    )


def pushed_sites(use: Rows, devoted: Rows, *, accounts: int) -> Query:
    """site, other_accounts and allies, for the sites of `devoted` accounts that few others care for.

    Saving only videos or code from a site that everyone links to is a taste. Several accounts that push one
    site do not vouch for each other.
    """
    return sql(
        f"""SELECT site, count(*) FILTER (devoted.user_id IS NULL) AS other_accounts,
                   count(devoted.user_id) - 1 AS allies
            FROM (FROM use SEMI JOIN devoted USING (site)) use
            LEFT JOIN (SELECT DISTINCT user_id, site FROM devoted) devoted USING (user_id, site)
            GROUP BY site
            HAVING other_accounts < {max(_KNOWN_TO, _KNOWN_TO_SHARE * accounts)}
               AND 2 * sum(posts) FILTER (devoted.user_id IS NOT NULL) > sum(posts)
               AND 2 * (other_accounts + allies) < {accounts:d}""",
        use=use,
        devoted=devoted,
    )


def copied_tags(posts: Rows, judged: Rows, *, fewest: int) -> Query:
    """user_id, tags and copied_posts, where several tags each have the `needed` number of its posts."""
    return sql(
        f"""WITH use AS (
                SELECT user_id, tag, count(*) AS posts
                FROM (SELECT user_id, unnest(tags::VARCHAR[]) AS tag FROM posts) GROUP BY ALL
            )
            SELECT user_id, list(tag ORDER BY use.posts DESC, tag) AS tags, min(use.posts) AS copied_posts
            FROM use JOIN judged USING (user_id) WHERE use.posts >= needed
            GROUP BY ALL HAVING count(*) >= {fewest:d}""",
        posts=posts,
        judged=judged,
    )


def stuffed_posts(posts: Rows, judged: Rows, *, tags: int) -> Query:
    """user_id, stuffed_posts and most_tags, where so many tags are the rule, or one post has far more.

    `posts` has each one's user_id and `size`, in tags.
    """
    return sql(
        f"""SELECT user_id, count(*) AS stuffed_posts, max(size) AS most_tags
            FROM posts JOIN judged USING (user_id) WHERE size >= {tags:d}
            GROUP BY user_id, judged.posts
            HAVING stuffed_posts >= greatest({_FEWEST_STUFFED}, judged.posts / 2)
                OR most_tags > {5 * tags:d}""",
        posts=posts,
        judged=judged,
    )
