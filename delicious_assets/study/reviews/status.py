"""This module works out each flag's status: new, grown since its review, cleared, confirmed or left out."""

import polars as pl

from delicious_assets.settings.alerts import AlertSettings
from delicious_assets.study.reviews.history import Flag, History, Review, group_of
from delicious_assets.study.reviews.versions import flag_version

_STATUS_SCHEMA = pl.Schema(
    {
        "status": pl.String(),
        "needs_review": pl.Boolean(),
        "new_evidence": pl.String(),
        "decision": pl.String(),
        "decided_at": pl.Datetime("us", "UTC"),
        "decided_by": pl.String(),
        "note": pl.String(),
        "version": pl.String(),
    }
)


def with_status(flags: pl.DataFrame, history: History, settings: AlertSettings) -> pl.DataFrame:
    """Add each flag's review status to `flags`, and sort them as the moderator's queue.

    The new columns are those of `_STATUS_SCHEMA`. Flags that need a review come first, and each part is
    sorted by `rank`. A flag without a rank is known only from the reviews, and is left out or gone.
    """
    rows = [_status_row(flag, history, settings.account_growth) for flag in flags.iter_rows(named=True)]
    return flags.with_columns(pl.DataFrame(rows, _STATUS_SCHEMA)).sort(
        ~pl.col("needs_review"), "rank", "alert", nulls_last=True
    )


def _status_row(flag: Flag, history: History, growth: float) -> dict[str, object]:
    """Return a flag's values for the columns of `_STATUS_SCHEMA`. Those that are missing are null."""
    decision, status = history.find_decision(flag), "new"
    row: dict[str, object] = {"version": flag_version(flag, decision)}
    if decision:
        new_evidence = _describe_new_evidence(flag, decision, growth)
        verdict = "cleared" if decision.event == "cleared" else "confirmed"
        status = "grown" if new_evidence else verdict
        row |= {"decision": verdict, "decided_at": decision.at, "decided_by": decision.by or None}
        row |= {"note": decision.note or None, "new_evidence": new_evidence or None}
    if history.is_left_out(group_of(flag)):
        status = "left_out"
    elif flag["rank"] is None:
        status = "gone"
    return row | {"status": status, "needs_review": status in ("new", "grown")}


def _describe_new_evidence(flag: Flag, decision: Review, growth: float) -> str:
    """Say which members, posts and signs a flag has gained since a decision, or return "" if none.

    An account's posts count only if they grew by more than the fraction `growth`. Lost evidence is ignored.
    """
    posts_now = dict(zip(flag["users"], flag["posts"], strict=True))
    joined = len(posts_now.keys() - decision.users.keys())
    added = sum(max(0, posts - decision.users.get(user, 0)) for user, posts in posts_now.items())
    is_ring, then, now = flag["kind"] == "ring", decision.last_active_at, flag["last_active_at"]
    gains = [f"{joined:,} more member{'s' * (joined > 1)}"] if joined else []
    if added > (0 if is_ring else growth * sum(decision.users.values())):
        gains.append(f"{added:,} more post{'s' * (added > 1)}")
    elif is_ring and then and now and now > then:
        # Old posts may have left the study as new ones came.
        gains.append("later posts")
    gains += [f"the new sign {sign}" for sign in flag["signs"] if sign not in decision.signs]
    return ", ".join(gains)
