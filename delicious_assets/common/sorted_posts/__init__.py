"""Stores the posts sorted by user and by bookmark, so that either's are read without the rest."""
