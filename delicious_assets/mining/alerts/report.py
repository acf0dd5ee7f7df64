"""How far the review of flags has come."""

from collections.abc import Iterator

from delicious_assets.compute.engine import Query, sql
from delicious_assets.views.exhibits import ReportSection, finding
from delicious_assets.views.words import counted, joined

_STATES = {
    "new": "not yet reviewed",
    "grown": "grown since a review",
    "cleared": "cleared",
    "confirmed": "confirmed",
}


@finding("")
def reviews(alerts: Query) -> Iterator[str]:
    counts = dict(sql("SELECT status, count(*) FROM t GROUP BY ALL", t=alerts).pl().rows())
    states = [f"{counts[status]:,} {words}" for status, words in _STATES.items() if status in counts]
    yield f"The moderator’s queue holds {counted(sum(counts.values()), 'flag')}: {joined(states)}."


SECTION = ReportSection(
    "coordination",
    position=47,
    findings=(reviews,),
)
