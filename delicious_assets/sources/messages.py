"""Recognise the URLs of social media messages, so that a link to a message is read as that message."""

from delicious_assets.sources.records import MESSAGE

_WEB = r"^(?i:https?)://"
_END = r"(?:[/?#]|$)"
_TWEET = (
    r"(?i:(?:www\.|mobile\.|m\.)?(?:twitter|x)\.com)(?::443)?/(?:#!/)?(?:i/web/|\w+/)?status(?:es)?/(\d+)"
)
_BLUESKY_POST = r"/(?:profile/|convert/ap/at://)(did:[^/]+)/(?:app\.bsky\.feed\.)?post/(\w+)"
# A Misskey id is hexadecimal, or has ten or sixteen characters that start with a time in base 36.
# Requiring a digit keeps a blog's /notes/algorithms from matching.
_MISSKEY_ID = "|".join(
    [
        r"[7-9][0-9a-z]{9}(?:[0-9a-z]{6})?",
        *(rf"[a-c][a-z]{{{at}}}\d[0-9a-z]{{{8 - at}}}(?:[0-9a-z]{{6}})?" for at in range(9)),
        r"[a-c][a-z]{9}\d[0-9a-z]{5}|[0-9a-f]{24}",
    ]
)
_PATHS = "|".join(
    [
        r"(?:(?:ap/)?users/[^/]+/)?statuses/\w+",  # Mastodon and GoToSocial.
        r"@[^/]+/(?:\d+|(?:statuses|posts?|video)/[\w-]+)",  # Their pages; Threads and TikTok.
        r"(?:ap/)?users?/[^/]+/(?:status|post)/\d+",  # BookWyrm and Threads.
        r"\w+/status/\d{10,}",  # Mirrors of Twitter.
        r"(?:p/[^/]+|i/web/post)/\d+",  # Pixelfed.
        f"notes/(?:{_MISSKEY_ID})",
        r"objects/[0-9a-f]{8}-[0-9a-f-]{27}|notice/[0-9A-Za-z]{18}",  # Pleroma and Friendica.
        r"(?:r/https://bsky\.app/)?profile/[^/]+/post/\w+|convert/ap/[^?#]+",  # Bluesky and Bridgy Fed.
    ]
)
MESSAGE_URL = rf"{_WEB}(?:{_TWEET}|[^/?#]+/(?:{_PATHS})){_END}"
"""The regular expression for the web address of a message."""


def is_message_url(text: str) -> str:
    """Return SQL that tells whether a text is the web address of a message."""
    return f"CASE WHEN unicode({text}) IN (72, 104) THEN regexp_matches({text}, '{MESSAGE_URL}') END"


def may_be_message_url(text: str) -> str:
    """Return SQL that tells whether a text is a message's URL or any page directly under an `@handle`.

    Software that we do not know may address its messages in that way.
    """
    return rf"({is_message_url(text)} OR regexp_matches({text}, '{_WEB}[^/]+/@[^/]+/\w+{_END}'))"


def tweet_id(address: str) -> str:
    """Return SQL for the id in a tweet's address. It is null for any other text."""
    return f"nullif(regexp_extract({address}, '{_WEB}{_TWEET}{_END}', 1), '')"


def to_bookmark(address: str) -> str:
    """Return SQL that turns a message's URL into its `message:` bookmark, as its site's files spell it."""
    did, key = (f"nullif(regexp_extract({address}, '{_BLUESKY_POST}', {group}), '')" for group in (1, 2))
    host = rf"regexp_replace(lower(split_part({address}, '/', 3)), '^www\.|:443$', '', 'g')"
    path = f"rtrim(regexp_extract({address}, '://[^/]+([^?#]*)', 1), '/')"
    return f"""'{MESSAGE}' || coalesce(
        {tweet_id(address)}, 'at://' || {did} || '/app.bsky.feed.post/' || {key},
        'https://' || {host} || {path})"""
