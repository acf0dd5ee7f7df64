"""This is the report's finding on how many flags have been reviewed, and its list of the queue."""

from collections.abc import Iterator

import polars as pl

from delicious_assets.compute.engine import Query, sql
from delicious_assets.views.exhibits import ReportSection, finding, listing, top_rows
from delicious_assets.views.words import count_phrase, join_with_and

_STATUS_WORDS = {
    "new": "not yet reviewed",
    "grown": "grown since a review",
    "cleared": "cleared",
    "confirmed": "confirmed",
    "left_out": "about to be left out",
}


@finding("")
def reviews(alerts: Query) -> Iterator[str]:
    """Yield a sentence that counts the flags that are new, grown, cleared and confirmed."""
    counts = dict(sql("SELECT status, count(*) FROM t GROUP BY ALL", t=alerts).pl().rows())
    states = [f"{counts[status]:,} {words}" for status, words in _STATUS_WORDS.items() if status in counts]
    total = count_phrase(sum(counts.values()), "flag")
    if len(states) == 1:
        yield f"The moderator’s queue holds {total}, {_STATUS_WORDS[next(iter(counts))]}."
    else:
        yield f"The moderator’s queue holds {total}: {join_with_and(states)}."


@listing(
    "The moderator’s queue",
    "Rings and accounts, ranked by their posts times the certainty of the evidence. Those that need a review "
    "come first.",
)
def ranked_flags(alerts: Query) -> pl.DataFrame:
    """List the flags in the queue's order."""
    return top_rows(
        """SELECT rank AS "Rank", if(kind = 'ring', 'Ring ' || ring, 'Account') AS "Flag", users AS "Members",
            list_sum(posts)::BIGINT AS "Posts", replace(status, '_', ' ') AS "Status", alert AS "Id"
        FROM t ORDER BY needs_review DESC, rank""",
        t=alerts,
    )


SECTION = ReportSection(
    "coordination",
    position=47,
    findings=(reviews,),
    exhibits=(ranked_flags,),
)
