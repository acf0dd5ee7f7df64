"""Describes the tables of what a scope leaves out."""

from delicious_assets.store.schema import BOOKMARK, Table, integer, text

TABLES = (
    Table(
        "scope_summary",
        "Each rule of the study's scope, and what it left out. Empty if the study has no scope.",
        (
            integer("position", "The order in which the rules apply."),
            text("rule", "The key of `scope`."),
            text("keeps", "The posts that it keeps, in words."),
            integer("posts_left_out", "Posts that the earlier rules kept, and this one does not."),
            integer("follows_left_out", "Follows that the earlier rules kept, and this one does not."),
            integer("unknown_names", "The number of users or tags that the rule names and no source has."),
        ),
        key=("rule",),
        order="position",
        tier="diagnostic",
    ),
    Table(
        "earlier_saves",
        "The number of savers that each bookmark already had at `scope.since`. They count when "
        "deciding whether a save was early.",
        (BOOKMARK, integer("users", "Users who saved it before the window, the excluded ones apart.")),
        key=("bookmark",),
        tier="internal",
    ),
)
