"""These lookups fill a site's page, list and search the sites, and show those of a user or a bookmark."""

from functools import lru_cache

import polars as pl

from delicious_assets.compute.engine import Query, Rows, literal, row_count, sql
from delicious_assets.mining import sites
from delicious_assets.mining.sites.tables import SITE_RANKING
from delicious_assets.sources.sites_of_links import host_sql, site_of_host
from delicious_assets.views.addresses import address
from delicious_assets.views.lookup_charts import history_chart, posts_over_time
from delicious_assets.views.lookups import Lookup
from delicious_assets.views.snapshot import MAX_POSTS_COUNTED, Snapshot

_COUNTS = "count(*) FILTER (is_post) AS posts, count(*) FILTER (is_use) AS uses"
_USES = {"uses": "With repeats"}


def stored_site(typed: str) -> str:
    """Return the site of a host or an address that someone typed."""
    return site_of_host(sql(f"SELECT {host_sql(literal(typed))}").value() or typed)


@lru_cache(1)
def sites_of_ids(snapshot: Snapshot) -> Query:
    """Return the rows of `bookmark_sites`, from the titles if that table is missing or behind."""
    if snapshot.is_current("bookmark_sites"):
        return snapshot.table("bookmark_sites")
    return sites.bookmark_sites(snapshot.table("titles"))


@lru_cache(1)
def _newer_links(snapshot: Snapshot) -> Query:
    """Return the links of the months that `links_by_site` does not cover. They are kept unless very many."""
    posts, messages = map(snapshot.coverage("links_by_site").uncovered, ["posts", "messages"])
    links = sites.site_links(posts, messages, sites_of_ids(snapshot))
    return sql("FROM t", t=links.pl()) if row_count(posts) <= MAX_POSTS_COUNTED else links


def _links_to(site: str, snapshot: Snapshot) -> Query:
    """Return the rows of `links_by_site` for one site, as the study now stands."""
    coverage = snapshot.coverage("links_by_site")
    links = (
        snapshot.table("links_by_site") if coverage.is_complete else coverage.complete(_newer_links(snapshot))
    )
    return sql(f"FROM t WHERE site = {literal(site)}", t=links)


def _totals(name: str, snapshot: Snapshot) -> Query:
    """Return a site's posts and users, and its uses if they differ, or no row if nobody linked to it."""
    return sql(
        f"""SELECT posts, users, nullif(uses, posts) AS uses
            FROM (SELECT {_COUNTS}, count(DISTINCT user_id) AS users FROM t) WHERE users > 0""",
        t=_links_to(name, snapshot),
    )


def _use_over_time(name: str, snapshot: Snapshot, study_span: Query) -> pl.DataFrame:
    """Count a site's posts in each period, up to the end of the study."""
    return posts_over_time(
        sql("FROM t WHERE is_post", t=_links_to(name, snapshot)), study_span, to_the_end=True
    )


def _users(name: str, snapshot: Snapshot) -> Query:
    """Return each user who linked to a site, with how often and when."""
    return sql(
        f"""SELECT * REPLACE (if(bool_or(uses <> posts) OVER (), uses, NULL) AS uses) FROM (
                SELECT user_id, {_COUNTS}, min(posted_at) AS first, max(posted_at) AS latest
                FROM t GROUP BY user_id)""",
        t=_links_to(name, snapshot),
    )


def _bookmarks(name: str, snapshot: Snapshot) -> Query:
    """Return each link on a site, with its users."""
    return sql(
        """SELECT bookmark, count(DISTINCT user_id) AS users, max(posted_at) AS latest
           FROM t WHERE is_link GROUP BY bookmark""",
        t=_links_to(name, snapshot),
    )


def _tags(name: str, snapshot: Snapshot) -> Query:
    """Return the tags that were used with links to a site, with their users."""
    return sql(
        """SELECT tag, count(DISTINCT user_id) AS users
           FROM (SELECT user_id, unnest(tags) AS tag FROM t) GROUP BY tag""",
        t=_links_to(name, snapshot),
    )


def _flags(name: str, snapshot: Snapshot, review_queue: Query) -> Query:
    """Return the flagged accounts and rings that linked to a site, with how often they did."""
    return sql(
        """SELECT alert, if(kind = 'ring', concat_ws(' ', 'Ring', ring), 'Account') AS flag, status,
               list(DISTINCT user_id ORDER BY user_id) AS users, count(*) FILTER (is_use) AS uses
           FROM (SELECT alert, kind, ring, status, unnest(users) AS user_id FROM flags)
           JOIN links USING (user_id) GROUP BY alert, kind, ring, status""",
        flags=review_queue,
        links=_links_to(name, snapshot),
    )


def _count_sites(posts: Rows, messages: Query, snapshot: Snapshot) -> Query:
    """Return site, posts and uses for a few posts and the messages that gave them."""
    links = sites.site_links(posts, messages.pl(), sites_of_ids(snapshot))
    return sql(f"SELECT site, {_COUNTS} FROM t GROUP BY site", t=links)


