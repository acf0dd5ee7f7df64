"""This package reads files and sites into posts and follows."""

import lazy_loader

from delicious_assets.compute.keyed_hashes import pseudonym as pseudonym

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
