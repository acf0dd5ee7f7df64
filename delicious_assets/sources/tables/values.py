"""What the cells of a table mean, as SQL over their text."""

from collections.abc import Sequence

from delicious_assets.compute.engine import literal
from delicious_assets.sources import lists
from delicious_assets.sources.records import MESSAGE
from delicious_assets.sources.tags import trimmed

# A display name comes last: two people may share one.
_NAMES = ("acct", "screen_name", "username", "handle", "login", "id_str", "id", "did", "name")
_ADDRESSES = ("expanded_url", "url", "href", "uri", "link")
# Twitter lists a tweet's own pictures among its links.
_OWN_MEDIA = r"^(https?://)?(pic\.(twitter|x)\.com/|(twitter|x)\.com/\w+/status/\d+/(photo|video)/\d)"


def present(text: str, no_value: Sequence[str]) -> str:
    """Null for a cell that only says that it has no value."""
    if not no_value:
        return text
    is_short = f"strlen({text}) <= {max(len(word.encode()) for word in no_value) + 1}"
    is_none = f"CASE WHEN {is_short} THEN trim({text}) IN ({', '.join(map(literal, no_value))}) END"
    return f"CASE WHEN {is_none} THEN NULL ELSE {text} END"


def unguarded(text: str) -> str:
    """Without the apostrophe that our exports put before what a spreadsheet would run."""
    bare = f"regexp_replace({text}, '^''(''*[=+@\\t\\r-])', '\\1')"
    return f"CASE WHEN prefix({text}, '''') THEN {bare} ELSE {text} END"


def whole(text: str) -> str:
    """An id that pandas wrote as 2.0, or R as 1e+05. One too long to be exact is left to be refused."""
    return f"""CASE WHEN suffix({text}, '.0') OR contains({text}, 'e+') THEN
        if(regexp_full_match({text}, '\\s*(-?\\d{{1,15}}\\.0|\\d(\\.\\d+)?e\\+(0\\d|1[0-4]))'),
           try({text}::DOUBLE::BIGINT)::VARCHAR, {text}) ELSE {text} END"""


def person(text: str) -> str:
    """A user's id. A record stands for its handle, with its server. Reddit has one name for all who left."""
    flat = f"{text}[2:]"
    for _ in range(3):
        flat = f"regexp_replace({flat}, '\\{{[^{{}}]*\\}}', '', 'g')"
    home = f"nullif(regexp_extract({lists.field('r', ['url', 'uri'])}, '//([^/]+)', 1), '')"
    server = f"""coalesce({lists.field("r", ["host", "instance", "server", "domain"])},
        CASE WHEN contains(r, 'acct') THEN {home} END)"""
    name = f"list_transform([{lists.field('r', _NAMES)}], lambda n: {at_server('n', server)})[1]"
    return f"""CASE WHEN prefix({text}, '{{"') OR prefix({text}, '{{''')
        THEN list_transform([{flat}], lambda r: {name})[1]
        WHEN {text} <> '[deleted]' THEN {whole(text)} END"""


def at_server(name: str, server: str) -> str:
    """`ann` on two servers is two people."""
    host = f"regexp_replace(lower({trimmed('s')}), '^https?://|/$', '', 'g')"
    suffix = f"list_transform([{server}], lambda s: '@' || {host})[1]"
    return f"CASE WHEN contains({name}[2:], '@') THEN {name} ELSE {name} || coalesce({suffix}, '') END"


def links(text: str, *, is_plural: bool) -> str:
    """The distinct links in a cell that holds a list of them, and null for any other cell."""
    # In a single address, `,http://` may be part of a query.
    loosely, strictly = (
        f"string_split(regexp_replace({text}, '{between}(https?://)', chr(1) || '\\1', 'g'), chr(1))"
        for between in (r"[\s,;|]+", r"[,;|]?\s+")
    )
    parted = loosely if is_plural else f"if(contains({text}, '='), {strictly}, {loosely})"
    is_list = lists.looks_like(text, rf"{lists.SURE}|[\[{{]https?://.*[\]}}]")
    is_several = "true" if is_plural else f"({text} LIKE 'http%://%://%')"
    found = f"""CASE WHEN prefix({text}, '{{"') AND json_valid({text})
            THEN [{lists.field(text, [*_ADDRESSES, "id", "name"])}]
        WHEN {is_list} THEN {lists.items(text, _ADDRESSES)} ELSE {parted} END"""
    kept = f"trim(l) NOT IN ('', 'NA') AND NOT regexp_matches(l, '{_OWN_MEDIA}')"
    return f"""CASE WHEN {is_several} OR {is_list} THEN list_sort(list_distinct(
        list_transform(list_filter({found}, lambda l: {kept}), lambda l: trim(l)))) END"""


def message(id: str, user: str | None) -> str:
    """The bookmark that stands for a message. `user` is needed where two users' ids may be equal."""
    if user is None:
        return f"'{MESSAGE}' || {trimmed(id)}"
    return f"'{MESSAGE}' || trim({user}) || '/' || replace({trimmed(id)}, '/', '%2F')"
