"""Formats URLs for messages, and checks that a URL from an untrusted document is safe to request."""

import re
import socket
from ipaddress import IPv6Address, ip_address, ip_network

import httpx

from delicious_assets.sources.sites.failures import Refusal, TransientError

# This matches the secret key in the path of a Pinboard or linkding feed.
KEY_IN_PATH = re.compile(r"(?<=/secret:)[^/]+|(?<=/feeds/)(?:\w{20,}|\w+(?=/(?:all|unread|shared)\b))")
_NAT64 = ip_network("64:ff9b::/96")


def display_url(url: httpx.URL) -> str:
    """Return a URL's host and path for messages, without the query or key that may be secret."""
    return url.netloc.decode() + KEY_IN_PATH.sub("***", url.path)


def is_same_server(a: httpx.URL, b: httpx.URL) -> bool:
    """Tell whether two URLs have the same scheme, host and port."""
    return (a.scheme, a.netloc) == (b.scheme, b.netloc)


def require_public(url: httpx.URL) -> None:
    """Raise Refusal unless the URL is HTTPS and its host resolves only to public IP addresses.

    DNS rebinding gains nothing, because no server on the private network has the host's certificate.
    """
    host = url.raw_host.decode()
    if url.scheme == "https" and not url.userinfo:
        try:
            resolved = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
        except (OSError, UnicodeError):
            raise TransientError(f"{host} cannot be found") from None
        if all(_is_public_ip(str(address[0])) for *_, address in resolved):
            return
    raise Refusal(
        f"{url.scheme}://{url.netloc.decode()} is not a public HTTPS address. "
        "If it is yours, name it with --address"
    )


def _is_public_ip(text: str) -> bool:
    """Tell whether an IP address is global unicast, judging an IPv4 address inside IPv6 as IPv4."""
    address = ip_address(text)
    if isinstance(address, IPv6Address):
        translated = ip_address(address.packed[-4:]) if address in _NAT64 else None
        address = address.ipv4_mapped or address.sixtofour or translated or address
    return address.is_global and not (address.is_multicast or address.is_reserved)
