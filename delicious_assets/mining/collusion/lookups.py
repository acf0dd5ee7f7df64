"""These lookups fill a ring's page in the explorer, and list the rings of a user or a bookmark."""

import polars as pl

from delicious_assets.compute.engine import Query, literal, sql
from delicious_assets.mining.collusion.content import ring_sites
from delicious_assets.study.reviews.flags import flag_id_sql
from delicious_assets.views.addresses import address
from delicious_assets.views.charts import timeline
from delicious_assets.views.exhibits import Chart
from delicious_assets.views.lookup_charts import network_chart
from delicious_assets.views.lookups import Lookup
from delicious_assets.views.words import isolate_bidi

_MEMBERS_DRAWN, _TIME_BINS = 60, 120
_MEMBER_LIMIT_NOTE = f"Up to {_MEMBERS_DRAWN} members are drawn, the most involved."
_FLAGGED_PAIRS_SQL = """
    WITH members AS (SELECT unnest(users) AS member FROM collusion_rings WHERE ring = $name)
    SELECT user_a, user_b, within_minute, within_hour, shared, median_gap_seconds, q_value
    FROM collusion_pairs WHERE is_flagged AND user_a IN (FROM members) AND user_b IN (FROM members)"""


def _zoom_link(ring_id: str, since: int, until: int) -> str:
    """Return the address of a ring's evidence, limited to a span given in seconds since 1970."""
    return address("ring", ring_id, since=since, until=until) + "#evidence"


def _ring_evidence(name: str, during: tuple[int, int] | None, collusion_evidence: Query) -> Query:
    """Select the evidence of the ring numbered `name`, within the span `during` if one is given."""
    span = "AND floor(epoch(posted_at)) BETWEEN {:d} AND {:d}".format(*during) if during else ""
    return sql(f"FROM t WHERE ring = {int(name)} {span}", t=collusion_evidence)


def _of_members(rows: Query, evidence: Query) -> Query:
    """Keep the rows of the users in some evidence. Naming them lets DuckDB skip most of a large table."""
    members = sql("SELECT DISTINCT user_id FROM t", t=evidence).pl()["user_id"]
    return sql(f"FROM t WHERE user_id IN ({', '.join(map(literal, members)) or 'NULL'})", t=rows)


def _select_evidence(name: str, during: tuple[int, int] | None, collusion_evidence: Query) -> Query:
    """Select the posts in a ring's evidence, each with its wave and what that has in common."""
    return sql(
        "SELECT posted_at, user_id, nullif(bookmark, '') AS bookmark, wave, kind AS same, gap_seconds FROM t",
        t=_ring_evidence(name, during, collusion_evidence),
    )


def _select_messages(
    name: str, during: tuple[int, int] | None, collusion_evidence: Query, messages: Query
) -> Query:
    """Select the messages in a ring's evidence. A repost shows its original's text, or else its id."""
    evidence = _ring_evidence(name, during, collusion_evidence)
    return sql(
        """SELECT messages.posted_at, user_id, if(kind = 'repost', 'Repost of: ' || item, text) AS text,
               links, media, message_id
           FROM evidence JOIN messages USING (user_id, message_id)""",
        evidence=evidence,
        messages=_of_members(messages, evidence),
    )


def _select_sites(
    name: str, collusion_evidence: Query, posts: Query, messages: Query, titles: Query
) -> Query:
    """Select the sites of a ring's evidence. Shares are rounded down, so that 100 means all."""
    evidence = _ring_evidence(name, None, collusion_evidence)
    return sql(
        """SELECT site, members, in_evidence, 1000 * in_evidence // evidence_total / 10 AS evidence_percent,
               overall, 1000 * overall // overall_total / 10 AS overall_percent FROM t""",
        t=ring_sites(evidence, _of_members(posts, evidence), _of_members(messages, evidence), titles),
    )