def _sites_of_user(name: str, snapshot: Snapshot, posts_by_user: Query, messages: Query) -> Query:
    """Return the sites that a user linked to."""
    own = f"FROM t WHERE user_id = {literal(name)}"
    if snapshot.is_current("monthly_sites"):
        text = f"SELECT site, sum(posts)::BIGINT AS posts, sum(uses)::BIGINT AS uses {own} GROUP BY site"
        return sql(text, t=snapshot.table("monthly_sites"))
    linking = sql(f"SELECT * EXCLUDE (text, fingerprint) {own}", t=messages)
    return _count_sites(sql(own, t=posts_by_user).pl(), linking, snapshot)


def _sites_of_bookmark(name: str, snapshot: Snapshot, posts_by_bookmark: Query, messages: Query) -> Query:
    """Return the site that a bookmark is on. A repost of a message with several links has several."""
    if snapshot.is_current("monthly_sites") and not snapshot.manifests["monthly_sites"].rows:
        return sql("SELECT site FROM t", t=snapshot.table("monthly_sites"))
    posts = sql(f"FROM t WHERE bookmark = {literal(name)}", t=posts_by_bookmark).pl()
    linking = sql(
        f"SELECT * EXCLUDE (text, fingerprint) FROM t WHERE list_contains(bookmarks, {literal(name)})",
        t=messages,
    )
    return sql("SELECT site FROM t WHERE posts > 0", t=_count_sites(posts, linking, snapshot))


def _all_sites(snapshot: Snapshot, site_popularity: Query | None = None) -> Query:
    """Return the sites with their counts. Until they are ranked, the posts are counted."""
    if site_popularity is None:
        snapshot.posts_instead_of("site_popularity")  # This raises NotBuilt if there are too many.
        site_popularity = sites.site_popularity(sites.monthly_sites(_newer_links(snapshot)))
    return sql("SELECT site, users, posts, uses FROM t", t=site_popularity)


def _search(name: str, snapshot: Snapshot) -> Query:
    """Return the sites that have the typed text in their name, or that the typed address is on."""
    exact = f"site IN ({literal(name)}, {literal(stored_site(name))})"
    matching = f"FROM t WHERE {exact} OR contains(site, {literal(name.lower()) if name else 'NULL'})"
    ranked = snapshot.if_built("site_popularity")
    found = ranked and sql(f"SELECT site, users {matching}", t=ranked)
    if not (found and snapshot.coverage("links_by_site").is_complete):
        newer = sql(
            f"SELECT site, count(DISTINCT user_id) AS users {matching} GROUP BY site",
            t=_newer_links(snapshot),
        )
        both = "FROM found UNION ALL FROM newer ANTI JOIN found USING (site)"
        found = sql(both, found=found, newer=newer) if found else newer
    return sql(f"SELECT site, users, {exact} AS is_exact FROM t", t=found)


LOOKUPS = (
    Lookup(
        "site",
        "popularity",
        "Popularity",
        _totals,
        position=0,
        form="totals",
        headings={"uses": "Uses with repeats"},
    ),
    Lookup(
        "site",
        "use",
        "Use over time",
        _use_over_time,
        position=10,
        form="chart",
        order="period",
        draw=lambda rows: history_chart(rows.pl()),
    ),
    Lookup(
        "site",
        "flags",
        "Flags",
        _flags,
        position=15,
        caption="Flagged accounts and rings that linked to it, whatever they were flagged for. "
        "A flag is evidence to review, not guilt.",
        order="uses DESC, alert",
        first_rows=5,
        headings={"alert": "", "users": "Who linked to it", "uses": "Times"},
        links={"flag": lambda row: address("flag", row["alert"])},
    ),
    Lookup(
        "site",
        "users",
        "Who links to it",
        _users,
        position=20,
        order="uses DESC, posts DESC, user_id",
        headings=_USES,
    ),
    Lookup("site", "bookmarks", "Links", _bookmarks, position=30, order="users DESC, latest DESC, bookmark"),
    Lookup("site", "tags", "Tags", _tags, position=40, form="chips", order="users DESC, tag"),
    Lookup(
        "user",
        "sites",
        "Sites",
        _sites_of_user,
        position=22,
        form="chips",
        order="posts DESC, uses DESC, site",
        headings=_USES,
    ),
    Lookup("bookmark", "sites", "Site", _sites_of_bookmark, position=25, form="chips", order="site"),
    Lookup(
        "study",
        "sites",
        "Most linked sites",
        _all_sites,
        position=44,
        caption="By the users who linked to them.",
        form="chips",
        order=SITE_RANKING,
        headings=_USES,
    ),
    Lookup(
        "search",
        "sites",
        "Sites",
        _search,
        position=1,
        form="chips",
        order="is_exact DESC, users DESC, site",
        headings={"is_exact": ""},
    ),
)
