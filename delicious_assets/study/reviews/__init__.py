"""This package holds the moderator's queue (`queue`), decisions on it (`deciding`) and their `file`."""

from delicious_assets.study.reviews.deciding import ReviewConflict, decide, record_decision, undo
from delicious_assets.study.reviews.file import append, forget, load_history, read
from delicious_assets.study.reviews.queue import review_history, review_queue, shown_versions

__all__ = [
    "ReviewConflict",
    "append",
    "decide",
    "forget",
    "load_history",
    "read",
    "record_decision",
    "review_history",
    "review_queue",
    "shown_versions",
    "undo",
]