def _draw_timeline(evidence: Query, name_in_links: str) -> list[Chart]:
    """Draw each member's evidence posts as dots over time. A dot links to a zoom on its bin of time."""
    dots = sql(
        f"""WITH posts AS (
                SELECT user_id, floor(epoch(posted_at))::BIGINT AS second, min(second) OVER () AS start,
                    (second - start) // ((max(second) OVER () - start) // {_TIME_BINS} + 1) AS step
                FROM evidence
            ), steps AS (SELECT step, min(second) AS since, max(second) AS until FROM posts GROUP BY ALL),
            members AS (
                SELECT user_id FROM posts GROUP BY ALL ORDER BY count(*) DESC, user_id LIMIT {_MEMBERS_DRAWN})
            SELECT user_id, since, until, 1000 * min(second) AS x, count(*) AS y,
                strftime(make_timestamp(1000 * x), '%Y-%m-%d %H:%M:%S') AS first
            FROM posts JOIN members USING (user_id) JOIN steps USING (step)
            GROUP BY user_id, since, until ORDER BY user_id, since""",
        evidence=evidence,
    ).pl()
    first, last = min(dots["since"]), max(dots["until"])
    zooms = pl.Series(_zoom_link(name_in_links, *span) for span in dots.select("since", "until").rows())
    labels = pl.Series(isolate_bidi(user, 60) for user in dots["user_id"])
    chart = timeline(
        dots.select("x", "y", "first", label=labels, href=zooms),
        title="",
        what="Posts",
    )
    channels = chart["layer"][0]["encoding"]
    if last - first < 10:
        channels["x"]["scale"] |= {"domain": [1000 * (first - 5), 1000 * (last + 5)]}
    channels["y"]["sort"] = {"field": "x", "op": "min"}
    channels["size"]["scale"] = {"domain": [1, max(4, *dots["y"])], "range": [36, 170]}
    channels["tooltip"] = [{"field": "first", "title": "From"}, {"field": "y", "title": "Posts"}]
    return [chart]


def _draw_network(pairs: Query, name: str, collusion_evidence: Query, collusion_rings: Query) -> list[Chart]:
    """Draw a ring's members as nodes and its flagged pairs as edges, marking who mostly posts first."""
    members = sql(
        f"""SELECT user_id AS name, count(*) AS posts,
                if(user_id = first_mover AND 2 * waves_led > waves, 'Mostly first', 'Member') AS series
            FROM evidence JOIN rings USING (ring) WHERE ring = {int(name)}
            GROUP BY ALL ORDER BY 2 DESC, name LIMIT {_MEMBERS_DRAWN}""",
        evidence=collusion_evidence,
        rings=collusion_rings,
    ).pl()
    edges = sql("SELECT user_a AS a, user_b AS b FROM t ORDER BY ALL", t=pairs).pl()
    return network_chart("user", members, edges, hover={"posts": "Posts in evidence"})


