"""These lookups show the moderator's queue in the explorer, with every decision made so far."""

from collections.abc import Callable

import polars as pl

from delicious_assets.compute.engine import Query, sql
from delicious_assets.compute.periods import CalendarPeriod
from delicious_assets.study.reviews.file import broken_lines
from delicious_assets.views.addresses import Subject, address
from delicious_assets.views.lookups import Lookup
from delicious_assets.views.snapshot import Snapshot

_REVIEW_COLUMNS = """alert, kind, ring, rank, status, reason, new_evidence, decision, decided_at, decided_by,
    note, version"""
_FLAGS_SQL = """SELECT alert, rank, if(kind = 'ring', concat_ws(' ', 'Ring', ring), users[1]) AS flag,
    status, users, len(users) AS members,
    nullif(replace(array_to_string(signs, ', '), '_', ' '), '') AS signs,
    list_sum(posts)::BIGINT AS posts, median_gap_seconds,
    timezone((SELECT time_zone FROM study_span), last_active_at)::DATE AS last_active, reason,
    decided_by, note, place
    FROM review_queue"""
_HISTORY_SQL = """SELECT step, recorded_at,
    if(event = 'posted', 'sent to the webhook', replace(event, '_', ' '))
        || if(is_undone, ' (later undone)', '') AS event,
    moderator, members, posts, note
    FROM review_history"""
_HISTORY_HEADINGS = {"step": "", "recorded_at": "When", "event": "What", "moderator": "Who"}
# The ring is matched by its members, because during a run the alerts may still have the old numbers.
_IS_THIS_RING = "kind = 'ring' AND users = (SELECT list_sort(users) FROM collusion_rings WHERE ring = $name)"
_DISCLAIMER = "A flag is evidence to review, not guilt."


def _list_broken_lines(snapshot: Snapshot) -> pl.DataFrame:
    """List the lines of `reviews.jsonl` that cannot be read, and what is wrong with each."""
    schema = {"line": pl.Int64, "problem": pl.String}
    return pl.DataFrame(list(broken_lines(snapshot.study).items()), schema, orient="row")


def _flag_history(name: str, snapshot: Snapshot) -> Query:
    """Select the history of the flag with this id, which may be one that is no longer raised."""
    return sql(_HISTORY_SQL, review_history=snapshot.queue.events(snapshot.queue.find(name)))


def _flags_in(
    period: CalendarPeriod,
    snapshot: Snapshot,
    review_queue: Query,
    collusion_rings: Query,
    collusion_evidence: Query,
) -> Query:
    """Return the flagged accounts that posted in a period, and the rings that have evidence in it."""
    return sql(
        """WITH active AS (
               SELECT 'account' AS kind, [user_id] AS users, count(*) AS own FROM posts GROUP BY user_id
               UNION ALL SELECT 'ring', list_sort(users), count(*) FROM evidence JOIN rings USING (ring)
               GROUP BY ring, users)
           SELECT alert, if(kind = 'ring', concat_ws(' ', 'Ring', ring), 'Account') AS flag,
               replace(status, '_', ' ') AS status, users, own AS posts, place
           FROM flags JOIN active USING (kind, users)""",
        flags=review_queue,
        posts=period.select(snapshot.in_months("posts", *period.months)),
        evidence=period.select(collusion_evidence),
        rings=sql("SELECT ring, users FROM t", t=collusion_rings),
    )


_HISTORIES: dict[Subject, str | Callable[..., Query]] = {
    "user": f"""{_HISTORY_SQL} WHERE alert IN (
        SELECT alert FROM review_queue WHERE kind = 'account' AND users = [$name])""",
    "ring": f"{_HISTORY_SQL} WHERE alert IN (SELECT alert FROM review_queue WHERE {_IS_THIS_RING})",
    "flag": _flag_history,
}

LOOKUPS = (
    Lookup(
        "study",
        "broken_reviews",
        "Lines of reviews.jsonl that cannot be read",
        _list_broken_lines,
        position=8,
        caption="They are kept, but do not count until you mend them. Every other line counts.",
        order="line",
    ),
    Lookup(
        "study",
        "undelivered",
        "Flags that the webhook refused or missed",
        """SELECT problem, count(*) AS flags FROM alert_deliveries JOIN review_queue USING (alert)
           WHERE needs_review AND NOT is_posted GROUP BY ALL""",
        position=9,
        caption="They are kept, and will be sent again. Check DELICIOUS_WEBHOOK_URL where runs start.",
        order="problem",
    ),
    Lookup(
        "study",
        "to_review",
        "Flags to review",
        f"{_FLAGS_SQL} WHERE needs_review",
        position=10,
        caption=_DISCLAIMER,
        order="place",
        headings={"median_gap_seconds": "Typical gap"}
        | dict.fromkeys(
            ["alert", "status", "users", "signs", "last_active", "decided_by", "note", "place"], ""
        ),
        links={"flag": lambda row: address("flag", row["alert"])},
        if_none="No ring or account is waiting for a review.",
        first_rows=5,
    ),
    Lookup(
        "study",
        "flags",
        "Flags",
        _FLAGS_SQL,
        position=11,
        caption=f"Rings and accounts, ranked by their posts and the certainty of the evidence. {_DISCLAIMER}",
        form="unlisted",
        order="place",
        if_none="No ring or account is flagged.",
    ),
    Lookup(
        "period",
        "flags",
        "Flags",
        _flags_in,
        position=15,
        caption=f"Rings with evidence in this period, and flagged accounts that posted in it. {_DISCLAIMER}",
        order="place",
        headings={"alert": "", "place": ""},
        links={"flag": lambda row: address("flag", row["alert"])},
        first_rows=5,
    ),
    Lookup(
        "user",
        "alerts",
        "Flags",
        f"SELECT {_REVIEW_COLUMNS} FROM review_queue WHERE list_contains(users, $name)",
        position=5,
        form="review",
        order="kind, rank, alert",
    ),
    Lookup(
        "ring",
        "alerts",
        "Review",
        f"SELECT {_REVIEW_COLUMNS} FROM review_queue WHERE {_IS_THIS_RING}",
        position=5,
        form="review",
        if_none="It can be reviewed once a run has built the alerts.",
    ),
    *(
        Lookup(
            subject,
            "history",
            "Review history",
            query,
            position=6,
            order="step DESC",
            headings=_HISTORY_HEADINGS,
        )
        for subject, query in _HISTORIES.items()
    ),
)
