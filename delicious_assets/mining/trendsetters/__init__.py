"""This package finds users who save bookmarks before they catch on, more often than chance allows."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