LOOKUPS = (
    Lookup(
        "ring",
        "size",
        "Size",
        """SELECT size AS members, posts, waves, median_members FROM collusion_rings
           WHERE ring::VARCHAR = $name""",
        position=0,
        form="totals",
        headings={"posts": "Posts in evidence", "median_members": "Members in a typical wave"},
    ),
    Lookup(
        "ring",
        "sites",
        "Sites",
        _select_sites,
        position=8,
        caption="The sites that the evidence links to, and their share of all that the members posted.",
        order="in_evidence DESC, site",
        headings={"in_evidence": "In evidence", "evidence_percent": "% of the evidence"}
        | {"overall": "In all their posts", "overall_percent": "% of all"},
        first_rows=5,
    ),
    Lookup(
        "ring",
        "evidence",
        "Timeline and evidence",
        _select_evidence,
        position=10,
        caption="A dot marks when a member posted something that another member posted too. "
        + _MEMBER_LIMIT_NOTE,
        hint="Choose a dot, or a wave below, to zoom in, down to seconds.",
        order="posted_at, user_id, bookmark, wave",
        headings={"posted_at": "Posted", "gap_seconds": "After the first"},
        draw=_draw_timeline,
        if_none="No post of the evidence lies in this span.",
    ),
    Lookup(
        "ring",
        "messages",
        "Messages",
        _select_messages,
        position=15,
        caption="The members' messages that are in evidence.",
        order="posted_at, user_id, message_id",
        headings={"posted_at": "Posted", "media": "Images", "message_id": "Id"},
        links={"links": "bookmark"},
    ),
    Lookup(
        "ring",
        "waves",
        "Waves",
        f"""SELECT ring, wave, min(posted_at) AS began, max(posted_at) AS ended,
               kind AS same, min(bookmark) FILTER (kind = 'link') AS bookmark,
               first(item ORDER BY posted_at, user_id, item) FILTER (kind <> 'link') AS item, members,
               max(gap_seconds) AS lasted_seconds, savers - count(*) AS other_savers,
               (SELECT {flag_id_sql("ring")} FROM collusion_rings WHERE ring = $name) AS alert
           FROM collusion_evidence WHERE ring = $name GROUP BY ring, wave, kind, members, savers""",
        position=20,
        caption="A wave is two or more members' posts of one link, repost, image, text or rare set of tags.",
        order="wave",
        headings={
            "ring": "",
            "alert": "",
            "ended": "",
            "lasted_seconds": "Lasted",
            "other_savers": "By others",
        },
        links={
            "began": lambda row: _zoom_link(
                row["alert"], *(int(row[end].timestamp() // 1) for end in ("began", "ended"))
            )
        },
    ),
    Lookup(
        "ring",
        "pairs",
        "Network",
        _FLAGGED_PAIRS_SQL,
        position=30,
        caption="A line is a pair who posted the same things more often, or closer in time, than chance "
        f"allows; q is the false discovery rate at which it is flagged. {_MEMBER_LIMIT_NOTE}",
        order="q_value, user_a, user_b",
        headings={
            "user_a": "User",
            "user_b": "With",
            "median_gap_seconds": "Typical gap",
            "shared": "In one month",
        }
        | {"within_minute": "Within a minute", "within_hour": "Within an hour"},
        draw=_draw_network,
    ),
    Lookup(
        "ring",
        "members",
        "Members",
        """SELECT user_id, count(posted_at) AS posts, count(*) FILTER (place = 1) AS first_or_tied,
               max(posted_at) AS last_active
           FROM (SELECT ring, unnest(users) AS user_id FROM collusion_rings WHERE ring = $name)
           LEFT JOIN collusion_evidence USING (ring, user_id) GROUP BY user_id""",
        position=40,
        form="chips",
        order="posts DESC, user_id",
        first_rows=_MEMBERS_DRAWN,
    ),
    Lookup(
        "ring",
        "conduct",
        "In brief",
        """SELECT first_active_at, last_active_at, pushes,
               if(2 * waves_led > waves, first_mover, NULL) AS first_mover,
               if(2 * waves_led > waves, format('{:,} of {:,} waves', waves_led, waves), NULL) AS first_in
           FROM collusion_rings WHERE ring = $name""",
        position=41,
        form="facts",
        headings={"first_active_at": "From", "last_active_at": "To", "first_mover": "Mostly first"},
        links={"first_mover": "user"},
    ),
    Lookup(
        "user",
        "rings_to_review",
        "Rings",
        """SELECT ring, users, first_month, last_month, verdict FROM collusion_rings
           WHERE list_contains(users, $name)""",
        position=12,
        order="ring",
        headings={"users": "Members", "first_month": "From", "last_month": "To", "verdict": ""},
    ),
    Lookup(
        "bookmark",
        "rings",
        "Rings whose members posted it",
        """SELECT ring, min(posted_at) AS began, list(user_id ORDER BY posted_at, user_id) AS users
           FROM collusion_evidence WHERE bookmark = $name AND shared = 'bookmark' GROUP BY ring""",
        position=15,
        caption="Evidence to review, not guilt.",
        order="ring",
        headings={"users": "Members, in order"},
    ),
)
