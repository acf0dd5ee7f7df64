"""Build SQL that splits and cleans tags."""

import polars as pl

from delicious_assets.compute.engine import Query, literal, sql
from delicious_assets.errors import InputError
from delicious_assets.settings.reading import TagSettings
from delicious_assets.sources import lists
from delicious_assets.sources.file import File

_SPACE = r"[\s\pZ\x00\x0b\x{85}]"
_SEPARATORS = {"|": "pipe", ";": "semicolon", ",": "comma"}
# These are ratios of cells with only spaces to cells with a separator. Between the two, the user is asked.
_MAX_RATIO_FOR_MARK, _MIN_RATIO_FOR_SPACES = 4, 20
TAG_KEYS = ("term", "tag", "name", "text", "label", "title", "value", "slug")
_HASHTAGS = r"\s*(?:[#＃][^\s,;|#＃]+[\s,;|]*)+"
# Diigo, linkding and Delicious write these in place of a tag, or to record a bookmark's state.
_APP_MARKERS = (
    "no_tag",
    "linkding:bookmarks.archived",
    "linkding:archived",
    "system:unfiled",
    "system:imported",
)


def trimmed(text: str) -> str:
    """Return SQL that strips Unicode white space from both ends of a text, giving null if nothing is left."""
    is_bare = f"unicode({text}) BETWEEN 33 AND 126 AND unicode(substr({text}, -1)) BETWEEN 33 AND 126"
    return f"""CASE WHEN {is_bare} THEN {text}
        ELSE nullif(regexp_replace({text}, '^{_SPACE}+|{_SPACE}+$', '', 'g'), '') END"""


def cleaned(tag: str) -> str:
    """Return SQL that puts an already trimmed tag in lower case and Unicode NFC."""
    # DuckDB lowers letter by letter; Unicode has two special cases.
    cased = r"\p{Lu}\p{Ll}"
    special = rf"regexp_replace(replace({tag}, 'İ', 'i̇'), '([{cased}]\pM*)Σ($|[^{cased}])', '\1ς\2', 'g')"
    return (
        f"CASE WHEN strlen({tag}) = length({tag}) THEN lower({tag}) ELSE nfc_normalize(lower({special})) END"
    )


def strip_markers(tag: str) -> str:
    """Return SQL that strips a hashtag's `#` from a clean tag, and turns markers like `no_tag` into null."""
    return f"""CASE WHEN {_has_hash(tag)} THEN regexp_replace({tag}, '^[#＃]+([^#＃\\s])', '\\1')
        WHEN {tag} NOT IN {_APP_MARKERS} THEN {tag} END"""


def split_hashtags(text: str) -> str:
    """Return SQL that splits a cell of hashtags into a list, at every space, separator and `#`."""
    plain = f"string_split_regex({text}, '(?:{_SPACE}|[,;|#＃])+')"
    is_list = lists.is_list(text, lists.LIKELY)
    return f"CASE WHEN {is_list} THEN {lists.parse_list(text, TAG_KEYS)} ELSE {plain} END"


def split_if_list(text: str) -> str:
    """Return SQL that splits a cell which is clearly a list or a run of hashtags. Other cells give null."""
    return f"""CASE WHEN {lists.is_list(text, lists.CERTAIN)} THEN {lists.parse_list(text, TAG_KEYS)}
        WHEN {_are_hashtags(text)} THEN regexp_extract_all({text}, '[^\\s,;|#＃]+') END"""


