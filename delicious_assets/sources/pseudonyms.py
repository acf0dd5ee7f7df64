"""Keyed hashes in place of user names."""

import hashlib

from delicious_assets.engine import Query, sql

# 64 bits: a million users collide with a chance of 3 in 100 million.
_DIGITS = 16
_STATUS = r"^https?://[^/]+/(?:(?:ap/)?users/[^/]+/statuses|@[^/]+)/\w+(?:[/?#].*)?$"


def pseudonym(name: str, key: str) -> str:
    """What a user is called in a study that has this key."""
    return "u" + hashlib.sha256((_secret(key) + name).encode()).hexdigest()[:_DIGITS]


def hide_posts(posts: Query, key: str) -> Query:
    """Hide users, the names in `for:` and `via:` tags, and statuses, whose address holds their author."""
    tag = f"if(regexp_matches(t, '^(for|via):.'), t[:4] || {_hashed('t[5:]', key)}, t)"
    return sql(
        f"""
        SELECT * REPLACE (
            {_hashed("user_id", key)} AS user_id,
            if({_is_status("bookmark")}, 'status:' || {_hashed("bookmark", key)}, bookmark) AS bookmark,
            list_sort(list_transform(tags, lambda t: {tag})) AS tags
        ) FROM posts
        """,
        posts=posts,
    )


def hide_follows(follows: Query, key: str) -> Query:
    hidden = f"{_hashed('fan_id', key)} AS fan_id, {_hashed('user_id', key)} AS user_id"
    return sql(f"SELECT * REPLACE ({hidden}) FROM follows", follows=follows)


def hide_titles(titles: Query) -> Query:
    return sql(f"FROM titles WHERE NOT {_is_status('bookmark')}", titles=titles)


def _is_status(column: str) -> str:
    return f"regexp_matches({column}, '{_STATUS}')"


def _secret(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()


def _hashed(text: str, key: str) -> str:
    # A fixed-length key before the message is a sound MAC once the digest is cut short.
    return f"('u' || sha256('{_secret(key)}' || {text})[:{_DIGITS}])"
