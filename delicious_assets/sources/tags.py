"""Splitting and cleaning tags, as SQL."""

import polars as pl

from delicious_assets.compute.engine import Query, literal, sql
from delicious_assets.errors import InputError
from delicious_assets.settings.reading import TagSettings
from delicious_assets.sources import lists

_SPACE = r"[\s\pZ\x00\x0b\x{85}]"
_MARKS = {"|": "pipe", ";": "semicolon", ",": "comma"}
# How many times as many cells hold spaces as hold the mark. Between the two, the user is asked.
_STILL_THE_MARK, _SURELY_SPACES = 4, 20
_KEYS = ("term", "tag", "name", "text", "label", "title", "value", "slug")
_HASHTAGS = r"\s*(?:[#＃][^\s,;|#＃]+[\s,;|]*)+"
_WORD = r"[\pL\pN\pM_]"
# What Diigo, linkding and Delicious write for no tag or for a bookmark's state.
_MARKERS = ("no_tag", "linkding:bookmarks.archived", "linkding:archived", "system:unfiled", "system:imported")


def trimmed(text: str) -> str:
    """Text without white space at its ends, or null if nothing is left."""
    is_bare = f"unicode({text}) BETWEEN 33 AND 126 AND unicode(substr({text}, -1)) BETWEEN 33 AND 126"
    return f"""CASE WHEN {is_bare} THEN {text}
        ELSE nullif(regexp_replace({text}, '^{_SPACE}+|{_SPACE}+$', '', 'g'), '') END"""


def cleaned(tag: str) -> str:
    """A trimmed tag in lower case and NFC."""
    # DuckDB lowers letter by letter; Unicode has two special cases.
    cased = r"\p{Lu}\p{Ll}"
    special = rf"regexp_replace(replace({tag}, 'İ', 'i̇'), '([{cased}]\pM*)Σ($|[^{cased}])', '\1ς\2', 'g')"
    return (
        f"CASE WHEN strlen({tag}) = length({tag}) THEN lower({tag}) ELSE nfc_normalize(lower({special})) END"
    )


def unmarked(tag: str) -> str:
    """A clean tag without a hashtag's `#`, or null for an app's marker."""
    return f"""CASE WHEN {_has_hash(tag)} THEN regexp_replace({tag}, '^[#＃]+([^#＃\\s])', '\\1')
        WHEN {tag} NOT IN {_MARKERS} THEN {tag} END"""


def hashtags_in(prose: str) -> str:
    """Not the `#` of an address, of an HTML entity or of a bare number."""
    return f"regexp_extract_all({prose}, '(?:^|[^\\pL\\pN_&/])[#＃]({_WORD}*\\pL{_WORD}*)', 1)"


def split_hashtags(text: str) -> str:
    """A cell of hashtags, which can hold no space or separator."""
    plain = f"string_split_regex({text}, '(?:{_SPACE}|[,;|#＃])+')"
    return (
        f"CASE WHEN {lists.looks_like(text, lists.LIKELY)} THEN {lists.items(text, _KEYS)} ELSE {plain} END"
    )


def several(text: str) -> str:
    """The tags in a cell that is plainly a list or a run of hashtags, and null for any other."""
    return f"""CASE WHEN {lists.looks_like(text, lists.SURE)} THEN {lists.items(text, _KEYS)}
        WHEN {_are_hashtags(text)} THEN regexp_extract_all({text}, '[^\\s,;|#＃]+') END"""


