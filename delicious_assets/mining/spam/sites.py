"""This module counts each account's links by site, and finds the accounts that push one site."""

from dataclasses import dataclass
from functools import cached_property

import polars as pl

from delicious_assets.compute.engine import Query, Rows, spill, sql
from delicious_assets.compute.months import MonthCache, summarize_by_month

_IS_ADDRESS = "LIKE 'http%://%'"
_HOST_PATTERN = r"^(?:[^?#@]*@)?([^?#:]*)"
# A site is well known if this many other accounts, and this fraction of all accounts, link to it.
_WELL_KNOWN_ACCOUNTS, _WELL_KNOWN_FRACTION = 3, 0.01


@dataclass(frozen=True)
class SiteCounter:
    """A counter totals accounts' posts by the site that they link to, and caches each month's totals.

    `posts` has the columns of `activity`. A month is read again only if its posts change, or if it has a
    site that has newly become a candidate.
    """

    posts: Rows
    months: list[str]
    titles: Rows
    cache: MonthCache

    def count_posts(self, posts: Rows, by: str = "user_id") -> Query:
        """Count posts by site and by the SQL columns `by`, and return those columns, site and posts.

        An address counts under its whole host, not its registered domain, because a blogging platform gives
        each customer a subdomain. One on the server of an account such as ann@example.org does not count,
        since older crawls stored a status without a link under its own address.
        """
        return sql(
            f"""WITH addresses AS (
                    SELECT {by}, coalesce(url, bookmark) AS address,
                        coalesce(stated_site, split_part(address, '/', 3)) AS host
                    FROM posts LEFT JOIN urls USING (bookmark)
                    WHERE stated_site IS NOT NULL OR address {_IS_ADDRESS}
                ), hosts AS (
                    SELECT {by}, lower(
                        if(regexp_matches(host, '[?#:@]'), regexp_extract(host, '{_HOST_PATTERN}', 1), host)
                    ) AS name FROM addresses
                )
                SELECT {by}, if(name LIKE 'www.%', name[5:], name) AS site, count(*) AS posts
                FROM hosts WHERE name <> '' AND CASE WHEN contains(user_id::VARCHAR, '@')
                    THEN NOT suffix(lower(user_id::VARCHAR), '@' || site) ELSE true END
                GROUP BY ALL""",
            posts=posts,
            urls=self._urls,
        )

    def has_any_site(self) -> bool:
        """Tell whether any post links to a site."""
        return bool(len(sql("FROM monthly LIMIT 1", monthly=self._monthly_top_sites).pl()))

    def count_candidate_sites(self, thresholds: pl.DataFrame, others: pl.Series) -> Query:
        """Return user_id, site and posts for `others` and each site that might dominate an account's posts.

        A site with an account's `needed` posts has over half of them, so it must be the account's top site in
        some month. In the other months it has at most as many posts as the second site, which bounds its
        total.
        """
        found = sql(
            """WITH leaders AS (
                   SELECT user_id, key, sum(first - second) AS lead,
                       sum(sum(second)) OVER (PARTITION BY user_id) AS runner_up_posts, min(needed) AS needed
                   FROM monthly JOIN thresholds USING (user_id) WHERE needed IS NOT NULL GROUP BY user_id, key
               ), wanted AS (
                   SELECT key FROM leaders WHERE lead + runner_up_posts >= needed
                   UNION SELECT hash(site) FROM others
               )
               SELECT month, list(key ORDER BY key) AS keys
               FROM monthly SEMI JOIN wanted USING (key) WHERE user_id IS NULL GROUP BY month""",
            monthly=self._monthly_top_sites,
            thresholds=thresholds,
            others=others.to_frame("site"),
        ).pl()
        if found.is_empty():
            return self.count_posts(sql("FROM posts LIMIT 0", posts=self.posts))
        wanted = found.select(key=pl.col("keys").explode(empty_as_null=False).unique())

        def count_wanted(posts: Query) -> Query:
            """Count each account's posts on the candidate sites, by month."""
            site_counts = self.count_posts(posts, "month, user_id")
            return sql(
                "FROM site_counts SEMI JOIN wanted ON key = hash(site)",
                site_counts=site_counts,
                wanted=wanted,
            )

        facts = {month: (self._urls_digest, keys) for month, keys in found.rows()}
        return sql(
            "SELECT user_id, site, sum(posts)::BIGINT AS posts FROM monthly GROUP BY ALL",
            monthly=summarize_by_month(self.cache, "site use", self.posts, count_wanted, facts),
        )

    @cached_property
    def _urls(self) -> Query:
        """Select bookmark and url for the bookmarks that are ids rather than addresses, except messages."""
        ids = f"""SELECT bookmark, url FROM titles
            WHERE url IS NOT NULL AND bookmark NOT {_IS_ADDRESS} AND bookmark NOT LIKE 'message:%'"""
        return spill(sql(ids, titles=self.titles))

    @cached_property
    def _urls_digest(self) -> str:
        """Return a hash of all the bookmarks' urls, so that a changed url invalidates the cached months."""
        return str(sql("SELECT sum(hash(hash(bookmark, url)))::VARCHAR FROM urls", urls=self._urls).value())

    @cached_property
    def _monthly_top_sites(self) -> Query:
        """Return each account's top site in each month, as month, user_id, key, first and second.

        `key` is the site's hash, and `first` and `second` count the posts on the top two sites. Every site of
        the month also has a row without a user_id. Sites that share a hash are read together.
        """

        def top_sites(posts: Query) -> Query:
            """Compute those rows from some months' posts."""
            return sql(
                """WITH keyed AS MATERIALIZED (
                       SELECT month, user_id, hash(site) AS key, posts FROM site_counts)
                   SELECT month, user_id, arg_max(key, posts) AS key, max(posts)::INTEGER AS first,
                       coalesce(max(posts, 2)[2], 0)::INTEGER AS second
                   FROM keyed GROUP BY month, user_id
                   UNION ALL SELECT DISTINCT month, NULL, key, 0, 0 FROM keyed""",
                site_counts=self.count_posts(posts, "month, user_id"),
            )

        facts = dict.fromkeys(self.months, self._urls_digest)
        return summarize_by_month(self.cache, "sites", self.posts, top_sites, facts)


