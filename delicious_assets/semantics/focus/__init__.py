"""Selection of the focus tags, whose networks are studied, and of their posts."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
