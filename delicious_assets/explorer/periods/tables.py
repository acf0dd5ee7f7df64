"""Declares the table that records which week the digest shows."""

from delicious_assets.store.schema import Table, text

TABLES = (
    Table(
        "digest",
        "The week that `digest.html` shows. It is empty unless `schedule.digest` is on.",
        # The row stands for the page, which may show anything, so a withdrawal deletes both.
        (text("period", "The ISO week, such as `2021-W51`.", shows="anything"),),
        key=("period",),
        order="period",
        tier="internal",
    ),
)
