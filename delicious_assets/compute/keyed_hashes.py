"""The keyed hash behind pseudonyms, in Python and in SQL."""

import hashlib

# 64 bits: a million users collide with a chance of 3 in 100 million.
_DIGITS = 16


def pseudonym(name: str, key: str) -> str:
    """Return what a user is called in a study that has this key."""
    return "u" + hashlib.sha256((_secret(key) + name).encode()).hexdigest()[:_DIGITS]


def pseudonym_sql(text: str, key: str) -> str:
    """Return SQL for the `pseudonym` of the SQL expression `text`."""
    # A fixed-length key before the message is a sound MAC once the digest is cut short.
    return f"('u' || sha256('{_secret(key)}' || {text})[:{_DIGITS}])"


def _secret(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()
