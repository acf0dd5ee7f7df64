"""How an address is shown, and where a crawl may go when a stranger's document gives one."""

import re
import socket
from ipaddress import IPv6Address, ip_address, ip_network

import httpx

from delicious_assets.sources.sites.failures import Refusal, TransientError

# Pinboard's and linkding's.
KEY_IN_PATH = re.compile(r"(?<=/secret:)[^/]+|(?<=/feeds/)(?:\w{20,}|\w+(?=/(?:all|unread|shared)\b))")
_NAT64 = ip_network("64:ff9b::/96")


def place(url: httpx.URL) -> str:
    """An address for messages: without its query or a key in its path, which open private posts."""
    return url.netloc.decode() + KEY_IN_PATH.sub("***", url.path)


def is_same_server(a: httpx.URL, b: httpx.URL) -> bool:
    return (a.scheme, a.netloc) == (b.scheme, b.netloc)


def require_public(url: httpx.URL) -> None:
    """Refuse all but HTTPS to a host whose addresses are all public.

    A name that resolves elsewhere a moment later gains nothing: no server within has its certificate.
    """
    host = url.raw_host.decode()
    if url.scheme == "https" and not url.userinfo:
        try:
            found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
        except (OSError, UnicodeError):
            raise TransientError(f"{host} cannot be found") from None
        if all(_is_public(str(address[0])) for *_, address in found):
            return
    raise Refusal(
        f"{url.scheme}://{url.netloc.decode()} is not a public HTTPS address. "
        "If it is yours, name it with --address"
    )


def _is_public(text: str) -> bool:
    address = ip_address(text)
    if isinstance(address, IPv6Address):
        translated = ip_address(address.packed[-4:]) if address in _NAT64 else None
        address = address.ipv4_mapped or address.sixtofour or translated or address
    return address.is_global and not (address.is_multicast or address.is_reserved)
