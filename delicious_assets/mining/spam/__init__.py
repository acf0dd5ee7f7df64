"""This package finds accounts that post at an inhuman pace, or only to push one site or set of tags.

`accounts.find_spam` is the entry point. A "flood" is a run of posts made seconds apart. Several functions
take `thresholds`, with user_id, posts and `needed`: the number of an account's posts that one site or tag
must reach to be a sign of spam.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
