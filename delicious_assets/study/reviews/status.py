"""This module works out each flag's status: new, grown since its review, cleared or confirmed."""

import polars as pl

from delicious_assets.settings.alerts import AlertSettings
from delicious_assets.study.reviews.history import Flag, History, Review
from delicious_assets.study.reviews.versions import flag_version

_STATUS_SCHEMA = pl.Schema(
    {
        "status": pl.String(),
        "needs_review": pl.Boolean(),
        "new_evidence": pl.String(),
        "decision": pl.String(),
        "decided_at": pl.Datetime("us", "UTC"),
        "note": pl.String(),
        "version": pl.String(),
    }
)


def with_status(flags: pl.DataFrame, history: History, settings: AlertSettings) -> pl.DataFrame:
    """Add each flag's review status to `flags`, and sort them as the moderator's queue.

    The new columns are status, needs_review, new_evidence, decision, decided_at, note and version. Flags that
    need a review come first; within each part, rings come by their number and then accounts by their posts.
    """
    growth = settings.account_growth
    rows = [_status_row(flag, history.find_decision(flag), growth) for flag in flags.iter_rows(named=True)]
    return flags.with_columns(pl.DataFrame(rows, _STATUS_SCHEMA, orient="row")).sort(
        ~pl.col("needs_review"), "ring", -pl.col("posts").list.sum(), "alert", nulls_last=True
    )


def _status_row(flag: Flag, decision: Review | None, growth: float) -> tuple[object, ...]:
    """Return a flag's values for the columns of `_STATUS_SCHEMA`, given the decision on it, if any."""
    version = flag_version(flag, decision)
    if decision is None:
        return "new", True, None, None, None, None, version
    new_evidence = _describe_new_evidence(flag, decision, growth)
    status = "grown" if new_evidence else decision.event
    return (
        status,
        bool(new_evidence),
        new_evidence or None,
        decision.event,
        decision.at,
        decision.note or None,
        version,
    )


def _describe_new_evidence(flag: Flag, decision: Review, growth: float) -> str:
    """Say which members, posts and signs a flag has gained since a decision, or return "" if none.

    An account's posts count only if they grew by more than the fraction `growth`. Lost evidence is ignored.
    """
    posts_now = dict(zip(flag["users"], flag["posts"], strict=True))
    joined = len(posts_now.keys() - decision.users.keys())
    added = sum(max(0, posts - decision.users.get(user, 0)) for user, posts in posts_now.items())
    is_ring = flag["kind"] == "ring"
    gains = [f"{joined:,} more member{'s' * (joined > 1)}"] if joined else []
    if added > (0 if is_ring else growth * sum(decision.users.values())):
        gains.append(f"{added:,} more post{'s' * (added > 1)}")
    elif is_ring and decision.last_active_at and flag["last_active_at"] > decision.last_active_at:
        # Old posts may have left the study as new ones came.
        gains.append("later posts")
    gains += [f"the new sign {sign}" for sign in flag["signs"] if sign not in decision.signs]
    return ", ".join(gains)
