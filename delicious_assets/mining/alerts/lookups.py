"""These lookups show the moderator's queue in the explorer, with every decision made so far."""

from delicious_assets.views.addresses import address
from delicious_assets.views.lookups import Lookup

_REVIEW_COLUMNS = "alert, kind, ring, status, reason, new_evidence, decision, decided_at, note, version"
_FLAGS_SQL = """SELECT alert, if(kind = 'ring', 'Ring ' || ring, 'Account') AS flag, status, users,
    nullif(replace(array_to_string(signs, ', '), '_', ' '), '') AS signs, list_sum(posts)::BIGINT AS posts,
    last_active_at::DATE AS last_active, reason, note, place
    FROM review_queue"""
_HIDDEN_COLUMNS = {"alert": "", "place": "", "reason": ""}
_LINK_TO_FLAG = {"flag": lambda row: address("flag", row["alert"])}
_DISCLAIMER = "A flag is evidence to review, not guilt."

LOOKUPS = (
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
        headings=_HIDDEN_COLUMNS | {"note": ""},
        links=_LINK_TO_FLAG,
        if_none="No ring or account is waiting for a review.",
    ),
    Lookup(
        "study",
        "flags",
        "Flags",
        _FLAGS_SQL,
        position=11,
        caption=f"Rings and accounts, those that need a review first. {_DISCLAIMER}",
        form="unlisted",
        order="place",
        headings=_HIDDEN_COLUMNS,
        links=_LINK_TO_FLAG,
        if_none="No ring or account is flagged.",
    ),
    Lookup(
        "user",
        "alerts",
        "Flags",
        f"SELECT {_REVIEW_COLUMNS} FROM review_queue WHERE list_contains(users, $name)",
        position=5,
        form="review",
        order="ring NULLS FIRST",
    ),
    Lookup(
        "ring",
        "alerts",
        "Review",
        # The ring is matched by its members, because during a run the alerts may still have the old numbers.
        f"""SELECT {_REVIEW_COLUMNS} FROM review_queue WHERE kind = 'ring'
            AND users = (SELECT list_sort(users) FROM collusion_rings WHERE ring = $name)""",
        position=5,
        form="review",
        if_none="It can be reviewed once a run has built the alerts.",
    ),
)
