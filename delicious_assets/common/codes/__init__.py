"""Encodes the posts as integers once, so that analyses need not group and join their text."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
