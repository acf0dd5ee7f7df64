"""Reads a site's token from the environment, adds it to requests, and masks it in other text."""

import os
import re
from base64 import b64encode
from typing import Literal
from urllib.parse import quote, quote_plus

import httpx

from delicious_assets.sources.sites.failures import CrawlError
from delicious_assets.sources.sites.settings import Crawl

AuthScheme = Literal["bearer", "basic", "query"]

_LOOPBACK = re.compile(r"localhost|::1|127(\.\d+){3}")


def read_token(crawl: Crawl) -> str:
    """Return the crawl's token from its environment variable, or an empty string if that is unset."""
    return os.environ.get(crawl.token_variable, "").strip()


def mask_token(text: str, crawl: Crawl) -> str:
    """Mask the token in the text, in every encoding in which it is sent, since a site may echo it."""
    if token := read_token(crawl):
        key = token.rpartition(":")[2] or token
        for form in (b64encode(os.fsencode(token)).decode(), key, quote(key, safe=""), quote_plus(key)):
            text = text.replace(form, "***")
    return text


def add_token(request: httpx.Request, crawl: Crawl, login: AuthScheme) -> bool:
    """Add the crawl's token to a request, and return whether there was one.

    Raise CrawlError if the token is malformed, or would leave this machine unencrypted.
    """
    token, variable = read_token(crawl), crawl.token_variable
    if not token:
        return False
    if not re.fullmatch(r"[!-~]+", token):
        raise CrawlError(f"{variable} holds a space or another character that no token has")
    if request.url.scheme != "https" and not _LOOPBACK.fullmatch(request.url.host):
        raise CrawlError(f"{variable} is not sent unencrypted; give an https:// address")
    if login == "query":
        request.url = request.url.copy_add_param("auth_token", token)
    elif login == "basic":
        request.headers["Authorization"] = f"Basic {b64encode(token.encode()).decode()}"
    else:
        request.headers["Authorization"] = f"Bearer {token}"
    return True
