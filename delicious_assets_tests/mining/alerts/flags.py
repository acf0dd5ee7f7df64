"""Flags made by hand."""

from datetime import UTC, datetime

from delicious_assets.store.catalogue import CATALOGUE
from delicious_assets.store.manifest import WHOLE
from delicious_assets.study.reviews.flags import reviewed_flags
from delicious_assets.study.reviews.history import Review


def rings(*members):
    now = datetime(2008, 1, 1, tzinfo=UTC)
    return reviewed_flags(
        Review(at=now, event="posted", kind="ring", users=dict.fromkeys(users, 3), last_active_at=now)
        for users in members
    )


def publish_alerts(study, rows):
    """Replace the table as a run does, which is much quicker than a run."""
    parts, _ = study.store.stage(CATALOGUE["alerts"], rows, [WHOLE])
    study.store.publish("alerts", study.store.manifest("alerts").model_copy(update={"parts": parts}))
