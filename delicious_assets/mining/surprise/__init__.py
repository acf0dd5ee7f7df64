"""Finds surprising users, bookmarks and tags (Chen et al. 2008, section 3.3), and experts by SPEAR."""
