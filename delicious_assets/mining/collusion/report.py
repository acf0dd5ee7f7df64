"""This is the report's section on collusion, which extends Chen et al. 2008, section 3.3, to seconds."""

from collections.abc import Iterator

import polars as pl

from delicious_assets.compute.engine import Query, row_count, sql
from delicious_assets.mining.collusion.figures import ring_activity
from delicious_assets.views.addresses import address
from delicious_assets.views.exhibits import (
    MAX_ROWS,
    ReportSection,
    finding,
    listing,
    top_rows,
    with_links,
    with_total,
)
from delicious_assets.views.headlines import Headline, count_doublings
from delicious_assets.views.words import count_phrase, shortened

_WAVES_SHOWN, _RINGS_CHARTED = 5, 3
_VERDICT_LENGTH = 900


@finding("These data cannot show whether accounts act together", analysis="collusion")
def collusion(collusion_summary: Query, collusion_rings: Query, spam_accounts: Query) -> Iterator[str]:
    """Say how many accounts act together and describe the first ring, or else give the search's verdict."""
    summary = collusion_summary.pl().row(0, named=True)
    rings = sql(
        "SELECT ring, users, posts, share_of_posts, q_value, verdict FROM t ORDER BY ring", t=collusion_rings
    ).pl()
    if rings.is_empty():
        # The section also asks about spam, so its first sentence must not read as an all-clear.
        has_spam = row_count(sql("FROM t WHERE is_flagged", t=spam_accounts)) > 0
        yield f"No accounts were found to act together{', but there are signs of spam' * has_spam}."
        yield summary["verdict"]
        return
    accounts = rings["users"].explode().n_unique()
    who = (
        f"{accounts:,} accounts, in {len(rings):,} groups,"
        if len(rings) > 1
        else f"A group of {accounts:,} accounts"
    )
    largest = rings.head(_RINGS_CHARTED).rows(named=True)
    bars = [(f"Ring {row['ring']}, of {len(row['users']):,} accounts", row["posts"]) for row in largest]
    if len(rings) == 1:
        posts, share = rings.select("posts", "share_of_posts").row(0)
        bars = [("Posted together", posts), ("Their other posts", max(round(posts / share) - posts, 0))]
    yield Headline(
        f"{who} kept posting the same things together, more than chance explains. That is evidence to "
        "review, not proof of collusion.",
        # The control is the posts of the rings that are expected to be false discoveries.
        effect=count_doublings(float(rings["posts"].sum()), float((rings["posts"] * rings["q_value"]).sum())),
        is_pattern=True,
        users=accounts,
        link=address("study", table="flags") if len(rings) > 1 else address("ring", 1),
        bars=bars,
        unit=" posts",
    )
    yield f"Such a group is called a ring. In ring 1, {shortened(rings['verdict'][0], _VERDICT_LENGTH)}"
    if pairs := summary["burst_pairs"]:
        yield (
            f"Another {count_phrase(pairs, 'pair')} of accounts shared more bookmarks than chance explains, "
            "but neither closely nor steadily enough to flag."
        )


@listing(
    "Rings to review",
    "A ring is evidence to review, not guilt. Rings with the most posts in evidence come first. A wave is "
    "two or more members' posts of one thing, and the gap is the typical time between a flagged pair's. A "
    "ring pushes a site or tag that is on a fifth of its evidence or more.",
)
def rings(collusion_rings: Query) -> pl.DataFrame:
    """List the top rings with their members, posts, typical gap, dates, leader, and top sites and tags."""
    return top_rows(
        """SELECT ring AS "Ring", users AS "Members", posts AS "Posts", median_members AS "In a typical wave",
            if(median_gap_seconds = 0 AND time_scale LIKE 'month%', NULL, round(median_gap_seconds)::BIGINT)
                AS "Gap,\u00a0s",
            strftime(first_active_at, '%Y-%m-%d') || ' to ' || strftime(last_active_at, '%Y-%m-%d')
                AS "Active",
            if(2 * waves_led > waves, first_mover, NULL) AS "Mostly first",
            pushes AS "Pushes"
        FROM t ORDER BY ring""",
        t=collusion_rings,
    )


@listing(
    "What speaks for each ring",
    "For each ring we checked whether members follow each other, post an hour or more apart, have old "
    "accounts, mostly post other things, share a taste, or post what many others do. None of it changes a "
    "flag.",
)
def ring_favour(collusion_rings: Query) -> pl.DataFrame:
    """List the innocent explanations found for the rings, with one row for rings that have the same."""
    return top_rows(
        """SELECT list(ring::VARCHAR ORDER BY ring) AS "Rings", in_its_favour AS "Found"
        FROM t GROUP BY in_its_favour ORDER BY min(ring)""",
        t=collusion_rings,
    )


