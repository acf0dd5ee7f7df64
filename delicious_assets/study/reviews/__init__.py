"""This package holds the moderator's queue of flags (`queue`) and the stored decisions (`file`)."""

from delicious_assets.study.reviews.file import append, forget, load_history, read
from delicious_assets.study.reviews.queue import (
    ReviewConflict,
    decide,
    record_decision,
    review_queue,
    shown_versions,
)

__all__ = [
    "ReviewConflict",
    "append",
    "decide",
    "forget",
    "load_history",
    "read",
    "record_decision",
    "review_queue",
    "shown_versions",
]