def split_as_written(rows: Query, column: str, separator: str | None, *, has_phrases: bool = True) -> str:
    """The tags in a column, as a list. The whole column decides between lists and each separator.

    With `has_phrases`, quotation marks hold a tag together, as on Diigo and Flickr.
    """
    survey = sql(
        f"""
        SELECT CASE WHEN {lists.looks_like(column, lists.LIKELY)} THEN if(prefix({column}, 'c('), 'R', 'list')
            WHEN {_are_hashtags(column)} THEN 'hashtags' ELSE concat(
                {", ".join(f"if(contains({column}, '{mark}'), '{mark}', '')" for mark in _MARKS)},
                if(contains(trim({column}), ' '), ' ', ''), if(contains({column}, '"'), '"', '')
            ) END AS marks, count(*) AS rows
        FROM rows WHERE {column} <> '' GROUP BY ALL
        """,
        rows=rows,
    )
    counts = dict(survey.pl().iter_rows())
    in_r, listed, hashed = (counts.pop(shape, 0) for shape in ("R", "list", "hashtags"))
    if in_r and not separator:
        found = f"[{column}]"  # R writes a list of one as a bare value.
    else:
        is_quoted = has_phrases and any('"' in marks for marks in counts)
        found = _split(column, separator or _separator(counts), is_quoted=is_quoted)
    if listed > sum(counts.values()):
        is_list = lists.looks_like(column, lists.LIKELY)
        found = f"coalesce(CASE WHEN {is_list} THEN {lists.items(column, _KEYS)} END, {found})"
    return f"coalesce({several(column)}, {found})" if in_r or listed or hashed else found


def _split(text: str, separator: str, *, is_quoted: bool) -> str:
    if separator == " ":
        plain = f"string_split_regex({text}, '{_SPACE}+')"
    else:
        plain = f"string_split({text}, {literal(separator)})"
    if not is_quoted or len(separator) > 1:
        return plain
    mark = rf"\x{{{ord(separator):x}}}"
    tag = rf'\s*"[^"]+"|[^"{mark}]+'
    return f"""CASE WHEN contains({text}, '"') AND regexp_full_match({text}, '(?:(?:{tag})?(?:{mark}|$))+')
        THEN list_transform(regexp_extract_all({text}, '{tag}'), lambda t: trim(t, '" ')) ELSE {plain} END"""


def _has_hash(text: str) -> str:
    return f"(prefix({text}, '#') OR prefix({text}, '＃'))"


def _are_hashtags(text: str) -> str:
    return f"CASE WHEN {_has_hash(text)} THEN regexp_full_match({text}, '{_HASHTAGS}') END"


def _separator(counts: dict[str, int]) -> str:
    """The commonest mark, unless spaces without it are so common that it must be part of a few tags.

    `counts` has the number of cells that hold each combination of marks and spaces.
    """
    with_mark = {mark: sum(rows for marks, rows in counts.items() if mark in marks) for mark in _MARKS}
    mark = max(_MARKS, key=with_mark.__getitem__)
    marked = with_mark[mark]
    spaced = sum(rows for marks, rows in counts.items() if " " in marks and mark not in marks)
    if marked * _STILL_THE_MARK >= spaced:
        return mark
    if marked * _SURELY_SPACES <= spaced:
        return " "
    raise InputError(
        f"the tags of {spaced:,} rows hold spaces and those of {marked:,} hold {mark!r}, so either may "
        f"separate them. Say which with --set columns.tag_separator=space or {_MARKS[mark]}"
    )


def without_dotted(tags: str) -> dict[str, str]:
    """Pinboard's rule, as the columns `tags` and `private_tags`: a tag that starts with a dot is private."""
    return {
        "tags": f"list_filter({tags}, lambda t: ltrim(t) NOT LIKE '.%')",
        "private_tags": f"list_filter({tags}, lambda t: ltrim(t) LIKE '.%')",
    }


def changes(settings: TagSettings) -> Query:
    """Each `tag` that the settings change and what it `becomes`: null if it is dropped."""
    pairs = [*settings.aliases.items(), *((tag, None) for tag in settings.stop)]
    written = pl.DataFrame(pairs, schema={"tag": pl.String, "becomes": pl.String}, orient="row")
    return sql(
        f"""
        WITH bare AS (SELECT {trimmed("tag")} AS tag, {trimmed("becomes")} AS becomes FROM written),
        clean AS (SELECT {cleaned("tag")} AS tag, {cleaned("becomes")} AS becomes FROM bare),
        dropped AS (SELECT tag FROM clean WHERE becomes IS NULL AND tag IS NOT NULL)
        SELECT tag,
            min(becomes) FILTER (tag NOT IN (FROM dropped) AND becomes NOT IN (FROM dropped)) AS becomes
        FROM clean GROUP BY tag
        """,
        written=written,
    )
