"""Suggests bookmarks that a user may want to save next."""
