"""Finding a name or a title by a part of it, whatever the case or accents."""

import re
import unicodedata

from delicious_assets.compute.engine import Query, Rows, literal, sql
from delicious_assets.sources.urls import merged

# Letters that Unicode does not take apart into a base and an accent.
_PLAIN = dict(zip("øłđðħıςßæœþ’", [*"olddhiσ", "ss", "ae", "oe", "th", "'"], strict=True))
_MOST_WORDS = 20


def search_index(users: Rows, tags: Rows, bookmarks: Rows) -> Query:
    """Of the rows of `user_popularity`, `tag_popularity` and `bookmark_index`. Users may have a `handle`."""
    return sql(
        f"""SELECT kind, name, posts, {folded("words")} AS text FROM (
                SELECT 'user' AS kind, user_id AS name, posts,
                    concat_ws(' ', *COLUMNS('^(user_id|handle)$')) AS words FROM users
                UNION ALL SELECT 'tag', tag, posts, tag FROM tags
                UNION ALL SELECT 'bookmark', bookmark, users,
                    concat_ws(' ', title, url, if(url IS NULL OR bookmark LIKE 'http%', bookmark, NULL))
                FROM bookmarks)""",
        users=users,
        tags=tags,
        bookmarks=bookmarks,
    )


def folded(text: str) -> str:
    """SQL for a text in lower case and without accents."""
    plain = f"lower(strip_accents({text}))"
    for letter, base in _PLAIN.items():
        plain = f"replace({plain}, {literal(letter)}, {literal(base)})"
    return f"CASE WHEN strlen({text}) = length({text}) THEN lower({text}) ELSE {plain} END"


def matches(index: Rows, kind: str, typed: str) -> Query:
    """The rows of one kind whose text holds every word that was typed, in their stored order."""
    words = [_bare(word) for word in typed.split()[:_MOST_WORDS]]
    tests = " AND ".join(f"contains(text, {folded(literal(word))})" for word in words)
    return sql(f"FROM everything WHERE kind = {literal(kind)} AND {tests or 'false'}", everything=index)


def _bare(word: str) -> str:
    """Without what one spelling of a name has and another lacks: a # or @, a scheme, www. or trackers."""
    return re.sub(r"^[#@](?=\w)|^(https://|www\.)(?=.)", "", merged(unicodedata.normalize("NFC", word)))
