"""Computes pseudonyms with a keyed SHA-256 hash, in Python and in SQL."""

import hashlib

# 64 bits: a million users collide with a chance of 3 in 100 million.
_HEX_DIGITS = 16


def pseudonym(name: str, key: str) -> str:
    """Return the pseudonym that replaces a user's name in a study that has this key."""
    return "u" + hashlib.sha256((_key_digest(key) + name).encode()).hexdigest()[:_HEX_DIGITS]


def pseudonym_sql(text: str, key: str) -> str:
    """Return SQL for the `pseudonym` of the SQL expression `text`."""
    # A fixed-length key before the message is a sound MAC once the digest is cut short.
    return f"('u' || sha256('{_key_digest(key)}' || {text})[:{_HEX_DIGITS}])"


def _key_digest(key: str) -> str:
    """Return the key's SHA-256 in hexadecimal, which has a fixed length and is safe to put in SQL."""
    return hashlib.sha256(key.encode()).hexdigest()
