"""The sites that accounts link to, and those that they push."""

from dataclasses import dataclass
from functools import cached_property

import polars as pl

from delicious_assets.compute.engine import Query, Rows, spill, sql
from delicious_assets.compute.months import MonthCache, summarize_by_month

_IS_ADDRESS = "LIKE 'http%://%'"
_HOST = r"^(?:[^?#@]*@)?([^?#:]*)"
_KNOWN_TO, _KNOWN_TO_SHARE = 3, 0.01


@dataclass(frozen=True)
class Sites:
    """A month is read again only if its posts change, or it has a site that is newly in question."""

    posts: Rows
    months: list[str]
    titles: Rows
    cache: MonthCache

    def use(self, posts: Rows, by: str = "user_id") -> Query:
        """The number of `posts` of each `site`.

        A message is on no site. Nor is an address on the server of an account such as ann@example.org,
        since a crawl stores a status with no link under its own address.
        """
        return sql(
            f"""WITH addresses AS (
                    SELECT {by}, coalesce(url, bookmark) AS address, split_part(address, '/', 3) AS host
                    FROM posts LEFT JOIN urls USING (bookmark)
                    WHERE address {_IS_ADDRESS}
                ), hosts AS (
                    SELECT {by}, lower(
                        if(regexp_matches(host, '[?#:@]'), regexp_extract(host, '{_HOST}', 1), host)
                    ) AS name FROM addresses
                )
                SELECT {by}, if(name LIKE 'www.%', name[5:], name) AS site, count(*) AS posts
                FROM hosts WHERE name <> '' AND CASE WHEN contains(user_id::VARCHAR, '@')
                    THEN NOT suffix(lower(user_id::VARCHAR), '@' || site) ELSE true END
                GROUP BY ALL""",
            posts=posts,
            urls=self._urls,
        )

    def has_any(self) -> bool:
        return bool(len(sql("FROM monthly LIMIT 1", monthly=self._monthly).pl()))

    def use_in_question(self, judged: pl.DataFrame, others: pl.Series) -> Query:
        """Everyone's use of the sites that could have the `needed` posts of an account, and of `others`.

        Such a site has over half of them, so it leads in some month. Elsewhere it is at best second.
        """
        found = sql(
            """WITH leaders AS (
                   SELECT user_id, key, sum(first - second) AS lead,
                       sum(sum(second)) OVER (PARTITION BY user_id) AS seconds, min(needed) AS needed
                   FROM monthly JOIN judged USING (user_id) WHERE needed IS NOT NULL GROUP BY user_id, key
               ), wanted AS (
                   SELECT key FROM leaders WHERE lead + seconds >= needed UNION SELECT hash(site) FROM others
               )
               SELECT month, list(key ORDER BY key) AS keys
               FROM monthly SEMI JOIN wanted USING (key) WHERE user_id IS NULL GROUP BY month""",
            monthly=self._monthly,
            judged=judged,
            others=others.to_frame("site"),
        ).pl()
        if found.is_empty():
            return self.use(sql("FROM posts LIMIT 0", posts=self.posts))
        wanted = found.select(key=pl.col("keys").explode(empty_as_null=False).unique())

        def summary(posts: Query) -> Query:
            use = self.use(posts, "month, user_id")
            return sql("FROM use SEMI JOIN wanted ON key = hash(site)", use=use, wanted=wanted)

        facts = {month: (self._digest, keys) for month, keys in found.rows()}
        return sql(
            "SELECT user_id, site, sum(posts)::BIGINT AS posts FROM monthly GROUP BY ALL",
            monthly=summarize_by_month(self.cache, "site use", self.posts, summary, facts),
        )

    @cached_property
    def _urls(self) -> Query:
        """Those of the bookmarks that are ids, other than messages."""
        ids = f"""SELECT bookmark, url FROM titles
            WHERE url IS NOT NULL AND bookmark NOT {_IS_ADDRESS} AND bookmark NOT LIKE 'message:%'"""
        return spill(sql(ids, titles=self.titles))

    @cached_property
    def _digest(self) -> str:
        return str(sql("SELECT sum(hash(hash(bookmark, url)))::VARCHAR FROM urls", urls=self._urls).value())

    @cached_property
    def _monthly(self) -> Query:
        """The hash, `key`, of each account's leading site, and the posts of its `first` and `second`.

        A row without an account stands for each site of the month. Sites that share a hash are read together.
        """

        def summary(posts: Query) -> Query:
            return sql(
                """WITH keyed AS MATERIALIZED (SELECT month, user_id, hash(site) AS key, posts FROM use)
                   SELECT month, user_id, arg_max(key, posts) AS key, max(posts)::INTEGER AS first,
                       coalesce(max(posts, 2)[2], 0)::INTEGER AS second
                   FROM keyed GROUP BY month, user_id
                   UNION ALL SELECT DISTINCT month, NULL, key, 0, 0 FROM keyed""",
                use=self.use(posts, "month, user_id"),
            )

        facts = dict.fromkeys(self.months, self._digest)
        return summarize_by_month(self.cache, "sites", self.posts, summary, facts)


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