@listing(
    "The posts behind each ring",
    "A wave is members' posts of one link, repost, image, text or rare set of tags. Each of the first "
    f"{MAX_ROWS} rings has up to {_WAVES_SHOWN} here, those that the fewest others posted. "
    "`delicious explore` has every post of every ring.",
)
def ring_evidence(collusion_evidence: Query, titles: Query) -> pl.DataFrame:
    """List a few waves of each top ring, choosing those with the fewest savers outside the ring."""
    waves = sql(
        f"""SELECT ring, wave, kind, members, savers, min(posted_at) AS started_at,
            max(gap_seconds) AS seconds,
            min(bookmark) FILTER (kind = 'link') AS bookmark,
            first(item ORDER BY posted_at, user_id, item) FILTER (kind <> 'link') AS item,
            list(user_id ORDER BY posted_at, user_id) AS users, count(*) OVER (PARTITION BY ring) AS waves
        FROM t WHERE ring <= {MAX_ROWS} GROUP BY ring, wave, kind, members, savers
        QUALIFY row_number() OVER (PARTITION BY ring ORDER BY savers - members, members DESC, wave)
            <= {_WAVES_SHOWN}""",
        t=collusion_evidence,
    )
    rows = sql(
        """SELECT ring AS "Ring", format('{:,} of {:,}', wave, waves) AS "Wave",
            strftime(started_at, '%Y-%m-%d %H:%M:%S') AS "Began, UTC",
            if(bool_or(kind <> 'link') OVER (), kind, NULL) AS "Same",
            bookmark AS "Bookmark", item AS "Item", users AS "Members, in order",
            round(seconds)::BIGINT AS "First to last,\u00a0s", savers - len(users) AS "By others"
        FROM chosen ORDER BY ring, chosen.wave""",
        chosen=waves,
    )
    total = sql("SELECT count(DISTINCT (ring, wave)) FROM t", t=collusion_evidence).value()
    return with_total(with_links(rows.pl(), titles), total)


@listing(
    "The pairs that are furthest beyond chance",
    "q is the false discovery rate at which a pair would be flagged, having looked at every pair and time "
    "scale. Shared counts the bookmarks that both saved in one month. A pair that shares many, but neither "
    "closely nor steadily, still has a high q.",
)
def pairs(collusion_pairs: Query) -> pl.DataFrame:
    """List the pairs of users with the lowest p-values, with their overlap and whether they are flagged."""
    return top_rows(
        """SELECT [user_a, user_b] AS "Pair", time_scale AS "Time scale", within_minute AS "Within a minute",
            shared_uncrowded AS "Shared", round(expected, 2) AS "By chance", shared_months AS "Months",
            mean_jaccard AS "Mean Jaccard", greatest(q_value, 1e-300) AS q, is_flagged AS "Flagged"
        FROM t ORDER BY p_value, total_p_value, user_a, user_b""",
        t=collusion_pairs,
    )


@listing(
    "Overlap among established users",
    "The Jaccard similarity of two users' bookmarks in a month, averaged over their months. A user is "
    "established if so many months lie between their first post and their last.",
    paper="8,326 users, a mean of 0.000005 and a maximum of 0.04: no sign of collusion.",
)
def overlap(collusion_summary: Query) -> pl.DataFrame:
    """List the mean and the highest Jaccard similarity among users with long histories."""
    return top_rows(
        """SELECT min_history AS "Months", long_histories AS "Established users",
            mean_jaccard AS "Mean over pairs", max_jaccard AS "Highest pair",
            if(is_complete, 'exact', 'lower bounds') AS "These are" FROM t""",
        t=collusion_summary,
    )


SECTION = ReportSection(
    "coordination",
    "Who acts together, and who floods?",
    "Accounts are flagged if they post the same links, reposts, images, texts or rare tags more often, or "
    "closer in time, than chance allows. The test allows for how busy each account was, and for the rush "
    "that follows any popular link. "
    "A ring is a group of flagged pairs, so not every two members need have acted together.",
    position=45,
    findings=(collusion,),
    exhibits=(rings, ring_favour, ring_activity),
    details={"The evidence on collusion": (ring_evidence, pairs, overlap)},
)
