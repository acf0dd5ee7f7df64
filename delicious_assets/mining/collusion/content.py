"""This module counts what a ring pushes: the sites that it links to, and the tags that it uses."""

from delicious_assets.compute.engine import Query, Rows, has_column, spill, sql
from delicious_assets.sources.sites_of_links import with_site


def ring_sites(evidence: Rows, posts: Rows, messages: Rows, titles: Rows) -> Query:
    """Count the links to each site of a ring's evidence, both there and in all that its members posted.

    It counts messages, and each post that came from no message. The columns are ring, site, members,
    in_evidence out of evidence_total, and overall out of overall_total.
    """
    members = sql("SELECT DISTINCT ring, user_id FROM t", t=evidence).pl()
    sent = spill(
        sql(
            f"""SELECT ring, user_id, {_list_sql(messages, "sites")} AS sites, bookmarks, is_evidence
               FROM messages JOIN members USING (user_id)
               LEFT JOIN (SELECT DISTINCT ring, user_id, message_id, true AS is_evidence FROM evidence)
                   USING (ring, user_id, message_id)""",
            messages=messages,
            members=members,
            evidence=evidence,
        )
    )
    saved = sql(
        """SELECT ring, user_id, coalesce(url, bookmark) AS address, is_evidence
           FROM (SELECT user_id, bookmark FROM posts) JOIN members USING (user_id)
           ANTI JOIN (SELECT user_id, unnest(bookmarks) AS bookmark FROM sent) USING (user_id, bookmark)
           LEFT JOIN (SELECT DISTINCT ring, user_id, bookmark, true AS is_evidence FROM evidence)
               USING (ring, user_id, bookmark)
           LEFT JOIN (SELECT bookmark, url FROM titles) USING (bookmark)""",
        posts=posts,
        members=members,
        sent=sent,
        evidence=evidence,
        titles=titles,
    )
    return sql(
        """WITH posted AS MATERIALIZED (
               SELECT ring, user_id, sites, is_evidence FROM sent
               UNION ALL SELECT ring, user_id, [site], is_evidence FROM saved
           ), totals AS (
               SELECT ring, count(is_evidence) AS evidence_total, count(*) AS overall_total
               FROM posted GROUP BY ring
           ), links AS (
               SELECT ring, site, count(DISTINCT user_id) FILTER (is_evidence) AS members,
                   count(is_evidence) AS in_evidence, count(*) AS overall
               FROM (SELECT ring, user_id, is_evidence, unnest(sites) AS site FROM posted)
               WHERE site IS NOT NULL GROUP BY ring, site HAVING in_evidence > 0)
           FROM links JOIN totals USING (ring)""",
        sent=sent,
        saved=with_site(spill(saved), "address"),
    )


def ring_tags(evidence: Rows, posts: Rows, messages: Rows) -> Query:
    """Count each tag's posts in a ring's evidence, as (ring, tag, in_evidence)."""
    return sql(
        f"""SELECT ring, tag, count(*) AS in_evidence FROM (
                SELECT ring, unnest(tags) AS tag FROM evidence JOIN messages USING (user_id, message_id)
                UNION ALL SELECT ring, unnest({_list_sql(posts, "tags")})
                FROM evidence JOIN posts USING (user_id, bookmark) WHERE evidence.message_id IS NULL)
            WHERE tag <> '' GROUP BY ALL""",
        evidence=evidence,
        posts=posts,
        messages=messages,
    )


def _list_sql(rows: Rows, column: str) -> str:
    """Return SQL for a list column, which is empty if a caller's own frame lacks it."""
    return f"{column if has_column(rows, column) else '[]'}::VARCHAR[]"
