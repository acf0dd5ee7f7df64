"""What every download has in common."""

from collections.abc import Iterator
from contextlib import closing
from importlib.metadata import version

import httpx

from delicious_assets.errors import InputError

USER_AGENT = f"delicious-assets/{version('delicious-assets')} (research on social tagging)"


def chunks(response: httpx.Response, *, limit: int) -> Iterator[bytes]:
    """The body of a streamed response, unpacked, and refused as soon as it passes `limit` bytes."""
    size = 0
    with closing(response):
        for chunk in response.iter_bytes():
            size += len(chunk)
            if size > limit:
                raise InputError(f"the reply of {response.url.host} is larger than {limit // 2**20} MB")
            yield chunk
