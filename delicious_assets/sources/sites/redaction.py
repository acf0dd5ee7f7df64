"""Keeps a crawl's token, and the secret keys in its address, out of messages and posts."""

import re
from hashlib import sha256
from typing import Any
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from delicious_assets.sources.sites.addresses import KEY_IN_PATH
from delicious_assets.sources.sites.settings import Crawl
from delicious_assets.sources.sites.tokens import mask_token

_KEY_PARAMETER = re.compile(r"(?:key|token|secret|private|auth|password|\bsig|signature)$", re.IGNORECASE)
# A shorter value could be an ordinary word, or part of one.
_SHORTEST_KEY = 8
_LONG_WORD = re.compile(r"[A-Za-z0-9_-]{12,}")


def redact(text: str, crawl: Crawl) -> str:
    """Blank out the crawl's token, and whatever in its addresses may be a key. A site may repeat either."""
    for address in filter(None, (crawl.address, crawl.directory, crawl.stream)):
        text = _mask_keys(text, possible_keys(address))
    return mask_token(text, crawl)


def possible_keys(address: str) -> set[str]:
    """Return the parts of an address that are known to be keys, or look as random as one."""
    parts = urlsplit(address)
    words = _LONG_WORD.findall(unquote(f"{parts.path}?{parts.query}"))
    return _known_keys(address) | set(filter(_looks_random, words))


class PostRedactor:
    """Removes the keys in a feed's address from the fields of its posts."""

    def __init__(self, address: str) -> None:
        self._possible_keys = possible_keys(address)
        # A random word may be a channel's public id, which links and names rightly hold.
        self._certain_keys = set(filter(_is_unlike_a_word, _known_keys(address)))

    def __call__(self, post: dict[str, Any]) -> dict[str, Any]:
        """Return a post's fields with the feed's keys masked in its bookmark, title and user."""
        texts = {
            name: post[name] and _mask_keys(post[name], self._certain_keys) for name in ("bookmark", "title")
        }
        return post | texts | {"user": self._redact_user(post["user"])}

    def _redact_user(self, user: str) -> str:
        """Mask the keys in a user's name, and append a hash of the original if that changed it.

        A user may be named after the feed's address, and then only the key tells two people apart.
        """
        masked = _mask_keys(user, self._possible_keys if "/" in user else self._certain_keys)
        return user if masked == user else f"{masked}#{sha256(user.encode()).hexdigest()[:8]}"


def _known_keys(address: str) -> set[str]:
    """Return the secrets in a URL: values of parameters such as `token`, and keys in known feed paths."""
    parts = urlsplit(address)
    keys = [value for name, value in parse_qsl(parts.query) if _KEY_PARAMETER.search(name)]
    return {key for key in [*keys, *KEY_IN_PATH.findall(unquote(parts.path))] if len(key) >= _SHORTEST_KEY}


def _is_unlike_a_word(key: str) -> bool:
    """Tell whether a value is too long or too irregular to be a word, as `?key=programming` is."""
    return len(key) >= 20 or not re.fullmatch(r"[A-Z]?[a-z -]+\d{0,4}", key)


def _looks_random(word: str) -> bool:
    """Tell whether a word switches between digits and letter cases as often as a random key does.

    `5f3a9c0e77b1` and `xKqPzRtbWm-Aa` do; `python-3-tutorials` and `JohnSmith2020` do not.
    """
    return len(re.findall(r"\d(?=[A-Za-z])|[a-z](?=[A-Z\d])|[A-Z](?=\d)|[A-Z]{2}(?=[a-z])", word)) >= 3


def _mask_keys(text: str, keys: set[str]) -> str:
    """Replace each key in the text with `***`, in both its plain and its percent-encoded form."""
    for key in sorted(keys, key=len, reverse=True):
        text = text.replace(key, "***").replace(quote(key, safe=""), "***")
    return text
