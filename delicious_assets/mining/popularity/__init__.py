"""Ranks the most popular users, bookmarks and tags, as in Chen et al. 2008, section 3.1."""

from delicious_assets.mining.popularity.ranking import Rankings, rankings

__all__ = ["Rankings", "rankings"]
