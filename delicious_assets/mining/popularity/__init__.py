"""Ranks the most popular users, bookmarks and tags, as in Chen et al. 2008, section 3.1."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
