"""Tells bookmarks from placeholders, which stand for messages in the column `bookmark` of `posts`."""

PLACEHOLDER_PREFIX = "message:"
NO_TEXT = "a message without a link"
"""What people read in place of a placeholder whose message's text is not known."""


def is_placeholder(bookmark: str) -> bool:
    """Tell whether a value of the column `bookmark` stands for a message."""
    return bookmark.startswith(PLACEHOLDER_PREFIX)


def is_placeholder_sql(column: str = "bookmark") -> str:
    """Return SQL that tells whether a column's value stands for a message."""
    return f"({column}::VARCHAR LIKE '{PLACEHOLDER_PREFIX}%')"


def readable_sql(column: str = "bookmark") -> str:
    """Return SQL for what to call a bookmark that has no title: itself, unless it is a placeholder."""
    return f"if({is_placeholder_sql(column)}, '{NO_TEXT}', {column}::VARCHAR)"
