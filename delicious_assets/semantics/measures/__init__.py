"""Co-occurrence networks, real or simulated, and the measures that Cattuto et al. take of them."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
