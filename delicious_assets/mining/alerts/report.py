"""This is the report's finding on how many flags have been reviewed."""

from collections.abc import Iterator

from delicious_assets.compute.engine import Query, sql
from delicious_assets.views.exhibits import ReportSection, finding
from delicious_assets.views.words import count_phrase, join_with_and

_STATUS_WORDS = {
    "new": "not yet reviewed",
    "grown": "grown since a review",
    "cleared": "cleared",
    "confirmed": "confirmed",
}


@finding("")
def reviews(alerts: Query) -> Iterator[str]:
    """Yield a sentence that counts the flags that are new, grown, cleared and confirmed."""
    counts = dict(sql("SELECT status, count(*) FROM t GROUP BY ALL", t=alerts).pl().rows())
    states = [f"{counts[status]:,} {words}" for status, words in _STATUS_WORDS.items() if status in counts]
    total = count_phrase(sum(counts.values()), "flag")
    yield f"The moderator’s queue holds {total}: {join_with_and(states)}."


SECTION = ReportSection(
    "coordination",
    position=47,
    findings=(reviews,),
)
