"""This package holds the moderator's queue of flags (`queue`) and the stored decisions (`file`)."""

from delicious_assets.study.reviews.file import append, forget, history, read
from delicious_assets.study.reviews.queue import (
    ReviewConflict,
    decide,
    decide_on,
    review_queue,
    shown_versions,
)

__all__ = [
    "ReviewConflict",
    "append",
    "decide",
    "decide_on",
    "forget",
    "history",
    "read",
    "review_queue",
    "shown_versions",
]
