"""Finds each user's most similar users, by the bookmarks and tags that they share."""
