"""Keeping a crawl's token, and the keys in its address, out of messages and posts."""

import re
from hashlib import sha256
from typing import Any
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from delicious_assets.sources.sites.addresses import KEY_IN_PATH
from delicious_assets.sources.sites.settings import Crawl
from delicious_assets.sources.sites.tokens import without_token

_KEY_PARAMETER = re.compile(r"(?:key|token|secret|private|auth|password|\bsig|signature)$", re.IGNORECASE)
# A shorter value could be an ordinary word, or part of one.
_SHORTEST_KEY = 8
_LONG_WORD = re.compile(r"[A-Za-z0-9_-]{12,}")


def redact(text: str, crawl: Crawl) -> str:
    """Blank out the crawl's token, and whatever in its addresses may be a key. A site may repeat either."""
    for address in filter(None, (crawl.address, crawl.directory, crawl.stream)):
        text = _blank(text, possible_keys(address))
    return without_token(text, crawl)


def possible_keys(address: str) -> set[str]:
    """Return the parts of an address that are known to be keys, or look as random as one."""
    parts = urlsplit(address)
    words = _LONG_WORD.findall(unquote(f"{parts.path}?{parts.query}"))
    return _known_keys(address) | set(filter(_looks_random, words))


class PostRedactor:
    """Removes the keys in a feed's address from the fields of its posts."""

    def __init__(self, address: str) -> None:
        self._possible = possible_keys(address)
        # A random word may be a channel's public id, which links and names rightly hold.
        self._known = set(filter(_is_no_plain_word, _known_keys(address)))

    def __call__(self, post: dict[str, Any]) -> dict[str, Any]:
        texts = {name: post[name] and _blank(post[name], self._known) for name in ("bookmark", "title")}
        return post | texts | {"user": self._user(post["user"])}

    def _user(self, user: str) -> str:
        """A user may be named after the address, and then only the key tells two people apart."""
        blanked = _blank(user, self._possible if "/" in user else self._known)
        return user if blanked == user else f"{blanked}#{sha256(user.encode()).hexdigest()[:8]}"


def _known_keys(address: str) -> set[str]:
    parts = urlsplit(address)
    keys = [value for name, value in parse_qsl(parts.query) if _KEY_PARAMETER.search(name)]
    return {key for key in [*keys, *KEY_IN_PATH.findall(unquote(parts.path))] if len(key) >= _SHORTEST_KEY}


def _is_no_plain_word(key: str) -> bool:
    """`?key=programming` is no key."""
    return len(key) >= 20 or not re.fullmatch(r"[A-Z]?[a-z -]+\d{0,4}", key)


def _looks_random(word: str) -> bool:
    """Tell `5f3a9c0e77b1` and `xKqPzRtbWm-Aa` from `python-3-tutorials` and `JohnSmith2020`."""
    return len(re.findall(r"\d(?=[A-Za-z])|[a-z](?=[A-Z\d])|[A-Z](?=\d)|[A-Z]{2}(?=[a-z])", word)) >= 3


def _blank(text: str, keys: set[str]) -> str:
    for key in sorted(keys, key=len, reverse=True):
        text = text.replace(key, "***").replace(quote(key, safe=""), "***")
    return text
