"""A test of whether random walks explain a real tag's co-occurrence network."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
