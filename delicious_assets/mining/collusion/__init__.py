"""This package finds accounts that keep posting the same things together, seconds or weeks apart.

`search.find_collusion` is the entry point. Pairs of accounts are tested at three kinds of time scale:
co-shares within an hour (`synchrony`), calendar months (`overlaps`) and the two weeks around each month's end
(`month_ends`). They are also tested as members of a group in `lockstep`, and of `pools` of texts. `flagging`
combines the tests, and `rings` groups the flagged pairs.

The tests run on `items`: links, reposts, images and near-identical texts (`mining.copies`). They call an item
a bookmark, which is what it is in a study without messages.

A bookmark is "crowded" in a period if more than `collusion.crowd` users saved it then, and "uncrowded"
otherwise. Of a pair's two users, the "quieter" has fewer posts and the "busier" has more.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
