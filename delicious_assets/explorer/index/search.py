"""Finds a name or a title by a part of it, ignoring case and accents."""

import re
import unicodedata

from delicious_assets.compute.engine import Query, Rows, literal, sql
from delicious_assets.compute.placeholders import PLACEHOLDER_PREFIX, is_placeholder_sql
from delicious_assets.sources.urls import normalize_url

# Unicode does not decompose these letters into a base and an accent.
_BASE_LETTERS = dict(zip("øłđðħıςßæœþ’", [*"olddhiσ", "ss", "ae", "oe", "th", "'"], strict=True))
_MAX_WORDS = 20
_PATTERN_LETTERS = 12


def titled_bookmarks(bookmarks: Rows, titles: Rows) -> Query:
    """Add the title and the URL to each (bookmark, users), which gives the rows of `bookmark_index`."""
    return sql(
        """SELECT bookmark, title, nullif(url, bookmark) AS url, users
           FROM bookmarks LEFT JOIN titles USING (bookmark)""",
        bookmarks=bookmarks,
        titles=titles,
    )


def without_own_texts(bookmarks: Rows, messages: Rows) -> Query:
    """Drop the placeholders that have nothing to search but their message's text, which is searched itself.

    A placeholder with a title of its own stays, as does a link to a message that the study lacks.
    """
    return sql(
        rf"""FROM bookmarks WHERE NOT {is_placeholder_sql()} OR url IS NOT NULL
             UNION ALL FROM (
                 FROM bookmarks WHERE {is_placeholder_sql()} AND url IS NULL AND title IS NOT NULL
             ) titled ANTI JOIN (
                 SELECT unnest([bookmarks[1], '{PLACEHOLDER_PREFIX}' || message_id]) AS own,
                     regexp_replace(text, '\s+', ' ', 'g') AS words
                 FROM messages WHERE text IS NOT NULL
             ) ON own = bookmark AND contains(words, title)""",
        bookmarks=bookmarks,
        messages=messages,
    )


def search_index(users: Rows, tags: Rows, bookmarks: Rows) -> Query:
    """Return (kind, name, posts, text) for every user, tag and bookmark, where `text` is what is searched.

    The inputs are the rows of `user_popularity`, `tag_popularity` and `bookmark_index`. Users may have a
    `handle`.
    """
    return sql(
        f"""SELECT kind, name, posts, {fold_sql("words")} AS text FROM (
                SELECT 'user' AS kind, user_id AS name, posts,
                    concat_ws(' ', *COLUMNS('^(user_id|handle)$')) AS words FROM users
                UNION ALL SELECT 'tag', tag, posts, tag FROM tags
                UNION ALL SELECT 'bookmark', bookmark, users,
                    concat_ws(' ', title, url, if(shows_its_id, bookmark, NULL))
                FROM (SELECT *, (url IS NULL AND NOT {is_placeholder_sql()}) OR bookmark LIKE 'http%'
                    AS shows_its_id FROM bookmarks))""",
        users=users,
        tags=tags,
        bookmarks=bookmarks,
    )


def fold_sql(text: str) -> str:
    """Return SQL that puts the SQL expression `text` in lower case and strips its accents."""
    plain = f"lower(strip_accents({text}))"
    for letter, base in _BASE_LETTERS.items():
        plain = f"replace({plain}, {literal(letter)}, {literal(base)})"
    return f"CASE WHEN strlen({text}) = length({text}) THEN lower({text}) ELSE {plain} END"


def find_matches(index: Rows, kind: str, typed: str) -> Query:
    """Return the index rows of one kind whose text contains every typed word, in their stored order."""
    conditions = _has_words_sql("text", _search_words(typed))
    return sql(f"FROM t WHERE kind = {literal(kind)} AND {conditions}", t=index)


def find_in_texts(rows: Rows, typed: str) -> Query:
    """Return the rows whose `text`, which is not folded yet, contains every typed word."""
    words = _search_words(typed)
    longest = sql(f"SELECT {fold_sql(literal(max(words, key=len, default='')))}").value()
    # Folding takes ten times as long as the regular expression, which rules out most texts.
    return sql(
        f"""SELECT * EXCLUDE (folded) FROM (
                SELECT *, CASE WHEN regexp_matches(text, {literal(_loose_pattern(longest))}, 'i')
                    THEN {fold_sql("text")} END AS folded
                FROM t
            ) WHERE {_has_words_sql("folded", words)}""",
        t=rows,
    )


def _loose_pattern(folded: str) -> str:
    """Return a regular expression that matches at least the texts that contain a word once they are folded.

    Any character outside ASCII may be an accent or stand for a letter, or for two as ß does.
    """
    pattern, word = "", folded[:_PATTERN_LETTERS]
    for previous, letter in zip(" " + word, word, strict=False):
        optional = "?" if previous + letter in _BASE_LETTERS.values() else ""
        pattern += rf"[\x{{{ord(letter):x}}}[:^ascii:]]{optional}[[:^ascii:]]*"
    return pattern


def _search_words(typed: str) -> list[str]:
    """Split what was typed into the words to look for."""
    return [_normalize_word(word) for word in typed.split()[:_MAX_WORDS]]


def _has_words_sql(folded: str, words: list[str]) -> str:
    """Return SQL that tells whether the SQL expression `folded` contains every word."""
    return " AND ".join(f"contains({folded}, {fold_sql(literal(word))})" for word in words) or "false"


def _normalize_word(word: str) -> str:
    """Strip from a search word what spellings differ in: a leading # or @, a scheme, www. and trackers."""
    return re.sub(
        r"^[#@](?=\w)|^(https://|www\.)(?=.)", "", normalize_url(unicodedata.normalize("NFC", word))
    )
