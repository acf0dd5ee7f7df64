"""Selection of the focus tags, whose networks are studied, and of their posts."""

from delicious_assets.semantics.focus.selection import tag_posts

__all__ = ["tag_posts"]
