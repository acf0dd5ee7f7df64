"""Any RSS or Atom feed, with its earlier pages where it links to them (RFC 5005) or is a Shaarli's.

The cursor lists the earlier pages still to be read, each with the time `until` at which to stop.
"""

from typing import Any

import httpx

from delicious_assets.sources.sites.client import Reply, is_same_server, place
from delicious_assets.sources.sites.journal import Post, utc
from delicious_assets.sources.sites.pace import Rate
from delicious_assets.sources.sites.visit import Reading, Visit

_RATE = Rate(1, 1)
_CONDITIONS = {"ETag": "If-None-Match", "Last-Modified": "If-Modified-Since"}


def readings(visit: Visit) -> list[Reading]:
    return []
