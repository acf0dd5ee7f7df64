"""Provide the HTTP client and the size limit that all downloads share."""

from collections.abc import Iterator
from contextlib import closing
from functools import cache
from importlib.metadata import version

import httpx

from delicious_assets.errors import InputError

PRODUCT = "delicious-assets"

# Reading the certificates takes longer than polling a feed.
_certificates = cache(httpx.create_ssl_context)


def web_client(*, timeout: float, contact: str | None = None) -> httpx.Client:
    """Return an HTTP client whose User-Agent names the project and an optional contact."""
    about = "; ".join(filter(None, ["research on social tagging", contact]))
    name = f"{PRODUCT}/{version(PRODUCT)} ({about})"
    return httpx.Client(headers={"User-Agent": name}, timeout=timeout, verify=_certificates())


def chunks(response: httpx.Response, *, limit: int) -> Iterator[bytes]:
    """Yield the decompressed body of a streamed response. Raise InputError once it exceeds `limit` bytes."""
    size = 0
    with closing(response):
        for chunk in response.iter_bytes():
            size += len(chunk)
            if size > limit:
                raise InputError(f"the reply of {response.url.host} is larger than {limit // 2**20} MB")
            yield chunk
