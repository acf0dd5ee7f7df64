"""Build SQL that interprets the text of a table's cells as ids, users and links."""

from collections.abc import Sequence

from delicious_assets.compute.engine import literal
from delicious_assets.sources import lists, messages, prose
from delicious_assets.sources.records import MESSAGE
from delicious_assets.sources.tags import trimmed

# A display name comes last: two people may share one.
USER_KEYS = ("acct", "screen_name", "username", "handle", "login", "id_str", "id", "did", "name")
_ID_KEYS = (*USER_KEYS, "media_key", "cid", "hash", "url")
URL_KEYS = ("expanded_url", "url", "href", "uri", "link")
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
    home = f"nullif(regexp_extract({lists.get_field('r', ['url', 'uri'])}, '//([^/]+)', 1), '')"
    server = f"""coalesce({lists.get_field("r", ["host", "instance", "server", "domain"])},
        CASE WHEN contains(r, 'acct') THEN {home} END)"""
    name = f"list_transform([{lists.get_field('r', USER_KEYS)}], lambda n: {with_server('n', server)})[1]"
    return f"""CASE WHEN prefix({text}, '{{"') OR prefix({text}, '{{''')
        THEN list_transform([{_outer_fields(text)}], lambda r: {name})[1]
        WHEN {text} <> '[deleted]' THEN {integer_id(text)} END"""


def id_of_message(text: str) -> str:
    """Return SQL for the id of a tweet whose record or address is in a cell."""
    in_record = (
        f"list_transform([{_outer_fields(text)}], lambda r: {lists.get_field('r', ['id_str', 'id'])})[1]"
    )
    return f"CASE WHEN prefix({text}, '{{') THEN {in_record} ELSE {messages.tweet_id(text)} END"


def _outer_fields(record: str) -> str:
    """Return SQL that removes the records which are nested in a record, so that their keys are not found."""
    flat = f"{record}[2:]"
    for _ in range(3):
        flat = f"regexp_replace({flat}, '\\{{[^{{}}]*\\}}', '', 'g')"
    return flat


def join_pieces(text: str) -> str:
    """Return SQL for a text that may be a JSON list of strings and marked pieces, as Telegram writes it.

    A piece that hides a link is followed by its address.
    """
    piece = "if(json_type(p) = 'OBJECT', concat_ws(' ', p ->> 'text', p ->> 'href'), p ->> '$')"
    return f"""CASE WHEN prefix({text}, '[') AND contains({text}, '"text"') AND json_valid({text})
        THEN array_to_string(list_transform(json_extract({text}, '$[*]'), lambda p: {piece}), '')
        ELSE {text} END"""


def links_in_html(html: str) -> str:
    """Return SQL for a JSON list of the web addresses in some HTML, or null if it has none.

    Mentions, hashtags and a forum's own uploads are links too, and are left out.
    """
    anchors = rf"""regexp_extract_all({html}, '<a\s[^>]*href="https?:[^>]*>')::VARCHAR[]"""
    is_other = r"""regexp_matches(a, '(class|rel)="[^"]*\b(mention|hashtag|tag|lightbox)\b|/hashtag/')"""
    href = prose.unescape_html("""regexp_extract(a, 'href="([^"]*)"', 1)""")
    links = f"list_transform(list_filter({anchors}, lambda a: NOT {is_other}), lambda a: {href})"
    return f"nullif(to_json({links})::VARCHAR, '[]')"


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
            THEN [{lists.get_field(text, [*URL_KEYS, "id", "name"])}]
        WHEN {is_list} THEN {lists.parse_list(text, URL_KEYS)} ELSE {split} END"""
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
