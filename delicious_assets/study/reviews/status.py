"""Where each flag stands: new, grown since its review, cleared or confirmed."""

import polars as pl

from delicious_assets.settings.alerts import AlertSettings
from delicious_assets.study.reviews.history import Flag, History, Review
from delicious_assets.study.reviews.versions import flag_version

_STATUS = pl.Schema(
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
    """The flags with their status: those that need a review first, rings by their rank, accounts by size."""
    growth = settings.account_growth
    rows = [_status(flag, history.decision(flag), growth) for flag in flags.iter_rows(named=True)]
    return flags.with_columns(pl.DataFrame(rows, _STATUS, orient="row")).sort(
        ~pl.col("needs_review"), "ring", -pl.col("posts").list.sum(), "alert", nulls_last=True
    )


def _status(flag: Flag, decision: Review | None, growth: float) -> tuple[object, ...]:
    version = flag_version(flag, decision)
    if decision is None:
        return "new", True, None, None, None, None, version
    news = _new_evidence(flag, decision, growth)
    status = "grown" if news else decision.event
    return status, bool(news), news or None, decision.event, decision.at, decision.note or None, version


def _new_evidence(flag: Flag, then: Review, growth: float) -> str:
    """What the moderator has not seen, in words. Evidence that has shrunk is no news."""
    now = dict(zip(flag["users"], flag["posts"], strict=True))
    joined = len(now.keys() - then.users.keys())
    added = sum(max(0, posts - then.users.get(user, 0)) for user, posts in now.items())
    is_ring = flag["kind"] == "ring"
    news = [f"{joined:,} more member{'s' * (joined > 1)}"] if joined else []
    if added > (0 if is_ring else growth * sum(then.users.values())):
        news.append(f"{added:,} more post{'s' * (added > 1)}")
    elif is_ring and then.last_active_at and flag["last_active_at"] > then.last_active_at:
        # Old posts may have left the study as new ones came.
        news.append("later posts")
    news += [f"the new sign {sign}" for sign in flag["signs"] if sign not in then.signs]
    return ", ".join(news)