def split_column(
    file: File, rows: Query, column: str, separator: str | None, *, has_phrases: bool = True
) -> str:
    """Scan a column to detect lists and the separator, and return SQL that splits it into lists of tags.

    With `has_phrases`, quotation marks hold a tag together, as on Diigo and Flickr.
    """
    survey = sql(
        f"""
        SELECT source_id,
            CASE WHEN {lists.is_list(column, lists.LIKELY)} THEN if(prefix({column}, 'c('), 'R', 'list')
            WHEN {_are_hashtags(column)} THEN 'hashtags' ELSE concat(
                {", ".join(f"if(contains({column}, '{mark}'), '{mark}', '')" for mark in _SEPARATORS)},
                if(contains(trim({column}), ' '), ' ', ''), if(contains({column}, '"'), '"', '')
            ) END AS marks, count(*) AS rows
        FROM rows WHERE {column} <> '' GROUP BY ALL
        """,
        rows=rows,
    )
    counts = dict(file.ask(survey))
    r_vectors, list_cells, hashtag_cells = (counts.pop(shape, 0) for shape in ("R", "list", "hashtags"))
    if r_vectors and not separator:
        split = f"[{column}]"  # R writes a list of one as a bare value.
    else:
        is_quoted = has_phrases and any('"' in marks for marks in counts)
        split = _split_at(column, separator or _guess_separator(counts), is_quoted=is_quoted)
    if list_cells > sum(counts.values()):
        is_list = lists.is_list(column, lists.LIKELY)
        split = f"coalesce(CASE WHEN {is_list} THEN {lists.parse_list(column, TAG_KEYS)} END, {split})"
    return (
        f"coalesce({split_if_list(column)}, {split})" if r_vectors or list_cells or hashtag_cells else split
    )


def _split_at(text: str, separator: str, *, is_quoted: bool) -> str:
    """Return SQL that splits a text at a separator. With `is_quoted`, a quoted phrase stays one tag."""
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
    """Return SQL that tells whether a text starts with a hash sign."""
    return f"(prefix({text}, '#') OR prefix({text}, '＃'))"


def _are_hashtags(text: str) -> str:
    """Return SQL that tells whether a cell consists only of hashtags."""
    return f"CASE WHEN {_has_hash(text)} THEN regexp_full_match({text}, '{_HASHTAGS}') END"


def _guess_separator(counts: dict[str, int]) -> str:
    """Choose the tag separator: the commonest of `|;,`, or a space if far more cells have only spaces.

    `counts` has the number of cells with each combination of marks and spaces. A close call raises
    InputError.
    """
    with_mark = {mark: sum(rows for marks, rows in counts.items() if mark in marks) for mark in _SEPARATORS}
    mark = max(_SEPARATORS, key=with_mark.__getitem__)
    marked = with_mark[mark]
    spaced = sum(rows for marks, rows in counts.items() if " " in marks and mark not in marks)
    if marked * _MAX_RATIO_FOR_MARK >= spaced:
        return mark
    if marked * _MIN_RATIO_FOR_SPACES <= spaced:
        return " "
    raise InputError(
        f"the tags of {spaced:,} rows hold spaces and those of {marked:,} hold {mark!r}, so either may "
        f"separate them. Say which with --set columns.tag_separator=space or {_SEPARATORS[mark]}"
    )


def separate_dotted(tags: str) -> dict[str, str]:
    """Return SQL for `tags` and `private_tags`, making tags that start with a dot private (Pinboard)."""
    return {
        "tags": f"list_filter({tags}, lambda t: ltrim(t) NOT LIKE '.%')",
        "private_tags": f"list_filter({tags}, lambda t: ltrim(t) LIKE '.%')",
    }


def with_final_tag(rows: Query, settings: TagSettings, *, is_verbatim: bool) -> Query:
    """Clean each row's `tag`, and apply the aliases and stop tags. A tag that is dropped becomes null.

    Unless all rows are verbatim, each needs the column `is_verbatim`.
    """
    steps = [trimmed("tag"), cleaned("tag")]
    for step in steps if is_verbatim else [*steps, f"if(is_verbatim, tag, {strip_markers('tag')})"]:
        rows = sql(f"SELECT * REPLACE ({step} AS tag) FROM rows", rows=rows)
    if settings.aliases or settings.stop:
        rows = sql(
            """
            SELECT rows.* REPLACE (if(changes.tag IS NULL, rows.tag, becomes) AS tag)
            FROM rows LEFT JOIN changes ON rows.tag = changes.tag
            """,
            rows=rows,
            changes=replacements(settings),
        )
    return rows


def replacements(settings: TagSettings) -> Query:
    """Return each `tag` that an alias or the stop list changes, and what it `becomes` (null if dropped)."""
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
