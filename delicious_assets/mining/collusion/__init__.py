"""This package finds accounts that keep posting the same things together, seconds or weeks apart.

`search.find_collusion` is the entry point. Pairs of accounts are tested at three kinds of time scale:
co-shares within an hour (`synchrony`), calendar months (`overlaps`) and the two weeks around each month's end
(`month_ends`). `flagging` combines the tests, and `rings` groups the flagged pairs.

A bookmark is "crowded" in a period if more than `collusion.crowd` users saved it then, and "uncrowded"
otherwise. Of a pair's two users, the "quieter" has fewer posts and the "busier" has more.
"""

from delicious_assets.mining.collusion.jaccard import monthly_jaccard
from delicious_assets.mining.collusion.search import Collusion, find_collusion

__all__ = ["Collusion", "find_collusion", "monthly_jaccard"]
