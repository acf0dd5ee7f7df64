"""Build SQL that interprets the text of a table's cells as ids, users and links."""

from collections.abc import Sequence

from delicious_assets.compute.engine import literal
from delicious_assets.sources import lists
from delicious_assets.sources.records import MESSAGE
from delicious_assets.sources.tags import trimmed

# A display name comes last: two people may share one.
_USER_KEYS = ("acct", "screen_name", "username", "handle", "login", "id_str", "id", "did", "name")
_ID_KEYS = (*_USER_KEYS, "media_key", "cid", "hash", "url")
_URL_KEYS = ("expanded_url", "url", "href", "uri", "link")
# Twitter lists a tweet's own pictures among its links.
_OWN_MEDIA = r"^(https?://)?(pic\.(twitter|x)\.com/|(twitter|x)\.com/\w+/status/\d+/(photo|video)/\d)"


def null_if_missing(text: str, no_value: Sequence[str]) -> str:
    """Return SQL that turns a cell into null if it is one of the `no_value` markers, such as `NA`."""
    if not no_value:
        return text
    is_short = f"strlen({text}) <= {max(len(word.encode()) for word in no_value) + 1}"
    is_none = f"CASE WHEN {is_short} THEN trim({text}) IN ({', '.join(map(literal, no_value))}) END"
    return f"CASE WHEN {is_none} THEN NULL ELSE {text} END"


def unescape_formula(text: str) -> str:
    """Return SQL that removes the apostrophe which our exports put before text that looks like a formula."""
    bare = f"regexp_replace({text}, '^''(''*[=+@\\t\\r-])', '\\1')"
    return f"CASE WHEN prefix({text}, '''') THEN {bare} ELSE {text} END"


def integer_id(text: str) -> str:
    """Return SQL that restores an integer id which pandas wrote as 2.0, or R as 1e+05.

    An id that is too long to be exact is left unchanged, to be refused later.
    """
    return f"""CASE WHEN suffix({text}, '.0') OR contains({text}, 'e+') THEN
        if(regexp_full_match({text}, '\\s*(-?\\d{{1,15}}\\.0|\\d(\\.\\d+)?e\\+(0\\d|1[0-4]))'),
           try({text}::DOUBLE::BIGINT)::VARCHAR, {text}) ELSE {text} END"""


def user_id(text: str) -> str:
    """Return SQL for the user id in a cell. A user's record gives its handle and server.

    Reddit's `[deleted]` becomes null, since it stands for everyone who left.
    """
    flat = f"{text}[2:]"
    for _ in range(3):
        flat = f"regexp_replace({flat}, '\\{{[^{{}}]*\\}}', '', 'g')"
    home = f"nullif(regexp_extract({lists.get_field('r', ['url', 'uri'])}, '//([^/]+)', 1), '')"
    server = f"""coalesce({lists.get_field("r", ["host", "instance", "server", "domain"])},
        CASE WHEN contains(r, 'acct') THEN {home} END)"""
    name = f"list_transform([{lists.get_field('r', _USER_KEYS)}], lambda n: {with_server('n', server)})[1]"
    return f"""CASE WHEN prefix({text}, '{{"') OR prefix({text}, '{{''')
        THEN list_transform([{flat}], lambda r: {name})[1]
        WHEN {text} <> '[deleted]' THEN {integer_id(text)} END"""


def with_server(name: str, server: str) -> str:
    """Return SQL that appends `@server` to a name that has none, since `ann` on two servers is two people."""
    host = f"regexp_replace(lower({trimmed('s')}), '^https?://|/$', '', 'g')"
    suffix = f"list_transform([{server}], lambda s: '@' || {host})[1]"
    return f"CASE WHEN contains({name}[2:], '@') THEN {name} ELSE {name} || coalesce({suffix}, '') END"


def split_links(text: str, *, is_plural: bool) -> str:
    """Return SQL for the sorted, distinct links in a cell that lists several. Other cells give null."""
    # In a single address, `,http://` may be part of a query.
    loosely, strictly = (
        f"string_split(regexp_replace({text}, '{between}(https?://)', chr(1) || '\\1', 'g'), chr(1))"
        for between in (r"[\s,;|]+", r"[,;|]?\s+")
    )
    split = loosely if is_plural else f"if(contains({text}, '='), {strictly}, {loosely})"
    is_list = lists.is_list(text, rf"{lists.CERTAIN}|[\[{{]https?://.*[\]}}]")
    is_several = "true" if is_plural else f"({text} LIKE 'http%://%://%')"
    found = f"""CASE WHEN prefix({text}, '{{"') AND json_valid({text})
            THEN [{lists.get_field(text, [*_URL_KEYS, "id", "name"])}]
        WHEN {is_list} THEN {lists.parse_list(text, _URL_KEYS)} ELSE {split} END"""
    kept = f"trim(l) NOT IN ('', 'NA') AND NOT regexp_matches(l, '{_OWN_MEDIA}')"
    return f"""CASE WHEN {is_several} OR {is_list} THEN list_sort(list_distinct(
        list_transform(list_filter({found}, lambda l: {kept}), lambda l: trim(l)))) END"""


def split_ids(text: str) -> str:
    """Return SQL that splits a cell of names, ids or hashes into a list, however the list is written."""
    is_list = lists.is_list(text, lists.LIKELY)
    return rf"""CASE WHEN {is_list} THEN {lists.parse_list(text, _ID_KEYS)}
        ELSE string_split_regex({text}, '[\s,;|]+') END"""


def message_bookmark(id: str, user: str | None) -> str:
    """Return SQL for a message's bookmark. Pass `user` if two users' messages may have the same id."""
    if user is None:
        return f"'{MESSAGE}' || {trimmed(id)}"
    return f"'{MESSAGE}' || trim({user}) || '/' || replace({trimmed(id)}, '/', '%2F')"
