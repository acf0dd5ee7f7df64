"""Finds a name or a title by a part of it, ignoring case and accents."""

import re
import unicodedata

from delicious_assets.compute.engine import Query, Rows, literal, sql
from delicious_assets.compute.placeholders import PLACEHOLDER_PREFIX, is_placeholder_sql
from delicious_assets.sources.urls import normalize_url

# Unicode does not decompose these letters into a base and an accent.
_BASE_LETTERS = dict(zip("øłđðħıςßæœþ’", [*"olddhiσ", "ss", "ae", "oe", "th", "'"], strict=True))
_MAX_TERMS = 20
_PHRASE_OR_WORD = re.compile(r'(?<!\S)["“„]([^"“”]*[^"“”\s][^"“”]*)["”“](?!\S)|(\S+)')
_HOST_AND_MORE = re.compile(r"[\w-]+(\.[\w-]+)+(:\d+)?([/?#]|$)")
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


def with_scheme(typed: str) -> str:
    """Put https:// before text that reads as a web address without one. Return any other text unchanged."""
    return f"https://{typed}" if _HOST_AND_MORE.match(typed) else typed


def has_phrase(typed: str) -> bool:
    """Tell whether a search has a phrase in double quotes."""
    return any(phrase for phrase, _ in _PHRASE_OR_WORD.findall(typed))


def without_quotes(typed: str) -> str:
    """Return a search without the double quotes around its phrases."""
    return _PHRASE_OR_WORD.sub(lambda term: term[1] or term[2], typed)


def find_matches(index: Rows, kind: str, typed: str) -> Query:
    """Return the index rows of one kind whose text has every typed word and phrase, in their stored order."""
    conditions = _has_terms_sql("text", _search_terms(typed))
    return sql(f"FROM t WHERE kind = {literal(kind)} AND {conditions}", t=index)


def find_in_texts(rows: Rows, typed: str) -> Query:
    """Return the rows whose `text`, which is not folded yet, has every typed word and phrase."""
    terms = _search_terms(typed)
    longest_words = [[max(spelling.split(" "), key=len) for spelling in term] for term in terms]
    longest = max(longest_words, key=lambda words: min(map(len, words)), default=[""])
    folded = sql(f"SELECT {', '.join(fold_sql(literal(word)) for word in longest)}").pl().row(0)
    pattern = "|".join(map(_loose_pattern, folded))
    # Folding takes ten times as long as the regular expression, which rules out most texts.
    return sql(
        f"""SELECT * EXCLUDE (folded) FROM (
                SELECT *, CASE WHEN regexp_matches(text, {literal(pattern)}, 'i')
                    THEN {fold_sql("text")} END AS folded
                FROM t
            ) WHERE {_has_terms_sql("folded", terms)}""",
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


def _search_terms(typed: str) -> list[list[str]]:
    """Split a search into its words and phrases, each as a list of the spellings that count as a match."""
    found = _PHRASE_OR_WORD.findall(unicodedata.normalize("NFC", typed))[:_MAX_TERMS]
    return [[" ".join(phrase.split())] if phrase else _spellings(word) for phrase, word in found]


def _spellings(word: str) -> list[str]:
    """Return a word as typed, as in a message's text, and as its address would be stored.

    Neither has a leading # or @, a scheme or www. The second also has no trackers and no trailing slash.
    """
    forms = (word, normalize_url(with_scheme(word)))
    return list(dict.fromkeys(re.sub(r"^[#@](?=\w)|^(https?://)?(www\.)?(?=.)", "", form) for form in forms))


def _has_terms_sql(folded: str, terms: list[list[str]]) -> str:
    """Return SQL that tells whether the SQL expression `folded` has a spelling of every term."""
    conditions = (" OR ".join(_contains_sql(folded, spelling) for spelling in term) for term in terms)
    return " AND ".join(f"({condition})" for condition in conditions) or "false"


def _contains_sql(folded: str, text: str) -> str:
    """Return SQL that tells whether `folded` has a word, or a phrase's words with any white space between."""
    if " " not in text:
        return f"contains({folded}, {fold_sql(literal(text))})"
    pattern = rf"replace(regexp_escape({fold_sql(literal(text))}), '\ ', '[\s\pZ]+')"
    return f"regexp_matches({folded}, {pattern})"