def dominant_sites(site_counts: Rows, thresholds: Rows) -> Query:
    """Return user_id, site and site_posts for accounts with at least their `needed` posts on one site."""
    return sql(
        """SELECT user_id, site, site_counts.posts AS site_posts
           FROM site_counts JOIN thresholds USING (user_id) WHERE site_counts.posts >= needed""",
        site_counts=site_counts,
        thresholds=thresholds,
    )


def pushed_sites(site_counts: Rows, single_site: Rows, *, accounts: int) -> Query:
    """Return site, other_accounts and allies for the `single_site` accounts' sites that few others use.

    Saving only videos or code from a site that everyone links to is a preference, not spam. Accounts that
    push the same site are counted as `allies`, and not as `other_accounts`, so they cannot vouch for each
    other.
    """
    return sql(
        f"""SELECT site, count(*) FILTER (single_site.user_id IS NULL) AS other_accounts,
                   count(single_site.user_id) - 1 AS allies
            FROM (FROM site_counts SEMI JOIN single_site USING (site)) site_counts
            LEFT JOIN (SELECT DISTINCT user_id, site FROM single_site) single_site USING (user_id, site)
            GROUP BY site
            HAVING other_accounts < {max(_WELL_KNOWN_ACCOUNTS, _WELL_KNOWN_FRACTION * accounts)}
               AND 2 * sum(posts) FILTER (single_site.user_id IS NOT NULL) > sum(posts)
               AND 2 * (other_accounts + allies) < {accounts:d}""",
        site_counts=site_counts,
        single_site=single_site,
    )
